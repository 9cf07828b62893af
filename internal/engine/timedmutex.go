package engine

import (
	"sync"
	"sync/atomic"
	"time"
)

// timedMutex is a mutex that adds up how long it has been held.
type timedMutex struct {
	mu    sync.Mutex
	since time.Duration
	held  atomic.Int64
}

// started is there to read the monotonic clock by, which is quicker than reading the time.
var started = time.Now()

func (m *timedMutex) Lock() {
	m.mu.Lock()
	m.since = time.Since(started)
}

func (m *timedMutex) Unlock() {
	m.held.Add(int64(time.Since(started) - m.since))
	m.mu.Unlock()
}

// LockTime returns how long the dataset's lock has been held in all. No number of
// cores can take events faster than that allows.
func (d *Dataset) LockTime() time.Duration { return time.Duration(d.mu.held.Load()) }
