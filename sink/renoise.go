package sink

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
)

// Renoised returns the release's rows with fresh serving noise, and intervals
// widened to match.
//
// The noise is symmetric, so the average of many answers converges on the
// release and never on the truth. It is post-processing: privacy does not rest
// on it, so it costs no budget and can use a fast sampler.
func (r Release) Renoised() []Row {
	if r.Renoise == 0 {
		return r.Rows()
	}
	return r.rows(func(m Measure, e Estimate) Value {
		v := renoise(m, e, r.Renoise)
		if e.Anchored {
			// The truth may lie at the very end of the released interval, where any
			// shift would lose it half the time.
			v.Low = min(v.Low, e.Low)
			v.High = max(v.High, e.High)
		}
		return v
	})
}

// renoise moves an estimate by serving noise, of a share of its own, and widens
// its interval to that of both noises together.
func renoise(m Measure, e Estimate, share float64) Value {
	// It has the release's law, and that share of its deviation.
	released := tails.Of(1, e.Draws)
	scale := share * math.Sqrt(max(e.Draws, 1))
	noise := scale * e.Scale * (rand.ExpFloat64() - rand.ExpFloat64()) // a Laplace draw
	if e.Draws == 0 {
		noise = scale * e.Scale * rand.NormFloat64()
	}
	widened := released.Plus(tails.Of(scale, min(e.Draws, 1))).Margin()
	widening := widened / released.Margin()
	if m.Whole {
		value := e.Value + math.Round(noise)
		unrounded := math.Hypot(widened*e.Scale, rounding(scale*e.Scale))
		margin := max(0, math.Ceil(unrounded-0.5))
		if e.Draws == 1 {
			margin = exactMargin(e.Scale, share)
		}
		return Value{value, value - margin + min(e.Shortfall, 0), value + margin + max(e.Shortfall, 0)}
	}
	lowest, highest := math.Inf(-1), math.Inf(1)
	if m.Within != nil {
		// Cutting the noise on both sides keeps a mean in bounds without bias.
		lowest, highest = m.Within[0], m.Within[1]
		room := min(e.Value-lowest, highest-e.Value)
		noise = min(max(noise, -room), room)
	}
	at := func(offset float64) float64 {
		return min(max(tails.Round(e.Value+noise+offset*widening, e.Scale), lowest), highest)
	}
	v := Value{at(0), at(e.Low - e.Value), at(e.High - e.Value)}
	// An end that a bound cut off really lies beyond it, so noise must not pull it in.
	if e.Low <= lowest {
		v.Low = lowest
	}
	if e.High >= highest {
		v.High = highest
	}
	return v
}

// rounding returns about what rounding serving noise of some scale adds to a margin.
func rounding(scale float64) float64 { return min(4*scale, 0.57) }

// margins remembers the results of exactMargin, which are slow to solve for and
// depend on a metric's parameters alone.
var margins sync.Map

// exactMargin returns the margin of a re-noised count that has one Laplace draw.
func exactMargin(scale, renoise float64) float64 {
	key := [2]float64{scale, renoise}
	margin, ok := margins.Load(key)
	if !ok {
		margin = tails.WholeMargin(scale, renoise*scale)
		margins.Store(key, margin)
	}
	return margin.(float64)
}
