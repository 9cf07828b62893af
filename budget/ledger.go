package budget

import (
	"iter"
	"maps"
	"math"
	"slices"
)

// Spending is what each holder has been charged. A holder is whoever pays: one
// version of a metric, or its runs over files.
type Spending map[string]Cost

// Total returns what all holders have been charged.
func (s Spending) Total() Cost {
	var total Cost
	for _, c := range s {
		total = total.Plus(c)
	}
	return total
}

// Reservation keeps Cost for one holder in each period that starts in [From, Until).
type Reservation struct {
	Cost  Cost  `json:"cost"`
	From  int64 `json:"from"`
	Until int64 `json:"until"`

	// Charges is the most charges that spend Cost in one period, if that is rho. A
	// basic period converts each one apart, which costs more than their sum would.
	Charges int64 `json:"charges,omitempty"`
}

// Forever is the Until of a reservation with no end.
const Forever = math.MaxInt64

// Account is the part of a ledger that belongs to no single period.
type Account struct {
	Limit        Limit                  `json:"limit"`
	Lifetime     Spending               `json:"lifetime"`
	Reservations map[string]Reservation `json:"reservations"`
	Breaker      Breaker                `json:"breaker"`

	// BasicUntil is set in a ledger that has moved to zCDP. The periods that start
	// before it are kept in (epsilon, delta).
	BasicUntil *int64 `json:"basic_until,omitempty"`
}

// Charge is the payment for one scope.
type Charge struct {
	Holder   string
	Lifetime Cost
	Period   Cost    // for each of Periods
	Periods  []int64 // in order; none if the dataset has no period

	// Origins is what it costs the periods that it only looks back to, as retention does.
	Origins []Origin
}

// Origin is a payment to one earlier period.
type Origin struct {
	Period int64
	Cost   Cost
}

// ByPeriod yields each payment that the charge makes to a period. One period may get several.
func (c Charge) ByPeriod() iter.Seq2[int64, Cost] {
	return func(yield func(int64, Cost) bool) {
		for _, start := range c.Periods {
			if !yield(start, c.Period) {
				return
			}
		}
		for _, o := range c.Origins {
			if !yield(o.Period, o.Cost) {
				return
			}
		}
	}
}

// Ledger is one dataset's accounts. It is not safe for concurrent use.
type Ledger struct {
	account Account
	periods map[int64]Spending

	// The limit's Room and LifetimeRoom, which take a search to find.
	room, lifetimeRoom Cost
}

// NewLedger returns a ledger with nothing spent.
func NewLedger(limit Limit) *Ledger { return RestoreLedger(Account{Limit: limit}, nil) }

// RestoreLedger rebuilds a ledger from its [Ledger.Account] and [Ledger.Period] values.
func RestoreLedger(account Account, periods map[int64]Spending) *Ledger {
	l := &Ledger{account: account.clone(), periods: make(map[int64]Spending, len(periods))}
	for start, spent := range periods {
		l.periods[start] = maps.Clone(spent)
	}
	l.room = account.Limit.Room()
	l.lifetimeRoom = account.Limit.LifetimeRoom()
	return l
}

// clone returns a copy whose maps are never nil.
func (a Account) clone() Account {
	lifetime := Spending{}
	reservations := map[string]Reservation{}
	maps.Copy(lifetime, a.Lifetime)
	maps.Copy(reservations, a.Reservations)
	a.Lifetime = lifetime
	a.Reservations = reservations
	if a.BasicUntil != nil {
		a.BasicUntil = new(*a.BasicUntil)
	}
	return a
}

// Account returns a copy of the account.
func (l *Ledger) Account() Account { return l.account.clone() }

// Limit returns the budget.
func (l *Ledger) Limit() Limit { return l.account.Limit }

// Period returns a copy of one period's spending.
func (l *Ledger) Period(start int64) Spending { return maps.Clone(l.periods[start]) }

// Periods returns the periods that have been charged, in order.
func (l *Ledger) Periods() []int64 { return slices.Sorted(maps.Keys(l.periods)) }

// Overspent returns the periods that have been charged more than the budget, in
// order. There are none unless [Ledger.SetLimit] has lowered it since.
func (l *Ledger) Overspent() []int64 {
	var starts []int64
	for start, spent := range l.periods {
		if !spent.Total().Within(l.PeriodRoom(start)) {
			starts = append(starts, start)
		}
	}
	slices.Sort(starts)
	return starts
}

