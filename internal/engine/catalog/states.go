package catalog

import (
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/window"
)

// State is where a version is in its life. It follows from its [Progress] and the clock.
type State string

// The states.
const (
	Pending   State = "pending"   // it waits for its first window, or to take over
	Running   State = "running"   // it takes events, and pays for each scope with its first release
	Suspended State = "suspended" // it takes no events and pays nothing, but keeps its reservation
	Ended     State = "ended"     // it has no window left to close
)

// State returns the version's state at a time.
func (v *Version) State(now int64) State {
	switch {
	case v.Ended():
		return Ended
	case v.Suspended():
		return Suspended
	case v.From > now:
		return Pending
	}
	return Running
}

// Event is something that befalls a version.
type Event string

// The events.
const (
	Suspend   Event = "suspend"
	Resume    Event = "resume"    // it takes events from At on
	HandOver  Event = "hand over" // a new version takes over at At
	Interrupt Event = "interrupt" // its allowances are gone, as when the breaker is tripped
	Lose      Event = "lose"      // the same, and its windows before At are never to be released
	End       Event = "end"       // it is deleted, replaced or no longer allowed, or has closed its last window
)

// Change is an event, with its particulars.
type Change struct {
	Event  Event
	At     int64
	Barred bool // of Suspend: only an admin may undo it
}

// A transition changes a version, and returns the scopes whose allowances and
// accumulators must be destroyed.
type transition func(*Version, Change) (destroyed window.Span)

// transitions is a version's life. An event that a state does not list cannot
// befall it. Two changes come with the clock alone: a pending version is running
// from its From, and one that has handed over ends at its Until.
var transitions = map[State]map[Event]transition{
	Pending: {
		Suspend:   suspend, // to Suspended
		Resume:    stay,
		HandOver:  handOver, // only if the clock has been set back
		Interrupt: interrupt,
		Lose:      lose,
		End:       end, // to Ended
	},
	Running: {
		Suspend:   suspend, // to Suspended
		Resume:    stay,
		HandOver:  handOver, // to Ended, once its windows before At have closed
		Interrupt: interrupt,
		Lose:      lose, // to Pending
		End:       end,  // to Ended
	},
	Suspended: {
		Suspend:   bar,
		Resume:    resume, // to Running, or to Pending if At is still to come
		Interrupt: interrupt,
		Lose:      lose,
		End:       end, // to Ended
	},
	Ended: {
		End: end, // to clear up after its last window
	},
}

// Apply makes a change, and returns the scopes whose allowances and accumulators
// the caller must destroy. It panics if the change cannot befall the version.
func (v *Version) Apply(c Change, now int64) (destroyed window.Span) {
	change := transitions[v.State(now)][c.Event]
	if change == nil {
		panic(fmt.Sprintf("catalog: a version that is %s cannot %s", v.State(now), c.Event))
	}
	return change(v, c)
}

// ResumesAt returns the earliest time from which a suspended version can take events again.
func (v *Version) ResumesAt(now int64) int64 { return max(now, v.ResumeFrom, v.Closed) }

func stay(*Version, Change) window.Span { return window.Span{} }

// interrupt forgets the charge along with the allowances that it paid for, so any
// later window pays again. Every transition that destroys all of them comes here.
func interrupt(v *Version, _ Change) window.Span {
	v.PaidUntil = 0
	v.renameTables(spans.Always)
	return spans.Always
}

func suspend(v *Version, c Change) window.Span {
	v.ResumeFrom = v.From
	v.From = forever
	v.Barred = c.Barred
	return interrupt(v, c)
}

func bar(v *Version, c Change) window.Span {
	v.Barred = c.Barred
	return window.Span{}
}

func resume(v *Version, c Change) window.Span {
	v.From = c.At
	v.Barred = false
	return window.Span{}
}

func handOver(v *Version, c Change) window.Span {
	v.Until = c.At
	return v.dropScopesFrom(c.At)
}

func lose(v *Version, c Change) window.Span {
	v.From = max(v.From, c.At)
	v.ResumeFrom = max(v.ResumeFrom, c.At)
	return interrupt(v, c)
}

func end(v *Version, c Change) window.Span {
	v.Until = v.Closed
	v.runs = false
	v.Unfit = nil
	return interrupt(v, c)
}

// dropScopesFrom gives up what early events have opened in the scopes that start at or after t.
func (v *Version) dropScopesFrom(t int64) window.Span {
	dropped := spans.From(v.Metric().Scopes.At(t - 1).End)
	v.renameTables(dropped)
	return dropped
}

// Exhaust notes that a scope's charge did not fit. The caller must destroy that
// scope: its other open windows were bounded by the same table, and go with it.
func (v *Version) Exhaust(scope window.Span, now int64) {
	v.renameTables(scope)
	v.MissedUntil(min(scope.End-1, now))
}

// BeginAt moves back the start of a version that has read nothing.
func (v *Version) BeginAt(t int64) {
	v.Closed = v.Metric().Windows.At(t).Start
	v.WholeFrom = t
	if v.Suspended() {
		v.ResumeFrom = t
	} else {
		v.From = t
	}
}

// Close notes that the version's windows up to the end of a span are closed.
func (v *Version) Close(w window.Span) {
	v.Closed = w.End
	v.HasClosed = true
}

// Suspension is whether a metric is suspended, and whether by an admin. It
// belongs to the metric, so it passes from each version to the next.
type Suspension struct{ Suspended, Barred bool }

// SuspensionOf returns the suspension of a metric with these current versions.
func SuspensionOf(current []*Version) Suspension {
	if len(current) == 0 {
		return Suspension{}
	}
	newest := current[len(current)-1]
	return Suspension{newest.Suspended(), newest.Barred}
}
