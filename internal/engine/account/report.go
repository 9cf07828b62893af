package account

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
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
	spent := account.Limit.Loss(account.Lifetime.Total())
	owners := a.Catalog.Owners(a.Dataset.Name)
	status := a.ledger.Status(a.periodAt(now.Unix()))
	warning := a.ledger.Warning(a.periodAt(now.Unix()))
	r := report.Budget{
		Dataset:              a.Dataset.Name,
		Accounting:           config.Basic,
		Zone:                 a.Dataset.Time.Zone.String(),
		Breaker:              string(status.State),
		BreakerCause:         string(status.Cause),
		BreakerForDelta:      status.ForDelta,
		WarningPast:          warning.Past,
		WarningCause:         string(warning.Cause),
		WarningForDelta:      warning.ForDelta,
		LifetimeEpsilonSpent: spent.Epsilon.Float(),
		LifetimeDeltaSpent:   min(spent.Delta.Float(), 1),
		Holders:              a.lifetimeHoldings(owners),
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
	promised := account.Limit
	promised.Lifetime = limit.Max(spent)
	// Until a move to zCDP has taken effect, the periods to come still add up in epsilon.
	promised.ZCDP = promised.ZCDP && !a.isMoving()
	r.Promise = report.PromiseOf(a.Dataset.Budget.Period.Size, promised)
	if account.Limit.ZCDP {
		a.reportRho(&r)
	}
	a.forecast(&r, live, now)

	if periods, periodic := a.Dataset.Periods(); periodic {
		r.Period = a.periodReport(periods.At(now.Unix()).Start, periods.At(now.Unix()).End, owners)
		for _, start := range a.reservationsBeginning(periods.At(now.Unix()).End) {
			r.Upcoming = append(r.Upcoming, *a.periodReport(start, periods.At(start).End, owners))
		}
		starts := a.ledger.Periods()
		for _, start := range starts[max(0, len(starts)-periodsShown):] {
			r.Periods = append(r.Periods, a.chargeReport(start))
		}
		r.Overspent = a.overspent()
	}
	return r
}

