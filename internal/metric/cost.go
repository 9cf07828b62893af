package metric

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/window"
)

// CrossesPeriods reports whether a scope can lie in more than one period.
func (m *Metric) CrossesPeriods() bool {
	periods, periodic := m.Dataset.Periods()
	return periodic && !m.Scopes.Size.Tiles(periods.Size)
}

// Charge returns the payment for a scope that reads no event dated before from.
func (m *Metric) Charge(holder string, scope window.Span, from int64) budget.Charge {
	c := budget.Charge{Holder: holder, Lifetime: m.Price.Inside}
	periods, periodic := m.Dataset.Periods()
	if !periodic {
		return c
	}
	c.Period = m.costIn(periods.At(scope.Start), scope)
	for period := range periods.Over(window.Span{Start: max(scope.Start, from), End: scope.End}) {
		c.Periods = append(c.Periods, period.Start)
	}
	return c
}

// costIn returns what a scope costs a period that it touches.
func (m *Metric) costIn(period, scope window.Span) budget.Cost {
	if period.Start <= scope.Start && scope.End <= period.End {
		return m.Price.Inside
	}
	return m.Price.Across
}

// PeriodCost returns the most that the metric costs in one period from now on:
// in the longest, and in the one that the most windows reach into. It is
// nothing if the dataset has no period.
func (m *Metric) PeriodCost(now time.Time) budget.Cost {
	periods, periodic := m.Dataset.Periods()
	if !periodic {
		return budget.Cost{}
	}
	var most budget.Cost
	scan := func(t int64, n int) {
		for range n {
			period := periods.At(t)
			most = most.Max(m.wholePeriodCost(period))
			t = period.End
		}
	}
	// Periods differ only by the calendar. This looks at the next 400,
	// and further ahead at those on each side of an edge.
	scan(now.Unix(), 400)
	edge := now.Unix()
	for range 50 { // where long windows meet
		edge = m.Scopes.At(edge).End
		scan(edge-1, 2)
	}
	change := now.In(periods.Zone)
	for range 12 { // where the clocks change
		_, change = change.ZoneBounds()
		if change.IsZero() {
			break
		}
		scan(change.Unix()-1, 2)
	}
	return most
}

// wholePeriodCost adds up the scopes that touch a period. Only the first and the
// last can reach outside it.
func (m *Metric) wholePeriodCost(period window.Span) budget.Cost {
	first := m.Scopes.At(period.Start)
	last := m.Scopes.At(period.End - 1)
	cost := m.costIn(period, first)
	if last == first {
		return cost
	}
	between := m.Price.Inside.Times(m.Scopes.Count(period) - 2)
	return cost.Plus(m.costIn(period, last)).Plus(between)
}
