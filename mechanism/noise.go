package mechanism

import (
	"fmt"
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/base/discrete"
	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
)

// maxScale is the largest noise scale, in units. It leaves a draw far from
// overflowing a total, and a unit 2^15 or more of the sampler's steps.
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
	Running bool    // it is for a running total or a survey, and is already in fine steps

	// Concentrated marks a draw that is paid for in rho. The discrete laws cost
	// just the rho that the continuous ones do (Canonne, Kamath and Steinke, 2020).
	Concentrated bool
}

// Noise makes a draw. It must be safe for concurrent use. Pass [Secure], unless
// what you are writing is a test.
type Noise func(Draw) int64

// Secure draws with an exact sampler, from the system's cryptographic randomness. It
// panics on a scale that it cannot draw safely, which no [Plan] asks for.
//
// If Running or Concentrated is set, the law is the discrete one. Otherwise it is the
// continuous one, rounded to a whole number, which is what an epsilon, a threshold and
// an interval of the basic ledger are worked out for.
func Secure(d Draw) int64 {
	if !(d.Scale > 0) || d.Scale > discrete.MaxScale || d.Scale > maxScale && !d.Running {
		panic(fmt.Sprintf("mechanism: no safe noise for %+v: the scale is out of range", d))
	}
	// The samplers take a whole scale. Rounding it up only adds noise.
	if d.Running || d.Concentrated {
		if d.Law == Gaussian {
			return discrete.Gaussian(uint64(d.Scale) + 1)
		}
		return discrete.Laplace(uint64(d.Scale) + 1)
	}
	steps, shift := inFineSteps(d.Scale)
	if d.Law == Gaussian {
		// A discrete Gaussian draw is a continuous one that has been moved to a step at
		// random, by noise of ten steps, to within a factor of 1±10^-800 (Peikert, 2010).
		// The further step pays for that noise, so this is as private as the continuous law.
		return discrete.RoundedGaussian(steps+1, shift)
	}
	return discrete.RoundedLaplace(steps, shift)
}

// inFineSteps returns a scale as steps of 2^-shift. There are 2^54 or more of them, so
// none of its digits is lost. Only a scale below 2^-8, whose draws are as good as
// always 0, is raised to that.
func inFineSteps(scale float64) (steps uint64, shift int) {
	const digits = 55
	fraction, exponent := math.Frexp(max(scale, 0x1p-8))
	return uint64(fraction * (1 << digits)), digits - exponent
}

// deviationFor returns the least deviation, to within 0.1% above, that makes a
// change of length 1 (epsilon, delta)-private (Balle and Wang, 2018, theorem 8).
//
// Open windows are stored with their noise, so what this returns must not change.
func deviationFor(epsilon, delta float64) float64 {
	isEnough := func(deviation float64) bool {
		middle := epsilon * deviation
		half := 1 / (2 * deviation)
		return tails.Above(middle-half, 0)-math.Exp(epsilon)*tails.Above(middle+half, 0) <= delta
	}
	tooLittle := 0.0
	enough := 1.0
	for !isEnough(enough) {
		tooLittle = enough
		enough *= 2
	}
	for enough-tooLittle > 0.001*tooLittle {
		if between := (tooLittle + enough) / 2; isEnough(between) {
			enough = between
		} else {
			tooLittle = between
		}
	}
	return enough
}
