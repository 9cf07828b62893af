package engine

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	windowsPerBatch = 1000
	// A longer run of lost windows is marked by one row that spans them.
	mostLostRows = 10_000
)

// closedWindow is a window that has been marked closed, and paid for if it is to
// show anything. The commit that closed it makes its release.
type closedWindow struct {
	metric *metric.Metric
	span   window.Span

	detached *accumulate.Detached // nil if it has only a status
	bounds   mechanism.Learned    // under which it was settled, if its events waited
	status   sink.Status
	partial  bool
	past     metric.Past
	renoise  *float64 // the definition's, which may have changed since it was compiled
}

// release draws the window's noise, so no lock but committing may be held. earlier
// returns the same definition's release that starts at a time.
func (w closedWindow) release(earlier func(start int64) (sink.Release, bool)) sink.Release {
	if w.detached == nil {
		return accumulate.Blank(w.metric, w.span, w.status)
	}
	r := w.detached.Release(w.metric, w.bounds)
	r.Partial = w.partial
	if w.renoise != nil {
		r.Renoise = *w.renoise
	}
	w.past.Release = earlier
	w.metric.Finish(&r, w.span, w.past)
	return r
}

// NextDue returns when the dataset's next window is due to close, if it has any.
func (d *Dataset) NextDue() (time.Time, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.nextToClose(nil)
	if l == nil {
		return time.Time{}, false
	}
	return d.dueAt(l)
}

// dueAt returns when a metric's open window is due. One that waits for its files
// never is until they have come, and then it is at once.
func (d *Dataset) dueAt(l *liveMetric) (due time.Time, willBe bool) {
	if d.files == nil {
		return l.Due(), true
	}
	_, hasFiles := d.nextLoaded(l)
	if l.Owner.Analyst { // the operator's have been checked against the budget as it stood, so they go first
		due = due.Add(time.Second)
	}
	return due, hasFiles
}

// nextToClose returns the metric whose open window is due first, or nil. It passes over those that are held.
func (d *Dataset) nextToClose(held map[*liveMetric]bool) (first *liveMetric) {
	var firstDue time.Time
	for _, l := range d.live {
		if held[l] {
			continue
		}
		if due, willBe := d.dueAt(l); willBe && (first == nil || due.Before(firstDue)) {
			first = l
			firstDue = due
		}
	}
	return first
}

// dueBy is nextToClose for a window that is due by a time.
func (d *Dataset) dueBy(at time.Time, held map[*liveMetric]bool) *liveMetric {
	l := d.nextToClose(held)
	if l == nil {
		return nil
	}
	if due, _ := d.dueAt(l); due.After(at) {
		return nil
	}
	return l
}

// CloseDue releases every window that was due at the given time. The dataset's
// sources must have been read as far as they reached then, and in a cluster every
// shard must have answered the newest instructions.
func (d *Dataset) CloseDue(at time.Time) error {
	if err := d.Tick(); err != nil {
		return err
	}
	d.gate.RLock()
	defer d.gate.RUnlock()
	return d.closeAll(at)
}

