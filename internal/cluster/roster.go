package cluster

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
)

// roster is the releaser's list of the sessions that may write one dataset's requests.
// It decides how far windows may close, and which of them senders could not reach.
//
// A session is listed, on disk, before it can commit. It stays listed until it has
// left or Kafka has fenced it, and until then no window closes that was due after its
// dueBy. So a request that is acknowledged in time is in the events topic ahead of its
// window's mark. No clock has to be right for that: a lease only says when to fence.
type roster struct {
	*brokers
	engine  *engine.Engine
	catchUp time.Duration
	brief   func() briefing

	// mu guards the rest. It is taken before any lock of the engine, and is never held during a request to Kafka.
	mu       sync.Mutex
	sessions map[string]*listing
	closedBy time.Time // the latest that closing has returned

	closedSince time.Time      // while no session takes the senders' requests; otherwise zero
	recent      []arrival.Hold // that senders are catching up on
	unreported  []arrival.Hold

	briefed  int64 // the number of the newest briefing
	briefing []byte

	keys     map[string]string // of the requests under way, and the session that has each
	hasSwept bool              // since the start, so the engine has the receipts of the sessions that left before
}

// listing is what the releaser knows of a session.
type listing struct {
	worker  string
	state   sessionState
	heard   time.Time // by the machine's own clock, for the lease
	seen    time.Time // the same by the engine's, for a hold
	dueBy   time.Time
	briefed int64

	// A session from before the releaser's start may have keys that nobody knows of. It is let go at its next visit.
	isInherited bool
}

type sessionState int

const (
	live   sessionState = iota
	failed              // it may have a transaction open
	left                // it has none
)

// rosterKey is the name of a stored record, so its text must not change.
func (r *roster) rosterKey() string { return "gateways/" + r.cluster.Name + "/" + r.dataset.Name }

// load reads the sessions that were listed when the releaser last ran. Their dueBy is zero, so they hold every window.
func (r *roster) load() error {
	r.sessions = map[string]*listing{}
	r.keys = map[string]string{}
	r.closedSince = r.now()
	var workers map[string]string
	_, err := r.engine.Store.Read(r.rosterKey(), &workers)
	for id, worker := range workers {
		l := &listing{worker: worker, heard: time.Now(), seen: r.now(), isInherited: true}
		if worker == "" { // it was this process's
			l.state = failed
		}
		r.sessions[id] = l
	}
	return err
}

func (r *roster) save() error {
	workers := map[string]string{}
	for id, l := range r.sessions {
		if l.state != left {
			workers[id] = l.worker
		}
	}
	b := r.engine.Store.NewBatch()
	b.Put(r.rosterKey(), workers)
	return r.engine.Store.Commit(b)
}

// now drops the monotonic reading, since these times are compared with other machines'.
func (r *roster) now() time.Time { return r.engine.Now().Round(0) }

// answer takes a visit.
func (r *roster) answer(v visit) (answer, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unreported = append(r.unreported, v.Holds...)
	l, err := r.admit(v)
	r.noteReach()
	if l == nil {
		return answer{Ended: true}, err
	}

	l.heard = time.Now()
	l.seen = r.now()
	l.briefed = v.Briefed
	a := answer{Lease: r.cluster.SessionTimeout.Duration, Holds: slices.Clone(r.catchingUp())}
	// The session's senders get the benefit of a hold that it is only now told of, as far as no window has closed.
	l.dueBy = v.DueBy
	for _, h := range a.Holds {
		l.dueBy = earlier(l.dueBy, h.Start)
	}
	l.dueBy = later(l.dueBy, r.closedBy)
	a.DueBy = l.dueBy

	newest := r.updateBriefing()
	a.Briefed = r.briefed
	if v.Briefed != r.briefed {
		a.Briefing = &newest
	}
	a.Verdicts, err = r.claimKeys(v.Session, v.Keys)
	return a, err
}

// admit returns the listing of a visit's session, or nil if that is over.
func (r *roster) admit(v visit) (*listing, error) {
	for _, id := range v.Replaces {
		if l := r.sessions[id]; l != nil && l.state == live {
			l.state = failed
		}
	}
	l := r.sessions[v.Session]
	switch {
	case l == nil && v.Joins:
		l = &listing{worker: v.Worker}
		r.sessions[v.Session] = l
		if err := r.save(); err != nil {
			delete(r.sessions, v.Session)
			return nil, err
		}
	case l == nil || l.state != live:
		return nil, nil
	case v.Leaves:
		l.state = left
		return nil, r.save()
	case l.isInherited: // it stays live, and holds the gateway's lease, until it is replaced
		return nil, nil
	}
	return l, nil
}

