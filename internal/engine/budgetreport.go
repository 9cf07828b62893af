package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
)

// periodsShown is how many charged periods a budget report lists.
const periodsShown = 400

// Budget reports a dataset's ledger.
func (e *Engine) Budget(name string) (report.Budget, error) {
	d, err := e.dataset(name)
	if err != nil {
		return report.Budget{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	now, account, owners := e.Now(), d.ledger.Account(), e.owners()
	status, spent := d.ledger.Status(d.periodAt(now.Unix())), account.Lifetime.Total()
	warning := d.ledger.Warning(d.periodAt(now.Unix()))
	r := report.Budget{
		Dataset: name, Zone: d.Time.Zone.String(),
		Breaker: string(status.State), BreakerCause: string(status.Cause), WarningPast: warning.Past, WarningCause: string(warning.Cause),
		BreakerForDelta: status.ForDelta, WarningForDelta: warning.ForDelta,
		LifetimeEpsilonSpent: spent.Epsilon.Float(), LifetimeDeltaSpent: min(spent.Delta.Float(), 1),
		Holders: holdings(d.ledger.LifetimeHoldings(), owners), History: slices.Clone(d.history),
	}
	limit := account.Limit.Lifetime
	if limit.Epsilon != budget.Unlimited().Epsilon {
		r.LifetimeEpsilon, r.LifetimeEpsilonLeft = new(limit.Epsilon.Float()), new(limit.Minus(spent).Epsilon.Float())
	}
	if limit.Delta != budget.Unlimited().Delta {
		r.LifetimeDelta = new(limit.Delta.Float())
		r.LifetimeDeltaLeft = new(limit.Minus(spent).Delta.Float())
	}
	// The file can lower a lifetime budget below what is spent, but the promise cannot follow it there.
	r.Promise = report.PromiseOf(d.Budget.Period.Size, budget.Limit{Period: account.Limit.Period, Lifetime: limit.Max(spent)})
	d.forecast(&r, now)

	if periods, periodic := d.Periods(); periodic {
		r.Period = d.periodReport(periods.At(now.Unix()).Start, periods.At(now.Unix()).End, owners)
		starts := d.ledger.Periods()
		for _, start := range starts[max(0, len(starts)-periodsShown):] {
			r.Periods = append(r.Periods, d.chargeReport(start))
		}
		r.Overspent = d.overspent()
	}
	return r, nil
}

func (d *dataset) chargeReport(start int64) report.Charge {
	total := d.ledger.Period(start).Total()
	return report.Charge{Start: *at(start), EpsilonSpent: total.Epsilon.Float(), DeltaSpent: total.Delta.Float()}
}

// overspent returns the period with the most epsilon, of those that were charged more than the budget now is.
func (d *dataset) overspent() *report.Charge {
	var worst *report.Charge
	for _, start := range d.ledger.Overspent() {
		charge := d.chargeReport(start)
		if worst == nil || cmp.Or(cmp.Compare(charge.EpsilonSpent, worst.EpsilonSpent), cmp.Compare(charge.DeltaSpent, worst.DeltaSpent)) > 0 {
			worst = &charge
		}
	}
	return worst
}

// forecast draws a straight line from what the live metrics spend.
func (d *dataset) forecast(r *report.Budget, now time.Time) {
	var epsilonRate, deltaRate float64 // for each second
	for _, v := range d.live {
		if v.Until == forever && v.From != forever {
			m := v.job.metric
			scope := m.Scopes.At(now.Unix())
			r.Pace = r.Plus(report.PaceOf(m.Scopes.Size, m.Price.Inside))
			epsilonRate += m.Price.Inside.Epsilon.Float() / float64(scope.End-scope.Start)
			deltaRate += m.Price.Inside.Delta.Float() / float64(scope.End-scope.Start)
		}
	}
	if r.EpsilonPerDay = epsilonRate * day; r.LifetimeEpsilonLeft == nil || epsilonRate == 0 {
		return
	}
	seconds := *r.LifetimeEpsilonLeft / epsilonRate
	if r.LifetimeDelta != nil && deltaRate > 0 {
		deltaSeconds := *r.LifetimeDeltaLeft / deltaRate
		r.ExhaustsDelta = deltaSeconds < seconds*(1-1e-6) // by more than rounding
		seconds = min(seconds, deltaSeconds)
	}
	if r.BreakerCause == string(budget.CauseLifetime) && r.Breaker == string(budget.Open) {
		seconds = 0
		r.ExhaustsDelta = r.BreakerForDelta
	}
	if seconds < 200*365*day {
		r.ExhaustsAt = at(now.Unix() + int64(math.Round(seconds)))
	}
}

func (d *dataset) periodReport(start, end int64, owners map[string]Owner) *report.Period {
	limit, held := d.ledger.Limit().Period, d.ledger.Holdings(start)
	var spent, reserved budget.Cost
	for _, h := range held {
		spent, reserved = spent.Plus(h.Spent), reserved.Plus(h.Reserved)
	}
	free := limit.Minus(spent).Minus(reserved)
	return &report.Period{
		Length: d.Budget.Period.String(), Start: *at(start), End: *at(end),
		Epsilon: limit.Epsilon.Float(), EpsilonSpent: spent.Epsilon.Float(), EpsilonReserved: reserved.Epsilon.Float(), EpsilonFree: free.Epsilon.Float(),
		Delta: limit.Delta.Float(), DeltaSpent: spent.Delta.Float(), DeltaReserved: reserved.Delta.Float(), DeltaFree: free.Delta.Float(),
		Holders: holdings(held, owners),
	}
}

func holdings(held []budget.Holding, owners map[string]Owner) []report.Holding {
	out := make([]report.Holding, len(held))
	for i, h := range held {
		out[i] = report.Holding{
			Holder: h.Holder, Owner: ownerOf(h.Holder, owners).String(),
			EpsilonSpent: h.Spent.Epsilon.Float(), DeltaSpent: h.Spent.Delta.Float(), EpsilonReserved: h.Reserved.Epsilon.Float(),
		}
	}
	return out
}