// closeAll needs the gate.
func (d *Dataset) closeAll(at time.Time) error {
	for first, more := true, true; more; first = false {
		err := d.commit(func(b *store.Batch) error {
			for _, l := range d.live {
				l.awaitsShards = l.awaitsShards && !first
			}
			more = d.closeSome(b, at)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// closeSome closes one batch of windows, in the order in which they are due, and reports
// whether another commit could do more.
func (d *Dataset) closeSome(b *store.Batch, at time.Time) (more bool) {
	advanced := map[*liveMetric]bool{}
	// A window that needs a step first holds up its metric, and every window that is due later.
	held := map[*liveMetric]bool{}
	until := at
	for range windowsPerBatch {
		l := d.dueBy(until, held)
		if l != nil && !l.changed && d.owedByChanged() >= rowsInACommit { // its checkpoint goes in another commit
			break
		}
		if l == nil {
			d.saveProgress(b, advanced)
			return len(d.surveys) > 0
		}
		advanced[l] = true
		span, isClosed := d.closeNext(b, l, at)
		if !isClosed {
			held[l] = true
			until, _ = d.dueAt(l)
			continue
		}
		l.Close(span)
		l.endExpired(b)

		if l.Ended() { // its successor has taken over
			d.engine.end(b, l.Version)
			delete(advanced, l)
		} else if l.DropOldMaskings() {
			d.reroute()
		}
	}
	d.saveProgress(b, advanced)
	return true
}

func (d *Dataset) saveProgress(b *store.Batch, metrics map[*liveMetric]bool) {
	for l := range metrics {
		l.SaveProgress(b)
		d.account.Shrink(b, l.Version)
	}
}

// closeNext closes a metric's next window, or some that no file has touched, unless it needs a step first.
func (d *Dataset) closeNext(b *store.Batch, l *liveMetric, at time.Time) (span window.Span, isClosed bool) {
	dueBefore := at.Add(-l.Grace()).Unix()
	if d.files != nil {
		if step, _ := d.nextLoaded(l); step.Status != "" {
			d.passOver(b, l, step)
			return step.Span, true
		}
		dueBefore = d.files.Frontier()
	}
	w, isClosed := d.closeWindow(b, l, l.spanToClose(dueBefore))
	if !isClosed {
		return w.span, false
	}
	if d.files != nil {
		var isPartial bool
		isPartial, w.past.Unreached = lacking(w.metric, w.span, d.files.Skipped, w.past.Unreached)
		w.partial = w.partial || isPartial
	}
	d.closed = append(d.closed, w)
	return w.span, true
}

// spanToClose returns a metric's next window, or all of a long run of lost ones.
func (l *liveMetric) spanToClose(dueBefore int64) window.Span {
	span := l.NextWindow()
	windows := l.Metric().Windows
	lost := window.Span{Start: span.Start, End: min(l.From, l.Until, dueBefore)}
	if windows.Count(lost) > mostLostRows {
		span.End = windows.At(lost.End).Start
	}
	return span
}

// closeWindow pays for a window's scope unless that is paid for, and detaches the window.
// If its events wait, it may only take a step towards that; see [Dataset.settle].
func (d *Dataset) closeWindow(b *store.Batch, l *liveMetric, span window.Span) (w closedWindow, isClosed bool) {
	w = closedWindow{metric: l.Metric(), span: span}
	if span.End <= l.From { // the metric was not reading then
		w.status = sink.Lost
		return w, true
	}

	scope := w.metric.Scopes.At(span.Start)
	if l.PaidUntil != scope.End {
		if d.account.PayForScope(b, l.Version, scope) != nil {
			l.Exhaust(scope, d.reached())
			d.closeScope(b, l, scope)
			w.status = sink.Exhausted
			return w, true
		}
		l.PaidUntil = scope.End
		if d.paidInLoad != nil {
			*d.paidInLoad = append(*d.paidInLoad, account.Bill{Metric: w.metric, Charges: []budget.Charge{l.Charge(scope)}})
		}
	}
	if l.learned != nil {
		if l.awaitsShards || !d.settle(b, l, span) {
			return w, false
		}
		// A running total that has not been settled has none of its events yet, so no part of it may show.
		if l.learned.Settling(span.End) != nil {
			w.bounds = l.learned.Bounds()
		}
	}

	w.detached = l.windows.Detach(span, l.places(b))
	w.partial = l.IsPartial(span)
	w.past = metric.Past{WholeFrom: max(l.From, l.WholeFrom), Unreached: l.Unreached}
	w.renoise = l.Definition.Renoise
	l.allowances.CloseWindow(span.Start, l.places(b))
	// Replaying the log must not open the window again. And a running total's release draws
	// from its period's totals, which stay open, so this commit must borrow them and store those draws.
	l.changed = true
	if span.End == scope.End {
		d.closeScope(b, l, scope)
	}
	return w, true
}
