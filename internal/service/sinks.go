package service

import (
	"context"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/sinks"
)

// prepareSinks adds the task that feeds each sink, and its last delivery at shutdown.
func (s *service) prepareSinks() *config.Error {
	before, _ := s.engine.Releases.Newest()
	var drains []func(context.Context)
	for _, name := range s.config.Sinks.Names() {
		sink, mistake := sinks.Open(s.engine, name, before, s.engine.Log)
		if mistake != nil {
			return mistake
		}
		report := func(err error) { s.monitor.SinkState(name, err) }
		s.closers = append(s.closers, sink.Close)
		s.tasks = append(s.tasks, func(ctx context.Context) { sink.Follow(ctx, report) })
		if !sink.Expires {
			drains = append(drains, func(ctx context.Context) { report(sink.Drain(ctx)) })
		}
	}
	s.drains = append(s.drains, func(ctx context.Context) {
		var all sync.WaitGroup // or one that hangs would use up the others' time
		for _, drain := range drains {
			all.Go(func() { drain(ctx) })
		}
		all.Wait()
	})
	return nil
}
