// Package arrival decides when a dataset's windows may close, given the requests
// of events that are under way and the times when the service took none.
//
// It keeps two promises to senders. A request that arrived before a window was
// due is counted in it, however long the service takes. And after the service
// has held input back, due windows wait [CatchUp] for the senders' backlog.
//
// It sees no event, so nothing here can follow from one that came late.
package arrival

import (
	"container/list"
	"slices"
	"sync"
	"time"
)

// CatchUp is how long windows wait for senders. It is three times the
// Retry-After of a paused dataset.
const CatchUp = 15 * time.Second

// Hold is a stretch of time in which the service held input back: it was down,
// frozen or paused, or it kept a sender waiting.
type Hold struct{ Start, End time.Time }

// Tracker follows one dataset. It is safe for concurrent use, and it has a lock
// of its own, so it notes an arrival at once however busy the engine is.
type Tracker struct {
	now     func() time.Time
	catchUp time.Duration
	// A delay that is longer than this is a hold. A shorter one leaves senders
	// most of the dataset's grace.
	tolerated time.Duration

	mu          sync.Mutex
	underWay    list.List // of *Request, oldest first
	recent      []Hold    // those that windows still wait after
	unreported  []Hold    // those that Closing has yet to return, oldest first
	pausedSince time.Time // zero unless input is paused
	lastBeat    time.Time // zero until the first
}

// NewTracker returns a tracker for a dataset with the given grace. Only tests
// pass a catchUp other than [CatchUp].
func NewTracker(now func() time.Time, grace, catchUp time.Duration) *Tracker {
	return &Tracker{now: now, catchUp: catchUp, tolerated: max(grace/2, time.Second)}
}

// Outage notes that the service has taken no input from a time until now.
func (t *Tracker) Outage(since time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hold(since, t.now())
}

// HeldElsewhere lets senders catch up after a hold that another process has seen,
// and reports. It may be told of the same one again.
func (t *Tracker) HeldElsewhere(h Hold) {
	t.mu.Lock()
	defer t.mu.Unlock()
	isSame := func(known Hold) bool { return known.Start.Equal(h.Start) && known.End.Equal(h.End) }
	if !slices.ContainsFunc(t.recent, isSame) {
		t.recent = append(t.recent, h)
	}
}

// CatchUpTime returns how long windows wait after a hold.
func (t *Tracker) CatchUpTime() time.Duration { return t.catchUp }

// Beat notes that the process is running. Once it has been called, a long gap
// between calls is an outage, as when the machine was suspended.
func (t *Tracker) Beat() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastBeat = t.readClock()
}

// SetPaused notes whether requests are being refused for lack of room.
func (t *Tracker) SetPaused(paused bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	wasPaused := !t.pausedSince.IsZero()
	switch {
	case paused && !wasPaused:
		t.pausedSince = t.now()
	case !paused && wasPaused:
		t.hold(t.pausedSince, t.now())
		t.pausedSince = time.Time{}
	}
}

// Closing returns the time by which a window must have been due to close now.
// It also returns the holds since it was last called, those that still last
// included. Mark the windows that they touched before closing any.
func (t *Tracker) Closing() (dueBy time.Time, holds []Hold) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.readClock()
	if !t.pausedSince.IsZero() {
		t.report(Hold{t.pausedSince, now})
	}

	dueBy = t.senderTime(now)
	for e := t.underWay.Front(); e != nil; e = e.Next() {
		r := e.Value.(*Request)
		if r.isStalled(now) {
			continue
		}
		dueBy = earlier(dueBy, r.countsFrom)
		if r.isHeld(now) {
			t.report(Hold{r.arrived, now})
		}
	}

	holds = t.unreported
	t.unreported = nil
	return dueBy, holds
}

// readClock reads the clock, and notices if the process has been frozen. Every
// caller uses it, since after a freeze any of them may be the first to run.
func (t *Tracker) readClock() time.Time {
	// The monotonic reading stands still while a machine sleeps, so it is dropped.
	now := t.now().Round(0)
	if !t.lastBeat.IsZero() && now.Sub(t.lastBeat) > t.tolerated {
		t.hold(t.lastBeat, now)
		t.lastBeat = now
	}
	t.recent = cutTo(now, t.recent)
	t.unreported = cutTo(now, t.unreported)
	return now
}

// cutTo leaves out what holds have of the future, as they do when a clock that was ahead is put right.
func cutTo(now time.Time, holds []Hold) []Hold {
	holds = slices.DeleteFunc(holds, func(h Hold) bool { return h.Start.After(now) })
	for i := range holds {
		holds[i].End = earlier(holds[i].End, now)
	}
	return holds
}

// senderTime is the time that senders are held to: now, or the start of a hold
// that they are still catching up on.
//
// A hold delays only the windows that were due after it began, so under a load
// that never lets up, windows close late but they do close.
func (t *Tracker) senderTime(now time.Time) time.Time {
	t.recent = slices.DeleteFunc(t.recent, func(h Hold) bool { return now.Sub(h.End) >= t.catchUp })
	at := now
	// Closing windows is what frees memory, so during a pause they do not wait.
	if t.pausedSince.IsZero() {
		for _, h := range t.recent {
			at = earlier(at, h.Start)
		}
	}
	for e := t.underWay.Front(); e != nil; e = e.Next() {
		r := e.Value.(*Request)
		if now.Sub(r.arrived) <= t.tolerated {
			break // the rest are younger still
		}
		if r.isHeld(now) {
			return earlier(at, r.arrived)
		}
	}
	return at
}

// hold notes a hold that has ended, both to be waited after and to be reported.
func (t *Tracker) hold(start, end time.Time) {
	t.recent = append(t.recent, Hold{start, end})
	t.report(Hold{start, end})
}

// report joins holds that overlap, since each waiting sender reports its own.
func (t *Tracker) report(h Hold) {
	for len(t.unreported) > 0 {
		last := t.unreported[len(t.unreported)-1]
		if last.End.Before(h.Start) {
			break
		}
		h.Start = earlier(h.Start, last.Start)
		t.unreported = t.unreported[:len(t.unreported)-1]
	}
	t.unreported = append(t.unreported, h)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
