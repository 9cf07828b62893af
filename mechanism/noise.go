package mechanism

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/google/differential-privacy/go/v3/noise"

	"github.com/noisefloor-dp/noisefloor/internal/base/discrete"
)

// maxScale is the largest noise scale, in units. Beyond it the library's draws
// are multiples of a power of two, and the low bits of a true total would show.
const maxScale = 1 << 39

// Law is a kind of noise.
type Law string

// The laws. Auto stands for whichever gives the narrower interval.
const (
	Laplace  Law = "laplace"
	Gaussian Law = "gaussian"
	Auto     Law = "auto"
)

// Draw describes the noise of one integer.
type Draw struct {
	Law     Law     // anything but Gaussian means Laplace
	Scale   float64 // of Laplace noise, or the deviation of Gaussian noise
	Running bool    // it is for a running total or a survey, which need too many draws for Google's sampler

	// Concentrated marks a draw that is paid for in rho. The discrete laws cost
	// just the rho that the continuous ones do (Canonne, Kamath and Steinke, 2020).
	Concentrated bool
}

// Noise makes a draw. It must be safe for concurrent use. Pass [Secure], unless
// what you are writing is a test.
type Noise func(Draw) int64

// Secure draws from Google's secure samplers, or if Running or Concentrated is set
// from an exact discrete one, which is far quicker. It panics on a scale that it
// cannot draw safely, which no [Plan] asks for.
func Secure(d Draw) int64 {
	var x float64
	var err error
	isDiscrete := d.Running || d.Concentrated
	switch {
	case !(d.Scale > 0) || d.Scale > discrete.MaxScale || d.Scale > maxScale && !d.Running:
		err = errors.New("out of range")
	case isDiscrete && d.Law == Gaussian:
		// The discrete samplers take a whole scale. Rounding it up only adds noise.
		return discrete.Gaussian(uint64(d.Scale) + 1)
	case isDiscrete:
		return discrete.Laplace(uint64(d.Scale) + 1)
	case d.Law == Gaussian:
		x, err = noise.Gaussian().AddNoiseFloat64(0, 1, d.Scale/unitDeviation(), 1, 0.1)
	default:
		// The library's scale is sensitivity over epsilon, so this asks for d.Scale.
		x, err = noise.Laplace().AddNoiseFloat64(0, 1, d.Scale, 1, 0)
	}
	if err != nil {
		panic(fmt.Sprintf("mechanism: no safe noise for %+v: %v", d, err))
	}
	// The draw lies on a grid that divides 1. Rounding halves up gives every
	// integer the same number of grid points. The library's integer form rounds
	// them away from zero, which leaves 0 one short.
	return int64(math.Floor(x + 0.5))
}

// The library takes no deviation, but the one that it works out is in proportion
// to the sensitivity. This is it for a sensitivity of 1.
var unitDeviation = sync.OnceValue(func() float64 { return deviationFor(1, 0.1) })

// deviationFor returns the least deviation, to within 0.1% above, that makes a
// change of length 1 (epsilon, delta)-private (Balle and Wang, 2018).
func deviationFor(epsilon, delta float64) float64 {
	return noise.SigmaForGaussian(1, 1, epsilon, delta)
}
