package config

import "github.com/noisefloor-dp/noisefloor/budget"

// Budget is what may be spent in each period, or ever if there is no period.
type Budget struct {
	Period          Period   `json:"period"`
	Epsilon         float64  `json:"epsilon"`
	Delta           float64  `json:"delta"`
	LifetimeEpsilon *float64 `json:"lifetime_epsilon" empty:"no"`
	Accounting      string   `json:"accounting"`
}

// The ways to keep a ledger. A budget that does not say is basic.
const (
	Basic = "basic"
	ZCDP  = "zcdp"
)

// Limit returns the budget as the ledger counts it. It takes a delta above
// [MaxDelta], since a stored ledger can hold one.
func (b Budget) Limit() (budget.Limit, *Error) {
	limit, err := b.promise()
	switch {
	case err != nil || b.Accounting == "" || b.Accounting == Basic:
		return limit, err
	case b.Accounting != ZCDP:
		return budget.Limit{}, Errorf("accounting", "must be basic or zcdp")
	case b.Delta < 2e-18:
		return budget.Limit{}, Errorf("delta", "accounting: zcdp needs some delta, half of which converts rho to epsilon; give it one such as 1e-5")
	}
	limit.ZCDP = true
	switch {
	case limit.Room().Rho == 0:
		return budget.Limit{}, Errorf("epsilon", "is too small for accounting: zcdp, where it would pay for nothing; 1 is a common choice")
	case limit.LifetimeRoom().Rho == 0:
		return budget.Limit{}, Errorf("lifetime_epsilon", "is too small for accounting: zcdp, where it would pay for nothing")
	}
	return limit, nil
}

// promise returns the budget's epsilons and deltas.
func (b Budget) promise() (budget.Limit, *Error) {
	each, err := budget.RoundDown(b.Epsilon, b.Delta)
	switch {
	case !(b.Delta >= 0 && b.Delta < 1) || b.Delta > 0 && b.Delta < 1e-18:
		return budget.Limit{}, Errorf("delta", "must be from 1e-18 to %v, such as 1e-5; or 0 if no group is ever hidden", MaxDelta)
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

// check refuses a budget that a file may not set.
func (b Budget) check() *Error {
	if err := CheckDelta(b.Delta); err != nil {
		return err
	}
	_, err := b.Limit()
	return err
}

// MaxDelta is the largest delta that a budget or a metric may be given. A release
// that shows each person's events outright with chance delta meets the definition,
// so a larger one promises nothing even to a hundred people.
//
// It binds what is given, and not what a ledger or a registered metric holds already.
const MaxDelta = 0.01

// CheckDelta refuses a delta that would make the promise meaningless.
func CheckDelta(delta float64) *Error {
	if delta >= 0 && delta <= MaxDelta {
		return nil
	}
	return Errorf("delta", "must be from 0 to %v, because it is the chance that the promise fails for a person; choose one well below 1 / the number of people, such as 1e-6", MaxDelta)
}
