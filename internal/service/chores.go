package service

import (
	"context"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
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
