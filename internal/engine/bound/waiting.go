package bound

import (
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

func newWaiting(l window.Layout) *window.Waiting {
	w, err := window.NewWaiting(l)
	if err != nil {
		panic(err) // a plan's layout is valid
	}
	return w
}

func (at *place) addWaiting(p window.Person, g window.Group, values []int64) (isUsed bool) {
	isUsed = at.scope != nil && at.scope.waiting.Add(p, g, at.Start, values)
	switch {
	case at.kept == nil:
		return isUsed
	case at.kept.block != nil:
		return at.kept.block.Add(p, g, at.number, values) || isUsed
	default:
		return at.kept.origins.Add(p, g, at.Start, values) || isUsed
	}
}

// Survey returns the exact histograms of a scope, for a plan that waits. They are
// as secret as the allowances, until they have their noise.
func (t *Table) Survey(ask window.Ask, limits []window.Limit) (exact [][]int64) {
	own, ofTotal := metric.Split(t.metric, limits)
	switch s := t.scopes[t.metric.Scopes.At(ask.Through-1).Start]; {
	case t.metric.Slides > 0:
		exact = t.slideTo(ask.Through).Survey(ask, own)
	case s == nil: // an empty scope is surveyed just as a full one is
		exact = t.metric.Plan.Layout().Blank(ask)
	default:
		exact = s.waiting.Survey(ask, own)
	}
	if t.total != nil {
		exact = append(exact, t.total.Survey(ask, ofTotal)...)
	}
	return exact
}

// Settle bounds the events that wait in some windows of a scope, and gives their
// increments to out. Those windows must take no more events, and must not be settled again.
//
// A running total's windows before the time from have been released without them,
// so their increments go to the window that starts then.
func (t *Table) Settle(c window.Closing, limits []window.Limit, from int64, out Receiver) {
	own, ofTotal := metric.Split(t.metric, limits)
	var w window.Span
	emit := func(start int64, group string, increment []int64) {
		if start < from && t.metric.Steps == 0 {
			return
		}
		if start = max(start, from); !w.Contains(start) {
			w = t.metric.Windows.At(start)
		}
		copy(t.increment, increment) // which may be longer, if the metric has a total
		out.Add(w, []byte(group), t.increment)
	}
	switch s := t.scopes[t.metric.Scopes.At(c.Through-1).Start]; {
	case t.metric.Slides > 0:
		t.slideTo(c.Through).Settle(own, emit)
	case s != nil:
		s.waiting.Settle(c, own, emit)
	}
	if t.total != nil {
		t.total.Settle(c, ofTotal, from, out)
	}
}

// EraseWaiting is [Table.Erase] for a plan that waits. Nothing of an open window has
// left the table, so there is nothing to undo. It returns how many cells they were in.
// No event before the time closed will be added any more.
func (t *Table) EraseWaiting(people []window.Person, closed int64) (cells int) {
	for _, p := range people {
		for _, s := range t.scopes {
			cells += s.waiting.Remove(p)
		}
		for _, k := range t.kept {
			cells += k.erase(p, closed)
		}
	}
	if t.total != nil {
		t.total.EraseWaiting(people, closed)
	}
	return cells
}
