package mechanism_test

import (
	"math"
	"testing"

	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// chanceOfAtLeast returns how likely rounded noise is to be z or more.
func chanceOfAtLeast(law mechanism.Law, scale float64, z int64) float64 {
	x := (float64(z) - 0.5) / scale
	switch {
	case law == mechanism.Gaussian:
		return math.Erfc(x/math.Sqrt2) / 2
	case x < 0:
		return 1 - math.Exp(x)/2
	default:
		return math.Exp(-x) / 2
	}
}

// This adds up the chance of every noised count, so no luck is involved.
func TestThePeopleOfAShownCellAreCoveredAtEveryTrueSize(t *testing.T) {
	for _, law := range []mechanism.Law{mechanism.Laplace, mechanism.Gaussian} {
		for _, epsilon := range []float64{0.1, 1, 3, 20} {
			plan := calibrate(t, under(law, 0, hiding(epsilon, people)))
			threshold, margin := plan.Threshold(), int64(plan.Margin(0, 0))
			var shown []mechanism.Estimate // from the threshold up
			for noised := threshold; noised < threshold+12*(margin+1); noised++ {
				shown = append(shown, releaseCopies(plan, fixed(noised-5), 1, 5)[0].Values[0])
			}

			for size := int64(5); size < threshold+3*margin; size++ {
				atLeast := func(noised int64) float64 { return chanceOfAtLeast(law, plan.Scale(0), noised-size) }
				var held float64
				for _, e := range shown {
					if e.Low <= float64(size) && float64(size) <= e.High {
						held += (atLeast(int64(e.Value)) - atLeast(int64(e.Value)+1)) / atLeast(threshold)
					}
				}
				// Whole numbers cannot hit 95% exactly, but under wide noise they come close.
				if !(held >= 0.95) || epsilon == 0.1 && size < threshold && held > 0.97 {
					t.Errorf("%s at epsilon %v: %d people, of a threshold of %d, are held %.4f of the time", law, epsilon, size, threshold, held)
				}
			}

			for _, e := range shown[margin+1:] {
				if e.Value-e.Low != float64(margin) || e.High-e.Value != float64(margin) || e.Anchored {
					t.Errorf("%s at epsilon %v: %+v is clear of the threshold, and should be ±%d", law, epsilon, e, margin)
				}
			}
		}
	}
}

func TestOnlyTheCountThatWasSelectedOnIsWidened(t *testing.T) {
	// A running total's count of one event each is the people count itself.
	for steps, wantCountLow := range map[int]bool{0: false, 1: true} {
		plan := calibrate(t, under(mechanism.Laplace, steps, hiding(1, people, count(1), capped)))
		increment := make([]int64, plan.Width())
		for i := range increment {
			increment[i] = plan.Threshold()
		}
		var cells []mechanism.Cell
		if steps == 0 {
			cells = releaseCopies(plan, fixed(0), 1, increment...)
		} else {
			totals := mechanism.NewTotals(plan, fixed(0))
			totals.Add([]byte("g"), 0, increment)
			cells = totals.Release(0, nil)
		}
		for i, widened := range []bool{true, wantCountLow, false} {
			if e := cells[0].Values[i]; (e.Low == 5) != widened || e.Anchored != widened {
				t.Errorf("with %d steps, measure %d is %+v", steps, i, e)
			}
		}
	}
}
