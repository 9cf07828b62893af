// Package discrete draws exactly from the discrete Laplace and Gaussian laws, by
// the method of Canonne, Kamath and Steinke (2020). It uses whole numbers alone,
// so no rounding can show through a draw.
package discrete

import (
	crand "crypto/rand"
	"math/rand/v2"
	"sync"
)

// MaxScale leaves room for a draw 128 times as large, which has a chance of 10^-55.
const MaxScale = 1 << 56

// sampler draws from ChaCha8, under a key from the operating system.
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
	for {
		// A Laplace draw is kept with the chance exp(-(d/sigma)²/2). With d/sigma =
		// q + r/sigma, that is a product of three chances that need no wide numbers.
		x := s.laplace(sigma)
		size := uint64(max(x, -x))
		d := max(size, sigma) - min(size, sigma)
		q := d / sigma
		r := d % sigma
		halfRestSquared := func() bool { return s.chance(1, 2) && s.chance(r, sigma) && s.chance(r, sigma) }
		if s.all(q*q, 1, 2) && s.all(q, r, sigma) && s.expMinus(halfRestSquared) {
			return x
		}
	}
}

// laplace draws a size as whole scales and a rest, and then gives it a sign.
func (s sampler) laplace(scale uint64) int64 {
	for {
		// A uniform rest is kept with the chance exp(-rest/scale).
		rest := s.Uint64N(scale)
		if !s.all(1, rest, scale) {
			continue
		}
		// Each further scale has the chance 1/e. The cap keeps the size within an int64.
		var whole uint64
		for whole < 127 && s.all(1, 1, 1) {
			whole++
		}
		size := int64(rest + whole*scale)
		if s.chance(1, 2) {
			return size
		}
		if size > 0 { // or 0 would come up twice as often
			return -size
		}
	}
}

// chance is true with the chance in/of.
func (s sampler) chance(in, of uint64) bool { return s.Uint64N(of) < in }

// all is true with the chance exp(-n·in/of), where in is at most of.
func (s sampler) all(n, in, of uint64) bool {
	for range n {
		if !s.expMinus(func() bool { return s.chance(in, of) }) {
			return false
		}
	}
	return true
}

// expMinus is true with the chance exp(-p), given a coin that is true with the
// chance p. It adds up the series of the exponential, a term at a time.
func (s sampler) expMinus(coin func() bool) bool {
	k := uint64(1)
	for (k == 1 || s.chance(1, k)) && coin() {
		k++
	}
	return k%2 == 1
}
