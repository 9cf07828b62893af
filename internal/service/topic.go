package service

import (
	"context"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

// prepareTopic makes a dataset's Kafka topic its source. An error's path is under the kafka block.
func (s *service) prepareTopic(d *config.Dataset) *config.Error {
	dataset := s.engine.Dataset(d.Name)
	opener, err := dataset.Opener()
	if err != nil {
		return config.Errorf("", "%v", err)
	}
	source, mistake := kafka.NewSource(d, dataset.Position(), opener, s.monitor, s.engine.Log)
	if mistake != nil {
		return mistake
	}
	s.addSource(d.Name, source)
	return nil
}

// addSource has a source feed a dataset for as long as the service runs. The
// dataset's windows wait for it to catch up before they close.
func (s *service) addSource(dataset string, source ingest.LiveSource) {
	d := s.engine.Dataset(dataset)
	count := func(b *ingest.Batch) { s.monitor.Count(dataset, b) }
	// Counting comes second, since the engine adds late events to the batch's drops.
	pipeline := ingest.Pipeline{Router: d.Router, Stages: []ingest.Stage{d.Add, count}}

	s.sources[dataset] = source
	s.tasks = append(s.tasks, func(ctx context.Context) {
		_ = source.Feed(ctx, pipeline) // a live source returns only when ctx ends
	})
}
