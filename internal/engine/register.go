package engine

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Register starts a metric, or a new version of one. It reports false if that
// definition was registered already. If the budget refuses it, the error wraps
// a [*budget.Refusal] and nothing changes.
func (e *Engine) Register(ctx context.Context, m *metric.Metric, by Owner) (isNew bool, err error) {
	cost, d := m.PeriodCost(e.Now()), e.datasets[m.Dataset.Name]
	if m.Definition.BackfillFrom != "" {
		d.reading.RLock()
		defer d.reading.RUnlock()
	}
	f, err := e.planBackfill(m, by, cost)
	switch {
	case err != nil:
		return false, err
	case f != nil:
		return true, e.registerWithHistory(ctx, f)
	}
	err = e.commit(func(b *store.Batch) error {
		isNew, err = e.register(b, m, by, cost, 0)
		return err
	})
	return isNew, err
}

// CheckRegister returns the error that [Engine.Register] would, and changes nothing.
func (e *Engine) CheckRegister(m *metric.Metric, by Owner) error {
	cost := m.PeriodCost(e.Now())
	f, err := e.planBackfill(m, by, cost)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	d, current := e.datasets[m.Dataset.Name], e.current(m.Name())
	if f != nil {
		return e.admitBackfill(f, d.ledgerCopy())
	}
	if err := e.mayChange(current, m, by); err != nil || sameAsNewest(current, m) {
		return err
	}
	_, _, err = e.admitSuccessor(d.ledgerCopy(), e.replaceable(current), m, by, cost, 0)
	return err
}

func (d *dataset) ledgerCopy() *budget.Ledger {
	periods := map[int64]budget.Spending{}
	for _, start := range d.ledger.Periods() {
		periods[start] = d.ledger.Period(start)
	}
	return budget.RestoreLedger(d.ledger.Account(), periods)
}

// register starts a version now, or at notBefore if that is later.
func (e *Engine) register(b *store.Batch, m *metric.Metric, by Owner, cost budget.Cost, notBefore int64) (isNew bool, err error) {
	d, current := e.datasets[m.Dataset.Name], e.current(m.Name())
	if err := cmp.Or(e.mayChange(current, m, by), d.checkPolicy(m)); err != nil {
		return false, err
	}
	if sameAsNewest(current, m) { // only its description or serving noise can differ
		newest := current[len(current)-1]
		changed := newest.Definition.Description != m.Definition.Description || !reflect.DeepEqual(newest.Definition.Renoise, m.Definition.Renoise)
		newest.Definition = m.Definition
		if by.Configuration || by.Analyst { // an analyst's share may have changed since
			newest.Owner = by
		}
		newest.save(b)
		if changed {
			e.auditMetric(b, "metric.change", newest, by.String())
		}
		return false, nil
	}

	current = e.replaceable(current)
	paused := suspensionOf(current)
	next, running, err := e.admitSuccessor(d.ledger, current, m, by, cost, notBefore)
	if err != nil {
		return false, err
	}
	for _, v := range current {
		if v != running {
			e.end(b, v)
			continue
		}
		v.Until = next.From
		v.trim(b, v.Until)
		v.saveProgress(b)
	}
	e.install(b, d, next, by)
	e.keepSuspended(b, next, paused)
	return true, nil
}

// admitSuccessor lays out a new version and reserves its cost in a ledger, or changes nothing.
func (e *Engine) admitSuccessor(ledger *budget.Ledger, current []*version, m *metric.Metric, by Owner, cost budget.Cost, notBefore int64) (next, running *version, err error) {
	d := e.datasets[m.Dataset.Name]
	next, running = e.successor(current, m, by, cost, notBefore)
	// The running version goes on beside the new one until that takes over.
	ending := slices.DeleteFunc(slices.Clone(current), func(v *version) bool { return v == running })
	if err := cmp.Or(d.checkLeastCost(by, next.budgetCost()), e.checkLoad(by, liveLoad(m), ending)); err != nil {
		return nil, nil, err
	}
	err = e.admit(d, ledger, next, running, current)

	// A suspended metric is not about to start, so it need not fit what is left of this period.
	if periods, periodic := d.Periods(); err != nil && periodic && suspensionOf(current).suspended {
		next, running = e.successor(current, m, by, cost, periods.At(e.Now().Unix()).End)
		err = e.admit(d, ledger, next, running, current)
	}
	return next, running, err
}

