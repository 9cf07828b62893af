package engine

import (
	"math"

	"github.com/noisefloor-dp/noisefloor/budget"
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
	engine  *Engine
	dataset *dataset
	span    window.Span
	parts   []*runPart
	charges []budget.Charge
}

type runPart struct {
	*job
	stored map[int64]sink.Release
	paid   int // the scopes that it pays for; none if every window is stored

	results []Result
	drawn   int64 // where they end
}

// Result is one window of a run.
type Result struct {
	sink.Release
	Stored bool // it was released before, and the input was not used for it
}

// NewRun prepares a run of metrics of one dataset over a range. Unless again is
// set, it leaves out the windows that the same definition has already released.
// It fails at once if the budget cannot cover the rest.
func (e *Engine) NewRun(metrics []*metric.Metric, span window.Span, again bool) (*Run, error) {
	if err := CheckRange(metrics, span); err != nil {
		return nil, err
	}
	r, err := e.newRun(metrics, span, again, func(m *metric.Metric) string { return runHolder(m.Name()) })
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	err = r.dataset.ledger.Check(r.charges...)
	for i := 0; err != nil && i < len(metrics); i++ {
		e.auditRefusal(metrics[i], "charge", audit.Operator)
	}
	return r, r.dataset.explain(err)
}

// newRun lays out a run. Of a scope that the range cuts, it reads and pays for
// only the periods inside.
func (e *Engine) newRun(metrics []*metric.Metric, span window.Span, again bool, holder func(*metric.Metric) string) (*Run, error) {
	r := &Run{engine: e, dataset: e.datasets[metrics[0].Dataset.Name], span: span}
	for _, m := range metrics {
		part := &runPart{job: newJob(m, e.Noise, false), drawn: span.Start}
		if !again {
			var err error
			if part.stored, err = e.releases.Paid(m.Name(), m.Fingerprint, span.Start, span.End); err != nil {
				return nil, err
			}
		}
		paidUntil := int64(math.MinInt64)
		for w := range m.Windows.Over(span) {
			if _, ok := part.stored[w.Start]; ok && m.Steps == 0 { // a running total needs the events of all its windows
				part.windows[w.Start] = &openWindow{Span: w}
			} else if !ok && w.Start >= paidUntil {
				scope := overlap(m.Scopes.At(w.Start), span)
				r.charges, paidUntil = append(r.charges, m.Charge(holder(m), scope, scope.Start)), scope.End
				part.paid++
			}
		}
		r.parts = append(r.parts, part)
	}
	return r, nil
}

// Cost returns what the run adds to the lifetime totals. It is nothing if every
// window is stored, and then no input is needed.
func (r *Run) Cost() (total budget.Cost) {
	for _, c := range r.charges {
		total = total.Plus(c.Lifetime)
	}
	return total
}

// Intake returns the router for the run's input, and the stages that take its batches.
func (r *Run) Intake() (*ingest.Router, []ingest.Stage) {
	var metrics []*metric.Metric
	var stages []ingest.Stage
	for _, part := range r.parts {
		if i := len(metrics); part.paid > 0 {
			metrics = append(metrics, part.metric)
			stages = append(stages, func(b *ingest.Batch) { part.add(b, &b.Selections[i], r.span) })
		}
	}
	return ingest.NewRouter(r.dataset.policy.Load(), metrics, r.engine.Now).Within(r.span), stages
}

// draw makes the releases of the scopes that the input up to a time completes,
// and frees them. Nothing may read those before they are paid for.
func (r *Run) draw(upTo int64) {
	for _, part := range r.parts {
		for w := range part.metric.Windows.Over(window.Span{Start: part.drawn, End: r.span.End}) {
			scope := part.metric.Scopes.At(w.Start)
			if min(scope.End, r.span.End) > upTo {
				break
			}
			release, stored := part.stored[w.Start]
			if !stored {
				release = part.release(w)
				release.Partial = overlap(part.covers(w), r.span) != part.covers(w) || w.End > r.engine.Now().Unix()
			}
			part.results, part.drawn = append(part.results, Result{release, stored}), w.End
			if w.End == scope.End {
				delete(part.scopes, scope.Start)
			}
		}
	}
}

// recordCharges adds the run's charges, which the ledger has taken, to a batch.
func (r *Run) recordCharges(b *store.Batch, by string) {
	for _, part := range r.parts {
		if part.paid > 0 {
			r.engine.auditCharge(b, part.metric, by, part.metric.Price.Inside.Times(int64(part.paid)), part.paid)
		}
	}
	r.dataset.save(b, r.charges...)
}

// storeReleases adds the run's new releases, which are paid for, to a batch.
func (r *Run) storeReleases(b *store.Batch) {
	for _, part := range r.parts {
		for _, result := range part.results {
			if !result.Stored {
				r.engine.releases.Append(b, result.Release, part.metric.Fingerprint)
			}
		}
	}
}

// Commit charges for the run and stores its releases, all or nothing, and only
// then returns them, by metric and oldest first.
func (r *Run) Commit() (results []Result, err error) {
	if r.draw(r.span.End); len(r.charges) > 0 {
		err = r.engine.commit(func(b *store.Batch) error {
			if err := r.dataset.ledger.Spend(r.charges...); err != nil {
				return r.dataset.explain(err)
			}
			r.recordCharges(b, audit.Operator)
			r.storeReleases(b)
			return nil
		})
	}
	for i := 0; err == nil && i < len(r.parts); i++ {
		r.engine.audit.Tally(about(r.parts[i].metric, "results.read", audit.Operator))
		results = append(results, r.parts[i].results...)
	}
	return results, err
}
