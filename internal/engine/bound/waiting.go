package bound

import (
	"github.com/noisefloor-dp/noisefloor/window"
)

// Survey returns the exact histograms of a scope, for a plan that waits. They are
// as secret as the allowances, until they have their noise.
func (t *Table) Survey(ask window.Ask, limits []window.Limit) [][]int64 {
	s := t.scopes[t.metric.Scopes.At(ask.Through-1).Start]
	if s == nil { // an empty scope is surveyed just as a full one is
		return t.metric.Plan.Layout().Blank(ask)
	}
	return s.waiting.Survey(ask, limits)
}

// Settle bounds the events that wait in some windows of a scope, and gives their
// increments to out. Those windows must take no more events.
//
// A running total's windows before the time from have been released without them,
// so their increments go to the window that starts then.
func (t *Table) Settle(c window.Closing, limits []window.Limit, from int64, out Receiver) {
	s := t.scopes[t.metric.Scopes.At(c.Through-1).Start]
	if s == nil {
		return
	}
	var w window.Span
	s.waiting.Settle(c, limits, func(start int64, group string, increment []int64) {
		if start < from && t.metric.Steps == 0 {
			return
		}
		if start = max(start, from); !w.Contains(start) {
			w = t.metric.Windows.At(start)
		}
		out.Add(w, []byte(group), increment)
	})
}

// EraseWaiting is [Table.Erase] for a plan that waits. Nothing of an open window has
// left the table, so there is nothing to undo. It returns how many cells they were in.
func (t *Table) EraseWaiting(people []window.Person) (cells int) {
	for _, s := range t.scopes {
		for _, p := range people {
			cells += s.waiting.Remove(p)
		}
	}
	return cells
}
