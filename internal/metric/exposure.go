package metric

import (
	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// exposure is what a scope costs a period that holds only some of the events that it
// reads, in multiples of what it spends. It follows from the plan, whatever that spends.
type exposure struct {
	swap    float64   // see [mechanism.Plan.Swap]
	origins []float64 // for each of the metric's Measures; see [mechanism.Plan.OriginShare]

	// indivisible is set for Gaussian noise under the basic ledger. Its cost has no parts.
	indivisible bool
}

func (m *Metric) exposure() exposure {
	e := exposure{origins: make([]float64, len(m.Measures))}
	for _, part := range m.parts() {
		e.indivisible = e.indivisible || part.params.Rho == 0 && part.Plan.Law() == mechanism.Gaussian && m.furthest() > 0
		e.swap = max(e.swap, part.Plan.Swap())
	}
	if _, periodic := m.Dataset.Periods(); !periodic {
		return e
	}
	// Of a metric with totals, the dearer of the two plans stands for both.
	for _, i := range m.Retentions() {
		for _, part := range m.parts() {
			e.origins[i] = max(e.origins[i], part.Plan.OriginShare(i))
		}
	}
	return e
}

// widenTo makes an exposure cover another, and reports whether that took a change.
func (e *exposure) widenTo(other exposure) (changed bool) {
	changed = other.swap > e.swap || other.indivisible && !e.indivisible
	e.swap = max(e.swap, other.swap)
	e.indivisible = e.indivisible || other.indivisible
	for i, share := range other.origins {
		changed = changed || share > e.origins[i]
		e.origins[i] = max(e.origins[i], share)
	}
	return changed
}

// scopePrice is all that one scope costs.
type scopePrice struct {
	budget.Price
	origins []budget.Cost // for each of the metric's Measures, to each period of its origin
}

// price prices a scope that spends rho or, if that is 0, epsilon.
func (e exposure) price(epsilon, rho, delta float64) (p scopePrice, err error) {
	if rho > 0 {
		p.Price, err = budget.NewRhoPrice(rho, delta, e.swap)
	} else {
		p.Price, err = budget.NewPrice(epsilon, delta)
	}
	if err != nil {
		return p, err
	}
	for _, share := range e.origins {
		var origin budget.Price
		switch {
		case share == 0:
		case e.indivisible && share > 1:
			origin.Inside = p.Across
		case e.indivisible:
			origin = p.Price
		case rho > 0:
			origin, err = budget.NewRhoPrice(share*rho, 0, 1)
		default:
			origin, err = budget.NewPrice(share*epsilon, 0)
		}
		if err != nil {
			return p, err
		}
		p.origins = append(p.origins, origin.Inside)
	}
	if rho == 0 && e.swap == 1 { // no cell can swap, so a period's absence changes no more than the person's
		p.Across = p.Inside
	}
	return p, nil
}
