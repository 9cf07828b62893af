package account

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// Raise is a new budget, higher or lower. An epsilon that is left out stays as it is.
type Raise struct {
	Epsilon         *float64 `json:"epsilon,omitempty"`
	Delta           *float64 `json:"delta,omitempty" doc:"At most 0.01. By default it changes in proportion to epsilon"`
	LifetimeEpsilon *float64 `json:"lifetime_epsilon,omitempty"`
	FromNow         bool     `json:"from_now,omitempty" doc:"Lower it even below what periods that have ended were charged. Their promise stays the weaker one"`
}

// Change changes the budget, until the budget in the file is next changed.
// It lowers no part of it below what is spent and reserved.
func (a *Account) Change(to Raise) error {
	since := int64(math.MinInt64)
	if to.FromNow {
		since = a.periodNow()
	}
	claims := a.claims(since)
	limit, mistake := a.limitAfter(to, claims)
	if mistake != nil {
		return mistake
	}
	for _, c := range claims {
		if mistake := a.checkLowering(limit, c); mistake != nil {
			return mistake
		}
	}
	a.ledger.SetLimit(limit)
	a.changed = true
	return nil
}

// Budget returns the budget that the ledger enforces, as the file would write it.
func (a *Account) Budget() config.Budget {
	limit := a.ledger.Limit()
	if limit == a.configured {
		return a.Dataset.Budget
	}
	each := cmp.Or(limit.Period, limit.Lifetime)
	b := config.Budget{Period: a.Dataset.Budget.Period, Epsilon: each.Epsilon.Float(), Delta: each.Delta.Float(), Accounting: a.Dataset.Budget.Accounting}
	if !b.Period.IsZero() && limit.Lifetime.Epsilon != budget.Unlimited().Epsilon {
		b.LifetimeEpsilon = new(limit.Lifetime.Epsilon.Float())
	}
	return b
}

// limitAfter returns the limit that a change asks for.
func (a *Account) limitAfter(to Raise, claims []claim) (budget.Limit, *config.Error) {
	asked := a.Budget()
	if to.Epsilon != nil {
		asked.Epsilon = *to.Epsilon
	}
	if to.LifetimeEpsilon != nil {
		asked.LifetimeEpsilon = to.LifetimeEpsilon
	}
	if to.Delta != nil {
		if mistake := config.CheckDelta(*to.Delta); mistake != nil {
			return budget.Limit{}, mistake
		}
		asked.Delta = *to.Delta
	}
	limit, mistake := asked.Limit()
	if mistake != nil || to.Delta != nil {
		return limit, mistake
	}

	// Delta belongs to each period, or with no period to the lifetime.
	old := a.ledger.Limit().Period
	each := &limit.Period
	if asked.Period.IsZero() {
		old = a.ledger.Limit().Lifetime
		each = &limit.Lifetime
	}
	each.Delta = followingDelta(old, each.Epsilon)
	// A delta that nobody asked for must not be why a lower epsilon is refused.
	for _, c := range claims {
		if c.lifetime == asked.Period.IsZero() {
			each.Delta = max(each.Delta, min(c.leastDelta(), old.Delta))
		}
	}
	return limit, nil
}

// followingDelta scales a limit's delta with its epsilon. Metrics take the same share
// of both, so that a raise makes room for more of them. It never grows past [config.MaxDelta].
func followingDelta(old budget.Cost, epsilon budget.Epsilon) budget.Delta {
	scaled := big.NewInt(int64(old.Delta))
	scaled.Mul(scaled, big.NewInt(int64(epsilon)))
	if epsilon > old.Epsilon {
		// Rounding up here and down when lowering lets a raise be undone exactly.
		scaled.Add(scaled, big.NewInt(int64(old.Epsilon)-1))
	}
	scaled.Quo(scaled, big.NewInt(int64(old.Epsilon)))

	largest, _ := budget.RoundDown(0, config.MaxDelta) // a constant that is in range
	ceiling := max(largest.Delta, old.Delta)
	if scaled.Cmp(big.NewInt(int64(ceiling))) > 0 {
		return ceiling
	}
	return budget.Delta(scaled.Int64())
}