// install makes a version live, once the ledger has admitted it.
func (e *Engine) install(b *store.Batch, d *dataset, next *version, by Owner) {
	if len(d.live) == 0 && d.Archive == nil { // a long gap with no metric is no reason to hold this one
		d.saveAlive(b, e.Now().Unix())
	}
	e.versions[next.name()], d.live = append(e.versions[next.name()], next), append(d.live, next)
	next.save(b)
	e.auditMetric(b, "metric.register", next, by.String())
	d.save(b)
	e.reroute(d)
}

// replaceable leaves out a version that has handed over already, and has only
// its last windows to close.
func (e *Engine) replaceable(current []*version) []*version {
	return slices.DeleteFunc(current, func(v *version) bool { return v.Until <= e.Now().Unix() })
}

// sameAsNewest reports whether registering m would change nothing. A version whose
// successor the policy has ended is still due to stop, so it does not count.
func sameAsNewest(current []*version, m *metric.Metric) bool {
	if len(current) == 0 {
		return false
	}
	newest := current[len(current)-1]
	return newest.job != nil && newest.Until == forever && newest.newest().Fingerprint == m.Fingerprint && newest.Terms == m.Terms
}

// successor lays out a new version. If one is running, that one goes on to the
// next period, or to the end of its window then under way, and is returned too.
func (e *Engine) successor(current []*version, m *metric.Metric, by Owner, cost budget.Cost, notBefore int64) (next, running *version) {
	d, now := e.datasets[m.Dataset.Name], e.Now()
	next = &version{job: newJob(m, e.Noise, true)}
	next.registration = registration{len(e.versions[m.Name()]) + 1, m.Definition, m.Terms, now.UTC(), by, cost, identityOf(d.Dataset), []masking{newMasking(math.MinInt64, m)}}

	// The clock may have been set back, but what was closed stays closed.
	t := now.Unix()
	for _, v := range e.versions[m.Name()] {
		if v.HasClosed {
			t = max(t, v.Closed)
		}
	}
	for _, v := range current {
		if v.job != nil && v.From <= t {
			running = v
		}
	}
	if len(current) > 0 && !by.Configuration {
		next.Owner = current[len(current)-1].Owner.succeededBy(by)
	}

	next.From, next.WholeFrom = max(m.Windows.At(t).Start, d.periodAt(t)), t+1
	if notBefore > t {
		next.From, next.WholeFrom = notBefore, notBefore
	}
	if running != nil {
		if periods, periodic := d.Periods(); periodic {
			t = periods.At(t).End - 1
		}
		next.From = running.job.metric.Windows.At(t).End
		next.WholeFrom = next.From
	}
	next.Closed, next.Until = m.Windows.At(next.From).Start, forever
	return next, running
}

// admit reserves a new version's cost in a ledger, or changes nothing.
func (e *Engine) admit(d *dataset, ledger *budget.Ledger, next, running *version, current []*version) error {
	if err := e.checkShare(d, next, current); err != nil {
		return err
	}
	// This asks the breaker and the lifetime budget; the reservation asks the periods.
	first := next.job.metric.Charge(next.holder(), next.job.metric.Scopes.At(next.From), next.From)
	first.Period = budget.Cost{}
	if err := ledger.Check(first); err != nil {
		return d.explain(err)
	}
	changes := map[string]budget.Reservation{next.holder(): d.reservation(next)}
	for _, v := range current {
		changes[v.holder()] = budget.Reservation{}
		if v == running {
			r := ledger.Account().Reservations[v.holder()]
			r.Until = min(r.Until, next.From)
			changes[v.holder()] = r
		}
	}
	return d.explain(ledger.Reserve(changes))
}

// trim drops what early events have already opened from a time on.
func (v *version) trim(b *store.Batch, from int64) {
	v.rename(window.Span{Start: v.job.metric.Scopes.At(from - 1).End, End: forever})
	for start := range v.job.scopes {
		if start >= from {
			v.endScope(b, start)
		}
	}
}
