package metric

import (
	"cmp"
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Outputs describes the numbers in each of a definition's rows.
func Outputs(def config.Metric) (outputs []sink.Measure) {
	for _, m := range def.Measures {
		outputs = append(outputs, outputsOf(m)...)
	}
	return outputs
}

// outputsOf describes a measure's number. A histogram has one for each bin, named like ms[100,300).
func outputsOf(m config.Measure) (outputs []sink.Measure) {
	out := sink.Measure{Name: m.Name}
	lowest := *cmp.Or(m.Min, new(-window.Unbounded))
	highest := *cmp.Or(m.Max, new(window.Unbounded))
	switch mechanism.Kind(m.Kind) {
	case mechanism.People, mechanism.Capped:
		out.Whole = true
	case mechanism.Count:
		out.Whole = true
		out.Adds = true
	case mechanism.Sum:
		out.Adds = true
	case mechanism.Mean, mechanism.Quantile:
		if m.Min != nil || m.Max != nil {
			out.Within = &[2]float64{lowest, highest}
		}
	case mechanism.Variance:
		out.Within = &[2]float64{0, min((highest-lowest)*(highest-lowest)/4, window.Unbounded)}
	case mechanism.Histogram:
		from := "-inf"
		for _, edge := range m.Bins {
			outputs = append(outputs, sink.Measure{Name: fmt.Sprintf("%s[%s,%s)", m.Name, from, plain(edge)), Whole: true, Adds: true})
			from = plain(edge)
		}
		out = sink.Measure{Name: fmt.Sprintf("%s[%s,inf)", m.Name, from), Whole: true, Adds: true}
	}
	return append(outputs, out)
}

// A total runs low if this share of people passes its bound, or this share of it is cut off.
const (
	manyPassed = 0.01
	muchLost   = 0.02
)

// RunsLow reports whether a bound is too tight for a total, given the share of people
// who pass it and the share of the total that it cuts off. Either may be 0 for unknown.
func RunsLow(passed, lost float64) bool { return passed >= manyPassed || lost >= muchLost }

// OutputsUnder describes the numbers of a release that is made under some bounds.
// A measure that has no bound yet has no number.
func (m *Metric) OutputsUnder(learned mechanism.Learned) (outputs []sink.Measure) {
	if !m.Plan.Waits() {
		return Outputs(m.Definition)
	}
	for i, measure := range m.Definition.Measures {
		b, shows := m.Plan.Shows(learned, i)
		if !shows {
			continue
		}
		bound := &sink.Bound{Passed: significant(b.Passed, 2), Provisional: b.Provisional}
		if m.Plan.Learns(i) {
			bound.Learned = b.Lengths[0]
		}
		for _, out := range outputsOf(measure) {
			bound.RunsLow = (out.Adds || out.Whole) && RunsLow(b.Cut, b.Lost)
			if measure.Kind != string(mechanism.Capped) && *bound != (sink.Bound{}) {
				out.Bound = bound
			}
			outputs = append(outputs, out)
		}
	}
	return outputs
}

// Learns reports whether any of the metric's bounds is learned.
func (m *Metric) Learns() bool {
	for i := range m.Definition.Measures {
		if m.Plan.Learns(i) {
			return true
		}
	}
	return false
}

// Shows reports whether some bounds let any of the metric's measures have values, and all.
func (m *Metric) Shows(learned mechanism.Learned) (some, all bool) {
	all = true
	for i := range m.Definition.Measures {
		_, shows := m.Plan.Shows(learned, i)
		some = some || shows
		all = all && shows
	}
	return some, all
}
