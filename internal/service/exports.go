package service

import (
	"context"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/export"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

// startExports starts the exports of the policy in force.
func (s *service) startExports(ctx context.Context) {
	for _, d := range s.engine.Config().Datasets {
		policy := s.engine.Dataset(d.Name).Policy()
		for _, x := range d.Exports {
			name := "export " + d.Name + "/" + x.Name
			producer, mistake := kafka.NewProducer(&x.Kafka)
			if mistake != nil { // a secret has gone since it was checked
				s.monitor.SinkState(name, mistake)
				s.exports[name] = func() {}
				continue
			}
			topic := export.Topic{
				Policy:   policy,
				Export:   x,
				Producer: producer,
				Log:      s.engine.Log,
				Outbox:   s.engine.Outbox,
				Audit:    s.engine.Audit,
				Report:   func(err error) { s.monitor.SinkState(name, err) },
			}
			ctx, stop := context.WithCancel(ctx)
			var running sync.WaitGroup
			running.Go(func() { topic.Run(ctx) })
			s.exports[name] = func() {
				stop()
				running.Wait()
				producer.Close()
			}
		}
	}
}

// stopExports returns once every export has stopped.
func (s *service) stopExports() {
	for name, stop := range s.exports {
		stop()
		s.monitor.ForgetSink(name)
	}
	clear(s.exports)
}
