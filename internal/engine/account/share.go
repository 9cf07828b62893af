package account

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/window"
)

// An analyst pays at least 1/budgetParts of the budget for each metric or query.
const budgetParts = 1000

// CheckLeastCost refuses an analyst's metric or query that is nearly free. Its
// cost is what it takes of one period's budget, or of the lifetime's if there are no periods.
func (a *Account) CheckLeastCost(by catalog.Owner, cost budget.Cost) error {
	if !by.Analyst {
		return nil
	}
	limit := a.ledger.Limit()
	if cost.Rho > 0 {
		// A share that is split over many windows is rounded down in each, which must not count against it.
		const rounding = 1e-4
		share := cost.ShareOf(limit.Room())
		if share*budgetParts >= 1-rounding {
			return nil
		}
		return config.Errorf("share", "an analyst's metric or query must cost at least a thousandth of the budget, which is share: 0.001, and this takes %s; raise it", budget.Percent(share))
	}
	least := cmp.Or(limit.Period, limit.Lifetime).Epsilon / budgetParts
	if cost.Epsilon >= least {
		return nil
	}
	return config.Errorf("epsilon", "an analyst's metric or query must cost at least a thousandth of the budget, which is epsilon %v, and this costs %v; raise it", least, cost.Epsilon)
}

// ownerOf returns the owner of one of the ledger's holders.
func ownerOf(holder string, owners map[string]catalog.Owner) catalog.Owner {
	if name, ok := strings.CutPrefix(holder, queryHolder); ok {
		return catalog.Owner{Name: name}
	}
	return owners[holder]
}

// heldBy adds up what an owner has spent, through deleted versions too, and what
// they have reserved, leaving out the reservations of versions being replaced.
func (a *Account) heldBy(owner catalog.Owner, holdings []budget.Holding, replaced []*catalog.Version) (total budget.Cost) {
	owners := a.Catalog.Owners(a.Dataset.Name)
	for _, h := range holdings {
		if ownerOf(h.Holder, owners).Name != owner.Name {
			continue
		}
		total = total.Plus(h.Spent)
		isReplaced := slices.ContainsFunc(replaced, func(v *catalog.Version) bool { return v.Holder() == h.Holder })
		if !isReplaced {
			total = total.Plus(h.Reserved)
		}
	}
	return total
}

// fitsLifetimeShare refuses a cost that would take an owner past their share of the lifetime budget.
func (a *Account) fitsLifetimeShare(o catalog.Owner, need budget.Cost) error {
	if o.Share == 0 {
		return nil
	}
	limit := a.ledger.Limit()
	spent := a.heldBy(o, a.ledger.LifetimeHoldings(), nil)
	held := limit.InLifetime(spent)
	return overShare(o, "the lifetime", held, limit.InLifetime(spent.Plus(need)).Minus(held), limit.LifetimeRoom())
}

// fitsPeriodShare is the same for one period's budget.
func (a *Account) fitsPeriodShare(o catalog.Owner, start int64, need budget.Cost, replaced []*catalog.Version) error {
	if o.Share == 0 {
		return nil
	}
	return overShare(o, "each period's", a.heldBy(o, a.ledger.Holdings(start), replaced), a.ledger.InPeriod(start, need), a.ledger.PeriodRoom(start))
}

func overShare(o catalog.Owner, which string, held, need, limit budget.Cost) error {
	allowed := limit.Part(o.Share)
	if held.Plus(need).Within(allowed) {
		return nil
	}
	if held.Plus(need).Rho > allowed.Rho {
		percent := func(c budget.Cost) string { return budget.Percent(c.ShareOf(limit)) }
		return fmt.Errorf("%w: %s may use %s of %s budget and has %s left, but this needs %s; ask for less, or for a larger share",
			catalog.ErrOverShare, o.Name, percent(allowed), which, percent(allowed.Minus(held)), percent(need))
	}
	if limit.Rho > 0 { // only delta is short
		return fmt.Errorf("%w: %s may use delta %v of %s budget and has %v left, but this needs %v; ask for less, or for a larger share",
			catalog.ErrOverShare, o.Name, allowed.Delta, which, allowed.Minus(held).Delta, need.Delta)
	}
	return fmt.Errorf("%w: %s may use %v of %s budget and has %v left, but this needs %v; ask for less, or for a larger share",
		catalog.ErrOverShare, o.Name, allowed, which, allowed.Minus(held), need)
}

