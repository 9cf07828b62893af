package service

import (
	"context"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

// maintain is [service.every] for work that can fail. It logs only the first of a run of failures.
func (s *service) maintain(interval time.Duration, what string, do func() error) {
	failing := false
	s.every(interval, func() {
		err := do()
		if err != nil && !failing {
			s.engine.Log.Error(what+" has failed, and will be tried again", "error", err)
		}
		failing = err != nil
	})
}

// keepKeys adds the task that rotates the master key and rewraps the data keys.
// While Vault is down it tries less often.
func (s *service) keepKeys() {
	s.tasks = append(s.tasks, func(ctx context.Context) {
		for delay := time.Duration(0); wait.For(ctx, delay); {
			err := s.engine.Keys().Keep()
			if err != nil && !s.monitor.Failing(ops.KeyRotation) {
				s.engine.Log.Error("rotating the master key has failed, and will be tried again", "error", err)
			}
			s.monitor.TaskState(ops.KeyRotation, err)
			delay = checkpointEvery / 4
			if err != nil {
				delay = 5 * time.Second
			}
		}
	})
}

// every adds a task that calls do at the start and then at intervals.
func (s *service) every(interval time.Duration, do func()) {
	s.tasks = append(s.tasks, func(ctx context.Context) {
		do()
		for wait.For(ctx, interval) {
			do()
		}
	})
}

// scheduleMaintenance adds the periodic tasks that every service has.
func (s *service) scheduleMaintenance() {
	// A failed commit shows in s.engine.Failed, so these need not report it.
	for _, name := range s.config.DatasetNames() { // each apart, so that a slow commit holds up no other
		s.every(checkpointEvery, func() { _ = s.engine.Dataset(name).TrimLog() })
	}
	s.every(checkpointEvery/4, s.checkRoom)
	s.every(logDropsEvery, s.monitor.LogDrops)
	s.maintain(s.expireEvery, "expiring old releases", s.engine.Expire)
	s.maintain(checkpointEvery, "destroying spent keys", s.engine.Sweep)
	s.keepKeys()
}
