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
			first, last := m.Scopes.At(period.Start), m.Scopes.At(period.End-1)
			cost := m.costIn(period, first)
			if last != first {
				cost = cost.Plus(m.costIn(period, last)).Plus(m.Price.Inside.Times(m.Scopes.Count(period) - 2))
			}
			most, t = most.Max(cost), period.End
		}
	}
	scan(now.Unix(), 400)
	for t, n := now.Unix(), 0; n < 50; n++ { // where long windows meet
		t = m.Scopes.At(t).End
		scan(t-1, 2)
	}
	for t, n := now.In(periods.Zone), 0; n < 12; n++ { // where the clocks change
		if _, t = t.ZoneBounds(); t.IsZero() {
			break
		}
		scan(t.Unix()-1, 2)
	}
	return most
}
