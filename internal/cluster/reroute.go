package cluster

import (
	"context"
	"slices"
	"time"
)

// fit makes some requests' batches fit the newest routing. It answers those that
// cannot be parsed under it, and returns the rest, even if it fails.
func (s *session) fit(ctx context.Context, group []*request) (rest []*request, _ error) {
	if err := s.followRouting(ctx); err != nil {
		return group, err
	}
	isStale := func(r *request) bool { return !s.routing.made(r.Batch) }
	if !slices.ContainsFunc(group, isStale) {
		return group, nil
	}
	// They are parsed again here, where the routing stands still. If they were handed
	// back, an analyst who kept changing a metric could keep them out for ever.
	err := s.visitDuring(ctx, func() {
		for _, r := range group {
			var err error
			if isStale(r) {
				r.Batch, err = r.reroute()
			}
			if err != nil {
				r.done <- err
			} else {
				rest = append(rest, r)
			}
		}
	})
	return rest, err
}

// followRouting takes up whatever the releaser has published so far. With no request waiting,
// this still shows that Kafka answers, so a mark of partial never depends on one.
func (s *session) followRouting(ctx context.Context) error {
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	if err := s.control.catchUp(ctx); err != nil {
		return err
	}
	if routing := s.control.routing; routing != s.routing {
		s.routing = routing
		s.router.Store(routing.newRouter(s.Now).Sampling(s.drift))
		s.visited = time.Time{} // a new route needs its deadline
	}
	return nil
}

// visitDuring keeps the session's lease while some work runs, however slow an
// analyst's formulas make that. It waits for the work to end, even if a visit fails.
func (s *session) visitDuring(ctx context.Context, work func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	defer func() { <-done }()
	for {
		select {
		case <-done:
			return nil
		case <-time.After(visitEvery):
		}
		visitCtx, cancel := s.withTimeout(ctx)
		_, err := s.visitReleaser(visitCtx, nil)
		cancel()
		if err != nil {
			return err
		}
	}
}
