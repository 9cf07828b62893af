package budget

import (
	"maps"
	"slices"
)

// IsBasic reports whether a period is kept in (epsilon, delta). A period stays with
// the accounting in which it was first charged.
func (l *Ledger) IsBasic(start int64) bool {
	if !l.account.Limit.ZCDP {
		return true
	}
	spent := l.periods[start].Total()
	until := l.account.BasicUntil
	return spent.Epsilon > 0 || until != nil && start < *until && spent.Rho == 0
}

// HasRho reports whether any rho has been charged, after which the ledger cannot go back
// to basic accounting. A period can hold rho while the lifetime has none, since it
// converts the last scopes that were priced in epsilon.
func (l *Ledger) HasRho() bool {
	for _, spent := range l.periods {
		if spent.Total().Rho > 0 {
			return true
		}
	}
	return l.account.Lifetime.Total().Rho > 0
}

// KeepBasic keeps the periods that start before a time in (epsilon, delta), unless
// they have been charged rho. It is for a ledger that has moved to zCDP while
// scopes that were priced in epsilon are still open.
func (l *Ledger) KeepBasic(until int64) {
	old := l.account.BasicUntil
	if l.account.Limit.ZCDP && (old == nil || *old < until) {
		l.account.BasicUntil = &until
	}
}

// PeriodRoom returns what one period's charges may add up to, in its own accounting.
func (l *Ledger) PeriodRoom(start int64) Cost {
	if l.IsBasic(start) {
		return l.account.Limit.Period
	}
	return l.room
}

// InPeriod returns what a cost takes of [Ledger.PeriodRoom]. It differs from the
// cost only if that was priced in the other accounting.
func (l *Ledger) InPeriod(start int64, c Cost) Cost {
	switch {
	case !l.account.Limit.ZCDP: // any rho stays, and finds no room
		return c
	case !l.IsBasic(start):
		return c.inRho()
	case c.Rho == 0:
		return c
	}
	// It converts at its own share of the delta that is there for converting.
	whole := l.account.Limit.conversionDelta()
	share := scale(int64(whole), int64(min(c.Rho, l.room.Rho)), max(int64(l.room.Rho), 1), false)
	delta := Delta(max(share, 1))
	return Cost{Epsilon: c.Epsilon, Delta: c.Delta}.Plus(Cost{Epsilon: c.Rho.Epsilon(delta), Delta: delta})
}

// inPeriodTogether is [Ledger.InPeriod] for what several holders ask at once. Their
// rho is converted as one sum, which is far cheaper, and each bears their part of that.
func (l *Ledger) inPeriodTogether(start int64, asked Spending) Spending {
	out := Spending{}
	rho := asked.Total().Rho
	if rho == 0 || !l.account.Limit.ZCDP || !l.IsBasic(start) {
		for holder, c := range asked {
			out[holder] = l.InPeriod(start, c)
		}
		return out
	}
	// Each takes their part of what is still to be borne, so the last takes all the rest.
	rest := l.InPeriod(start, Cost{Rho: rho})
	for _, holder := range slices.Sorted(maps.Keys(asked)) {
		c := asked[holder]
		own := min(c.Rho, rho)
		part := func(n int64) int64 { return scale(n, int64(own), max(int64(rho), 1), true) }
		borne := Cost{Epsilon: Epsilon(part(int64(rest.Epsilon))), Delta: Delta(part(int64(rest.Delta)))}
		out[holder] = Cost{Epsilon: c.Epsilon, Delta: c.Delta}.Plus(borne)
		rest = rest.Minus(borne)
		rho -= own
	}
	return out
}
