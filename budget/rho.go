package budget

import (
	"math"
	"strconv"
	"sync/atomic"
)

// Rho is privacy loss under zero-concentrated DP. It counts in steps of 1e-12.
type Rho int64

const (
	rhoSteps = 1e12
	maxRho   = 1e6 // of one scope
)

// Float returns the nearest float64.
func (r Rho) Float() float64 { return toFloat(int64(r), rhoSteps) }

// String gives r to four significant digits.
func (r Rho) String() string { return significant(r.Float(), 4) }

// Epsilon returns an epsilon for which rho-zCDP implies (epsilon, delta)-DP. It is
// never below the least that the package comment's bound allows. With no delta
// there is none, and the result is unlimited.
func (r Rho) Epsilon(delta Delta) Epsilon {
	switch {
	case r == 0:
		return 0
	case delta <= 0 || r == math.MaxInt64: // a sum that has saturated may be any size
		return math.MaxInt64
	}
	rho := float64(r) / rhoSteps
	logInverseDelta := math.Log(deltaSteps / float64(delta))

	// With x for alpha - 1, the bound is least where rho x² + ln(1+x) = ln(1/delta).
	// It holds for every x, so an inexact search can only make it larger.
	low := 1e-9
	high := 1e9
	for range 40 {
		x := math.Sqrt(low * high)
		if rho*x*x+math.Log1p(x) < logInverseDelta {
			low = x
		} else {
			high = x
		}
	}
	x := high
	adds := (1+x)*rho + logInverseDelta/x
	takes := math.Log1p(1/x) + math.Log1p(x)/x
	// Each term is good to a few parts in 2^53. The margin is hundreds of times that.
	epsilon := adds - takes + (adds+takes)*0x1p-44
	return Epsilon(max(math.Ceil(epsilon*epsilonSteps), 1))
}

// Rho returns the most rho that [Rho.Epsilon] converts to no more than e.
func (e Epsilon) Rho(delta Delta) Rho {
	slot := &conversions[(uint64(e)*0x9e3779b97f4a7c15^uint64(delta)*0xc2b2ae3d27d4eb4f)>>58]
	known := slot.Load()
	if known == nil || known.epsilon != e || known.delta != delta {
		known = &conversion{e, delta, e.searchRho(delta)}
		slot.Store(known)
	}
	return known.rho
}

// conversions remembers some results of [Epsilon.Rho]. A search takes thousands of
// logarithms, and each report of each metric asks about the same few budgets.
var conversions [64]atomic.Pointer[conversion]

type conversion struct {
	epsilon Epsilon
	delta   Delta
	rho     Rho
}

func (e Epsilon) searchRho(delta Delta) Rho {
	var fits Rho
	tooMuch := Rho(math.MaxInt64)
	for tooMuch-fits > 1 {
		middle := fits + (tooMuch-fits)/2
		if middle.Epsilon(delta) <= e {
			fits = middle
		} else {
			tooMuch = middle
		}
	}
	return fits
}

// inRho returns a cost with its epsilon counted as rho. What is (epsilon, delta)-DP
// is delta-approximately (epsilon²/2)-zCDP (Bun and Steinke, 2016).
func (c Cost) inRho() Cost {
	// One step of epsilon, squared and halved, is this many times smaller than one of rho.
	const finer = 2 * epsilonSteps * epsilonSteps / rhoSteps
	squared := scale(int64(c.Epsilon), int64(c.Epsilon), finer, true)
	return Cost{Rho: add(c.Rho, Rho(squared)), Delta: c.Delta}
}

// Percent writes a share of a budget in per cent, to four significant digits.
func Percent(share float64) string { return significant(100*share, 4) + "%" }

// significant writes x as a decimal, with no exponent.
func significant(x float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // it was just printed
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
