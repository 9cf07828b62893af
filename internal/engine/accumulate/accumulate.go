// Package accumulate keeps one metric's open windows. Increments go in, and a
// release comes out. This is the only place where a release's noise is drawn: by
// [Windows.Checkpoint] for a cell that is about to be stored, and by
// [Detached.Release] for any other.
//
// It knows nothing of people or of the ledger. Its caller must have bounded the
// increments, and must have paid for a window before anyone reads its release.
package accumulate

import (
	"iter"

	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Windows is the accumulators of a metric's open windows. It is not safe for concurrent use.
type Windows struct {
	metric  *metric.Metric
	noise   mechanism.Noise
	windows map[int64]*openWindow // by start
	periods map[int64]*period     // of a running total, by start
	last    *openWindow           // likely the next increment's too; may be nil

	total  *Windows // of the metric's total, if it has one
	prefix string   // of the names of its stored tables
}

// openWindow has an aggregate of its own, or else is a step of a running total's period.
type openWindow struct {
	window.Span
	scope window.Span

	aggregate *mechanism.Aggregate
	journal   journal.Journal

	period *period
	step   int
}

// period is the running totals of one scope.
type period struct {
	window.Span
	totals  *mechanism.Totals
	journal journal.Journal
}

// New returns a metric's windows, all empty.
func New(m *metric.Metric, noise mechanism.Noise) *Windows {
	a := &Windows{metric: m, noise: noise, windows: map[int64]*openWindow{}, periods: map[int64]*period{}}
	if m.Total != nil {
		a.total = New(m.Total, noise)
		a.total.prefix = journal.TotalPrefix
	}
	return a
}

// Add adds an increment to a group's cell in a window.
func (a *Windows) Add(span window.Span, group []byte, increment []int64) {
	if a.total != nil && string(group) == metric.TotalKey {
		a.total.Add(span, nil, increment)
		return
	}
	increment = increment[:a.metric.Plan.Width()]
	w := a.last
	if w == nil || w.Start != span.Start {
		w = a.window(span)
		a.last = w
	}
	if w.aggregate != nil {
		w.aggregate.Add(group, increment)
	} else {
		w.period.totals.Add(group, w.step, increment)
	}
}

func (a *Windows) window(span window.Span) *openWindow {
	w := a.windows[span.Start]
	if w != nil {
		return w
	}
	w = &openWindow{Span: span, scope: a.metric.Scopes.At(span.Start)}
	if a.metric.Steps == 0 {
		w.aggregate = mechanism.NewAggregate(a.metric.Plan, a.noise)
	} else {
		w.period = a.period(w.scope)
		w.step = a.metric.StepOf(span)
	}
	a.windows[span.Start] = w
	return w
}

func (a *Windows) period(scope window.Span) *period {
	p := a.periods[scope.Start]
	if p == nil {
		p = &period{Span: scope, totals: mechanism.NewTotals(a.metric.Plan, a.noise)}
		a.periods[scope.Start] = p
	}
	return p
}

// Cell is a group that has had an increment. It is as secret as a checkpoint.
type Cell struct {
	Window window.Span // zero for a running total, whose cells span the steps
	Group  string
}

// Cells yields the open cells.
func (a *Windows) Cells() iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		for _, p := range a.periods {
			for group := range p.totals.Groups() {
				if !yield(Cell{Group: group}) {
					return
				}
			}
		}
		for _, w := range a.windows {
			if w.aggregate == nil {
				continue
			}
			for group := range w.aggregate.Groups() {
				if !yield(Cell{w.Span, group}) {
					return
				}
			}
		}
	}
}

// Remove takes someone's increments back out of a cell that is not a running
// total's. It needs the number of people who are left in it, for the rule of k.
func (a *Windows) Remove(c Cell, undo []int64, left int) {
	a.windows[c.Window.Start].aggregate.Remove([]byte(c.Group), undo, left)
}

// Scopes yields the scopes that have accumulators, some more than once. One may be ended meanwhile.
func (a *Windows) Scopes() iter.Seq[window.Span] {
	return func(yield func(window.Span) bool) {
		for _, p := range a.periods {
			if !yield(p.Span) {
				return
			}
		}
		for _, w := range a.windows {
			if !yield(w.scope) {
				return
			}
		}
		if a.total != nil {
			a.total.Scopes()(yield)
		}
	}
}

// EndScope destroys what is left of a scope, unreleased, and deletes its stored parts.
func (a *Windows) EndScope(scope window.Span, places journal.Places) {
	if a.total != nil {
		a.total.EndScope(scope, places)
	}
	if a.metric.Scopes == a.metric.Windows { // then there is no need to look through them all
		if w := a.windows[scope.Start]; w != nil && w.scope == scope {
			a.forget(w, places)
		}
	} else {
		for _, w := range a.windows {
			if w.scope == scope {
				a.forget(w, places)
			}
		}
	}
	if p := a.periods[scope.Start]; p != nil && p.Span == scope {
		p.journal.Erase(places(scope, a.prefix+totalsTable))
		delete(a.periods, scope.Start)
	}
}

func (a *Windows) forget(w *openWindow, places journal.Places) {
	w.journal.Erase(places(w.scope, a.prefix+windowTable(w.Start)))
	delete(a.windows, w.Start)
	a.last = nil
}

// Len returns how many windows are open.
func (a *Windows) Len() int { return len(a.windows) }

// Bytes returns roughly the memory that the windows hold.
func (a *Windows) Bytes() int64 {
	const overhead = 400 // of a window with nothing in it
	total := overhead * int64(len(a.windows))
	for _, p := range a.periods {
		total += p.totals.Bytes()
	}
	for _, w := range a.windows {
		if w.aggregate != nil {
			total += w.aggregate.Bytes()
		}
	}
	if a.total != nil {
		total += a.total.Bytes()
	}
	return total
}
