package service

import (
	"context"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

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
		if !s.engine.Dataset(dataset).Retention.Due() {
			continue
		}
		if err := s.catchUp(ctx, dataset); err != nil {
			continue
		}
		receipt, err := s.engine.Dataset(dataset).Retention.Apply(audit.System, false)
		if err == nil { // a failure stops the engine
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
			_, err := s.engine.Metrics.Register(ctx, m, catalog.Owner{Configuration: true})
			if err != nil && ctx.Err() == nil {
				s.engine.Log.Error("a metric could not be registered with its history", "metric", m.Name(), "why", err)
			}
		})
	}
}
