package metric

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Outputs describes the numbers in each of a definition's rows.
func Outputs(def config.Metric) (outputs []sink.Measure) {
	for _, m := range def.Measures {
		if !m.Hidden {
			outputs = append(outputs, outputsOf(m)...)
		}
	}
	return outputs
}

// Outputs describes the measure's numbers.
func (m Measure) Outputs() []sink.Measure {
	if m.Is(mechanism.Retention) { // its name has its offset already
		return []sink.Measure{{Name: m.Name, Whole: true, Hidden: m.Hidden}}
	}
	return outputsOf(m.Measure)
}

// outputsOf describes a measure's number. A histogram has one for each bin, named like
// ms[100,300), a funnel for each step, like path.buy, and a retention for each offset, like back.7d.
func outputsOf(m config.Measure) (outputs []sink.Measure) {
	out := sink.Measure{Name: m.Name, Hidden: m.Hidden}
	lowest := *cmp.Or(m.Min, new(-window.Unbounded))
	highest := *cmp.Or(m.Max, new(window.Unbounded))
	switch mechanism.Kind(m.Kind) {
	case mechanism.People, mechanism.Capped:
		out.Whole = true
	case mechanism.Funnel, mechanism.Retention:
		parts := slices.Clone(m.After)
		for _, step := range m.Steps {
			parts = append(parts, step.Name)
		}
		for _, part := range parts {
			outputs = append(outputs, sink.Measure{Name: m.Name + "." + part, Whole: true, Hidden: m.Hidden})
		}
		return outputs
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
			outputs = append(outputs, sink.Measure{Name: fmt.Sprintf("%s[%s,%s)", m.Name, from, plain(edge)), Whole: true, Adds: true, Hidden: m.Hidden})
			from = plain(edge)
		}
		out = sink.Measure{Name: fmt.Sprintf("%s[%s,inf)", m.Name, from), Whole: true, Adds: true, Hidden: m.Hidden}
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
	for i, measure := range m.Measures {
		if !m.Plan.Waits() {
			outputs = append(outputs, measure.Outputs()...)
			continue
		}
		b, shows := m.Plan.Shows(learned, i)
		if !shows {
			continue
		}
		bound := &sink.Bound{Passed: significant(b.Passed, 2), Provisional: b.Provisional}
		if m.Plan.Learns(i) {
			bound.Learned = b.Lengths[0]
		}
		for _, out := range measure.Outputs() {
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
	for i := range m.Measures {
		if m.Plan.Learns(i) {
			return true
		}
	}
	return false
}

// Shows reports whether some bounds let any of the metric's measures have values in its
// groups, and whether they let all have them, in its total too.
func (m *Metric) Shows(learned mechanism.Learned) (some, all bool) {
	all = true
	if m.Total != nil {
		_, ofTotal := Split(m, learned)
		_, all = m.Total.Shows(ofTotal)
	}
	for i := range m.Measures {
		_, shows := m.Plan.Shows(learned, i)
		some = some || shows
		all = all && shows
	}
	return some, all
}
