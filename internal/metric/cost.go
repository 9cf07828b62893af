package metric

import (
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/window"
)

// CrossesPeriods reports whether a scope can lie in more than one period.
func (m *Metric) CrossesPeriods() bool {
	periods, periodic := m.Dataset.Periods()
	return periodic && (m.Slides > 0 || !m.Scopes.Size.Tiles(periods.Size))
}

// Charge returns the payment for a scope that reads no event dated before from.
func (m *Metric) Charge(holder string, scope window.Span, from int64) budget.Charge {
	c := budget.Charge{Holder: holder, Lifetime: m.Price.Inside}
	periods, periodic := m.Dataset.Periods()
	if !periodic {
		return c
	}
	if m.Slides > 0 {
		scope = m.Covers(scope)
	}
	c.Period = m.costIn(periods.At(scope.Start), scope)
	for period := range periods.Over(spans.Overlap(scope, spans.From(from))) {
		c.Periods = append(c.Periods, period.Start)
	}
	for _, i := range m.Retentions() {
		origin := m.scopeBefore(scope.Start, m.Measures[i].offset)
		for period := range periods.Over(spans.Overlap(origin, spans.From(from))) {
			// Without a period that holds the whole scope the person is not in it at all, which is paid for.
			if !isInside(scope, period) {
				c.Origins = append(c.Origins, budget.Origin{Period: period.Start, Cost: m.originCosts[i]})
			}
		}
	}
	return c
}

// costIn returns what a scope costs a period that it touches.
func (m *Metric) costIn(period, scope window.Span) budget.Cost {
	if isInside(scope, period) {
		return m.Price.Inside
	}
	return m.Price.Across
}

// PeriodCost returns the most that the metric costs in one period from now on:
// in the longest, and in the one that the most windows reach into. It is
// nothing if the dataset has no period.
func (m *Metric) PeriodCost(now time.Time) budget.Cost {
	return m.dearest(m.loads(now), scopePrice{m.Price, m.originCosts})
}

// load is how many scopes touch one period: those inside it, and those that reach outside.
type load struct{ inside, across int64 }

// dearest returns the most that any of some periods costs at a price.
func (m *Metric) dearest(loads []load, price scopePrice) (most budget.Cost) {
	for _, l := range loads {
		cost := price.Inside.Times(l.inside).Plus(price.Across.Times(l.across))
		for i, origin := range price.origins {
			// Any of the period's scopes is an origin, but those whose return lies inside it too are free.
			charged := min(l.inside+l.across, int64(m.Measures[i].offset)+l.across)
			cost = cost.Plus(origin.Times(charged))
		}
		most = most.Max(cost)
	}
	return most
}

// loads returns each load that a period has, from now on. There are none if the
// dataset has no period.
func (m *Metric) loads(now time.Time) (loads []load) {
	periods, periodic := m.Dataset.Periods()
	if !periodic {
		return nil
	}
	scan := func(t int64, n int) {
		for range n {
			period := periods.At(t)
			if l := m.loadOf(period); !slices.Contains(loads, l) {
				loads = append(loads, l)
			}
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
	return loads
}

// loadOf counts the scopes that touch a period. Only the first and the last can
// reach outside it.
func (m *Metric) loadOf(period window.Span) load {
	first := m.Scopes.At(period.Start)
	last := m.Scopes.At(period.End - 1)
	if m.Slides > 0 {
		return m.slidingLoadOf(period, first, last)
	}
	var across int64
	if !isInside(first, period) {
		across++
	}
	if last != first && !isInside(last, period) {
		across++
	}
	return load{inside: m.Scopes.Count(period) - across, across: across}
}

// slidingLoadOf counts the windows that have any of the steps from first to last.
func (m *Metric) slidingLoadOf(period, first, last window.Span) load {
	steps := m.Scopes.Count(period)
	further := int64(m.Slides - 1)
	whole := steps
	for _, edge := range []window.Span{first, last} {
		if !isInside(edge, period) {
			whole--
		}
	}
	inside := max(whole-further, 0)
	return load{inside: inside, across: steps + further - inside}
}

func isInside(scope, period window.Span) bool {
	return period.Start <= scope.Start && scope.End <= period.End
}

// Rate returns what the metric adds to the lifetime totals as time goes by.
func (m *Metric) Rate() report.Rate { return report.RateOf(m.Scopes.Size, m.Price.Inside) }

// Under returns a copy of the metric that explains its cost as a part of another
// budget, such as the one that an admin has set since. Its price stays what it was.
func (m *Metric) Under(b config.Budget) *Metric {
	dataset := *m.Dataset
	dataset.Budget = b
	under := *m
	under.Dataset = &dataset
	return &under
}

// EpsilonUnder returns what one scope of a metric that gave a share amounts to alone.
func (t Terms) EpsilonUnder(b config.Budget) float64 {
	if t.Rho == 0 {
		return t.Epsilon
	}
	limit, _ := b.Limit()                       // checked when it was given
	price, _ := budget.NewRhoPrice(t.Rho, 0, 1) // the terms have been priced before
	return limit.Loss(price.Inside).Epsilon.Float()
}

// limit returns the budget that the metric was compiled under.
func (m *Metric) limit() budget.Limit {
	limit, _ := m.Dataset.Budget.Limit() // checked when it was given
	return limit
}
