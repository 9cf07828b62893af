package service

import (
	"context"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/audit"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/ops"
	"github.com/noisefloor-dp/noisefloor/internal/wait"
)

// upkeep is every for a chore that can fail. It logs when that starts.
func (s *service) upkeep(interval time.Duration, what string, do func() error) {
	failing := false
	s.every(interval, func() {
		err := do()
		if err != nil && !failing {
			s.engine.Log.Error(what+" has failed, and will be tried again", "error", err)
		}
		failing = err != nil
	})
}

// keepKeys rotates and rewraps. While Vault is down it tries less often.
func (s *service) keepKeys() {
	s.tasks = append(s.tasks, func(ctx context.Context) {
		for delay := time.Duration(0); wait.For(ctx, delay); {
			err := s.engine.Keys().Keep()
			if err != nil && !s.monitor.Failing(ops.KeyRotation) {
				s.engine.Log.Error("rotating the master key has failed, and will be tried again", "error", err)
			}
			s.monitor.Trouble(ops.KeyRotation, err)
			if delay = checkpointEvery / 4; err != nil {
				delay = 5 * time.Second
			}
		}
	})
}

// every adds a task that calls do at the start and then at intervals.
func (s *service) every(interval time.Duration, do func()) {
	s.tasks = append(s.tasks, func(ctx context.Context) {
		for do(); wait.For(ctx, interval); {
			do()
		}
	})
}

// catchUp gives a dataset's topic a while to be read as far as it reaches.
func (s *service) catchUp(ctx context.Context, dataset string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if source := s.sources[dataset]; source != nil {
		return source.CatchUp(ctx)
	}
	return nil
}

// retain keeps a dataset's retention to its schedule. It waits for any backlog,
// since a period that is anonymised takes no more events.
func (s *service) retain(ctx context.Context, dataset string) {
	for wait.For(ctx, checkpointEvery/4) {
		if !s.engine.RetentionDue(dataset) || s.catchUp(ctx, dataset) != nil {
			continue
		}
		if receipt, err := s.engine.Retain(dataset, audit.System, false); err == nil { // a failure stops the engine
			s.engine.Log.Info("retention has run", "dataset", dataset, "receipt", receipt.ID)
		}
	}
}

// backfill registers the file's metrics whose history must wait for their topic to be read.
func (s *service) backfill(metrics []*metric.Metric) {
	for _, m := range metrics {
		if m.Definition.BackfillFrom == "" || m.Dataset.Kafka == nil {
			continue
		}
		s.tasks = append(s.tasks, func(ctx context.Context) {
			for s.catchUp(ctx, m.Dataset.Name) != nil {
				if !wait.For(ctx, checkpointEvery) {
					return
				}
			}
			if _, err := s.engine.Register(ctx, m, engine.Owner{Configuration: true}); err != nil && ctx.Err() == nil {
				s.engine.Log.Error("a metric could not be registered with its history", "metric", m.Name(), "why", err)
			}
		})
	}
}
