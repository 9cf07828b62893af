package account

import (
	"fmt"
	"math"
	"strings"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/window"
)

// longestWait is how far ahead an analyst's window may end, and still put a move to zCDP off.
const longestWait = 31 * secondsInADay

// CanGoBack reports whether the dataset can still be kept under basic accounting.
func (a *Account) CanGoBack() bool { return !a.ledger.HasRho() }

// checkAccounting refuses a change of accounting that the ledger cannot follow.
func (a *Account) checkAccounting(next budget.Limit) *config.Error {
	spent := a.Spent()
	switch {
	case !next.ZCDP && !a.CanGoBack():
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
//
// An analyst must not hold a dataset back for years with one long window. Such a
// window is charged in rho to the periods after the move; see [Account.CheckMove].
func (a *Account) keepBasic(isTheMove bool) {
	periods, periodic := a.Dataset.Periods()
	if !periodic || !a.ledger.Limit().ZCDP {
		return
	}
	was := a.BasicUntil()
	until := was
	now := a.Now().Unix()
	for _, v := range a.Catalog.All() {
		if v.Dataset() != a.Dataset.Name || v.Ended() || v.Terms.Rho > 0 || v.Succeeded() && !isTheMove {
			continue
		}
		size, _ := window.ParseSize(v.Definition.Window) // it has compiled
		open := window.Grid{Size: size, Zone: periods.Zone}.At(now)
		end := min(open.End, v.Until)
		if v.Owner.Analyst && end > periods.At(now+longestWait).End {
			end = now + 1
		}
		until = max(until, end)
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
	var holders []string
	for _, h := range a.ledger.Holdings(first) {
		held = held.Plus(h.Spent).Plus(h.Reserved)
		if h.Reserved != (budget.Cost{}) {
			holders = append(holders, h.Holder)
		}
	}
	if held.Within(a.ledger.PeriodRoom(first)) {
		return nil
	}
	fix := "keep accounting: basic until the windows of its metrics end together, or until you have deleted that metric"
	if !a.CanGoBack() {
		fix = "raise the budget in the file, start, delete that metric, and lower the budget again"
	}
	return fmt.Errorf("dataset %s cannot move to zcdp yet: a window that was priced in epsilon (%s) reaches past %s, and does not fit there in rho; %s",
		a.Dataset.Name, strings.Join(holders, ", "), a.local(first), fix)
}

// isMoving reports whether the dataset has moved to zCDP from a period that has yet to begin.
func (a *Account) isMoving() bool { return a.Now().Unix() < a.BasicUntil() }