// checkShare holds a new version's owner to their share, over the lifetime and in
// each period where they can hold more than in the one before.
func (a *Account) checkShare(next *catalog.Version, replaced []*catalog.Version) error {
	err := a.fitsLifetimeShare(next.Owner, next.Metric().Price.Inside)
	periods, periodic := a.Dataset.Periods()
	if !periodic {
		return err
	}
	first := periods.At(next.From)
	starts := []int64{first.Start, first.End, max(a.BasicUntil(), first.Start)}
	for period := range periods.Over(window.Span{Start: next.From, End: next.Closed}) { // that a backfill looks back to
		starts = append(starts, period.End)
	}
	for _, r := range a.ledger.Account().Reservations {
		starts = append(starts, max(r.From, first.Start))
	}
	for _, start := range starts {
		// A basic period converts each charge of rho apart, so it keeps more than their sum would cost.
		kept := a.ledger.Kept(start, a.reservation(next))
		err = cmp.Or(err, a.fitsPeriodShare(next.Owner, start, kept, replaced))
	}
	return err
}

// checkBillsFitShare holds an owner to their share in each period that some bills reach.
func (a *Account) checkBillsFitShare(bills Bills, by catalog.Owner) error {
	lifetime, periods := bills.sums()
	err := a.fitsLifetimeShare(by, lifetime)
	for start, need := range periods {
		err = cmp.Or(err, a.fitsPeriodShare(by, start, need, nil))
	}
	return err
}

// checkOwnPart checks a live version's charge against what its owner may spend.
func (a *Account) checkOwnPart(v *catalog.Version, charge budget.Charge) error {
	if err := a.fitsLifetimeShare(v.Owner, charge.Lifetime); err != nil || !v.Owner.Analyst {
		return err
	}
	// A charge can go past the reservation, as when a metric pays again after it was
	// suspended. If that part does not fit, an analyst must not open the breaker for everyone.
	_, periods := Bills{{Charges: []budget.Charge{charge}}}.sums()
	for start, cost := range periods {
		spent := a.ledger.Period(start)[v.Holder()]
		reserved := a.ledger.Kept(start, a.reservation(v))
		unreserved := spent.Plus(a.ledger.InPeriod(start, cost)).Minus(spent.Max(reserved))
		if unreserved == (budget.Cost{}) {
			continue
		}
		if err := cmp.Or(a.ledger.Check(charge), a.fitsPeriodShare(v.Owner, start, unreserved, nil)); err != nil {
			return err
		}
	}
	return nil
}

// CheckOwed holds a version's owner to their share, for scopes that it passed over.
// Bills may have others' charges too.
func (a *Account) CheckOwed(v *catalog.Version, bills Bills) error {
	owners := a.Catalog.Owners(a.Dataset.Name)
	var lifetime budget.Cost
	var err error
	for _, charge := range bills.charges() {
		if owners[charge.Holder].Name == v.Owner.Name {
			lifetime = lifetime.Plus(charge.Lifetime)
		}
		if charge.Holder == v.Holder() {
			err = cmp.Or(err, a.checkOwnPart(v, charge))
		}
	}
	return cmp.Or(err, a.fitsLifetimeShare(v.Owner, lifetime))
}

// checkAlone returns a refusal of a live version's charge that must stop nobody else.
func (a *Account) checkAlone(v *catalog.Version, charge budget.Charge) error {
	// An earlier period can be full, as after the budget was lowered. To open the breaker
	// for that would stop every metric in each period from which this one looks back to it.
	if v.Metric().LooksBack() {
		refusal, refused := errors.AsType[*budget.Refusal](a.ledger.Check(charge))
		if refused && refusal.Cause == budget.CausePeriod && !refusal.BreakerOpen && refusal.Period < slices.Max(charge.Periods) {
			return refusal
		}
	}
	return a.checkOwnPart(v, charge)
}

// WhyStopped returns why a running version cannot pay for its next window, if the breaker would not tell.
func (a *Account) WhyStopped(v *catalog.Version) error {
	scope := v.Metric().Scopes.At(v.Open().Start)
	if !v.Owner.Analyst && !v.Metric().LooksBack() || v.PaidUntil == scope.End {
		return nil
	}
	return a.explain(a.checkAlone(v, v.Charge(scope)))
}
