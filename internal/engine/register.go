package engine

import (
	"cmp"
	"context"
	"reflect"

	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

func (e *Engine) propose(m *metric.Metric, by catalog.Owner) catalog.Proposal {
	return catalog.Proposal{Metric: m, By: by, PeriodCost: m.PeriodCost(e.Now())}
}

// Register starts a metric, or a new version of one. It reports false if that
// definition was registered already. If the budget refuses it, the error wraps
// a [*budget.Refusal] and nothing changes.
func (ms Metrics) Register(ctx context.Context, m *metric.Metric, by catalog.Owner) (isNew bool, err error) {
	d := ms.e.Dataset(m.Dataset.Name)
	p := ms.e.propose(m, by)
	if m.Definition.BackfillFrom != "" {
		d.reading.RLock()
		defer d.reading.RUnlock()
	}
	f, err := d.planBackfill(p)
	switch {
	case err != nil:
		return false, err
	case f != nil:
		return true, f.register(ctx)
	}
	err = d.commitAcross(func(b *store.Batch) error {
		isNew, err = d.register(b, p)
		return err
	})
	return isNew, err
}

// checkRegister returns the error that [Metrics.Register] would, and changes
// nothing. It also returns the backfill that the metric needs, if it does.
func (d *Dataset) checkRegister(p catalog.Proposal) (*backfill, error) {
	f, err := d.planBackfill(p)
	if err != nil {
		return nil, err
	}
	unlock := d.engine.lockAll()
	defer unlock()
	if f != nil {
		return f, cmp.Or(f.mayRegister(), d.account.CheckBackfill(f.cost()))
	}
	if err := d.mayRegister(p); err != nil || d.engine.catalog.Unchanged(p.Metric) != nil {
		return nil, err
	}
	_, err = d.reserve(d.account.Trial(), p)
	return nil, err
}

// mayRegister checks a proposal's name and owner. It needs every dataset's lock.
func (d *Dataset) mayRegister(p catalog.Proposal) error {
	e := d.engine
	stored, err := e.Releases.Has(p.Metric.Name())
	if err != nil {
		return err
	}
	results := catalog.Results{Stored: stored}
	for _, other := range e.datasets {
		if other.account.HasRun(p.Metric.Name()) {
			results.RunIn = append(results.RunIn, other.Name)
		}
	}
	return e.catalog.MayRegister(p.Metric, p.By, results, e.Config().Limits)
}

// checkWorkload refuses more than an analyst may have under way at once, in their
// metrics and their scans. It needs every dataset's lock.
func (e *Engine) checkWorkload(by catalog.Owner, more catalog.Workload, ending []*catalog.Version) error {
	if !by.Analyst {
		return nil
	}
	held := e.catalog.Workload(by.Name, ending).Plus(e.scans.workloadOf(by.Name))
	return catalog.CheckWorkload(by.Name, held, more, e.Config().Limits)
}

// register makes a proposal the name's newest version. It needs every dataset's lock.
func (d *Dataset) register(b *store.Batch, p catalog.Proposal) (isNew bool, err error) {
	e := d.engine
	if err := cmp.Or(d.mayRegister(p), d.checkPolicy(p.Metric)); err != nil {
		return false, err
	}
	if v := e.catalog.Unchanged(p.Metric); v != nil {
		if err := e.checkLongerGrace(v, p); err != nil {
			return false, err
		}
		e.redescribe(b, v, p)
		return false, nil
	}

	s, err := d.reserve(d.account, p)
	if err != nil {
		return false, err
	}
	suspension := catalog.SuspensionOf(s.Replaced)
	for _, v := range s.Ending() {
		e.end(b, v)
	}
	if s.Running != nil {
		e.apply(b, s.Running, catalog.Change{Event: catalog.HandOver, At: s.Next.From})
		if s.Running.Ended() { // files have closed all that it had left
			e.end(b, s.Running)
		}
	}
	next := newLiveMetric(s.Next, e.Noise, d.lanes)
	b.Fail(next.loadLearned(e.Store, nil))
	d.install(b, next, p.By)
	e.keepSuspended(b, s.Next, suspension)
	return true, nil
}

// checkLongerGrace holds an analyst to their limits, since windows that stay open longer hold more.
func (e *Engine) checkLongerGrace(v *catalog.Version, p catalog.Proposal) error {
	m := p.Metric
	if m.Grace <= v.Grace() {
		return nil
	}
	return e.checkWorkload(p.By, catalog.WorkloadOf(m, m.OpenSeconds(m.Grace)), []*catalog.Version{v})
}

// redescribe takes what may change without a new version: the description, the
// grace, the serving noise, and the owner's share.
func (e *Engine) redescribe(b *store.Batch, v *catalog.Version, p catalog.Proposal) {
	was := v.Definition
	v.Redescribe(p.Metric)
	if p.By.Configuration || p.By.Analyst {
		v.Owner = p.By
	}
	v.Save(b)
	if was.Description != v.Definition.Description || was.Grace != v.Definition.Grace || !reflect.DeepEqual(was.Renoise, v.Definition.Renoise) {
		e.Audit.Add(b, v.AuditRecord("metric.change", p.By.String()))
	}
}

// reserve lays out a new version and reserves its cost in an account, or changes nothing.
func (d *Dataset) reserve(a *account.Account, p catalog.Proposal) (catalog.Succession, error) {
	e := d.engine
	s := d.succeed(p)
	// The running version goes on beside the new one until that takes over, so both count.
	workload := catalog.WorkloadOf(p.Metric, p.Metric.OpenSeconds(p.Metric.Grace))
	if err := cmp.Or(a.CheckLeastCost(p.By, s.Next.BudgetCost()), e.checkWorkload(p.By, workload, s.Ending())); err != nil {
		return s, err
	}
	err := a.Reserve(s)

	// A suspended metric is not about to start, so it need not fit what is left of this period.
	periods, periodic := d.settings.Periods()
	if err != nil && periodic && catalog.SuspensionOf(s.Replaced).Suspended {
		p.NotBefore = periods.At(d.reached()).End
		s = d.layOut(p)
		err = a.Reserve(s)
	}
	// Rho is dear in a period that is still basic, so a metric may wait for the first under zCDP.
	if err != nil && s.Running == nil && s.Next.From < a.BasicUntil() {
		p.NotBefore = a.BasicUntil()
		s = d.layOut(p)
		err = a.Reserve(s)
	}
	return s, err
}

// succeed lays out a new version. After a move to zCDP, one that was priced in
// epsilon goes on to the end of the basic periods, where it has its reservation.
func (d *Dataset) succeed(p catalog.Proposal) catalog.Succession {
	s := d.layOut(p)
	if until := d.account.BasicUntil(); s.Running != nil && s.Running.Terms.Rho == 0 && s.Next.From < until {
		p.NotBefore = until
		s = d.layOut(p)
	}
	return s
}

// layOut starts a version by the clock or, where windows wait for their files, from where those have reached.
func (d *Dataset) layOut(p catalog.Proposal) catalog.Succession {
	if d.files != nil {
		p.NotBefore = max(p.NotBefore, d.files.Frontier())
	}
	return d.engine.catalog.Succeed(p, d.engine.Now(), d.reached())
}

// install makes a version live, once the account has reserved its cost.
func (d *Dataset) install(b *store.Batch, l *liveMetric, by catalog.Owner) {
	if len(d.live) == 0 && d.settings.Archive == nil { // a long gap with no metric is no reason to hold this one
		d.clock.saveRunAt(b, d.now())
	}
	d.engine.catalog.Add(b, l.Version)
	d.engine.Audit.Add(b, l.AuditRecord("metric.register", by.String()))
	d.live = append(d.live, l)
	d.reroute()
}
