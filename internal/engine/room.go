package engine

import (
	"errors"
)

// StateBytes returns the memory that open scopes and windows hold.
func (e *Engine) StateBytes() (total int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, d := range e.datasets {
		for _, v := range d.live {
			total += v.job.bytes()
		}
	}
	return total
}

// Shortage returns why input should pause, or nil. Nothing is ever evicted to
// make room, since that would let some people's events affect others'.
func (e *Engine) Shortage() error {
	limits := e.Config().Limits
	if e.StateBytes() > int64(limits.MaxState) {
		return errors.New("open windows hold more than limits.max_state; raise it, or suspend a metric")
	}
	if free, known := e.store.FreeDisk(); known && free < uint64(limits.MinFreeDisk) {
		return errors.New("the disk has less free than limits.min_free_disk; free some")
	}
	return nil
}
