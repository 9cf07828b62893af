// Package discrete draws whole numbers exactly from the Laplace and Gaussian laws, by
// the method of Canonne, Kamath and Steinke (2020). It uses integers of 64 bits alone,
// so no rounding can show through a draw. It is safe for concurrent use, and takes no lock.
package discrete

import (
	crand "crypto/rand"
	"math/rand/v2"
	"sync"
)

// MaxScale leaves room for a number 128 times as large.
const MaxScale = 1 << 56

// mostRounds ends any loop that would outgrow that room. It is the only departure
// from the exact laws, and a draw meets it with a chance below 10^-55.
const mostRounds = 127

// sampler draws from ChaCha8, under a key from the operating system. Nothing else can key it.
type sampler struct{ *rand.Rand }

var samplers = sync.Pool{New: func() any {
	var key [32]byte
	crand.Read(key[:])
	return &sampler{rand.New(rand.NewChaCha8(key))}
}}

// Laplace draws x with a chance in proportion to exp(-|x|/scale). The scale is from 1 to [MaxScale].
func Laplace(scale uint64) int64 {
	s := samplers.Get().(*sampler)
	defer samplers.Put(s)
	return s.laplace(scale)
}

// Gaussian draws x with a chance in proportion to exp(-x²/2sigma²). Sigma is from 1 to [MaxScale].
func Gaussian(sigma uint64) int64 {
	s := samplers.Get().(*sampler)
	defer samplers.Put(s)
	return s.gaussian(sigma)
}

// RoundedLaplace draws from the continuous Laplace law of scale steps/2^shift, and rounds
// to the nearest whole number. Steps is from 1 to [MaxScale], and shift from 1 to 62.
//
// Every half lies on a step, so the whole steps of a draw's size settle how it rounds.
func RoundedLaplace(steps uint64, shift int) int64 {
	s := samplers.Get().(*sampler)
	defer samplers.Put(s)
	return s.signed(nearest(s.geometric(steps), shift))
}

// RoundedGaussian draws [Gaussian] noise in steps of 2^-shift, with a deviation of so many
// steps, and rounds it to the nearest whole number. Shift is from 1 to 62.
//
// Halves go up, on both sides of 0. So adding a whole number before rounding or after it
// is the same, and the rounding only post-processes a noised total.
func RoundedGaussian(steps uint64, shift int) int64 {
	x := Gaussian(steps)
	return x>>shift + x>>(shift-1)&1
}

// nearest rounds a size in steps of 2^-shift. Halves go up.
func nearest(steps uint64, shift int) uint64 { return steps>>shift + steps>>(shift-1)&1 }

func (s sampler) gaussian(sigma uint64) int64 {
	for {
		// A Laplace draw is kept with the chance exp(-(d/sigma)²/2). With d/sigma =
		// q + r/sigma, that is a product of three chances that need no wide numbers.
		x := s.laplace(sigma)
		size := uint64(max(x, -x))
		d := max(size, sigma) - min(size, sigma)
		q := d / sigma
		r := d % sigma
		if s.all(q*q, 1, 2) && s.all(q, r, sigma) && s.expMinusHalfSquare(r, sigma) {
			return x
		}
	}
}

func (s sampler) laplace(scale uint64) int64 {
	for {
		size := s.geometric(scale)
		if size > 0 || s.chance(1, 2) { // or 0, which has no sign, would come up twice as often
			return s.signed(size)
		}
	}
}

// geometric draws a size x with a chance in proportion to exp(-x/scale). That is the
// whole part of a continuous exponential draw of that scale.
func (s sampler) geometric(scale uint64) uint64 {
	// A uniform rest is kept with the chance exp(-rest/scale).
	rest := s.Uint64N(scale)
	for !s.expMinus(rest, scale) {
		rest = s.Uint64N(scale)
	}
	// Each further scale has the chance 1/e.
	var whole uint64
	for whole < mostRounds && s.expMinus(1, 1) {
		whole++
	}
	return rest + whole*scale
}

// signed gives a size either sign, with equal chances.
func (s sampler) signed(size uint64) int64 {
	sign := int64(s.Uint64()&2) - 1
	return sign * int64(size)
}

// chance is true with the chance in/of.
func (s sampler) chance(in, of uint64) bool { return in >= of || s.Uint64N(of) < in }

// all is true with the chance exp(-n·in/of), where in is at most of.
func (s sampler) all(n, in, of uint64) bool {
	for range n {
		if !s.expMinus(in, of) {
			return false
		}
	}
	return true
}

// expMinus is true with the chance exp(-p), where p is in/of and at most 1.
//
// Round k goes on with the chance p/k, so the loop passes it with the chance p^k/k!.
// The chances that it stops in an odd round then add up to the series of exp(-p).
func (s sampler) expMinus(in, of uint64) bool {
	k := uint64(1)
	for k < mostRounds && s.chance(in, of*k) {
		k++
	}
	return k%2 == 1
}

// expMinusHalfSquare is expMinus for a p of (in/of)²/2.
func (s sampler) expMinusHalfSquare(in, of uint64) bool {
	k := uint64(1)
	for k < mostRounds && s.chance(in, 2*of*k) && s.chance(in, of) {
		k++
	}
	return k%2 == 1
}
