package budget_test

import (
	"math"
	"testing"

	"github.com/noisefloor-dp/noisefloor/budget"
)

// cost is for amounts that need no rounding.
func cost(epsilon, delta float64) budget.Cost {
	return budget.Cost{Epsilon: budget.Epsilon(math.Round(epsilon * 1e9)), Delta: budget.Delta(math.Round(delta * 1e18))}
}

func eps(epsilon float64) budget.Cost { return cost(epsilon, 0) }

func steps(epsilon budget.Epsilon, delta budget.Delta) budget.Cost {
	return budget.Cost{Epsilon: epsilon, Delta: delta}
}

func TestCostsRoundUpAndLimitsRoundDown(t *testing.T) {
	for _, c := range []struct {
		epsilon, delta float64
		up, down       budget.Cost
	}{
		{0, 0, steps(0, 0), steps(0, 0)},
		{0.1, 1e-5, steps(1e8, 1e13), steps(1e8, 1e13)}, // both floats lie above the decimal
		{0.3, 1e-6, steps(3e8, 1e12), steps(3e8, 1e12)}, // and both of these below it
		{1.0 / 3, 2.5e-18, steps(333_333_334, 3), steps(333_333_333, 2)},
		{5e-324, 5e-324, steps(1, 1), steps(0, 0)}, // nothing is free
	} {
		up, errUp := budget.RoundUp(c.epsilon, c.delta)
		down, errDown := budget.RoundDown(c.epsilon, c.delta)
		if up != c.up || down != c.down || errUp != nil || errDown != nil {
			t.Errorf("(%v, %v): up to %d (%v), down to %d (%v)", c.epsilon, c.delta, up, errUp, down, errDown)
		}
	}
}

func TestWhatIsNotAnAmountIsRefused(t *testing.T) {
	for _, c := range [][2]float64{{-1, 0}, {math.NaN(), 0}, {math.Inf(1), 0}, {2e9, 0}, {1, -1e-9}, {1, 1}, {1, math.NaN()}} {
		if got, err := budget.RoundDown(c[0], c[1]); err == nil {
			t.Errorf("%v is a limit of %v", c, got)
		}
		if got, err := budget.NewPrice(c[0], c[1]); err == nil {
			t.Errorf("%v is a price of %v", c, got)
		}
	}
}

func TestArithmeticNeverWrapsOrGoesBelowNothing(t *testing.T) {
	for name, c := range map[string][2]budget.Cost{
		"plus":                    {steps(1, 2).Plus(steps(10, 20)), steps(11, 22)},
		"plus saturates":          {budget.Unlimited().Plus(steps(1, 1)), budget.Unlimited()},
		"times":                   {steps(1, 2).Times(3), steps(3, 6)},
		"times saturates":         {steps(4, 1<<40).Times(1 << 62), budget.Unlimited()},
		"minus stops at nothing":  {steps(5, 5).Minus(steps(2, 9)), steps(3, 0)},
		"max takes each apart":    {steps(1, 9).Max(steps(5, 2)), steps(5, 9)},
		"a part rounds down":      {steps(10, 19).Part(0.3), steps(3, 5)},
		"a part is at most all":   {steps(10, 19).Part(2), steps(10, 19)},
		"a part of NaN is none":   {steps(10, 19).Part(math.NaN()), steps(0, 0)},
		"unlimited has no shares": {budget.Unlimited().Part(0.5), budget.Unlimited()},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %d, want %d", name, c[0], c[1])
		}
	}
}
