package mechanism_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/google/differential-privacy/go/v3/noise"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// releaseCopies releases n cells that differ only in their noise.
func releaseCopies(plan *mechanism.Plan, noise mechanism.Noise, n int, totals ...int64) []mechanism.Cell {
	a, groups := mechanism.NewAggregate(plan, noise), make([]string, n)
	for i := range groups {
		groups[i] = strconv.Itoa(i)
		a.Add([]byte(groups[i]), totals)
	}
	return a.Release(groups)
}

// By Chernoff bounds each of the twelve checks fails by luck with a chance below
// 3e-8, so the test does with less than 4e-7.
func TestRealNoiseHasTheScaleThatEpsilonDemands(t *testing.T) {
	const cells, crowd = 4000, 1_000_000
	params := hiding(0.2, people, count(7), sum(-30, 10), mean(10, 20, 3))
	params.MaxCells = 2
	plan := calibrate(t, params)
	released := releaseCopies(plan, mechanism.Secure, cells, crowd, 3*crowd, plan.Units(2, 12_345.5), 0, crowd)
	if len(released) != cells {
		t.Fatalf("%d cells of %d show", len(released), cells)
	}

	// Each measure has epsilon 0.05. The mean gives half to its centred sum.
	for i, want := range []struct{ truth, scale float64 }{
		{crowd, 2 / 0.05}, {3 * crowd, 2 * 7 / 0.05}, {12_345.5, 2 * 30 / 0.05}, {15, 2 * 3 * 5 / 0.025 / crowd},
	} {
		var bias, spread, covered float64
		for _, cell := range released {
			e := cell.Values[i]
			if !(math.Abs(e.Scale/want.scale-1) <= 0.02) {
				t.Fatalf("%s: the stated scale is %v, want %v", params.Measures[i].Kind, e.Scale, want.scale)
			}
			bias += (e.Value - want.truth) / want.scale / cells
			spread += math.Abs(e.Value-want.truth) / want.scale / cells
			if e.Low <= want.truth && want.truth <= e.High {
				covered += 1.0 / cells
			}
		}
		if !(math.Abs(bias) <= 0.14) || !(math.Abs(spread-1) <= 0.1) || !(math.Abs(covered-0.95) <= 0.023) {
			t.Errorf("%s: bias %.3f and spread %.3f of the scale; %.3f covered", params.Measures[i].Kind, bias, spread, covered)
		}
	}
}

// A threshold counts on these tails, at scales that are not whole too. By Hoeffding's bound
// each of the 40 shares is that far off with a chance below 5e-9, so the test fails by
// luck less than 2 times in 10^7.
func TestDrawsOfTheBasicLedgerAreContinuousOnesRounded(t *testing.T) {
	const draws = 100_000
	for law, terms := range map[mechanism.Law]int{mechanism.Laplace: 1, mechanism.Gaussian: 0} {
		for _, scale := range []float64{1e-300, 0.4, 2.7, 1 << 39} {
			drawn := make([]int64, draws)
			for i := range drawn {
				drawn[i] = mechanism.Secure(mechanism.Draw{Law: law, Scale: scale})
			}
			for _, scales := range []float64{-2, -1, 0, 1, 2} {
				least := math.Ceil(scales * scale)
				var share float64
				for _, x := range drawn {
					if float64(x) >= least {
						share += 1.0 / draws
					}
				}
				if want := tails.Above((least-0.5)/scale, terms); !(math.Abs(share-want) <= 0.01) {
					t.Errorf("%s at scale %v: %.3f of the draws reach %v, want %.3f", law, scale, share, least, want)
				}
			}
		}
	}
}

// Stored windows have noise that was calibrated by Google's library, and must keep their scale.
func TestTheGaussianDeviationIsThatOfGooglesLibrary(t *testing.T) {
	for epsilon := 1e-4; epsilon <= mechanism.MaxEpsilon; epsilon *= 1.37 {
		for delta := 1e-30; delta < 1; delta *= 7.3 {
			plan := calibrate(t, mechanism.Params{Law: mechanism.Gaussian, Epsilon: epsilon, Delta: delta, MaxCells: 1, Declared: true, Measures: []mechanism.Measure{people}})
			if got, want := plan.Scale(0), noise.SigmaForGaussian(1, 1, epsilon, delta); !(got >= want && got <= want*(1+1e-12)) {
				t.Errorf("at epsilon %g and delta %g the deviation is %v, want %v", epsilon, delta, got, want)
			}
		}
	}
}

// The test fails by luck with a chance of 2^-63.
func TestTheLargestScaleStillHidesTheLowestBit(t *testing.T) {
	var odd int64
	for range 64 {
		odd += mechanism.Secure(mechanism.Draw{Scale: 1 << 39}) & 1
	}
	if odd == 0 || odd == 64 {
		t.Errorf("%d of 64 draws are odd", odd)
	}
}

func TestLaplacePanicsRatherThanDrawUnsafeNoise(t *testing.T) {
	for _, d := range []mechanism.Draw{{Scale: 1<<39 + 1}, {}, {Scale: math.NaN()}, {Scale: math.Inf(1), Running: true}} {
		func() {
			defer func() { _ = recover() }()
			t.Errorf("%+v drew %d", d, mechanism.Secure(d))
		}()
	}
}

// Google's own selection keeps such groups once delta over the cells nears
// 1e-16. The test fails by luck with a chance below 1e-16.
func TestATinyDeltaKeepsNoGroupOfOne(t *testing.T) {
	for _, delta := range []float64{1e-16, 1e-18, math.SmallestNonzeroFloat64} {
		plan := calibrate(t, mechanism.Params{Epsilon: 1, Delta: delta, MaxCells: 1000, Measures: []mechanism.Measure{people}})
		if shown := releaseCopies(plan, mechanism.Secure, 500, 1); len(shown) > 0 {
			t.Errorf("at delta %g, %d groups of one show", delta, len(shown))
		}
	}
}