// Check returns the [*Refusal] that [Ledger.Spend] would, and changes nothing.
func (l *Ledger) Check(charges ...Charge) error {
	// The charges are added up first: each might fit alone where together they do not.
	var lifetime Cost
	for _, c := range charges {
		if cause := l.account.Breaker.stops(c); cause != "" {
			return l.stopped(cause)
		}
		lifetime = lifetime.Plus(c.Lifetime)
	}
	if err := l.checkLifetime(lifetime); err != nil {
		return err
	}
	asked := l.byPeriod(charges)
	for _, start := range slices.Sorted(maps.Keys(asked)) {
		if err := l.checkPeriod(start, asked[start]); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) checkLifetime(asked Cost) error {
	limit := l.account.Limit
	spent := l.account.Lifetime.Total()
	taken := limit.InLifetime(spent)
	left := l.lifetimeRoom.Minus(taken)
	need := asked
	if limit.ZCDP && asked.Epsilon > 0 { // the last scopes of a metric from before the move
		need.Epsilon = 0
		if limit.Lifetime.Epsilon != Unlimited().Epsilon {
			after := limit.InLifetime(spent.Plus(asked))
			need.Rho = max(after.Rho-taken.Rho, asked.Rho, 1)
		}
	}
	if need.Within(left) && !l.lacksConversionDelta(spent, need) {
		return nil
	}
	return &Refusal{
		Cause:    CauseLifetime,
		ForDelta: need.withoutDelta().Within(left),
		Need:     need,
		Left:     left,
		Limit:    l.lifetimeRoom,
		Holders:  l.LifetimeHoldings(),
	}
}

// lacksConversionDelta reports whether rho is asked for, when what was spent before a
// move or a lowering has eaten into the half of delta that would convert it.
func (l *Ledger) lacksConversionDelta(spent, need Cost) bool {
	return need.Rho > 0 && spent.Delta > l.lifetimeRoom.Delta
}

// checkPeriod lets holders draw on their own reservations first, and then on
// what nobody has reserved.
func (l *Ledger) checkPeriod(start int64, asked Spending) error {
	limit := l.PeriodRoom(start)
	holdings := l.Holdings(start)
	var (
		spent Cost // by everyone
		held  Cost // spent or reserved, by everyone
		own   Cost // what the askers' own reservations cover of what they ask
	)
	for _, h := range holdings {
		spent = spent.Plus(h.Spent)
		held = held.Plus(h.Spent).Plus(h.Reserved)
		own = own.Plus(h.Reserved.min(asked[h.Holder]))
	}
	left := limit.Minus(held).Plus(own)
	// A lowered limit can leave more reserved than there is; the limit wins.
	// This line alone keeps a period's spending within its budget.
	left = left.min(limit.Minus(spent))
	need := asked.Total()
	// Rho converts at half of delta, so that half must be whole even if need has no delta.
	lacksConversionDelta := need.Rho > 0 && spent.Delta > limit.Delta
	if !need.Within(left) || lacksConversionDelta {
		return &Refusal{
			Cause:    CausePeriod,
			Period:   start,
			ForDelta: need.withoutDelta().Within(left),
			Need:     need,
			Left:     left,
			Limit:    limit,
			Holders:  holdings,
		}
	}
	return nil
}

// Spend makes all of the charges, or none and returns a [*Refusal]. A refusal
// leaves the breaker alone.
func (l *Ledger) Spend(charges ...Charge) error {
	if err := l.Check(charges...); err != nil {
		return err
	}
	for _, c := range charges {
		l.account.Lifetime[c.Holder] = l.account.Lifetime[c.Holder].Plus(c.Lifetime)
	}
	for start, asked := range l.byPeriod(charges) {
		for holder, cost := range asked {
			addTo(l.periods, start, holder, cost)
		}
	}
	return nil
}

// byPeriod returns what some charges ask of each period, in that period's accounting.
func (l *Ledger) byPeriod(charges []Charge) map[int64]Spending {
	asked := map[int64]Spending{}
	for _, c := range charges {
		for start, cost := range c.ByPeriod() {
			addTo(asked, start, c.Holder, cost)
		}
	}
	for start, costs := range asked {
		asked[start] = l.inPeriodTogether(start, costs)
	}
	return asked
}

func addTo(periods map[int64]Spending, start int64, holder string, c Cost) {
	if periods[start] == nil {
		periods[start] = Spending{}
	}
	periods[start][holder] = periods[start][holder].Plus(c)
}

// SetLimit changes the budget, for past periods too. What was spent stays
// spent. Raising any part of it closes the breaker, unless that was tripped, or
// opened for delta and no delta is raised.
//
// On a move to zCDP, the periods up to the last that was charged stay basic. There
// is no way back once rho has been charged: the ledger then stays with zCDP.
func (l *Ledger) SetLimit(limit Limit) {
	old := l.account.Limit
	limit.ZCDP = limit.ZCDP || l.HasRho()
	raised := !limit.Period.Within(old.Period) || !limit.Lifetime.Within(old.Lifetime)
	if l.account.Breaker.ForDelta {
		raised = limit.Period.Delta > old.Period.Delta || limit.Lifetime.Delta > old.Lifetime.Delta
	}
	if raised && l.account.Breaker.Cause != CauseTripped {
		l.Reset()
	}
	l.account.Limit = limit
	l.room = limit.Room()
	l.lifetimeRoom = limit.LifetimeRoom()

	charged := l.Periods()
	switch {
	case !limit.ZCDP:
		l.account.BasicUntil = nil
	case !old.ZCDP && len(charged) > 0:
		l.KeepBasic(slices.Max(charged) + 1)
	}
}
