package sink

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/laplace"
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
	widening := margins.get(1, r.Renoise, false) / laplace.Margin(1, 0)
	return r.rows(func(m Measure, e Estimate) Value {
		noise := (rand.ExpFloat64() - rand.ExpFloat64()) * r.Renoise * e.Scale
		if m.Whole {
			value, margin := e.Value+math.Round(noise), margins.get(e.Scale, r.Renoise, true)
			return Value{value, value - margin, value + margin}
		}
		lowest, highest := math.Inf(-1), math.Inf(1)
		if m.Within != nil {
			// Cutting the noise on both sides keeps a mean in bounds without bias.
			lowest, highest = m.Within[0], m.Within[1]
			room := min(e.Value-lowest, highest-e.Value)
			noise = min(max(noise, -room), room)
		}
		at := func(offset float64) float64 {
			return min(max(laplace.Round(e.Value+noise+offset*widening, e.Scale), lowest), highest)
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
	})
}

// margins remembers interval widths, which are slow to solve for and depend on
// a metric's parameters alone.
var margins marginCache

type marginCache struct{ known sync.Map }

func (c *marginCache) get(scale, renoise float64, whole bool) float64 {
	type key struct {
		scale, renoise float64
		whole          bool
	}
	if margin, ok := c.known.Load(key{scale, renoise, whole}); ok {
		return margin.(float64)
	}
	solve := laplace.Margin
	if whole {
		solve = laplace.WholeMargin
	}
	margin := solve(scale, renoise*scale)
	c.known.Store(key{scale, renoise, whole}, margin)
	return margin
}
