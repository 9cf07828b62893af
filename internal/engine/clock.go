package engine

import (
	"errors"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// ErrHeld means that closing waits for an operator.
var ErrHeld = errors.New("more than max_catchup has passed since windows were last closed, so closing waits; " +
	"check the clock, stop the service and run `noisefloor recover`")

// saveAliveEvery, in seconds, is how closely a restart knows when its outage began.
const saveAliveEvery = 30

// Tick notes that the clock is running. It returns [ErrHeld] if it has jumped,
// or the service was down, for so long that catching up could drain the budget
// or sweep away the archive.
func (e *Engine) Tick(dataset string) error {
	d, now := e.datasets[dataset], e.Now()
	catchup := int64(d.MaxCatchup.Seconds())

	e.mu.Lock()
	v, span := d.nextToClose()
	d.held = now.Unix()-d.alive > catchup && (v != nil && !d.dueAt(span).After(now) || d.Archive != nil && d.alive != 0)
	if !d.held {
		d.setAlive(now.Unix())
	}
	held := d.held
	unsaved := max(d.alive-d.aliveSaved, d.aliveSaved-d.alive)
	stale := unsaved > min(catchup/100, saveAliveEvery) || d.acceptedOutage != 0
	e.mu.Unlock()

	switch {
	case held:
		return ErrHeld
	case stale:
		return e.commit(func(b *store.Batch) error {
			d.acceptedOutage = 0 // a service marks its outage before it first ticks
			d.saveAlive(b, now.Unix())
			return nil
		})
	}
	return nil
}

// Held reports whether any dataset's closing waits for recover.
func (e *Engine) Held() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, d := range e.datasets {
		if d.held || d.alive != 0 && e.Now().Sub(time.Unix(d.alive, 0)) > d.MaxCatchup.Duration+time.Minute {
			return true
		}
	}
	return false
}

// TrustsClock reports whether records may be deleted by their age. A gap with no
// window due holds nothing up, but it may be a wrong clock all the same, so
// deleting waits for max_catchup more.
func (e *Engine) TrustsClock() bool {
	if e.Held() {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, d := range e.datasets {
		if d.gapEnded != 0 && e.Now().Sub(time.Unix(d.gapEnded, 0)) < d.MaxCatchup.Duration {
			return false
		}
	}
	return true
}

func (d *dataset) setAlive(t int64) {
	if d.alive != 0 && t-d.alive > int64(d.MaxCatchup.Seconds()) {
		d.gapEnded = t
	}
	d.alive, d.gapEnded = t, min(d.gapEnded, t) // the clock may have been put right
}

func (d *dataset) saveAlive(b *store.Batch, t int64) {
	d.setAlive(t)
	d.aliveSaved = t
	b.Put(aliveKey+d.Name, t)
	b.Put(gapKey+d.Name, d.gapEnded)
	b.Put(outageKey+d.Name, d.acceptedOutage)
}
