package engine

import (
	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Delete ends a metric. It frees only what is not yet charged, and its releases
// stay readable.
func (ms Metrics) Delete(name string, by catalog.Owner) error {
	return ms.change("metric.delete", name, by, ms.e.end)
}

// Suspend stops a metric and frees its memory, but keeps its reservation. Its
// windows are marked lost, at no charge, until [Metrics.Resume].
func (ms Metrics) Suspend(name string, by catalog.Owner) error {
	return ms.change("metric.suspend", name, by, func(b *store.Batch, v *catalog.Version) {
		ms.e.apply(b, v, catalog.Change{Event: catalog.Suspend, Barred: !by.Analyst})
	})
}

// keepSuspended suspends a new version if the one before it was. Only Resume starts a suspended metric.
func (e *Engine) keepSuspended(b *store.Batch, next *catalog.Version, was catalog.Suspension) {
	if was.Suspended {
		e.apply(b, next, catalog.Change{Event: catalog.Suspend, Barred: was.Barred})
	}
}

// Resume starts a suspended metric again. Its allowances are gone, so it pays
// again; if this period cannot afford that, it waits for the next.
func (ms Metrics) Resume(name string, by catalog.Owner) error {
	return ms.change("metric.resume", name, by, func(b *store.Batch, v *catalog.Version) {
		if by.Analyst { // their share may have changed since, which is how a stopped metric goes on
			v.Owner = by
			v.Save(b)
		}
		if !v.Suspended() || !v.Runs() {
			return
		}
		d := ms.e.Dataset(v.Dataset())
		m := v.Metric()
		from := v.ResumesAt(d.reached())
		scope := m.Scopes.At(from)
		bill := account.Bill{Metric: m, Charges: []budget.Charge{m.Charge(v.Holder(), scope, from)}}
		if m.PerPeriod && d.account.Check(account.Bills{bill}) != nil {
			from = scope.End
		}
		v.MissedUntil(d.reached())
		ms.e.apply(b, v, catalog.Change{Event: catalog.Resume, At: from})
	})
}

// change audits and makes a change to each of a metric's current versions, if by may.
func (ms Metrics) change(action, name string, by catalog.Owner, each func(*store.Batch, *catalog.Version)) error {
	var d *Dataset
	exists := false
	ms.look(name, func(its *Dataset, versions []*catalog.Version) {
		d = its
		exists = newestCurrent(versions) != nil
	})
	if !exists { // a mistyped name must not wait for every dataset's commit, and hold each up meanwhile
		return NoSuchMetric(name)
	}
	// A metric whose dataset is not configured has no lock of its own.
	commit := ms.e.commitAll
	if d != nil {
		commit = d.commitAcross
	}
	return commit(func(b *store.Batch) error {
		current := ms.e.catalog.Current(name)
		// The name may have passed to another dataset since it was looked up.
		if len(current) == 0 || ms.e.Dataset(current[0].Dataset()) != d {
			return NoSuchMetric(name)
		}
		if err := catalog.MayChange(current, by); err != nil {
			return err
		}
		for _, v := range current {
			ms.e.Audit.Add(b, v.AuditRecord(action, by.String()))
			each(b, v)
		}
		return nil
	})
}
