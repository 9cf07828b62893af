// Package tails holds the tail arithmetic behind Noisefloor's 95% intervals.
// It draws no noise.
package tails

import "math"

// Alpha is the chance that the noise falls outside an interval.
const Alpha = 0.05

// Tail returns P(|X+Y| > x) for independent Laplace variables of scales a and
// b, of which one may be 0.
func Tail(x, a, b float64) float64 {
	a, b = max(a, b), min(a, b)
	switch {
	case b == 0:
		return math.Exp(-x / a)
	case a-b < 1e-6*a: // the general form cancels to nothing
		return (1 + x/(2*a)) * math.Exp(-x/a)
	default:
		return (a*a*math.Exp(-x/a) - b*b*math.Exp(-x/b)) / (a*a - b*b)
	}
}

// Margin returns the x at which [Tail] is Alpha.
func Margin(a, b float64) float64 {
	if b == 0 {
		return -a * math.Log(Alpha)
	}
	return Edge(0, 5*(a+b), func(x float64) bool { return Tail(x, a, b) >= Alpha })
}

// WholeMargin returns the least whole h with P(|X+Y| > h) <= Alpha, where X and
// Y are each rounded to a whole number. Scale b may be 0.
func WholeMargin(a, b float64) float64 {
	h := max(0, math.Ceil(Margin(a, b)-0.5))
	// With one rounding h is exact. A second matters only at small scales.
	for b > 0 && b < 50 && wholeTail(h, a, b) > Alpha {
		h++
	}
	return h
}

// wholeTail returns P(|X+Y| > h) for rounded X and Y, by summing over the values of Y.
func wholeTail(h, a, b float64) float64 {
	var inside float64
	reach := math.Ceil(15 * b)
	for y := -reach; y <= reach; y++ {
		inside += between(y-0.5, y+0.5, b) * between(-h-y-0.5, h-y+0.5, a)
	}
	return 1 - inside
}

// between returns the chance that a Laplace draw lies from low to high.
func between(low, high, scale float64) float64 {
	cdf := func(x float64) float64 { return 0.5 - math.Copysign(0.5, x)*math.Expm1(-math.Abs(x)/scale) }
	return cdf(high) - cdf(low)
}

// Edge bisects for the point between in and out at which holds turns false.
func Edge(in, out float64, holds func(float64) bool) float64 {
	for range 40 {
		if mid := (in + out) / 2; holds(mid) {
			in = mid
		} else {
			out = mid
		}
	}
	return out
}

// Round cuts x to the decimals that mean anything beside noise of the given
// scale: at least two, and enough to resolve a hundredth of the scale.
func Round(x, scale float64) float64 { return roundBy(math.Round, x, scale) }

// RoundDown is [Round] for the lower end of an interval, which must not rise.
func RoundDown(x, scale float64) float64 { return min(x, roundBy(math.Floor, x, scale)) }

// RoundUp is [Round] for the upper end of an interval, which must not fall.
func RoundUp(x, scale float64) float64 { return max(x, roundBy(math.Ceil, x, scale)) }

func roundBy(toWhole func(float64) float64, x, scale float64) float64 {
	if scale <= 0 {
		return x
	}
	unit := math.Pow10(max(2, 2-int(math.Floor(math.Log10(scale)))))
	if !(math.Abs(x*unit) <= math.MaxFloat64) {
		return x
	}
	return toWhole(x*unit)/unit + 0 // adding 0 turns -0 into 0
}
