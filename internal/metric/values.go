package metric

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// ValueOf returns the index in Values of what a measure reads, or -1 if it reads
// nothing. A measure that shares another's accumulators reads that one's value.
func (m *Metric) ValueOf(measure int) int {
	family := func(measure int) mechanism.Kind {
		kind := mechanism.Kind(m.Measures[measure].Kind)
		if kind == mechanism.Variance {
			return mechanism.Mean
		}
		return kind
	}
	own := slices.IndexFunc(m.Values, func(v Value) bool { return v.Measure == measure })
	if own >= 0 {
		return own
	}
	return slices.IndexFunc(m.Values, func(v Value) bool {
		other := m.Measures[v.Measure]
		isAlike := other.Field == m.Measures[measure].Field && other.Where == m.Measures[measure].Where
		return isAlike && family(v.Measure) == family(measure)
	})
}

// Number is the inverse of [mechanism.Plan.Units] for one of Values, which must be
// that of a sum, a mean or a variance. The units must not be NoValue.
func (m *Metric) Number(value int, units int64) float64 {
	if m.Plan.Waits() {
		return math.Float64frombits(uint64(units))
	}
	return float64(units) / float64(m.Plan.Units(m.Values[value].Measure, 1))
}
