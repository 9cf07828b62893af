package budget

import "errors"

// Cause is why a charge was refused, or why the breaker is open.
type Cause string

// The causes.
const (
	CausePeriod   Cause = "period"   // a period's budget
	CauseLifetime Cause = "lifetime" // the lifetime budget
	CauseTripped  Cause = "tripped"  // an admin's decision
)

// Breaker stops new charges while it is open. The zero Breaker is closed.
type Breaker struct {
	Cause  Cause `json:"cause,omitempty"`
	Period int64 `json:"period,omitempty"` // for CausePeriod, the one period that it stops
	// ForDelta is set if it was delta that ran out, with epsilon to spare.
	ForDelta bool `json:"for_delta,omitempty"`
}

// A period's breaker stops only the charges that end in that period, so it
// closes by itself when the next one begins.
// stops returns why the breaker refuses c, or "".
func (b Breaker) stops(c Charge) Cause {
	if b.Cause == CausePeriod && (len(c.Periods) == 0 || c.Periods[len(c.Periods)-1] != b.Period) {
		return ""
	}
	return b.Cause
}

// State is the breaker as people see it.
type State string

// The states.
const (
	Closed  State = "closed"  // charges that fit are made
	Warning State = "warning" // as Closed, but a budget is nearly spent
	Open    State = "open"    // new charges are refused
)

// Status is the breaker in one period.
type Status struct {
	State State
	Cause Cause // of a warning or an open breaker
	Past  int   // of a warning: 80 or 95, in per cent
	// ForDelta is set if delta is the reason, and epsilon alone would not be.
	ForDelta bool
}

// Status returns the breaker's state during the given period.
func (l *Ledger) Status(period int64) Status {
	if cause := l.account.Breaker.stops(Charge{Periods: []int64{period}}); cause != "" {
		return Status{State: Open, Cause: cause, ForDelta: l.account.Breaker.ForDelta}
	}
	return l.Warning(period)
}

// Warning is [Ledger.Status] as if the breaker were not open. Reserved spending
// is expected, so only the lifetime budget and a period's unreserved remainder
// count towards a warning.
func (l *Ledger) Warning(period int64) Status {
	var reserved, unplanned Cost
	for _, h := range l.Holdings(period) {
		own := l.reserved(h.Holder, period)
		reserved = reserved.Plus(own)
		unplanned = unplanned.Plus(h.Spent.Minus(own))
	}
	// The warning is about whichever of the two budgets is nearer its end.
	cause := CauseLifetime
	spent := l.account.Limit.InLifetime(l.account.Lifetime.Total())
	limit := l.lifetimeRoom
	unreserved := l.PeriodRoom(period).Minus(reserved)
	if unplanned.share(unreserved) > spent.share(limit) {
		cause = CausePeriod
		spent = unplanned
		limit = unreserved
	}
	past := warningLevel(spent.share(limit))
	if past == 0 {
		return Status{State: Closed}
	}
	pastByEpsilon := warningLevel(spent.withoutDelta().share(limit))
	return Status{State: Warning, Cause: cause, Past: past, ForDelta: pastByEpsilon < past}
}

// warningLevel returns the highest level, in per cent, that a share of a budget has passed, or 0.
func warningLevel(share float64) int {
	switch {
	case share > 0.95:
		return 95
	case share > 0.80:
		return 80
	}
	return 0
}

// SpendOrOpen is [Ledger.Spend] for a running metric: if the charge does not
// fit, the breaker opens.
func (l *Ledger) SpendOrOpen(c Charge) error {
	err := l.Spend(c)
	if refusal, ok := errors.AsType[*Refusal](err); ok && !refusal.BreakerOpen {
		l.account.Breaker = Breaker{Cause: refusal.Cause, ForDelta: refusal.ForDelta}
		if refusal.Cause == CausePeriod {
			l.account.Breaker.Period = c.Periods[len(c.Periods)-1]
		}
	}
	return err
}

// Trip opens the breaker until [Ledger.Reset].
func (l *Ledger) Trip() { l.account.Breaker = Breaker{Cause: CauseTripped} }

// Tripped reports whether an admin has opened the breaker. That alone also ends
// the scopes that are already paid for.
func (l *Ledger) Tripped() bool { return l.account.Breaker.Cause == CauseTripped }

// Reset closes the breaker. It gives no budget back.
func (l *Ledger) Reset() { l.account.Breaker = Breaker{} }

// stopped returns the refusal of a breaker that is open.
func (l *Ledger) stopped(cause Cause) *Refusal {
	r := &Refusal{Cause: cause, BreakerOpen: true, ForDelta: l.account.Breaker.ForDelta, Holders: l.LifetimeHoldings()}
	room := l.lifetimeRoom
	if cause == CausePeriod {
		r.Period = l.account.Breaker.Period
		room = l.PeriodRoom(r.Period)
		r.Holders = l.Holdings(r.Period)
	}
	if room.Rho > 0 { // what the holders' shares are shares of
		r.Limit = room
	}
	return r
}