// reservationsBeginning returns the starts of the periods, from a time on, in which a reservation begins.
func (a *Account) reservationsBeginning(from int64) (starts []int64) {
	for _, r := range a.ledger.Account().Reservations {
		if r.From >= from {
			starts = append(starts, r.From)
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// ReportPeriod describes the period that a time lies in. It returns nil if the dataset has no periods.
func (a *Account) ReportPeriod(t time.Time) *report.Period {
	periods, periodic := a.Dataset.Periods()
	if !periodic {
		return nil
	}
	period := periods.At(t.Unix())
	return a.periodReport(period.Start, period.End, a.Catalog.Owners(a.Dataset.Name))
}

// reportRho adds the lifetime's figures under zCDP.
func (a *Account) reportRho(r *report.Budget) {
	limit := a.Limit()
	spent := a.Spent()
	r.Accounting = config.ZCDP
	r.LifetimeRhoSpent = spent.Rho.Float()
	r.LifetimeBasicEpsilon = spent.Epsilon.Float()
	if until := a.ledger.Account().BasicUntil; until != nil {
		r.BasicUntil = at(*until)
	}
	if r.LifetimeEpsilon != nil {
		room := limit.LifetimeRoom()
		r.LifetimeRho = room.Rho.Float()
		r.LifetimeShareLeft = new(room.Minus(limit.InLifetime(spent)).ShareOf(room))
	}
}

func (a *Account) chargeReport(start int64) report.Charge {
	total := a.ledger.Period(start).Total()
	loss := a.Limit().Loss(total)
	return report.Charge{
		Start: *at(start), EpsilonSpent: loss.Epsilon.Float(), DeltaSpent: loss.Delta.Float(),
		ShareSpent: total.ShareOf(a.ledger.PeriodRoom(start)), RhoSpent: total.Rho.Float(),
	}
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

// forecast draws a straight line from what the live metrics spend. Under zCDP it is
// rho that goes in a straight line.
func (a *Account) forecast(r *report.Budget, live []*catalog.Version, now time.Time) {
	limit := a.Limit()
	var rate report.Rate
	var epsilonRate, rhoRate, deltaRate float64 // for each second
	for _, v := range live {
		if !v.Succeeded() && !v.Suspended() {
			m := v.Metric()
			scope := m.Scopes.At(now.Unix())
			length := float64(scope.End - scope.Start)
			rate = rate.Plus(m.Rate())
			epsilonRate += m.Price.Inside.Epsilon.Float() / length
			rhoRate += m.Price.Inside.Rho.Float() / length
			deltaRate += m.Price.Inside.Delta.Float() / length
		}
	}
	r.Pace = rate.Pace(limit)
	r.EpsilonPerDay = epsilonRate * secondsInADay
	r.RhoPerDay = rhoRate * secondsInADay
	if day, err := budget.NewRhoPrice(r.RhoPerDay, 0, 1); err == nil {
		spent := a.Spent()
		r.EpsilonPerDay += limit.Loss(spent.Plus(day.Inside)).Minus(limit.Loss(spent)).Epsilon.Float()
	}
	if r.LifetimeEpsilonLeft == nil || epsilonRate+rhoRate == 0 {
		return
	}

	left := limit.LifetimeRoom().Minus(limit.InLifetime(a.Spent()))
	seconds := math.Inf(1)
	if epsilonRate > 0 {
		seconds = *r.LifetimeEpsilonLeft / epsilonRate
	}
	if rhoRate > 0 {
		seconds = min(seconds, left.Rho.Float()/rhoRate)
	}
	if r.LifetimeDelta != nil && deltaRate > 0 {
		deltaSeconds := left.Delta.Float() / deltaRate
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
	limit := a.Limit()
	room := a.ledger.PeriodRoom(start)
	p := &report.Period{
		Length: a.Dataset.Budget.Period.String(), Start: *at(start), End: *at(end),
		Holders: []report.Holding{},
	}
	var spent, reserved budget.Cost
	for _, h := range a.ledger.Holdings(start) {
		spent = spent.Plus(h.Spent)
		reserved = reserved.Plus(h.Reserved)
		holding := a.holding(h, owners)
		holding.ShareSpent = h.Spent.ShareOf(room)
		holding.ShareReserved = h.Reserved.ShareOf(room)
		p.Holders = append(p.Holders, holding)
	}

	// What is reserved and what is free are how far each would take the loss, so the three add up.
	loss := limit.Loss(spent)
	expected := limit.Loss(spent.Plus(reserved))
	p.Epsilon = limit.Period.Epsilon.Float()
	p.EpsilonSpent = loss.Epsilon.Float()
	p.EpsilonReserved = expected.Minus(loss).Epsilon.Float()
	p.EpsilonFree = limit.Period.Minus(expected).Epsilon.Float()
	p.Delta = limit.Period.Delta.Float()
	p.DeltaSpent = loss.Delta.Float()
	p.DeltaReserved = expected.Minus(loss).Delta.Float()
	p.DeltaFree = limit.Period.Minus(expected).Delta.Float()

	p.ShareSpent = spent.ShareOf(room)
	p.ShareReserved = reserved.ShareOf(room)
	p.ShareFree = room.Minus(spent).Minus(reserved).ShareOf(room)
	p.Rho = room.Rho.Float()
	p.RhoSpent = spent.Rho.Float()
	p.RhoReserved = reserved.Rho.Float()
	return p
}

func (a *Account) lifetimeHoldings(owners map[string]catalog.Owner) []report.Holding {
	limit := a.Limit()
	room := limit.LifetimeRoom()
	out := []report.Holding{}
	for _, h := range a.ledger.LifetimeHoldings() {
		holding := a.holding(h, owners)
		if limit.Lifetime.Epsilon != budget.Unlimited().Epsilon {
			holding.ShareSpent = limit.InLifetime(h.Spent).ShareOf(room)
		}
		if limit.ZCDP {
			holding.BasicEpsilon = h.Spent.Epsilon.Float()
		}
		out = append(out, holding)
	}
	return out
}

// holding describes a holder's part, but for its shares.
func (a *Account) holding(h budget.Holding, owners map[string]catalog.Owner) report.Holding {
	loss := a.Limit().Loss(h.Spent)
	return report.Holding{
		Holder:          h.Holder,
		Owner:           ownerOf(h.Holder, owners).String(),
		EpsilonSpent:    loss.Epsilon.Float(),
		DeltaSpent:      h.Spent.Delta.Float(),
		EpsilonReserved: a.Limit().Loss(h.Spent.Plus(h.Reserved)).Minus(loss).Epsilon.Float(),
		RhoSpent:        h.Spent.Rho.Float(),
	}
}
