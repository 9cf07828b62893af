package engine

import (
	"cmp"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/engine/learn"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/release"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Run is one pass over files or the archive. It has its own allowances and pays for them.
// Nothing of a run over files is stored or charged before [Run.Commit].
type Run struct {
	dataset *Dataset
	span    window.Span
	missing spans.Set // of what it reads from the archive, the time whose files have not come
	parts   []*runPart
}

// runPart is one metric of a run.
type runPart struct {
	metric     *metric.Metric
	allowances *bound.Table
	windows    *accumulate.Windows

	reads window.Span // the run's range, and what the metric looks back to from there
	// unvouched is the part of that for which nothing says that there are files.
	unvouched window.Span
	alone     bool // it is a query's, and reads no release but its own

	stored  map[int64]bool  // the windows that were released before, by their start
	charges []budget.Charge // one for each scope that has any other window
	paid    []window.Span   // those scopes, as far as they are in the range

	learning *runLearning // if its events wait
	cuts     *cutTally    // if an operator is to be told what its bounds cut off
	backlog  *runBacklog  // if it may set events aside

	results resultList
	drawn   int64 // where they end
}

// NewRun prepares a run of some of the dataset's metrics over a range. Unless again
// is set, it leaves out the windows that the same definition has already released.
// It fails at once if the budget cannot cover the rest.
func (d *Dataset) NewRun(metrics []*metric.Metric, span window.Span, again bool) (*Run, error) {
	if err := CheckRange(metrics, span); err != nil {
		return nil, err
	}
	r := &Run{dataset: d, span: span}
	for _, m := range metrics {
		if err := r.addPart(m, account.RunHolder(m.Name()), again, math.MinInt64); err != nil {
			return nil, err
		}
	}
	for _, part := range r.parts {
		if err := part.findUnvouched(d.engine.Releases, span.Start); err != nil {
			return nil, err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.account.Check(r.bills())
	if err != nil {
		for _, m := range metrics {
			d.account.AuditRefusal(m, "charge", audit.Operator)
		}
	}
	return r, err
}

// addPart lays out a metric. Of a scope that the range cuts, it reads and pays
// for only the periods inside. It looks back before the range, but not before earliest.
func (r *Run) addPart(m *metric.Metric, holder string, again bool, earliest int64) error {
	e := r.dataset.engine
	part := &runPart{metric: m, allowances: bound.New(m), windows: accumulate.New(m, e.Noise), drawn: r.span.Start}
	part.reads = window.Span{Start: min(max(m.ReadsFrom(r.span.Start), earliest), r.span.Start), End: r.span.End}
	part.allowances.LookBackOnlyBefore(r.span.Start)
	if m.Plan.Waits() {
		part.learning = &runLearning{history: learn.NewHistory(m), now: r.dataset.now()}
		if err := part.learning.history.Load(e.Store); err != nil {
			return err
		}
	}
	if !again {
		if err := part.loadStored(e.Releases, r.span); err != nil {
			return err
		}
	}
	paidUntil := int64(math.MinInt64)
	for w := range m.Windows.Over(r.span) {
		isStored := part.stored[w.Start]
		switch {
		case isStored && m.Steps == 0: // a running total needs the events of all its windows
			part.allowances.Skip(w)
		case !isStored && w.Start >= paidUntil:
			scope := spans.Overlap(m.Scopes.At(w.Start), r.span)
			part.charges = append(part.charges, m.Charge(holder, scope, part.reads.Start))
			part.paid = append(part.paid, scope)
			paidUntil = scope.End
		}
	}
	r.parts = append(r.parts, part)
	return nil
}

// loadStored finds the windows of a range that the same definition has released.
func (p *runPart) loadStored(log *release.Log, span window.Span) error {
	m := p.metric
	p.stored = map[int64]bool{}
	// A sliding window is stored by its own start, and goes by that of its last step.
	return log.EachPaid(m.Name(), m.Fingerprint, m.Dated(span).Start, span.End, func(head sink.Release) {
		if w := m.Windows.At(head.End.Unix() - 1); span.Contains(w.Start) {
			p.stored[w.Start] = true
		}
	})
}

// findUnvouched finds the time before the range that the metric looks back to, and has
// never released. Files often begin where a first range does, so rows that read it are
// partial. Whether the files really have events there is exact, and must not show.
func (p *runPart) findUnvouched(log *release.Log, from int64) error {
	if p.reads.Start >= from {
		return nil
	}
	m := p.metric
	p.unvouched = window.Span{Start: p.reads.Start, End: from}
	return log.EachPaid(m.Name(), m.Fingerprint, m.Dated(p.unvouched).Start, from, func(head sink.Release) {
		p.unvouched.End = min(p.unvouched.End, m.Windows.At(head.End.Unix()-1).Start)
	})
}

// reads returns the time of the events that the run reads.
func (r *Run) reads() window.Span {
	reads := r.span
	for _, part := range r.parts {
		if len(part.charges) > 0 {
			reads.Start = min(reads.Start, part.reads.Start)
		}
	}
	return reads
}

func (r *Run) bills() (bills account.Bills) {
	for _, part := range r.parts {
		if len(part.charges) > 0 {
			bills = append(bills, account.Bill{Metric: part.metric, Charges: part.charges})
		}
	}
	return bills
}

// Cost returns what the run adds to the lifetime totals. It is nothing if every
// window is stored, and then no input is needed.
func (r *Run) Cost() budget.Cost { return r.bills().Total() }

// Intake returns the router for the run's input, and the stages that take its
// batches. Each metric is a stage, so that they work on different cores.
func (r *Run) Intake() (*ingest.Router, []ingest.Stage) {
	metrics, stages := stagesOf(r)
	return ingest.NewRouter(r.dataset.Policy(), metrics, r.dataset.engine.Now).Within(r.reads()), stages
}

// stagesOf returns the metrics of some runs that need input, and a stage for each.
func stagesOf(runs ...*Run) (metrics []*metric.Metric, stages []ingest.Stage) {
	for _, r := range runs {
		for _, part := range r.parts {
			if len(part.charges) == 0 {
				continue
			}
			i := len(metrics)
			metrics = append(metrics, part.metric)
			stages = append(stages, func(b *ingest.Batch) { part.add(b, &b.Selections[i], r.span) })
		}
	}
	return metrics, stages
}

// drawAll makes every release of a run whose input has ended. Its parts share
// nothing, so they work on different cores.
func (r *Run) drawAll() error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, part := range r.parts {
		group.Go(func() error { return r.draw(part, r.span.End, part.allRead) })
	}
	return group.Wait()
}

// draw makes a part's releases for the scopes that the input up to a time completes,
// and frees them. Nothing may read those before they are paid for.
func (r *Run) draw(part *runPart, upTo int64, ahead readAhead) error {
	m := part.metric
	for w := range m.Windows.Over(window.Span{Start: part.drawn, End: r.span.End}) {
		scope := m.Scopes.At(w.Start)
		if min(scope.End, r.span.End) > upTo {
			break
		}
		result, err := r.result(part, w, ahead)
		if err != nil {
			return err
		}
		part.results.add(result)
		part.drawn = w.End
		if w.End == scope.End {
			for _, ended := range append(part.allowances.Expired(w.End), scope) {
				part.allowances.EndScope(ended, journal.Nowhere)
			}
			part.windows.EndScope(scope, journal.Nowhere)
		}
	}
	return nil
}

// result returns a window's stored release, or else makes one.
func (r *Run) result(part *runPart, w window.Span, ahead readAhead) (Result, error) {
	m := part.metric
	e := r.dataset.engine
	scope := m.Scopes.At(w.Start)
	// Even a stored window's scope takes its events before it ends, since a retention looks back to them.
	if _, err := part.allRead(scope); err != nil {
		return Result{}, err
	}
	if part.stored[w.Start] {
		stored, found, err := e.Releases.PaidAt(m.Name(), m.Fingerprint, m.Dated(w).Start)
		if !found { // it has expired since the run began
			stored = accumulate.Blank(m, w, sink.Lost)
		}
		return Result{Release: stored, Stored: true}, err
	}
	bounds, err := part.boundsOf(scope, ahead, e.Noise)
	if err != nil {
		return Result{}, err
	}
	made, err := r.release(part, w, bounds)
	return Result{Release: made}, err
}

// release draws the noise of a window that has been settled.
func (r *Run) release(part *runPart, w window.Span, bounds mechanism.Learned) (made sink.Release, err error) {
	m := part.metric
	made = part.windows.Detach(w, journal.Nowhere).Release(m, bounds)
	counted := r.span
	if m.Slides > 0 {
		counted = part.reads
	}
	isCut := spans.Overlap(m.Covers(w), counted) != m.Covers(w)
	lacksFiles, unreached := lacking(m, w, r.missing, part.unvouched)
	made.Partial = isCut || lacksFiles || spans.Meet(m.Covers(w), part.unvouched) || w.End > r.dataset.now()

	earlier := func(start int64) (sink.Release, bool) {
		if own, found := part.results.at(start); found {
			return own, true
		}
		if part.alone {
			return sink.Release{}, false
		}
		stored, found, readErr := r.dataset.engine.Releases.PaidAt(m.Name(), m.Fingerprint, start)
		err = cmp.Or(err, readErr)
		return stored, found
	}
	m.Finish(&made, w, metric.Past{WholeFrom: part.reads.Start, Unreached: unreached, Release: earlier})
	return made, err
}

// storeReleases adds the run's new releases and surveys, which are paid for, to a batch.
func (r *Run) storeReleases(b *store.Batch) {
	size := 0
	for _, part := range r.parts {
		size += part.results.storedSize()
		if part.learning != nil {
			part.learning.history.Save(b)
		}
		r.dataset.engine.Releases.AppendAll(b, part.results.unstored, part.metric.Fingerprint)
	}
	b.Grow(size + size/8) // or it would be copied as it grows, and be held twice
}

// Commit charges for the run and stores its releases, all or nothing, and only
// then returns them.
func (r *Run) Commit() (Results, error) {
	d := r.dataset
	if err := r.drawAll(); err != nil {
		return nil, err
	}
	if bills := r.bills(); len(bills) > 0 {
		err := d.commit(func(b *store.Batch) error {
			if err := d.account.Pay(b, bills, audit.Operator); err != nil {
				return err
			}
			r.storeReleases(b)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	results := Results{}
	for _, part := range r.parts {
		d.engine.Audit.Tally(catalog.AuditRecord(part.metric, "results.read", audit.Operator))
		results[part.metric.Name()] = part.results.all
	}
	return results, nil
}
