package mechanism

import (
	"fmt"
	"math"

	"github.com/google/differential-privacy/go/v3/noise"
)

// maxScale is the largest noise scale, in units. Beyond it the library's draws
// are multiples of a power of two, and the low bits of a true total would show.
const maxScale = 1 << 39

// Noise draws a whole number that hides a change of up to sensitivity at the
// given epsilon. It must be safe for concurrent use. Pass [Laplace], unless
// what you are writing is a test.
type Noise func(sensitivity int64, epsilon float64) int64

// Laplace draws from Google's secure Laplace sampler, at scale
// sensitivity/epsilon. It panics on arguments that no [Plan] would give it.
func Laplace(sensitivity int64, epsilon float64) int64 {
	x, err := noise.Laplace().AddNoiseFloat64(0, 1, float64(sensitivity), epsilon, 0)
	if err != nil || float64(sensitivity)/epsilon > maxScale {
		panic(fmt.Sprintf("mechanism: no safe noise for sensitivity %d at epsilon %g", sensitivity, epsilon))
	}
	// The draw lies on a grid that divides 1. Rounding halves up gives every
	// integer the same number of grid points. The library's integer form rounds
	// them away from zero, which leaves 0 one short.
	return int64(math.Floor(x + 0.5))
}
