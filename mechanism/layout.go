package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// layout places a measure among the accumulators.
type layout struct {
	first  int       // index of its first accumulator
	owner  int       // the measure that they were made for
	track  int       // of a plan that waits
	units  float64   // fixed-point units in 1
	edges  []float64 // between its bins
	bounds window.Measure
}

const (
	maxDecimals = 18
	minUnits    = 1000 // in a bound; with fewer, rounding could show

	// A quantile is read off this many bins. More would be finer, but each adds
	// noise to every rank, and takes a draw in every cell.
	quantileBins = 64
)

// scaleFunc returns the noise scale of an accumulator to which one person adds
// at most so much in each cell, given its share of a budget.
type scaleFunc func(most int64, share float64) float64

// inOneCell returns the bounds of a scope that has this measure alone, and one cell.
func (l *layout) inOneCell() window.Bounds {
	return window.Bounds{MaxCells: 1, Measures: []window.Measure{l.bounds}}
}

// layOut returns a measure's bounds and the scales of its accumulators. The
// shares that it gives to scaleFor are of the measure's own budget.
//
// Each sensitivity is read from the very bounds that package window will
// enforce, after their rounding to fixed point, so the two cannot disagree.
func layOut(m Measure, largest float64, scaleFor scaleFunc) (l layout, scales []float64, problem string) {
	l = layout{units: 1, bounds: window.Measure{MaxEvents: m.MaxEvents}}
	scalesOf := func(parts float64) (scales []float64) {
		sensitivities := l.inOneCell().Sensitivities()[1:] // without the people count
		for _, most := range sensitivities {
			scales = append(scales, scaleFor(most, 1/parts))
		}
		return scales
	}
	switch m.Kind {
	case Count:
		l.bounds.Kind = window.Count
	case Capped:
		l.bounds.Kind = window.Capped
	case Histogram, Quantile: // an event is in one bin, so the bins share the budget whole
		l.edges = slices.Clone(m.Bins)
		if m.Kind == Quantile {
			l.edges = quantileEdges(m.Min, m.Max, quantileBins)
		}
		l.bounds.Kind = window.Histogram
		l.bounds.Bins = len(l.edges) + 1
	default:
		// One event moves all of these accumulators, so they split the budget evenly.
		parts := map[Kind]float64{Sum: 1, Mean: 2, Variance: 3}[m.Kind]
		problem = l.fixPoint(m, func() bool { return scalesOf(parts)[0] <= largest })
		if problem != "" {
			return l, nil, problem
		}
		return l, scalesOf(parts), ""
	}
	return l, scalesOf(1), ""
}

// fixPoint gives a measure the finest decimal unit at which neither its totals
// nor its noise outgrow their limits.
func (l *layout) fixPoint(m Measure, noiseFits func() bool) (problem string) {
	l.bounds.Kind = map[Kind]window.Kind{Sum: window.Sum, Mean: window.Mean, Variance: window.Variance}[m.Kind]
	problem = "the bounds are so large that a total could overflow; divide the field down with derive, or lower them"
	for decimals := maxDecimals; decimals >= 0; decimals-- {
		l.units = math.Pow10(decimals)
		l.bounds.Min = toUnits(m.Min, l.units)
		l.bounds.Max = toUnits(m.Max, l.units)
		switch {
		case max(-m.Min, m.Max)*l.units > window.MaxValue: // too fine; try the next unit
		case l.bounds.Max-l.bounds.Min < minUnits: // too coarse, as all the rest will be
			if problem != tooNoisy {
				problem = "the bounds are too close together, or max_events too large, to keep enough digits; widen the bounds or lower max_events"
			}
			return problem
		case l.inOneCell().Validate() != nil: // too fine: a total could overflow
		case !noiseFits():
			problem = tooNoisy
		default:
			return ""
		}
	}
	return problem
}

// quantileEdges spaces bins evenly, unless no value is negative. Those, such as
// times and prices, mostly lie far below their bound, so each bin is then 7%
// wider than the one before.
func quantileEdges(lowest, highest float64, bins int) []float64 {
	const widening = 100 // the last bin over the first, roughly
	edges := make([]float64, bins-1)
	for i := range edges {
		share := float64(i+1) / float64(bins)
		if lowest >= 0 {
			share = math.Expm1(share*math.Log1p(widening)) / widening
		}
		edges[i] = lowest*(1-share) + highest*share
	}
	return edges
}

// toUnits converts to fixed point. It saturates, because Go leaves the conversion
// of a float64 that is out of range undefined, and so that no number becomes NoValue.
func toUnits(v, units float64) int64 {
	if math.IsNaN(v) {
		return window.NoValue
	}
	const limit = 1 << 62
	return int64(math.Round(min(max(v*units, -limit), limit)))
}

// Reads reports whether a measure takes one of the values given to
// [window.Allowances.Add] or [window.Waiting.Add].
func (p *Plan) Reads(measure int) bool {
	l := p.measures[measure]
	if p.Waits() {
		return l.owner == measure && p.layout.Tracks[l.track].Reads()
	}
	return l.first > 0 && l.owner == measure && l.bounds.Kind != window.Count && l.bounds.Kind != window.Capped
}

// Units converts a value of a measure that [Plan.Reads] one to fixed point, or to
// its bin. A huge value saturates, and NaN becomes [window.NoValue]. In a plan
// that [Plan.Waits], all but a Histogram's are as [window.Real] gives them.
func (p *Plan) Units(measure int, v float64) int64 {
	l := &p.measures[measure]
	if l.edges == nil && p.Waits() {
		return window.Real(v)
	}
	if l.edges == nil || math.IsNaN(v) {
		return toUnits(v, l.units)
	}
	bin, onEdge := slices.BinarySearch(l.edges, v)
	if onEdge {
		bin++
	}
	return int64(bin)
}
