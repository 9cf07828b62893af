package account

import (
	"cmp"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Trial returns a copy of the account, on which to try what would change it.
// Nothing of the copy is ever stored, so never pass it a batch.
func (a *Account) Trial() *Account {
	periods := map[int64]budget.Spending{}
	for _, start := range a.ledger.Periods() {
		periods[start] = a.ledger.Period(start)
	}
	return &Account{Options: a.Options, ledger: budget.RestoreLedger(a.ledger.Account(), periods)}
}

// Reserve keeps a new version's cost in this and every later period, and frees
// what those that it replaces will not use. If it is refused, nothing changes.
func (a *Account) Reserve(s catalog.Succession) error {
	next := s.Next
	if err := a.checkShare(next, s.Replaced); err != nil {
		return err
	}
	// This asks the breaker and the lifetime budget; the reservation asks the periods.
	first := next.Charge(next.Metric().Scopes.At(next.Open().Start))
	first.Period = budget.Cost{}
	first.Origins = nil
	if err := a.ledger.Check(first); err != nil {
		return a.explain(err)
	}

	changes := a.freedBy(s)
	changes[next.Holder()] = a.reservation(next)
	a.changed = true
	return a.explain(a.ledger.Reserve(changes))
}

// reservation covers the periods that the version's open windows read, but none
// before it began to read, up to its end.
func (a *Account) reservation(v *catalog.Version) budget.Reservation {
	if v.Ended() || v.PeriodCost == (budget.Cost{}) {
		return budget.Reservation{}
	}
	from := v.Open().Start
	if v.Runs() {
		from = max(v.From, v.Metric().ReadsFrom(v.Closed))
	}
	if v.Suspended() { // it keeps its place
		from = v.Closed
	}
	if len(v.Awaited) > 0 {
		from = min(from, v.Awaited[0].Start)
	}
	r := budget.Reservation{Cost: v.PeriodCost, From: a.periodAt(from), Until: v.Until}
	if scope, _ := budget.NewRhoPrice(v.Terms.Rho, 0, 1); scope.Inside.Rho > 0 { // its terms have been priced before
		r.Charges = int64((v.PeriodCost.Rho + scope.Inside.Rho - 1) / scope.Inside.Rho)
		// Each offset of a retention charges each of those scopes again, as its origin.
		var offsets int64
		for _, measure := range v.Definition.Measures {
			offsets += int64(len(measure.After))
		}
		r.Charges *= 1 + offsets
	}
	return r
}

// MakeWay gives up what the versions that a succession replaces would not use, ahead
// of [Account.Reserve]. It is for a start that replaces several, all or none.
func (a *Account) MakeWay(b *store.Batch, s catalog.Succession) {
	b.Fail(a.ledger.Reserve(a.freedBy(s))) // shrinking is never refused
	a.changed = true
}

// freedBy returns what is left of the reservations that a succession replaces.
func (a *Account) freedBy(s catalog.Succession) map[string]budget.Reservation {
	changes := map[string]budget.Reservation{}
	for _, v := range s.Ending() {
		changes[v.Holder()] = budget.Reservation{}
	}
	if s.Running != nil {
		r := a.ledger.Account().Reservations[s.Running.Holder()]
		r.Until = min(r.Until, s.Next.From)
		changes[s.Running.Holder()] = r
	}
	return changes
}

// Shrink gives up the part of a version's reservation that it can no longer use.
func (a *Account) Shrink(b *store.Batch, v *catalog.Version) {
	r := a.reservation(v)
	held := a.ledger.Account().Reservations[v.Holder()]
	r.From = max(r.From, held.From)
	r.Until = min(r.Until, held.Until)
	b.Fail(a.ledger.Reserve(map[string]budget.Reservation{v.Holder(): r})) // shrinking is never refused
	a.changed = true
}

// Extend reserves anew for a version whose start has been moved back.
func (a *Account) Extend(v *catalog.Version) error {
	a.changed = true
	return a.ledger.Reserve(map[string]budget.Reservation{v.Holder(): a.reservation(v)})
}

// Backfill is what a first version that starts in the past costs.
type Backfill struct {
	Next    *catalog.Version
	History Bills
	// UnderWay is Next's first scope, if that is paid for ahead of its first release.
	UnderWay Bills
}

// CheckBackfill returns the refusal that [Account.PayForBackfill] would, and changes nothing.
func (a *Account) CheckBackfill(f Backfill) error {
	owner := f.Next.Owner
	err := cmp.Or(
		a.CheckLeastCost(owner, f.Next.BudgetCost()),
		a.checkBillsFitShare(append(append(Bills{}, f.History...), f.UnderWay...), owner),
	)
	if err != nil {
		return err
	}
	trial := a.Trial()
	if err := trial.ledger.Spend(f.History.charges()...); err != nil {
		return a.explain(err)
	}
	if err := trial.Reserve(catalog.Succession{Next: f.Next}); err != nil {
		return err
	}
	return cmp.Or(trial.checkSparing(nil), trial.Check(f.UnderWay))
}

// PayForBackfill pays for a version's history and reserves its future, or changes nothing.
func (a *Account) PayForBackfill(b *store.Batch, f Backfill) error {
	if err := a.CheckBackfill(f); err != nil {
		return err
	}
	// The trial has just taken these same steps, so none is refused.
	by := f.Next.Owner.String()
	b.Fail(a.Pay(b, f.History, by))
	b.Fail(a.Reserve(catalog.Succession{Next: f.Next}))
	b.Fail(a.Pay(b, f.UnderWay, by))
	return nil
}
