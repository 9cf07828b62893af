package account

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
)

// periodsShown is how many charged periods a budget report lists.
const periodsShown = 400

const secondsInADay = 24 * 60 * 60

// Report describes the account to a reader. live is the dataset's versions that run.
func (a *Account) Report(live []*catalog.Version) report.Budget {
	now := a.Now()
	account := a.ledger.Account()
	spent := account.Lifetime.Total()
	owners := a.Catalog.Owners(a.Dataset.Name)
	status := a.ledger.Status(a.periodAt(now.Unix()))
	warning := a.ledger.Warning(a.periodAt(now.Unix()))
	r := report.Budget{
		Dataset:              a.Dataset.Name,
		Zone:                 a.Dataset.Time.Zone.String(),
		Breaker:              string(status.State),
		BreakerCause:         string(status.Cause),
		BreakerForDelta:      status.ForDelta,
		WarningPast:          warning.Past,
		WarningCause:         string(warning.Cause),
		WarningForDelta:      warning.ForDelta,
		LifetimeEpsilonSpent: spent.Epsilon.Float(),
		LifetimeDeltaSpent:   min(spent.Delta.Float(), 1),
		Holders:              holdings(a.ledger.LifetimeHoldings(), owners),
		History:              slices.Clone(a.history),
	}
	limit := account.Limit.Lifetime
	if limit.Epsilon != budget.Unlimited().Epsilon {
		r.LifetimeEpsilon = new(limit.Epsilon.Float())
		r.LifetimeEpsilonLeft = new(limit.Minus(spent).Epsilon.Float())
	}
	if limit.Delta != budget.Unlimited().Delta {
		r.LifetimeDelta = new(limit.Delta.Float())
		r.LifetimeDeltaLeft = new(limit.Minus(spent).Delta.Float())
	}
	// The file can lower a lifetime budget below what is spent, but the promise cannot follow it there.
	r.Promise = report.PromiseOf(a.Dataset.Budget.Period.Size, budget.Limit{Period: account.Limit.Period, Lifetime: limit.Max(spent)})
	forecast(&r, live, now)

	if periods, periodic := a.Dataset.Periods(); periodic {
		r.Period = a.periodReport(periods.At(now.Unix()).Start, periods.At(now.Unix()).End, owners)
		starts := a.ledger.Periods()
		for _, start := range starts[max(0, len(starts)-periodsShown):] {
			r.Periods = append(r.Periods, a.chargeReport(start))
		}
		r.Overspent = a.overspent()
	}
	return r
}

func (a *Account) chargeReport(start int64) report.Charge {
	total := a.ledger.Period(start).Total()
	return report.Charge{Start: *at(start), EpsilonSpent: total.Epsilon.Float(), DeltaSpent: total.Delta.Float()}
}

// overspent returns the period with the most epsilon, of those that were charged more than the budget now is.
func (a *Account) overspent() *report.Charge {
	var worst *report.Charge
	for _, start := range a.ledger.Overspent() {
		charge := a.chargeReport(start)
		if worst == nil || cmp.Or(cmp.Compare(charge.EpsilonSpent, worst.EpsilonSpent), cmp.Compare(charge.DeltaSpent, worst.DeltaSpent)) > 0 {
			worst = &charge
		}
	}
	return worst
}

// forecast draws a straight line from what the live metrics spend.
func forecast(r *report.Budget, live []*catalog.Version, now time.Time) {
	var epsilonRate, deltaRate float64 // for each second
	for _, v := range live {
		if !v.Succeeded() && !v.Suspended() {
			m := v.Metric()
			scope := m.Scopes.At(now.Unix())
			r.Pace = r.Plus(report.PaceOf(m.Scopes.Size, m.Price.Inside))
			epsilonRate += m.Price.Inside.Epsilon.Float() / float64(scope.End-scope.Start)
			deltaRate += m.Price.Inside.Delta.Float() / float64(scope.End-scope.Start)
		}
	}
	r.EpsilonPerDay = epsilonRate * secondsInADay
	if r.LifetimeEpsilonLeft == nil || epsilonRate == 0 {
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
	if seconds < 200*365*secondsInADay {
		r.ExhaustsAt = at(now.Unix() + int64(math.Round(seconds)))
	}
}

func (a *Account) periodReport(start, end int64, owners map[string]catalog.Owner) *report.Period {
	limit := a.ledger.Limit().Period
	held := a.ledger.Holdings(start)
	var spent, reserved budget.Cost
	for _, h := range held {
		spent = spent.Plus(h.Spent)
		reserved = reserved.Plus(h.Reserved)
	}
	free := limit.Minus(spent).Minus(reserved)
	return &report.Period{
		Length: a.Dataset.Budget.Period.String(), Start: *at(start), End: *at(end),
		Epsilon: limit.Epsilon.Float(), EpsilonSpent: spent.Epsilon.Float(), EpsilonReserved: reserved.Epsilon.Float(), EpsilonFree: free.Epsilon.Float(),
		Delta: limit.Delta.Float(), DeltaSpent: spent.Delta.Float(), DeltaReserved: reserved.Delta.Float(), DeltaFree: free.Delta.Float(),
		Holders: holdings(held, owners),
	}
}

func holdings(held []budget.Holding, owners map[string]catalog.Owner) []report.Holding {
	out := make([]report.Holding, len(held))
	for i, h := range held {
		out[i] = report.Holding{
			Holder: h.Holder, Owner: ownerOf(h.Holder, owners).String(),
			EpsilonSpent: h.Spent.Epsilon.Float(), DeltaSpent: h.Spent.Delta.Float(), EpsilonReserved: h.Reserved.Epsilon.Float(),
		}
	}
	return out
}
