package service

import (
	"bytes"
	"context"
	"fmt"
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
		var seen, tried []byte
		for s.startExports(ctx); wait.For(ctx, rereadEvery) && read != nil; {
			source, unread := read()
			if unread != nil {
				source = []byte(unread.Error())
			}
			steady := bytes.Equal(source, seen)
			if seen = append([]byte{}, source...); !steady || tried != nil && bytes.Equal(source, tried) {
				continue
			}
			before, err := s.engine.Config(), unread
			if tried = seen; err == nil {
				err = s.reload(source)
			}
			if err != nil {
				s.engine.Audit().Tally(audit.Record{Principal: audit.Configuration, Action: "policy.change", Result: audit.Refused})
				s.engine.Log.Error("the configuration is invalid, so the old policy stays in force", "error", err)
			}
			s.monitor.Trouble(ops.PolicyReload, err)
			if s.engine.Config() != before {
				s.stopExports()
				s.startExports(ctx)
			}
		}
		<-ctx.Done()
	})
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
	now := s.engine.Config()
	merged := now.WithPolicyOf(next)
	for i, d := range next.Datasets { // its classes were written for that person and that time
		if running := now.Dataset(d.Name); running != nil && (running.Person != d.Person || !slices.Equal(running.Time.Field, d.Time.Field)) {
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
		s.engine.Log.Warn("the configuration has changes besides fields, exports and discovery; those wait for a restart")
	}
	if merged.Equal(now) {
		return nil
	}
	if err := s.engine.Reload(next); err != nil {
		return err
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
