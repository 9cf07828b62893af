package mechanism

import (
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/laplace"
)

// Estimate is a noised number with the 95% interval of its noise. The interval
// says nothing of what bounding dropped.
//
// Counts and sums are not cut off at zero, since that would bias them.
type Estimate struct {
	Value, Low, High float64
	Scale            float64 // of the Laplace noise; for a Mean, of one with the same interval
}

// estimates only post-processes a cell's noised totals.
func (p *Plan) estimates(totals []int64) []Estimate {
	out := make([]Estimate, len(p.measures))
	for i, l := range p.measures {
		value, scale := float64(totals[l.first])/l.units, p.Scale(i)
		switch p.params.Measures[i].Kind {
		case People, Count, Capped:
			margin := laplace.WholeMargin(scale, 0)
			out[i] = Estimate{value, value - margin, value + margin, scale}
		case Sum:
			margin := laplace.Margin(scale, 0)
			out[i] = Estimate{value, value - margin, value + margin, scale}.rounded()
		case Mean:
			out[i] = p.mean(i, value, float64(totals[l.first+1]))
		}
	}
	return out
}

// mean divides a noised centred sum by a noised count.
//
// If the true centred mean is m, then sum - m*count is pure noise with a known
// law. The interval is every m for which that difference is unsurprising
// (Fieller's method), so it holds 95% even when the count is small.
func (p *Plan) mean(measure int, sum, count float64) Estimate {
	l := p.measures[measure]
	sumScale, countScale := p.Scale(measure), p.accumulators[l.first+1].scale()
	centre := float64(l.bounds.Centre()) / l.units
	lowest, highest := float64(l.bounds.Min)/l.units-centre, float64(l.bounds.Max)/l.units-centre

	value, low, high := 0.0, lowest, highest
	if count >= 1 {
		value = min(max(sum/count, lowest), highest)
		plausible := func(m float64) bool {
			return laplace.Tail(math.Abs(sum-m*count), sumScale, math.Abs(m)*countScale) >= laplace.Alpha
		}
		if !plausible(low) {
			low = laplace.Edge(value, low, plausible)
		}
		if !plausible(high) {
			high = laplace.Edge(value, high, plausible)
		}
		if !plausible(value) { // noise pushed the ratio far past a bound
			margin := laplace.Margin(sumScale, 0) / count
			low, high = max(value-margin, lowest), min(value+margin, highest)
		}
	}
	e := Estimate{centre + value, centre + low, centre + high, (high - low) / 2 / laplace.Margin(1, 0)}.rounded()
	m := p.params.Measures[measure]
	// An interval that reaches a bound must hold it, whichever way it was rounded.
	if low == lowest {
		e.Low = m.Min
	}
	if high == highest {
		e.High = m.Max
	}
	within := func(x float64) float64 { return min(max(x, m.Min), m.Max) }
	return Estimate{within(e.Value), within(e.Low), within(e.High), e.Scale}
}

func (e Estimate) rounded() Estimate {
	return Estimate{laplace.Round(e.Value, e.Scale), laplace.Round(e.Low, e.Scale), laplace.Round(e.High, e.Scale), e.Scale}
}
