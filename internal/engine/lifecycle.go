package engine

import (
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Delete ends a metric. It frees only what is not yet charged, and its releases
// stay readable.
func (e *Engine) Delete(name string, by Owner) error {
	return e.change("metric.delete", name, by, e.end)
}

func (e *Engine) change(action, name string, by Owner, each func(*store.Batch, *version)) error {
	return e.commit(func(b *store.Batch) error {
		current := e.current(name)
		if len(current) == 0 {
			return NoSuchMetric(name)
		}
		if err := e.mayChange(current, nil, by); err != nil {
			return err
		}
		for _, v := range current {
			e.auditMetric(b, action, v, by.String())
			each(b, v)
		}
		return nil
	})
}

// Suspend stops a metric and frees its memory, but keeps its reservation. Its
// windows are marked lost, at no charge, until [Engine.Resume].
func (e *Engine) Suspend(name string, by Owner) error {
	return e.change("metric.suspend", name, by, func(b *store.Batch, v *version) {
		e.suspend(b, v, !by.Analyst)
	})
}

func (e *Engine) suspend(b *store.Batch, v *version, barred bool) {
	if v.From != forever {
		v.destroy(b)
		v.ResumeFrom = v.From
		v.From = forever
		e.reroute(e.datasets[v.Definition.Dataset])
	}
	v.Barred = barred
	v.saveProgress(b)
}

// suspension is whether a metric is suspended, and whether by an admin. It
// belongs to the metric, so it passes from each version to the next.
type suspension struct{ suspended, barred bool }

func suspensionOf(current []*version) suspension {
	if len(current) == 0 {
		return suspension{}
	}
	newest := current[len(current)-1]
	return suspension{newest.From == forever, newest.Barred}
}

// keepSuspended suspends a new version if the one before it was. Only Resume starts a suspended metric.
func (e *Engine) keepSuspended(b *store.Batch, next *version, was suspension) {
	if was.suspended {
		e.suspend(b, next, was.barred)
	}
}

// Resume starts a suspended metric again. Its allowances are gone, so it pays
// again; if this period cannot afford that, it waits for the next.
func (e *Engine) Resume(name string, by Owner) error {
	return e.change("metric.resume", name, by, func(b *store.Batch, v *version) {
		if by.Analyst { // their share may have changed since, which is how a stopped metric goes on
			v.Owner = by
			v.save(b)
		}
		if v.From != forever || v.job == nil {
			return
		}
		d, m, now := e.datasets[v.Definition.Dataset], v.job.metric, e.Now().Unix()
		v.From, v.Barred = max(now, v.ResumeFrom, v.Closed), false
		if scope := m.Scopes.At(v.From); m.PerPeriod && d.ledger.Check(m.Charge(v.holder(), scope, v.From)) != nil {
			v.From = scope.End
		}
		v.WholeFrom = max(v.WholeFrom, now+1)
		v.save(b)
		e.reroute(d)
	})
}
