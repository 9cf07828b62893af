package engine

import (
	"context"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/loads"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/window"
)

// commit counts the files, and closes the windows that they complete. It returns what that costs.
//
// One batch stores all that the files add, with the record that they have come. A
// crash before it leaves no trace of them. After it, the windows close at the next
// start if not here, as they would for the clock.
func (l *loading) commit(ctx context.Context) (report.Cost, error) {
	d := l.dataset
	d.gate.Lock()
	defer d.gate.Unlock()
	if err := l.count(ctx); err != nil {
		return report.Cost{}, err
	}
	var paid account.Bills
	for _, r := range l.runs {
		paid = append(paid, r.bills()...)
	}
	d.collectBills(&paid)
	err := d.closeAll(d.engine.Now())
	d.collectBills(nil)
	return d.Budget.price(paid), err
}

func (d *Dataset) collectBills(into *account.Bills) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.paidInLoad = into
}

// count holds off every other commit of the dataset, since one would store half of the files' events.
func (l *loading) count(ctx context.Context) error {
	d := l.dataset
	d.committing.Lock()
	defer d.committing.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	d.mu.Lock()
	before := *d.files
	after, err := l.admit()
	d.mu.Unlock()
	if err != nil {
		return err
	}

	// From here memory is ahead of the disk, so the load must end in its commit, or stop the engine.
	if err := l.feed(context.WithoutCancel(ctx), before); err != nil {
		d.engine.fail(err)
		return err
	}
	err = d.engine.commitLocked([]*Dataset{d}, d.lock, func(b *store.Batch) error {
		l.store(b, after)
		return nil
	})
	if err == nil && l.replacesArchive {
		err = d.archive.Sweep() // which destroys the keys of the periods that were replaced
	}
	return err
}

// admit makes the last checks, and returns the dataset's record as the load will leave
// it. If it returns an error it has changed nothing. It needs the dataset's lock.
func (l *loading) admit() (after loads.Record, err error) {
	d := l.dataset
	if err := l.refusal(); err != nil {
		return after, err
	}
	after = *d.files
	after.Loaded = after.Loaded.With(l.ended)
	after.Skipped = after.Skipped.With(window.Span{Start: l.ended.End, End: l.Span.End})

	undo := func() {}
	if l.isFirst() {
		after.Since = l.Span.Start
		undo = l.beginHere()
	}
	// An analyst's metric that cannot pay stops alone. It must not stop the load.
	var operators account.Bills
	l.runs = slices.DeleteFunc(l.runs, func(r historyRun) bool {
		return r.owedBy != nil && (!r.owedBy.Runs() || r.owedBy.Suspended() || !r.owedBy.Awaited.Covers(r.span))
	})
	for _, r := range l.runs {
		if !r.isAnalysts() {
			operators = append(operators, r.bills()...)
		}
	}
	for _, live := range d.live {
		if !live.Owner.Analyst {
			operators = append(operators, d.billUnder(after, live))
		}
	}
	if err := d.account.Check(operators); err != nil {
		undo()
		for _, m := range l.configured {
			d.account.AuditRefusal(m, "charge", l.By)
		}
		return after, err
	}
	affordable := operators
	l.runs = slices.DeleteFunc(l.runs, func(r historyRun) bool {
		if !r.isAnalysts() {
			return false
		}
		with := slices.Concat(affordable, r.bills())
		if d.account.CheckOwed(r.owedBy.Version, with) != nil || d.account.Check(with) != nil {
			return true
		}
		affordable = with
		return false
	})
	l.shedOverloaded(after)
	return after, nil
}

// shedOverloaded keeps the load from each analyst's metric that would hold more than its
// owner may: because the range is long, or because days pile up behind a missing one.
func (l *loading) shedOverloaded(after loads.Record) {
	for _, live := range l.dataset.live {
		var held int64
		for _, span := range after.Loaded.Within(live.Open()) {
			held += span.End - span.Start
		}
		first := live.NextWindow() // which it holds in any case
		if !live.Suspended() && l.overloads(live, held-(first.End-first.Start)) {
			live.From = max(live.From, after.Frontier())
			l.shed = append(l.shed, live)
		}
	}
}

