package engine

import (
	"cmp"
	"errors"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// ErrHeld means that closing waits for an operator.
var ErrHeld = errors.New("more than max_catchup has passed since windows were last closed, so closing waits; " +
	"check the clock, stop the service and run `noisefloor recover`")

// saveAliveEvery, in seconds, is how closely a restart knows when its outage began.
const saveAliveEvery = 30

// clock is what a dataset remembers of time, so that it notices an outage or a
// jump. Its times are Unix seconds, and 0 stands for never.
type clock struct {
	dataset    string
	maxCatchup int64

	alive          int64 // when the closing clock last ran
	aliveSaved     int64
	gapEnded       int64 // when it last ran after more than max_catchup
	acceptedOutage int64 // alive before recover moved it on, until the service has marked that outage
	held           bool  // closing waits for recover
}

func (c *clock) load(r store.Records, d *config.Dataset) error {
	c.dataset = d.Name
	c.maxCatchup = int64(d.MaxCatchup.Seconds())
	err := errors.Join(r.Get(aliveKey+d.Name, &c.alive), r.Get(gapKey+d.Name, &c.gapEnded), r.Get(outageKey+d.Name, &c.acceptedOutage))
	c.aliveSaved = c.alive
	return err
}

// isLongGap reports whether more than max_catchup lies between the last run and t.
func (c *clock) isLongGap(t int64) bool { return t-c.alive > c.maxCatchup }

func (c *clock) runAt(t int64) {
	if c.alive != 0 && c.isLongGap(t) {
		c.gapEnded = t
	}
	c.alive = t
	c.gapEnded = min(c.gapEnded, t) // the clock may have been put right
}

func (c *clock) needsSaving() bool {
	unsaved := max(c.alive-c.aliveSaved, c.aliveSaved-c.alive)
	return unsaved > min(c.maxCatchup/100, saveAliveEvery) || c.acceptedOutage != 0
}

func (c *clock) saveRunAt(b *store.Batch, t int64) {
	c.runAt(t)
	c.aliveSaved = t
	b.Put(aliveKey+c.dataset, t)
	b.Put(gapKey+c.dataset, c.gapEnded)
	b.Put(outageKey+c.dataset, c.acceptedOutage)
}

// acceptGap is for an operator who vouches for the clock, so nothing waits for it to prove steady.
func (c *clock) acceptGap(b *store.Batch, now int64) {
	c.acceptedOutage = cmp.Or(c.acceptedOutage, c.alive)
	c.alive = now
	c.saveRunAt(b, now)
}

// Tick notes that the clock is running. It returns [ErrHeld] if it has jumped,
// or the service was down, for so long that catching up could drain the budget
// or sweep away the archive.
func (d *Dataset) Tick() error {
	now := d.engine.Now()
	c := &d.clock

	d.mu.Lock()
	hasMuchToLose := d.dueBy(now, nil) != nil || d.settings.Archive != nil && c.alive != 0
	c.held = c.isLongGap(now.Unix()) && hasMuchToLose
	if !c.held {
		c.runAt(now.Unix())
	}
	held := c.held
	needsSaving := c.needsSaving()
	d.mu.Unlock()

	switch {
	case held:
		return ErrHeld
	case needsSaving:
		return d.commit(func(b *store.Batch) error {
			c.acceptedOutage = 0 // a service marks its outage before it first ticks
			c.saveRunAt(b, now.Unix())
			return nil
		})
	}
	return nil
}

// clocks returns a copy of each dataset's clock.
func (e *Engine) clocks() (clocks []clock) {
	for _, d := range e.datasets {
		d.mu.Lock()
		clocks = append(clocks, d.clock)
		d.mu.Unlock()
	}
	return clocks
}

// Held reports whether any dataset's closing waits for recover, or will at its next tick.
func (e *Engine) Held() bool {
	aMinuteAgo := e.Now().Add(-time.Minute).Unix()
	for _, c := range e.clocks() {
		if c.held || c.alive != 0 && c.isLongGap(aMinuteAgo) {
			return true
		}
	}
	return false
}

// TrustsClock reports whether records may be deleted by their age. A gap with no
// window due holds nothing up, but it may be a wrong clock all the same, so
// deleting waits for max_catchup more.
func (e *Engine) TrustsClock() bool {
	for _, c := range e.clocks() {
		if c.gapEnded != 0 && e.Now().Unix()-c.gapEnded < c.maxCatchup {
			return false
		}
	}
	return !e.Held()
}