// claim is what is spent and reserved of one budget: the lifetime's, or a period's.
type claim struct {
	lifetime        bool
	start           int64 // of the period
	zcdp            bool  // it is held against rho, and half of delta
	spent, reserved budget.Cost
	reservedBy      []string
}

func (c claim) total() budget.Cost { return c.spent.Plus(c.reserved) }

// leastDelta returns the smallest delta of a budget that covers the claim.
func (c claim) leastDelta() budget.Delta {
	if c.zcdp {
		return c.total().Times(2).Delta
	}
	return c.total().Delta
}

// claims returns the claim on the lifetime, and those on the periods, largest first.
// It leaves out periods that start before since, unless a metric has yet to pay for them.
func (a *Account) claims(since int64) []claim {
	// No other period holds more than the last of these before it.
	starts := a.ledger.Periods()
	for _, r := range a.ledger.Account().Reservations {
		starts = append(starts, r.From, max(r.From, since))
	}
	if until := a.ledger.Account().BasicUntil; until != nil {
		starts = append(starts, *until)
	}
	slices.Sort(starts)

	var periods []claim
	for _, start := range slices.Compact(starts) {
		c := claim{start: start, zcdp: !a.ledger.IsBasic(start)}
		for _, h := range a.ledger.Holdings(start) {
			c.spent = c.spent.Plus(h.Spent)
			c.reserved = c.reserved.Plus(h.Reserved)
			if h.Reserved != (budget.Cost{}) {
				c.reservedBy = append(c.reservedBy, h.Holder)
			}
		}
		if start >= since || c.reservedBy != nil {
			periods = append(periods, c)
		}
	}
	slices.SortStableFunc(periods, func(x, y claim) int {
		return cmp.Or(cmp.Compare(y.total().Rho, x.total().Rho), cmp.Compare(y.total().Epsilon, x.total().Epsilon))
	})
	return append([]claim{{lifetime: true, zcdp: a.Limit().ZCDP, spent: a.Spent()}}, periods...)
}

// checkLowering refuses a limit that goes down to less than a claim. One that goes up
// is let through even if it stays below, as it can after the file has lowered it.
func (a *Account) checkLowering(limit budget.Limit, c claim) *config.Error {
	old := a.ledger.Limit().Period
	next := limit.Period
	if c.lifetime {
		old = a.ledger.Limit().Lifetime
		next = limit.Lifetime
	}
	// Rho amounts to more epsilon at a smaller delta, so lowering either can break a promise.
	leastEpsilon := limit.Loss(c.total()).Epsilon
	convertsDearer := leastEpsilon > a.Limit().Loss(c.total()).Epsilon
	var setting string
	var least any
	switch {
	case next.Epsilon < leastEpsilon && (next.Epsilon < old.Epsilon || convertsDearer):
		setting = "epsilon"
		least = leastEpsilon
	case next.Delta < min(old.Delta, c.leastDelta()):
		setting = "delta"
		least = c.leastDelta().Float() // with every digit, so that it can be typed back
	default:
		return nil
	}

	var why string
	switch {
	case c.lifetime:
		why = "which is spent, and nothing is refunded"
		if !a.Dataset.Budget.Period.IsZero() {
			setting = "lifetime_epsilon"
		}
	case c.reservedBy != nil:
		why = fmt.Sprintf("which is spent or reserved in the period from %s; first delete or change a metric that has a reservation (%s)",
			a.local(c.start), strings.Join(c.reservedBy[:min(len(c.reservedBy), 10)], ", "))
	case c.start < a.periodNow():
		why = fmt.Sprintf("which was spent in the period from %s; to leave ended periods with their weaker promise, add from_now (--from-now)", a.local(c.start))
	default:
		why = fmt.Sprintf("which is spent in the period from %s; lower it once that has ended", a.local(c.start))
	}
	if convertsDearer && setting != "delta" {
		least = fmt.Sprintf("%v at delta %v", least, cmp.Or(limit.Period, limit.Lifetime).Delta)
	}
	return config.Errorf(setting, "cannot go below %v, %s", least, why)
}
