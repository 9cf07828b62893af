package budget

import (
	"cmp"
	"maps"
	"slices"
)

// Holding is one holder's part of a budget.
type Holding struct {
	Holder   string
	Spent    Cost
	Reserved Cost // and not yet spent
}

// Holdings returns who has spent or reserved anything in a period, largest first.
func (l *Ledger) Holdings(start int64) []Holding {
	spent := Spending{}
	for holder, r := range l.account.Reservations {
		if r.covers(start) {
			spent[holder] = Cost{}
		}
	}
	maps.Copy(spent, l.periods[start])
	return holdings(spent, func(holder string) Cost { return l.reserved(holder, start) })
}

// LifetimeHoldings returns who has ever spent anything, largest first.
func (l *Ledger) LifetimeHoldings() []Holding {
	return holdings(l.account.Lifetime, func(string) Cost { return Cost{} })
}

func holdings(spent Spending, reserved func(holder string) Cost) []Holding {
	out := make([]Holding, 0, len(spent))
	for holder, c := range spent {
		out = append(out, Holding{holder, c, reserved(holder).Minus(c)})
	}
	held := func(h Holding) Cost { return h.Spent.Plus(h.Reserved) }
	slices.SortFunc(out, func(a, b Holding) int {
		return cmp.Or(cmp.Compare(held(b).Rho, held(a).Rho), cmp.Compare(held(b).Epsilon, held(a).Epsilon), cmp.Compare(a.Holder, b.Holder))
	})
	return out
}

func (r Reservation) covers(start int64) bool { return r.From <= start && start < r.Until }

func (l *Ledger) reserved(holder string, start int64) Cost {
	if r := l.account.Reservations[holder]; r.covers(start) {
		return l.Kept(start, r)
	}
	return Cost{}
}

// Kept returns what a reservation would keep of a period's room, if it covered that period.
func (l *Ledger) Kept(start int64, r Reservation) Cost {
	if r.Charges <= 1 || !l.IsBasic(start) {
		return l.InPeriod(start, r.Cost)
	}
	each := Cost{Rho: Rho(scale(int64(r.Cost.Rho), 1, r.Charges, true))}
	return l.InPeriod(start, each).Times(r.Charges).Plus(Cost{Epsilon: r.Cost.Epsilon, Delta: r.Cost.Delta})
}

// Reserve makes all the given changes to holders' reservations, or none and
// returns a [*Refusal]. A zero Reservation removes one, which frees only what
// is not yet charged. Changes that only shorten or remove are never refused.
func (l *Ledger) Reserve(changes map[string]Reservation) error {
	before := maps.Clone(l.account.Reservations)
	// All that is given up goes first, so that one call can pass room from one
	// holder to another. A reservation that grows is taken out and asked for anew.
	var grown []string
	for _, holder := range slices.Sorted(maps.Keys(changes)) {
		r := changes[holder]
		old := before[holder]
		switch {
		case r.From >= r.Until:
			delete(l.account.Reservations, holder)
		case r.From >= old.From && r.Until <= old.Until && r.Cost.Within(old.Cost) && r.Charges <= old.Charges:
			l.account.Reservations[holder] = r
		default:
			delete(l.account.Reservations, holder)
			grown = append(grown, holder)
		}
	}
	for _, holder := range grown {
		if err := l.checkReservation(holder, changes[holder]); err != nil {
			l.account.Reservations = before
			return err
		}
		l.account.Reservations[holder] = changes[holder]
	}
	return nil
}

// checkReservation looks at the periods in which more can be held than in the
// one before: the first, those already charged, those where another starts, and
// the first under zCDP.
func (l *Ledger) checkReservation(holder string, r Reservation) error {
	starts := append(l.Periods(), r.From)
	for _, other := range l.account.Reservations {
		starts = append(starts, other.From)
	}
	if until := l.account.BasicUntil; until != nil {
		starts = append(starts, *until)
	}
	slices.Sort(starts)
	for _, start := range starts {
		if !r.covers(start) {
			continue
		}
		unspent := l.Kept(start, r).Minus(l.periods[start][holder])
		if err := l.checkPeriod(start, Spending{holder: unspent}); err != nil {
			return err
		}
	}
	return nil
}
