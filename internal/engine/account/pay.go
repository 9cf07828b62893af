package account

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/window"
)

// queryHolder starts the ledger's name for all that one owner's queries spend.
const queryHolder = "queries of "

// QueryHolder returns the ledger's name for an owner's queries.
func QueryHolder(by catalog.Owner) string { return queryHolder + by.Name }

// RunHolder returns the ledger's name for a metric's runs over files.
func RunHolder(metric string) string { return metric + " (run)" }

// HasRun reports whether a run over files has ever paid for a metric's name.
func (a *Account) HasRun(metric string) bool {
	_, paid := a.ledger.Account().Lifetime[RunHolder(metric)]
	return paid
}

// Bill is the charges for some scopes of one metric.
type Bill struct {
	Metric  *metric.Metric
	Charges []budget.Charge
}

// Bills is bills that are paid together, or not at all.
type Bills []Bill

func (bills Bills) charges() (all []budget.Charge) {
	for _, bill := range bills {
		all = append(all, bill.Charges...)
	}
	return all
}

// Total returns what the bills add to the lifetime totals.
func (bills Bills) Total() budget.Cost {
	total, _ := bills.sums()
	return total
}

// sums returns what the bills add to the lifetime, and to each period by its start.
func (bills Bills) sums() (lifetime budget.Cost, periods map[int64]budget.Cost) {
	periods = map[int64]budget.Cost{}
	for _, c := range bills.charges() {
		lifetime = lifetime.Plus(c.Lifetime)
		for start, cost := range c.ByPeriod() {
			periods[start] = periods[start].Plus(cost)
		}
	}
	return lifetime, periods
}

// mostInAPeriod returns the most that the bills take of one period's budget.
func (bills Bills) mostInAPeriod() (most budget.Cost) {
	_, periods := bills.sums()
	for _, cost := range periods {
		most = most.Max(cost)
	}
	return most
}

// Price sums some bills up for a reader.
func (a *Account) Price(bills Bills) report.Cost {
	limit := a.Limit()
	total, periods := bills.sums()
	loss := limit.Loss(total)
	c := report.Cost{Epsilon: loss.Epsilon.Float(), Delta: loss.Delta.Float(), Periods: len(periods), Rho: total.Rho.Float()}
	if len(periods) == 0 && total.Rho > 0 {
		c.Share = total.ShareOf(limit.Room())
	}
	for start, cost := range periods {
		cost = a.ledger.InPeriod(start, cost)
		c.EpsilonPerPeriod = max(c.EpsilonPerPeriod, limit.Loss(cost).Epsilon.Float())
		if total.Rho > 0 {
			c.Share = max(c.Share, cost.ShareOf(a.ledger.PeriodRoom(start)))
		}
	}
	return c
}

// spend is where all budget is spent. It makes every charge or none, and audits them.
//
// A refusal opens the breaker only for a running metric, which has one charge.
// Anyone else who is refused simply does not get what they asked for.
func (a *Account) spend(b *store.Batch, bills Bills, by string, isRunningMetric bool) error {
	charges := bills.charges()
	a.changed = true // if only by the breaker
	var err error
	if isRunningMetric {
		err = a.ledger.SpendOrOpen(charges[0])
	} else {
		err = a.ledger.Spend(charges...)
	}
	if err != nil {
		return a.explain(err)
	}

	for _, c := range charges {
		for start := range c.ByPeriod() {
			a.changedPeriods[start] = true
		}
	}
	for _, bill := range bills {
		if len(bill.Charges) == 0 {
			continue
		}
		r := catalog.AuditRecord(bill.Metric, "charge", by)
		r.Count = int64(len(bill.Charges))
		r.Detail = Bills{bill}.Total().String()
		a.Audit.Add(b, r)
	}
	return nil
}

// Check returns the refusal that [Account.Pay] would, and changes nothing.
func (a *Account) Check(bills Bills) error { return a.explain(a.ledger.Check(bills.charges()...)) }

// Pay pays some bills, all or none. A refusal leaves the breaker alone.
func (a *Account) Pay(b *store.Batch, bills Bills, by string) error {
	return a.spend(b, bills, by, false)
}

// PayForScope charges a live version for a scope, which is due with its first
// release. If the dataset's budget refuses, the breaker opens. An analyst who has
// used up their share stops alone, and so does a metric that looks back to a full period.
func (a *Account) PayForScope(b *store.Batch, v *catalog.Version, scope window.Span) error {
	charge := v.Charge(scope)
	err := a.checkAlone(v, charge)
	if err == nil {
		err = a.spend(b, Bills{{v.Metric(), []budget.Charge{charge}}}, v.Owner.String(), true)
		if refusal, ok := errors.AsType[*budget.Refusal](err); ok && !refusal.BreakerOpen {
			a.Log.Error("the breaker has opened", "metric", v.Name(), "why", err)
		}
	}
	if err != nil {
		a.AuditRefusal(v.Metric(), "charge", v.Owner.String())
	}
	return err
}

// AuditRefusal notes that the budget or a limit has refused a metric.
func (a *Account) AuditRefusal(m *metric.Metric, action, by string) {
	r := catalog.AuditRecord(m, action, by)
	r.Result = audit.Refused
	a.Audit.Tally(r)
}

// CheckQuery asks whether a query's bills fit its owner's share, and what nobody has reserved.
func (a *Account) CheckQuery(bills Bills, by catalog.Owner) error {
	return cmp.Or(
		a.CheckLeastCost(by, cmp.Or(bills.mostInAPeriod(), bills.Total())),
		a.checkSparing(bills),
		a.checkBillsFitShare(bills, by),
	)
}

// checkSparing checks bills beside what the running metrics have yet to spend in
// this period, since the lifetime budget has no reservations of its own.
func (a *Account) checkSparing(bills Bills) error {
	var kept budget.Charge
	reservations := a.ledger.Account().Reservations
	for _, h := range a.ledger.Holdings(a.periodNow()) {
		// In a period from before a move to zCDP, rho is reserved as epsilon, but the lifetime will pay in rho.
		r := reservations[h.Holder]
		if r.Cost.Rho > 0 && h.Reserved.Epsilon > 0 {
			h.Reserved = r.Cost
		}
		kept.Lifetime = kept.Lifetime.Plus(h.Reserved)
	}
	return a.explain(a.ledger.Check(append([]budget.Charge{kept}, bills.charges()...)...))
}

// WarningAfter tells of the fullest budget that some bills have drawn on.
func (a *Account) WarningAfter(bills Bills) string {
	worst := a.ledger.Warning(0)
	var where int64
	for _, c := range bills.charges() {
		for start := range c.ByPeriod() {
			if w := a.ledger.Warning(start); w.Past > worst.Past {
				worst = w
				where = start
			}
		}
	}
	switch worst.Cause {
	case budget.CausePeriod:
		return fmt.Sprintf("Over %d%% of the unreserved budget%s for the period from %s is spent.", worst.Past, report.OfDelta(worst.ForDelta), a.local(where))
	case budget.CauseLifetime:
		return fmt.Sprintf("Over %d%% of the lifetime budget%s is spent.", worst.Past, report.OfDelta(worst.ForDelta))
	}
	return ""
}
