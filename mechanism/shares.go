package mechanism

import (
	"cmp"
	"slices"
)

// peopleCount is the owner of a measure that reads the count of people.
const peopleCount = -1

// shares returns, for each measure, the one whose accumulators it reads, or
// peopleCount. It also returns the weight of the people count and then of each
// measure that has accumulators of its own, and their total.
//
// Each weight is spent once, however many measures read its accumulators, so the
// weights over their total add up to 1: the whole of epsilon and no more.
func (p Params) shares() (owners []int, weights []float64, total float64) {
	owners, weights = p.owners()
	// The threshold reads the people count, so that is paid for even if no measure shows it.
	if weights[0] == 0 && p.Selects() {
		weights[0] = 1
	}
	for _, w := range weights {
		total += w
	}
	return owners, weights, total
}

// owners is shares for the measures alone.
func (p Params) owners() (owners []int, weights []float64) {
	weights = make([]float64, 1+len(p.Measures))
	for i, m := range p.Measures {
		owner := p.ownerOf(i)
		owners = append(owners, owner)
		weights[1+owner] = max(weights[1+owner], cmp.Or(m.Weight, 1))
	}
	return owners, weights
}

// ownerOf returns the measure whose accumulators hold all that another needs.
func (p Params) ownerOf(measure int) int {
	m := p.Measures[measure]
	first := func(kind Kind) int {
		return slices.IndexFunc(p.Measures, func(o Measure) bool {
			sameBounds := o.Min == m.Min && o.Max == m.Max && o.MaxEvents == m.MaxEvents && o.Learn == m.Learn
			return o.Kind == kind && o.Field == m.Field && o.Where == m.Where && sameBounds && (kind != Histogram || slices.Equal(o.Bins, m.Bins))
		})
	}
	// Only a count of its own can tell a Capped measure of someone's second event.
	countsPeople := p.Steps > 0 || p.Shared && !p.has(Capped)
	switch {
	case m.Kind == Funnel, m.Kind == Retention:
		return measure
	case m.Kind == People && m.Where != "":
		return first(People)
	case m.Kind == People, m.Kind == Count && m.Where == "" && m.MaxEvents == 1 && countsPeople:
		return peopleCount
	case m.Kind == Quantile && m.Field != "":
		return first(Quantile)
	case m.Kind == Capped && p.Waits():
		return slices.IndexFunc(p.Measures, func(o Measure) bool { return o.Kind == Capped })
	case !p.Shared || m.Field == "" && m.Kind != Count && m.Kind != Capped:
		return measure
	case m.Kind == Mean && first(Variance) >= 0: // a variance's first two accumulators are a mean's
		return first(Variance)
	}
	return first(m.Kind)
}

func (p Params) has(kind Kind) bool {
	return slices.ContainsFunc(p.Measures, func(m Measure) bool { return m.Kind == kind })
}

// Shares reports whether Shared makes any difference to these parameters.
func (p Params) Shares() bool {
	p.Shared = false
	apart, _ := p.owners()
	p.Shared = true
	shared, _ := p.owners()
	return !slices.Equal(apart, shared)
}
