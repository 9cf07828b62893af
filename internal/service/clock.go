package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

const (
	// lookEvery bounds a wait, so that a new metric or a change of the clock is soon noticed.
	lookEvery = 100 * time.Millisecond
	// retryEvery is how often a window that is due asks whether its senders are done.
	retryEvery = 10 * time.Millisecond
)

// trackArrivals gives each dataset its tracker of requests and holds.
func (s *service) trackArrivals(o Options) {
	s.arrivals = newTrackers(s.config, s.engine.Now, o.SkipCatchUp)
	if !o.ClockLeaps {
		s.tasks = append(s.tasks, func(ctx context.Context) { beat(ctx, s.arrivals) })
	}
}

func newTrackers(c *config.Config, now func() time.Time, skipCatchUp bool) map[string]*arrival.Tracker {
	catchUp := arrival.CatchUp
	if skipCatchUp {
		catchUp = 0
	}
	trackers := map[string]*arrival.Tracker{}
	for i := range c.Datasets {
		d := &c.Datasets[i]
		trackers[d.Name] = arrival.NewTracker(now, d.SendersGrace(), catchUp)
	}
	return trackers
}

// beat shows the trackers that the process is running, until ctx ends.
func beat(ctx context.Context, trackers map[string]*arrival.Tracker) {
	for delay := time.Duration(0); wait.For(ctx, delay); delay = lookEvery {
		for _, tracker := range trackers {
			tracker.Beat()
		}
	}
}

// outages returns, for each dataset that had metrics, when the service last ran them.
func (s *service) outages() map[string]time.Time {
	since := map[string]time.Time{}
	for name := range s.arrivals {
		if at, wasRunning := s.engine.Dataset(name).DownSince(); wasRunning {
			since[name] = at
		}
	}
	return since
}

// endOutages is for when requests are about to be taken. It marks the windows at
// once, since the clock's first tick makes the store forget when the outage began.
func (s *service) endOutages(since map[string]time.Time) error {
	for dataset, start := range since {
		if releaser := s.releasers[dataset]; releaser != nil {
			releaser.Outage(start)
		} else {
			s.arrivals[dataset].Outage(start)
		}
		if !s.hasSenders(dataset) {
			continue
		}
		if err := s.engine.Dataset(dataset).MarkUnreached(arrival.Hold{Start: start, End: s.engine.Now()}); err != nil {
			return err
		}
	}
	return nil
}

// checkRoom pauses the datasets that are short of memory or disk, and lets the others go on.
func (s *service) checkRoom() {
	s.monitor.CheckRoom()
	for name, tracker := range s.arrivals {
		if s.releasers[name] == nil { // a cluster's gateways are told by their releaser
			tracker.SetPaused(s.monitor.Shortage(name) != nil)
		}
	}
}

// closeWindows is a dataset's clock. Only it closes windows; events never do.
func (s *service) closeWindows(ctx context.Context, dataset string) {
	wasHeld := false
	for delay := time.Duration(0); wait.For(ctx, delay); {
		err := s.closeIfDue(ctx, dataset)
		held := errors.Is(err, engine.ErrHeld)
		if held && !wasHeld {
			s.engine.Log.Error(err.Error(), "dataset", dataset)
		}
		wasHeld = held

		delay = lookEvery
		if due, ok := s.engine.Dataset(dataset).NextDue(); ok && err == nil {
			delay = min(delay, due.Sub(s.engine.Now()))
		}
		if delay <= 0 {
			delay = retryEvery
		}
	}
}

// closeIfDue closes the windows that are due, once the input that came in time
// for them is in the engine: first the requests over HTTP, and then the topic.
func (s *service) closeIfDue(ctx context.Context, dataset string) error {
	if err := s.engine.Dataset(dataset).Tick(); err != nil {
		return err
	}
	dueBy, err := s.awaitSenders(dataset)
	if err != nil {
		return err
	}
	if due, ok := s.engine.Dataset(dataset).NextDue(); !ok || due.After(dueBy) {
		return s.engine.Dataset(dataset).ForgetIDs(dueBy)
	}
	if releaser := s.releasers[dataset]; releaser != nil {
		return releaser.CloseDue(ctx, dueBy)
	}
	if source := s.sources[dataset]; source != nil {
		if err := source.CatchUp(ctx); err != nil {
			return err
		}
	}
	return s.engine.Dataset(dataset).CloseDue(dueBy)
}

// awaitSenders returns the time up to which every request over HTTP is in the
// engine, once the windows that senders could not reach are marked.
func (s *service) awaitSenders(dataset string) (time.Time, error) {
	closing := s.arrivals[dataset].Closing
	if releaser := s.releasers[dataset]; releaser != nil {
		closing = func() (time.Time, []arrival.Hold) { return releaser.Closing(s.hasSenders(dataset)) }
	}
	dueBy, holds := closing()
	if len(holds) == 0 || !s.hasSenders(dataset) {
		return dueBy, nil
	}
	for _, h := range holds {
		if err := s.engine.Dataset(dataset).MarkUnreached(h); err != nil {
			return dueBy, err
		}
	}
	return dueBy, nil
}

// hasSenders reports whether a dataset expects events over HTTP. A topic keeps
// its events through any hold, so a dataset that only reads one loses nothing.
//
// This goes by the settings and the tokens. Going by whether a request has come
// would let one person's event show in the marks.
func (s *service) hasSenders(dataset string) bool {
	if s.config.ClosesOnLoad(dataset) {
		return false
	}
	if !s.config.Dataset(dataset).Kafka.HasTopics() {
		return true
	}
	return slices.ContainsFunc(s.tokens.List(), func(g auth.Grant) bool { return g.Role == auth.Ingest && g.Sees(dataset) })
}
