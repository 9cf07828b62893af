package metric

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// MarkCapped marks a release's totals as running low if its capped measure clearly
// counts many people. That stands in for the survey that a plan takes if it waits.
// It reads only released values, so it costs nothing.
func (m *Metric) MarkCapped(r *sink.Release) {
	if m.Plan.Waits() {
		return
	}
	capped, noise := m.releasedTotal(r, mechanism.Capped)
	const clearly = 4 // deviations
	if capped <= clearly*math.Sqrt(noise.Variance) {
		return
	}
	bound := &sink.Bound{RunsLow: true}
	if people, _ := m.releasedTotal(r, mechanism.People); people > 0 {
		bound.Passed = significant(min(capped/people, 1), 2)
		if !RunsLow(bound.Passed, 0) {
			return
		}
	}

	// The count does not say whose bound was reached. It was that of people only if no other measure has one.
	hasBounds := func(measure Measure) bool { return kinds[mechanism.Kind(measure.Kind)].bounds != nil }
	onlyPeople := !slices.ContainsFunc(m.Measures, hasBounds)
	for i, out := range r.Measures {
		if out.Adds || onlyPeople && m.kindOf(out.Name) == mechanism.People {
			r.Measures[i].Bound = bound
		}
	}
}

// releasedTotal adds up the first measure of a kind over the cells that show.
func (m *Metric) releasedTotal(r *sink.Release, kind mechanism.Kind) (total float64, noise tails.Spread) {
	at := slices.IndexFunc(r.Measures, func(out sink.Measure) bool { return m.kindOf(out.Name) == kind })
	for _, cell := range r.Cells {
		if at >= 0 && cell.Estimates != nil {
			e := cell.Estimates[at]
			total += e.Value
			noise = noise.Plus(tails.Of(e.Scale, e.Draws))
		}
	}
	return total, noise
}

// kindOf returns the kind of the measure with a name, or "" for a histogram's bin.
func (m *Metric) kindOf(name string) mechanism.Kind {
	for _, measure := range m.Measures {
		if measure.Name == name {
			return mechanism.Kind(measure.Kind)
		}
	}
	return ""
}
