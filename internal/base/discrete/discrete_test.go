package discrete

import (
	"math"
	"testing"
)

// By Hoeffding's bound a share is off by 0.006 with a chance of 2e-9 at most, so
// with the 104 that are checked the test fails by luck less than 3 times in 10^7.
func TestDrawsFollowTheirMassFunctions(t *testing.T) {
	const draws, reach = 290_000, 6
	for name, law := range map[string]struct {
		draw func(uint64) int64
		mass func(x float64) float64
	}{
		"Laplace":  {Laplace, func(x float64) float64 { return math.Exp(-math.Abs(x)) }},
		"Gaussian": {Gaussian, func(x float64) float64 { return math.Exp(-x * x / 2) }},
	} {
		for _, scale := range []uint64{1, 2, 3, MaxScale - 1} {
			// A large scale is checked in stretches of half of it, summed over a fine grid.
			width, grid := 1.0, float64(scale)
			if scale > 3 {
				width, grid = 500, 1000
			}
			want, got, total := map[float64]float64{}, map[float64]float64{}, 0.0
			for x := -40 * grid; x <= 40*grid; x++ {
				want[math.Floor(x/width)] += law.mass(x / grid)
				total += law.mass(x / grid)
			}
			for range draws {
				got[math.Floor(float64(law.draw(scale))*(grid/float64(scale))/width)] += 1.0 / draws
			}
			for x := -reach * 1.0; x <= reach; x++ {
				if !(math.Abs(got[x]-want[x]/total) <= 0.006) {
					t.Errorf("%s at scale %d: %v has the share %.4f, and should have %.4f", name, scale, x, got[x], want[x]/total)
				}
			}
		}
	}
}

func BenchmarkGaussian(b *testing.B) {
	for b.Loop() {
		Gaussian(1 << 30)
	}
}