func (r historyRun) isAnalysts() bool { return r.owedBy != nil && r.owedBy.Owner.Analyst }

// beginHere moves the start of each metric, none of which has read anything, back to
// that of the load. It returns how to move them forward again.
func (l *loading) beginHere() (undo func()) {
	d := l.dataset
	was := map[*liveMetric]catalog.Progress{}
	for _, live := range d.live {
		was[live] = live.Progress
		live.BeginAt(l.Span.Start)
	}
	return func() {
		for live, progress := range was {
			live.Progress = progress
		}
	}
}

// billUnder returns what a live metric will pay for the windows that a record lets it close.
func (d *Dataset) billUnder(files loads.Record, l *liveMetric) account.Bill {
	m := l.Metric()
	bill := account.Bill{Metric: m}
	days := d.settings.FileDays()
	paidUntil := l.PaidUntil
	for t := max(l.Closed, m.Windows.At(min(l.From, files.Frontier())).Start); t < l.Until; {
		step, isReady := files.Next(l.Version, t, days)
		if !isReady {
			break
		}
		if scope := m.Scopes.At(t); step.Status == "" && step.Span.End > l.From && paidUntil != scope.End {
			bill.Charges = append(bill.Charges, l.Charge(scope))
			paidUntil = scope.End
		}
		t = step.Span.End
	}
	return bill
}

// feed gives the live metrics and the archive the events of the time that each has not had.
func (l *loading) feed(ctx context.Context, before loads.Record) error {
	d := l.dataset
	if l.isRepeat && !l.replacesArchive {
		return nil
	}
	settled := before.Settled().Within(l.ended)
	return l.reread(ctx, d.Router().Within(l.ended), func(b *ingest.Batch) {
		if !l.replacesArchive {
			b.LeaveOut(func(e ingest.Event) bool { return before.Loaded.Contains(e.Time) })
		}
		b.Deselect(func(e ingest.Event) bool { return settled.Contains(e.Time) })
		d.bounding.RLock()
		defer d.bounding.RUnlock()
		d.mu.Lock()
		d.keep(b)
		d.markAllChanged() // the load's one commit is a checkpoint, so it logs nothing
		d.mu.Unlock()
		d.count(b, time.Time{}, nil)
	})
}

// store is the load's change. All that could refuse it has been asked, and nothing has been committed since.
func (l *loading) store(b *store.Batch, after loads.Record) {
	d := l.dataset
	if after.Since < d.files.Since {
		for _, live := range d.live {
			live.SaveProgress(b)
			// If the earlier periods have no room to keep, each scope's charge still finds that out.
			if err := d.account.Extend(live.Version); err != nil {
				d.engine.Log.Warn("a metric has no reservation in the periods of the first load", "metric", live.Name(), "why", err)
			}
		}
	}
	for _, r := range l.runs {
		if len(r.bills()) > 0 {
			b.Fail(d.account.Pay(b, r.bills(), l.By))
			r.storeReleases(b)
		}
		if r.owedBy != nil {
			r.owedBy.Awaited = r.owedBy.Awaited.Without(r.span)
			r.owedBy.SaveProgress(b)
			d.account.Shrink(b, r.owedBy.Version)
		}
	}
	if l.replacesArchive {
		d.archive.Empty(b, spans.Overlap(l.Span, spans.From(d.keptFrom())))
	}
	*d.files = after
	b.Put(loadsKey+d.Name, after)
	for _, live := range l.shed {
		d.engine.Log.Warn("a metric's windows are lost, because the load would take it past its owner's limits", "metric", live.Name())
		d.engine.apply(b, live.Version, catalog.Change{Event: catalog.Lose, At: live.From})
	}
	for _, live := range d.live {
		d.giveUpSettled(b, live)
	}
	d.engine.Audit.Add(b, audit.Record{Principal: l.By, Action: "load", Dataset: d.Name, Target: d.local(l.Span.Start) + "/" + d.local(l.Span.End)})
}
