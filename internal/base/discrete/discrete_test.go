package discrete

import (
	"math"
	"testing"
)

const draws = 200_000

// checkShares counts draws in the bins from -12 to 12, and holds each count to its chance.
// By Bernstein's inequality a count is that far off by luck with a chance below 2e^-22.
// The tests check 425 counts, so they fail by luck less than 3 times in 10^7.
func checkShares(t *testing.T, name string, draw func() float64, chance func(bin float64) float64) {
	t.Helper()
	const reach, exponent = 12, 22.0
	var counts [2*reach + 1]float64
	for range draws {
		if bin := draw(); math.Abs(bin) <= reach {
			counts[int(bin)+reach]++
		}
	}
	for i, count := range counts {
		bin := float64(i - reach)
		want := draws * chance(bin)
		if !(math.Abs(count-want) <= math.Sqrt(2*exponent*want)+2*exponent/3) {
			t.Errorf("%s: %v came up %v times, and should have about %.1f times", name, bin, count, want)
		}
	}
}

func laplaceBelow(x float64) float64  { return 0.5 - math.Copysign(0.5, x)*math.Expm1(-math.Abs(x)) }
func gaussianBelow(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

func TestDrawsFollowTheirMassFunctions(t *testing.T) {
	for name, law := range map[string]struct {
		draw  func(uint64) int64
		mass  func(x float64) float64
		below func(x float64) float64
	}{
		"Laplace":  {Laplace, func(x float64) float64 { return math.Exp(-math.Abs(x)) }, laplaceBelow},
		"Gaussian": {Gaussian, func(x float64) float64 { return math.Exp(-x * x / 2) }, gaussianBelow},
	} {
		for _, scale := range []float64{1, 2, 3} {
			var total float64
			for x := -50 * scale; x <= 50*scale; x++ {
				total += law.mass(x / scale)
			}
			draw := func() float64 { return float64(law.draw(uint64(scale))) }
			checkShares(t, name, draw, func(x float64) float64 { return law.mass(x/scale) / total })
		}
		// The largest scales are counted in thirds of themselves.
		draw := func() float64 { return math.Floor(float64(law.draw(MaxScale-1)) * 3 / MaxScale) }
		checkShares(t, name+", large", draw, func(x float64) float64 { return law.below((x+1)/3) - law.below(x/3) })
	}
}

func TestRoundedDrawsFollowTheContinuousLaws(t *testing.T) {
	check := func(name string, draw func(uint64, int) int64, below func(float64) float64, steps uint64, shift int) {
		scale := math.Ldexp(float64(steps), -shift)
		chance := func(x float64) float64 { return below((x+0.5)/scale) - below((x-0.5)/scale) }
		checkShares(t, name, func() float64 { return float64(draw(steps, shift)) }, chance)
	}
	for _, shift := range []int{54, 55, 57, 62} {
		check("Laplace", RoundedLaplace, laplaceBelow, MaxScale/7*6, shift)
		check("Gaussian", RoundedGaussian, gaussianBelow, MaxScale/7*6, shift)
	}
	// This one is exact however coarse its steps are.
	check("Laplace, in halves", RoundedLaplace, laplaceBelow, 3, 1)
}

func BenchmarkDraw(b *testing.B) {
	for name, draw := range map[string]func(uint64, int) int64{"Laplace": RoundedLaplace, "Gaussian": RoundedGaussian} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				draw(MaxScale/7*6, 50)
			}
		})
	}
}
