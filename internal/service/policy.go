package service

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// A file must read the same twice, this far apart, so that one that is being
// written is not taken for a policy with fewer fields.
const rereadEvery = 400 * time.Millisecond

// watchPolicy adds the task that follows the configuration file and runs the exports.
func (s *service) watchPolicy(read func() ([]byte, error)) {
	s.tasks = append(s.tasks, func(ctx context.Context) {
		defer s.stopExports()
		s.startExports(ctx)
		if read == nil {
			<-ctx.Done()
			return
		}
		var file fileChanges
		for wait.For(ctx, rereadEvery) {
			source, err := read()
			if err != nil { // a failure to read is treated like a text, and so reported once
				source = []byte(err.Error())
			}
			if !file.settled(source) {
				continue
			}
			before := s.engine.Config()
			if err == nil {
				err = s.reload(source)
			}
			s.reportReload(err)
			if s.engine.Config() != before {
				s.stopExports()
				s.startExports(ctx)
			}
		}
	})
}

// fileChanges follows the texts that are read from one file.
type fileChanges struct {
	previous []byte // the last text read
	handled  []byte // the last text that settled; nil before the first, which may be empty
}

// settled takes the latest text, and reports whether to act on it: it has been
// read twice in a row, and differs from the last one acted on.
func (f *fileChanges) settled(text []byte) bool {
	steady := bytes.Equal(text, f.previous)
	f.previous = append([]byte{}, text...) // never nil
	if !steady || f.handled != nil && bytes.Equal(text, f.handled) {
		return false
	}
	f.handled = f.previous
	return true
}

func (s *service) reportReload(err error) {
	if err != nil {
		s.engine.Audit.Tally(audit.Record{Principal: audit.Configuration, Action: "policy.change", Result: audit.Refused})
		s.engine.Log.Error("the configuration is invalid, so the old policy stays in force", "error", err)
	}
	s.monitor.TaskState(ops.PolicyReload, err)
}

// reload checks all of a configuration, and only then takes its policy.
func (s *service) reload(source []byte) error {
	next, err := config.Parse(s.config.File(), source)
	if err != nil {
		return err
	}
	if _, err := metric.CompileAll(next); err != nil {
		return err
	}
	if mistake := checkExports(next); mistake != nil {
		return next.Locate(mistake)
	}
	current := s.engine.Config()
	if mistake := current.CheckNewExports(next); mistake != nil {
		return next.Locate(mistake)
	}
	merged := current.WithPolicyOf(next)
	for i, d := range next.Datasets { // its classes were written for that person and that time
		running := current.Dataset(d.Name)
		if running == nil {
			continue
		}
		if !slices.Equal(running.Person, d.Person) || !slices.Equal(running.Time.Field, d.Time.Field) {
			return next.Locate(config.Errorf(fmt.Sprintf("datasets[%d].person", i), "the person and the time cannot change while the service runs"))
		}
	}
	if mistake := merged.CheckClustered(); mistake != nil {
		return next.Locate(mistake)
	}
	if err := metric.CheckFilters(merged); err != nil { // the running archive's filter may not be the file's
		return err
	}
	if !merged.Equal(next) {
		s.engine.Log.Warn("the configuration has changes besides fields, exports, discovery and sign-in groups; those wait for a restart")
	}
	if merged.Equal(current) {
		return nil
	}
	if err := s.engine.Reload(next); err != nil {
		return err
	}
	if !reflect.DeepEqual(current.SignIn, merged.SignIn) {
		s.engine.Audit.Tally(audit.Record{Principal: audit.Configuration, Action: "groups.change"})
	}
	s.engine.Log.Info("a new policy is in force")
	return nil
}

func checkExports(c *config.Config) *config.Error {
	for i, d := range c.Datasets {
		for j, x := range d.Exports {
			if _, mistake := kafka.ClientOptions(&x.Kafka); mistake != nil {
				return mistake.Under("datasets[%d].exports[%d]", i, j)
			}
		}
	}
	return nil
}
