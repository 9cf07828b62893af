package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	windowsPerBatch = 1000
	// A longer run of lost windows is marked by one row that spans them.
	mostLostRows = 10_000
)

// NextDue returns when a dataset's next window is due to close, if it has any.
func (e *Engine) NextDue(dataset string) (time.Time, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	d := e.datasets[dataset]
	v, span := d.nextToClose()
	return d.dueAt(span), v != nil
}

func (d *dataset) dueAt(s window.Span) time.Time { return time.Unix(s.End, 0).Add(d.Grace.Duration) }

// nextToClose returns the open window that ends first.
func (d *dataset) nextToClose() (first *version, span window.Span) {
	for _, v := range d.live {
		if s := v.job.metric.Windows.At(v.Closed); first == nil || s.End < span.End {
			first, span = v, s
		}
	}
	return first, span
}

// CloseDue releases every window of a dataset that was due at the given time.
// Its source must have been read as far as it reached then.
func (e *Engine) CloseDue(dataset string, at time.Time) error {
	if err := e.Tick(dataset); err != nil {
		return err
	}
	d := e.datasets[dataset]
	d.gate.RLock()
	defer d.gate.RUnlock()
	for more := true; more; {
		err := e.commit(func(b *store.Batch) error {
			more = e.closeSome(b, d, at)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) closeSome(b *store.Batch, d *dataset, at time.Time) (more bool) {
	var closed []*version
	var charges []budget.Charge
	for n := 0; ; n++ {
		v, span := d.nextToClose()
		if more = v != nil && !d.dueAt(span).After(at); !more || n == windowsPerBatch {
			break
		}
		if lost := (window.Span{Start: span.Start, End: min(v.From, v.Until, at.Add(-d.Grace.Duration).Unix())}); v.job.metric.Windows.Count(lost) > mostLostRows {
			span.End = v.job.metric.Windows.At(lost.End).Start
		}

		r, paid := e.closeWindow(b, d, v, span)
		e.releases.Append(b, r, v.job.metric.Fingerprint)
		v.Closed, v.HasClosed, charges = span.End, true, append(charges, paid...)
		if v.ended() {
			e.end(b, v)
			continue
		}
		if v.dropOldMaskings() {
			e.reroute(d)
		}
		if !slices.Contains(closed, v) {
			closed = append(closed, v)
		}
	}
	for _, v := range closed {
		v.saveProgress(b)
		d.shrink(b, v)
	}
	if len(closed)+len(charges) > 0 {
		d.save(b, charges...)
	}
	return more
}

// closeWindow pays for a window's scope if it is the first of it, makes the
// release, and destroys what the window held.
func (e *Engine) closeWindow(b *store.Batch, d *dataset, v *version, span window.Span) (_ sink.Release, paid []budget.Charge) {
	m := v.job.metric
	if span.End <= v.From {
		return blankRelease(m, span, sink.Lost), nil
	}

	scope := m.Scopes.At(span.Start)
	if v.PaidUntil != scope.End {
		charge := m.Charge(v.holder(), scope, v.From)
		if err := e.pay(d, v, charge); err != nil {
			e.auditRefusal(m, "charge", v.Owner.String())
			// The scope's other open windows were bounded by the same table, so they go with it.
			v.endScope(b, scope.Start)
			v.rename(scope)
			v.WholeFrom = max(v.WholeFrom, min(scope.End, e.Now().Unix()+1))
			return blankRelease(m, span, sink.Exhausted), nil
		}
		v.PaidUntil, paid = scope.End, []budget.Charge{charge}
		e.auditCharge(b, m, v.Owner.String(), charge.Lifetime, 1)
	}

	v.eraseWindow(b, span.Start)
	r := v.job.release(span)
	r.Partial = v.isPartial(span)
	v.changed = v.changed || m.Steps > 0 // its draws go in the same commit
	if v.Definition.Renoise != nil {     // it may have changed since the metric was compiled
		r.Renoise = *v.Definition.Renoise
	}
	if span.End == scope.End {
		v.endScope(b, scope.Start)
	}
	return r, paid
}

func (e *Engine) pay(d *dataset, v *version, charge budget.Charge) error {
	// An analyst who has used their share stops alone; the breaker is for the dataset.
	if err := e.checkOwnPart(d, v, charge); err != nil {
		return err
	}
	err := d.ledger.SpendOrOpen(charge)
	if refusal, ok := errors.AsType[*budget.Refusal](err); ok && !refusal.BreakerOpen {
		e.Log.Error("the breaker has opened", "metric", v.name(), "why", d.explain(err))
	}
	return err
}
