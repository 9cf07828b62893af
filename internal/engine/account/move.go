package account

import (
	"fmt"
	"math"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/window"
)

// checkAccounting refuses a change of accounting that the ledger cannot follow.
func (a *Account) checkAccounting(next budget.Limit) *config.Error {
	spent := a.Spent()
	switch {
	case !next.ZCDP && spent.Rho > 0:
		return config.Errorf("budget.accounting", "cannot go back to basic once rho has been charged; put back accounting: zcdp, or start a dataset with a new name")
	case next.ZCDP && !a.ledger.Limit().ZCDP && spent.Delta > next.LifetimeRoom().Delta:
		return config.Errorf("budget.accounting", "zcdp needs half of the lifetime's delta to convert rho, and %v of %v is spent; raise delta to %v or more, or keep accounting: basic",
			spent.Delta, next.Lifetime.Delta, spent.Times(2).Delta.Float())
	}
	return nil
}

// keepBasic puts a move to zCDP off until the open windows of the versions that were
// priced in epsilon have ended, so that they finish on the ledger that reserved them.
//
// It is called at each load, since only a service's start gives them successors.
// After the move itself, one that has its successor puts nothing off any further.
func (a *Account) keepBasic(isTheMove bool) {
	periods, periodic := a.Dataset.Periods()
	if !periodic || !a.ledger.Limit().ZCDP {
		return
	}
	was := a.BasicUntil()
	until := was
	for _, v := range a.Catalog.All() {
		if v.Dataset() != a.Dataset.Name || v.Ended() || v.Terms.Rho > 0 || v.Succeeded() && !isTheMove {
			continue
		}
		size, _ := window.ParseSize(v.Definition.Window) // it has compiled
		open := window.Grid{Size: size, Zone: periods.Zone}.At(a.Now().Unix())
		until = max(until, min(open.End, v.Until))
	}
	if until == math.MinInt64 {
		return
	}
	a.ledger.KeepBasic(periods.At(until - 1).End)
	a.changed = a.changed || a.BasicUntil() != was
}

// BasicUntil returns the start of the first period under zCDP, if the dataset has
// moved there from basic accounting, and otherwise the earliest time that there is.
func (a *Account) BasicUntil() int64 {
	if until := a.ledger.Account().BasicUntil; until != nil {
		return *until
	}
	return math.MinInt64
}

// CheckMove refuses a move to zCDP after which a last window that was priced in
// epsilon would not fit. That takes windows that do not end together, such as weeks and months.
func (a *Account) CheckMove() error {
	first := a.BasicUntil()
	var held budget.Cost
	for _, h := range a.ledger.Holdings(first) {
		held = held.Plus(h.Spent).Plus(h.Reserved)
	}
	if held.Within(a.ledger.PeriodRoom(first)) {
		return nil
	}
	return fmt.Errorf("dataset %s cannot move to zcdp yet: a window that was priced in epsilon reaches past %s, and does not fit there in rho; "+
		"keep accounting: basic until the windows of its metrics end together, or delete the metric whose window that is", a.Dataset.Name, a.local(first))
}
