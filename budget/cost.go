package budget

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
)

// Epsilon counts in steps of 1e-9.
type Epsilon int64

// Delta counts in steps of 1e-18.
type Delta int64

const (
	epsilonSteps = 1e9
	deltaSteps   = 1e18
	maxEpsilon   = 1e9
)

// Float returns the nearest float64.
func (e Epsilon) Float() float64 { return toFloat(int64(e), epsilonSteps) }

// Float returns the nearest float64.
func (d Delta) Float() float64 { return toFloat(int64(d), deltaSteps) }

// String gives e as a decimal, with no exponent.
func (e Epsilon) String() string { return strconv.FormatFloat(e.Float(), 'f', -1, 64) }

// String gives d to four significant digits.
func (d Delta) String() string { return strconv.FormatFloat(d.Float(), 'g', 4, 64) }

// Cost is an amount of privacy loss, or of room for it. It is in epsilon under
// basic accounting and in rho under zCDP; only the lifetime of a ledger that has
// moved holds both. No part may be negative. Sums saturate.
type Cost struct {
	Epsilon Epsilon `json:"epsilon"`
	Delta   Delta   `json:"delta"`
	Rho     Rho     `json:"rho,omitempty"`
}

// Unlimited returns a limit that any epsilon and delta fit.
func Unlimited() Cost { return Cost{Epsilon: math.MaxInt64, Delta: math.MaxInt64} }

// RoundUp returns the cost of (epsilon, delta). Each is read as the decimal
// that it prints as, so three costs of 0.1 fit a limit of 0.3 exactly.
func RoundUp(epsilon, delta float64) (Cost, error) { return round(epsilon, delta, true) }

// RoundDown is [RoundUp] for a limit.
func RoundDown(epsilon, delta float64) (Cost, error) { return round(epsilon, delta, false) }

func round(epsilon, delta float64, up bool) (Cost, error) {
	// The comparisons are written so that NaN fails them.
	if !(epsilon >= 0 && epsilon <= maxEpsilon) {
		return Cost{}, errors.New("epsilon must be from 0 to 1e9")
	}
	if !(delta >= 0 && delta < 1) {
		return Cost{}, errors.New("delta must be at least 0 and below 1")
	}
	return Cost{Epsilon: Epsilon(toSteps(epsilon, epsilonSteps, up)), Delta: Delta(toSteps(delta, deltaSteps, up))}, nil
}

// Plus returns c and d together.
func (c Cost) Plus(d Cost) Cost {
	return Cost{add(c.Epsilon, d.Epsilon), add(c.Delta, d.Delta), add(c.Rho, d.Rho)}
}

// Times returns n costs of c, where n is not negative.
func (c Cost) Times(n int64) Cost {
	return Cost{multiply(c.Epsilon, n), multiply(c.Delta, n), multiply(c.Rho, n)}
}

// Part returns a share, from 0 to 1, of a limit, rounded down. A part of what is
// unlimited is unlimited.
func (c Cost) Part(share float64) Cost {
	if math.IsNaN(share) {
		share = 0
	}
	part := func(n int64) int64 {
		if n == math.MaxInt64 {
			return n
		}
		return toSteps(min(max(share, 0), 1), n, false)
	}
	return Cost{Epsilon(part(int64(c.Epsilon))), Delta(part(int64(c.Delta))), Rho(part(int64(c.Rho)))}
}

// Max returns the larger of each part.
func (c Cost) Max(d Cost) Cost {
	return Cost{max(c.Epsilon, d.Epsilon), max(c.Delta, d.Delta), max(c.Rho, d.Rho)}
}

func (c Cost) min(d Cost) Cost {
	return Cost{min(c.Epsilon, d.Epsilon), min(c.Delta, d.Delta), min(c.Rho, d.Rho)}
}

// Minus returns what is left of c after d, and never less than nothing.
func (c Cost) Minus(d Cost) Cost {
	return Cost{max(c.Epsilon-d.Epsilon, 0), max(c.Delta-d.Delta, 0), max(c.Rho-d.Rho, 0)}
}

// Within reports whether c fits in limit.
func (c Cost) Within(limit Cost) bool {
	return c.Epsilon <= limit.Epsilon && c.Delta <= limit.Delta && c.Rho <= limit.Rho
}

func (c Cost) withoutDelta() Cost { return Cost{Epsilon: c.Epsilon, Rho: c.Rho} }

// String gives the epsilon or the rho, and the delta unless that is 0 or unlimited.
func (c Cost) String() string {
	var words string
	switch {
	case c.Rho == 0:
		words = fmt.Sprintf("epsilon %v", c.Epsilon)
	case c.Epsilon == 0:
		words = fmt.Sprintf("rho %v", c.Rho)
	default:
		words = fmt.Sprintf("epsilon %v, rho %v", c.Epsilon, c.Rho)
	}
	if c.Delta == 0 || c.Delta == Unlimited().Delta {
		return words
	}
	return fmt.Sprintf("%s, delta %v", words, c.Delta)
}

// ShareOf returns the part of some room's rho that c takes or, if the room has no
// rho, of its epsilon. It leaves delta out.
func (c Cost) ShareOf(room Cost) float64 {
	if room.Rho > 0 {
		return ratio(c.Rho, room.Rho)
	}
	return ratio(c.Epsilon, room.Epsilon)
}

// share is [Cost.ShareOf], or the part of delta if that is larger.
func (c Cost) share(room Cost) float64 {
	return max(ratio(c.Epsilon, room.Epsilon), ratio(c.Rho, room.Rho), ratio(c.Delta, room.Delta))
}

func ratio[T ~int64](a, b T) float64 { return float64(a) / float64(max(b, 1)) }

// scale returns n * times / over, exactly rounded. It saturates. No argument may be negative, nor over 0.
func scale(n, times, over int64, up bool) int64 {
	product := new(big.Int).Mul(big.NewInt(n), big.NewInt(times))
	if up {
		product.Add(product, big.NewInt(over-1))
	}
	product.Quo(product, big.NewInt(over))
	if !product.IsInt64() {
		return math.MaxInt64
	}
	return product.Int64()
}

// add saturates. Neither argument may be negative.
func add[T ~int64](a, b T) T {
	if a > math.MaxInt64-b {
		return math.MaxInt64
	}
	return a + b
}

// multiply saturates. Neither argument may be negative.
func multiply[T ~int64](a T, n int64) T {
	if n > 0 && a > math.MaxInt64/T(n) {
		return math.MaxInt64
	}
	return a * T(n)
}

// toSteps converts a finite x that is not negative. It works in exact fractions,
// so the one rounding is in the direction that was asked for.
func toSteps(x float64, steps int64, up bool) int64 {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	exact.Mul(exact, big.NewRat(steps, 1))
	n := new(big.Int).Quo(exact.Num(), exact.Denom())
	if up && !exact.IsInt() {
		n.Add(n, big.NewInt(1))
	}
	if !n.IsInt64() {
		return math.MaxInt64
	}
	return n.Int64()
}

func toFloat(n, steps int64) float64 {
	f, _ := big.NewRat(n, steps).Float64()
	return f
}
