package engine

import (
	"math"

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
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Run is one pass over files or the archive. It has its own allowances and pays for them.
// Nothing of a run over files is stored or charged before [Run.Commit].
type Run struct {
	dataset *Dataset
	span    window.Span
	parts   []*runPart
}

// runPart is one metric of a run.
type runPart struct {
	metric     *metric.Metric
	allowances *bound.Table
	windows    *accumulate.Windows

	stored  map[int64]sink.Release // the windows that were released before, by their start
	charges []budget.Charge        // one for each scope that has any other window
	paid    []window.Span          // those scopes, as far as they are in the range

	learning *runLearning // if its events wait
	cuts     *cutTally    // if an operator is to be told what its bounds cut off

	results []Result
	drawn   int64 // where they end
}

// Result is one window of a run.
type Result struct {
	sink.Release
	Stored bool // it was released before, and the input was not used for it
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
		if err := r.addPart(m, account.RunHolder(m.Name()), again); err != nil {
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
// for only the periods inside.
func (r *Run) addPart(m *metric.Metric, holder string, again bool) error {
	e := r.dataset.engine
	part := &runPart{metric: m, allowances: bound.New(m), windows: accumulate.New(m, e.Noise), drawn: r.span.Start}
	if m.Plan.Waits() {
		part.learning = &runLearning{history: learn.NewHistory(m), now: r.dataset.now()}
		if err := part.learning.history.Load(e.Store); err != nil {
			return err
		}
	}
	if !again {
		var err error
		part.stored, err = e.Releases.Paid(m.Name(), m.Fingerprint, r.span.Start, r.span.End)
		if err != nil {
			return err
		}
	}
	paidUntil := int64(math.MinInt64)
	for w := range m.Windows.Over(r.span) {
		_, isStored := part.stored[w.Start]
		switch {
		case isStored && m.Steps == 0: // a running total needs the events of all its windows
			part.allowances.Skip(w)
		case !isStored && w.Start >= paidUntil:
			scope := spans.Overlap(m.Scopes.At(w.Start), r.span)
			part.charges = append(part.charges, m.Charge(holder, scope, scope.Start))
			part.paid = append(part.paid, scope)
			paidUntil = scope.End
		}
	}
	r.parts = append(r.parts, part)
	return nil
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
	var metrics []*metric.Metric
	var stages []ingest.Stage
	for _, part := range r.parts {
		if len(part.charges) == 0 {
			continue
		}
		i := len(metrics)
		metrics = append(metrics, part.metric)
		stages = append(stages, func(b *ingest.Batch) { part.add(b, &b.Selections[i], r.span) })
	}
	return ingest.NewRouter(r.dataset.Policy(), metrics, r.dataset.engine.Now).Within(r.span), stages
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
		release, isStored := part.stored[w.Start]
		if !isStored {
			bounds, err := part.boundsOf(scope, ahead, r.dataset.engine.Noise)
			if err != nil {
				return err
			}
			release = part.windows.Detach(w, journal.Nowhere).Release(m, bounds)
			isCut := spans.Overlap(m.Covers(w), r.span) != m.Covers(w)
			release.Partial = isCut || w.End > r.dataset.now()
		}
		part.results = append(part.results, Result{release, isStored})
		part.drawn = w.End
		if w.End == scope.End {
			part.allowances.EndScope(scope.Start, journal.Nowhere)
			part.windows.EndScope(scope, journal.Nowhere)
		}
	}
	return nil
}

// storeReleases adds the run's new releases and surveys, which are paid for, to a batch.
func (r *Run) storeReleases(b *store.Batch) {
	for _, part := range r.parts {
		if part.learning != nil {
			part.learning.history.Save(b)
		}
		for _, result := range part.results {
			if !result.Stored {
				r.dataset.engine.Releases.Append(b, result.Release, part.metric.Fingerprint)
			}
		}
	}
}

// Commit charges for the run and stores its releases, all or nothing, and only
// then returns them, by metric and oldest first.
func (r *Run) Commit() (results []Result, err error) {
	d := r.dataset
	for _, part := range r.parts {
		allRead := func(window.Span) (*bound.Table, error) { return part.allowances, nil }
		if err := r.draw(part, r.span.End, allRead); err != nil {
			return nil, err
		}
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
	for _, part := range r.parts {
		d.engine.Audit.Tally(catalog.AuditRecord(part.metric, "results.read", audit.Operator))
		results = append(results, part.results...)
	}
	return results, nil
}
