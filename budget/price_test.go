package budget_test

import (
	"math/rand/v2"
	"testing"

	"github.com/noisefloor-dp/noisefloor/budget"
)

func TestAScopeAcrossPeriodsPaysForARemovalAndAnAddition(t *testing.T) {
	for _, c := range []struct {
		epsilon, delta float64
		across         budget.Cost
	}{
		{1, 0, eps(2)},
		{1, 1e-6, steps(2e9, 3_718_281_828_460)}, // (1 + e) * 1e-6, rounded up
		{100, 1e-6, steps(200e9, 1e18)},          // a chance is at most 1
		{710, 1e-6, steps(1420e9, 1e18)},         // e^710 is not a float
	} {
		got, err := budget.NewPrice(c.epsilon, c.delta)
		if want := (budget.Price{Inside: cost(c.epsilon, c.delta), Across: c.across}); got != want || err != nil {
			t.Errorf("(%v, %v): got %d, %v; want %d", c.epsilon, c.delta, got, err, want)
		}
	}
}

func TestAFairDeltaRunsOutWithEpsilonAndNoSooner(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		n, epsilon, across := 1+r.Int64N(1<<r.IntN(9)), float64(1+r.IntN(3000))/1000, r.IntN(2) == 0
		limit := steps(eps(epsilon).Times(n).Epsilon, 1e9+budget.Delta(r.Int64N(1e9<<r.IntN(30))))
		if across {
			limit.Epsilon *= 2
		}
		fits := func(delta float64) bool {
			price, err := budget.NewPrice(epsilon, delta)
			if across {
				price.Inside = price.Across
			}
			return err == nil && price.Inside.Times(n).Within(limit)
		}
		if delta := budget.FairDelta(epsilon, limit, across); !fits(delta) || fits(delta*1.00001) {
			t.Fatalf("%v is not the largest delta of which %d fit %v (across: %v)", delta, n, limit, across)
		}
	}
}

func TestAFairDeltaStaysInsideTheLimit(t *testing.T) {
	for limit, want := range map[budget.Cost]float64{cost(4, 1e-5): 5e-6, cost(1, 1e-5): 1e-5, eps(4): 0, cost(0, 1e-5): 0} {
		if got := budget.FairDelta(2, limit, false); got != want {
			t.Errorf("of %v: got %v, want %v", limit, got, want)
		}
	}
}
