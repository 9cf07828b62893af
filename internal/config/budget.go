package config

import "github.com/noisefloor-dp/noisefloor/budget"

// Budget is what may be spent in each period, or ever if there is no period.
type Budget struct {
	Period          Period   `json:"period"`
	Epsilon         float64  `json:"epsilon"`
	Delta           float64  `json:"delta"`
	LifetimeEpsilon *float64 `json:"lifetime_epsilon" empty:"no"`
}

// Limit returns the budget as the ledger counts it.
func (b Budget) Limit() (budget.Limit, *Error) {
	each, err := budget.RoundDown(b.Epsilon, b.Delta)
	switch {
	case !(b.Delta >= 0 && b.Delta < 1) || b.Delta > 0 && b.Delta < 1e-18:
		return budget.Limit{}, Errorf("delta", "must be from 1e-18 to below 1, such as 1e-5; or 0 if no group is ever hidden")
	case err != nil || each.Epsilon == 0:
		return budget.Limit{}, Errorf("epsilon", "must be from 1e-9 to 1e9, as in budget: {period: 1d, epsilon: 4, delta: 1e-5}")
	case b.Period.IsZero() && b.LifetimeEpsilon != nil:
		return budget.Limit{}, Errorf("lifetime_epsilon", "with no period, epsilon is already the lifetime budget; remove this, or add a period")
	case b.Period.IsZero():
		return budget.Limit{Lifetime: each}, nil
	case b.LifetimeEpsilon == nil:
		return budget.Limit{Period: each, Lifetime: budget.Unlimited()}, nil
	}
	ever, err := budget.RoundDown(*b.LifetimeEpsilon, 0)
	if err != nil || ever.Epsilon == 0 {
		return budget.Limit{}, Errorf("lifetime_epsilon", "must be from 1e-9 to 1e9")
	}
	return budget.Limit{Period: each, Lifetime: budget.Cost{Epsilon: ever.Epsilon, Delta: budget.Unlimited().Delta}}, nil
}
