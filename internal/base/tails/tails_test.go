package tails_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
)

// tail is P(|X+Y| > x), found by adding up over Y in small steps. If whole, X
// and Y are each rounded first.
func tail(x, a, b float64, whole bool) float64 {
	above := func(x float64) float64 {
		if x < 0 {
			return 1 - math.Exp(x/a)/2
		}
		return math.Exp(-x/a) / 2
	}
	var p float64
	const step = 1e-3 // in scales of Y
	for u := step / 2; u < 20; u += step {
		x, y := x, u*b
		if whole {
			x, y = x+0.5, math.Round(y)
		}
		p += (above(x-y) + above(x+y)) * math.Exp(-u) * step
	}
	return p
}

var scales = [][2]float64{{1, 0}, {0.1, 0}, {37, 0}, {1, 1}, {1, 1 + 1e-9}, {1, 1.001}, {4, 1}, {1, 4}, {0.3, 0.3}, {0.8, 0.2}, {0.45, 0.45}, {400, 100}}

func TestAMarginLeavesOutOneDrawInTwenty(t *testing.T) {
	for _, s := range scales {
		x := tails.Margin(s[0], s[1])
		if got, want := tails.Tail(x, s[0], s[1]), tail(x, s[0], s[1], false); !(math.Abs(got-0.05) < 1e-9 && math.Abs(want-0.05) < 1e-6) {
			t.Errorf("scales %v: Tail is %v at the margin, and the true tail %v", s, got, want)
		}
	}
}

func TestAWholeMarginIsTheLeastThatCovers(t *testing.T) {
	for _, s := range scales {
		h := tails.WholeMargin(s[0], s[1])
		if at, below := tail(h, s[0], s[1], true), tail(h-1, s[0], s[1], true); h != math.Round(h) || at > 0.05 || below <= 0.05 {
			t.Errorf("scales %v: %v leaves out %v, and one less %v", s, h, at, below)
		}
	}
}

func TestRoundKeepsAHundredthOfTheScale(t *testing.T) {
	for _, c := range []struct{ x, scale, want float64 }{
		{1234.56789, 5000, 1234.57}, {1.23456789, 1, 1.23}, {1.23456789, 0.5, 1.235}, {1.23456789, 0.002, 1.23457},
		{1.23456789, 0, 1.23456789},
		{-0.001, 1, 0}, // and not -0, which JSON would print
	} {
		if got := tails.Round(c.x, c.scale); math.Float64bits(got) != math.Float64bits(c.want) {
			t.Errorf("Round(%v, %v) = %v, want %v", c.x, c.scale, got, c.want)
		}
	}
}

// The draws are seeded, so this cannot fail by luck.
func TestASpreadsMarginCoversSumsOfUnlikeDraws(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		normal float64
		scales []float64
	}{{1, nil}, {0, []float64{2}}, {0, []float64{1, 0.5}}, {0, []float64{3, 1, 1, 1}}, {2, []float64{1}}, {0, slices.Repeat([]float64{1}, 40)}} {
		spread, covered := tails.Of(c.normal, 0), 0.0
		for _, scale := range c.scales {
			spread = spread.Plus(tails.Of(scale, 1))
		}
		const draws = 100_000
		for range draws {
			x := c.normal * r.NormFloat64()
			for _, scale := range c.scales {
				x += scale * (r.ExpFloat64() - r.ExpFloat64())
			}
			if math.Abs(x) <= spread.Margin() {
				covered += 1.0 / draws
			}
		}
		if !(math.Abs(covered-0.95) <= 0.003) {
			t.Errorf("%v: the margin covers %.4f", c, covered)
		}
	}
}

func TestTheFarTailOfASumOfDraws(t *testing.T) {
	for x := -3.0; x < 40; x += 3.5 {
		for n, want := range map[int]float64{1: tails.Tail(math.Abs(x), 1, 0) / 2, 2: tails.Tail(math.Abs(x), 1, 1) / 2} {
			if got := tails.Above(x, n); !(math.Abs(min(got, 1-got)/want-1) <= 1e-9) {
				t.Errorf("Above(%v, %d) is %v", x, n, got)
			}
		}
	}
}
