package arrival

import (
	"container/list"
	"time"
)

// Request is one request of events that has not been answered. Its tracker's
// lock guards it.
type Request struct {
	tracker *Tracker
	place   *list.Element

	arrived    time.Time
	countsFrom time.Time // windows that are due after this wait for it

	// Time spent on the sender's upload is not the service's delay.
	uploaded       time.Duration
	uploadingSince time.Time // zero unless the service is waiting for the sender
}

// Arrive notes a request. Call [Request.Done] once its events are in the engine, or refused.
func (t *Tracker) Arrive() *Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := &Request{tracker: t}
	r.enter(t.readClock())
	return r
}

// enter puts the request at the back of those under way, which keeps them in order of arrival.
func (r *Request) enter(now time.Time) {
	r.arrived = now
	r.countsFrom = r.tracker.senderTime(now)
	r.uploaded = 0
	r.place = r.tracker.underWay.PushBack(r)
}

// Upload calls read, which waits for the sender. Windows wait for that no longer
// than they do after a hold, or one stalled sender could stop every release. A
// request whose upload takes longer counts as arriving when that ends.
func (r *Request) Upload(read func()) {
	t := r.tracker
	t.mu.Lock()
	r.uploadingSince = t.readClock()
	t.mu.Unlock()

	read()

	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.readClock()
	stalled := r.isStalled(now)
	r.uploaded = r.uploadTime(now)
	r.uploadingSince = time.Time{}
	if stalled {
		t.underWay.Remove(r.place)
		r.enter(now)
	}
}

// CountsFrom returns the time at which the request counts as having arrived. Its
// events are late for the windows that were due by then, and for no others.
func (r *Request) CountsFrom() time.Time {
	r.tracker.mu.Lock()
	defer r.tracker.mu.Unlock()
	return r.countsFrom
}

// Done lets the windows that waited for the request go on.
func (r *Request) Done() {
	t := r.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.readClock()
	if r.isHeld(now) {
		t.hold(r.arrived, now)
	}
	t.underWay.Remove(r.place)
}

func (r *Request) uploadTime(now time.Time) time.Duration {
	if r.uploadingSince.IsZero() {
		return r.uploaded
	}
	return r.uploaded + now.Sub(r.uploadingSince)
}

// isStalled reports whether the sender has used up the time that windows wait for it.
func (r *Request) isStalled(now time.Time) bool { return r.uploadTime(now) > CatchUp }

// isHeld reports whether the service has kept the sender waiting.
func (r *Request) isHeld(now time.Time) bool {
	return now.Sub(r.arrived)-r.uploadTime(now) > r.tracker.tolerated
}