// updateBriefing returns the newest briefing, and gives it a new number if it has changed.
func (r *roster) updateBriefing() briefing {
	b := r.brief()
	if text := encode(b); !bytes.Equal(text, r.briefing) {
		r.briefing = text
		r.briefed++
	}
	return b
}

// awaitBriefed returns once each session in some states has a briefing from after the call.
func (r *roster) awaitBriefed(ctx context.Context, states ...sessionState) error {
	r.mu.Lock()
	r.updateBriefing()
	wanted := r.briefed
	r.mu.Unlock()
	for {
		r.mu.Lock()
		r.lapse()
		isBehind := r.any(func(l *listing) bool { return l.briefed < wanted && slices.Contains(states, l.state) })
		r.mu.Unlock()
		if !isBehind {
			return nil
		}
		if !wait.For(ctx, lookEvery) {
			return ctx.Err()
		}
	}
}

func (r *roster) any(is func(*listing) bool) bool {
	for _, l := range r.sessions {
		if is(l) {
			return true
		}
	}
	return false
}

// lapse fails the sessions whose leases have run out.
func (r *roster) lapse() {
	for _, l := range r.sessions {
		if l.state == live && time.Since(l.heard) > r.cluster.SessionTimeout.Duration {
			l.state = failed
		}
	}
	r.noteReach()
}

// sweep fences the sessions that have failed, and takes them and those that have left off
// the list. awaitReceipts must return once the engine has the receipts that Kafka then holds.
func (r *roster) sweep(ctx context.Context, awaitReceipts func(context.Context) error) error {
	over := map[string]sessionState{}
	r.mu.Lock()
	r.lapse()
	for id, l := range r.sessions {
		if l.state != live {
			over[id] = l.state
		}
	}
	hasSwept := r.hasSwept
	r.mu.Unlock()
	if len(over) == 0 && hasSwept {
		return nil
	}

	for id, state := range over {
		if state == left {
			continue
		}
		_, stop, err := r.newProducer(ctx, id, nil)
		if err != nil {
			return err
		}
		stop()
	}
	if err := awaitReceipts(ctx); err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for id, state := range over {
		if l := r.sessions[id]; state == failed {
			r.engine.Log.Warn("a session that took events over HTTP has failed, and is fenced", "dataset", r.dataset.Name, "worker", l.worker)
			r.hold(l.seen)
		}
		delete(r.sessions, id)
		r.freeKeys(id)
	}
	r.hasSwept = true
	return r.save()
}

// noteReach notes when senders lose and regain their way in. If workers listen, senders are taken to go to them.
func (r *roster) noteReach() {
	isOpen := r.any(func(l *listing) bool {
		return l.state == live && !l.isInherited && (l.worker != "" || r.cluster.Listen == "")
	})
	switch {
	case isOpen && !r.closedSince.IsZero():
		r.hold(r.closedSince)
		r.closedSince = time.Time{}
	case !isOpen && r.closedSince.IsZero():
		r.closedSince = r.now()
	}
}

// hold notes one that has just ended.
func (r *roster) hold(since time.Time) {
	now := r.now()
	h := arrival.Hold{Start: earlier(since, now), End: now}
	r.recent = append(r.recent, h)
	r.unreported = append(r.unreported, h)
}

// catchingUp returns the holds that windows still wait after. One that ends in the future is of a clock that has been put right.
func (r *roster) catchingUp() []arrival.Hold {
	now := r.now()
	r.recent = slices.DeleteFunc(r.recent, func(h arrival.Hold) bool { return now.Sub(h.End).Abs() >= r.catchUp })
	return r.recent
}

// outage notes that the releaser is starting, and has let no gateway work since a time.
func (r *roster) outage(since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closedSince = earlier(r.closedSince, since)
}

// closing is [arrival.Tracker.Closing] for the whole cluster. If no senders are expected,
// windows wait only for the requests under way, and no hold is returned.
func (r *roster) closing(hasSenders bool) (dueBy time.Time, holds []arrival.Hold) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	dueBy = now
	holds = r.unreported
	r.unreported = nil
	for _, l := range r.sessions {
		if l.state != left {
			dueBy = earlier(dueBy, l.dueBy)
		}
		if l.state == failed {
			holds = append(holds, arrival.Hold{Start: l.seen, End: now})
		}
	}

	switch {
	case !hasSenders:
		holds = nil
		r.recent = nil
	case !r.closedSince.IsZero():
		dueBy = earlier(dueBy, r.closedSince)
		holds = append(holds, arrival.Hold{Start: r.closedSince, End: now})
	}
	for _, h := range r.catchingUp() {
		dueBy = earlier(dueBy, h.Start)
	}
	// A clock that was ahead and has been put right must not make every request late.
	// What closed meanwhile stays closed through the routes' deadlines.
	r.closedBy = earlier(later(r.closedBy, dueBy), now)
	return dueBy, holds
}
