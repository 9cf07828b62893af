package service

import (
	"context"
	"errors"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/wait"
)

// lookEvery bounds a wait, so that a new metric or a change of the clock is soon noticed.
const lookEvery = 100 * time.Millisecond

// closeWindows is a dataset's clock. Only it closes windows; events never do.
func (s *service) closeWindows(ctx context.Context, dataset string) {
	held := false
	for delay := time.Duration(0); wait.For(ctx, delay); {
		err := s.closeIfDue(ctx, dataset)
		if errors.Is(err, engine.ErrHeld) && !held {
			s.engine.Log.Error(err.Error(), "dataset", dataset)
		}
		held, delay = errors.Is(err, engine.ErrHeld), lookEvery
		if due, ok := s.engine.NextDue(dataset); ok && err == nil {
			delay = min(delay, due.Sub(s.engine.Now()))
		}
	}
}

func (s *service) closeIfDue(ctx context.Context, dataset string) error {
	if err := s.engine.Tick(dataset); err != nil {
		return err
	}
	now := s.engine.Now()
	if due, ok := s.engine.NextDue(dataset); !ok || due.After(now) {
		return nil
	}
	if releaser := s.releasers[dataset]; releaser != nil {
		return releaser.CloseDue(ctx, now)
	}
	// What HTTP has acknowledged is in the engine already.
	if source := s.sources[dataset]; source != nil {
		if err := source.CatchUp(ctx); err != nil {
			return err
		}
	}
	return s.engine.CloseDue(dataset, now)
}
