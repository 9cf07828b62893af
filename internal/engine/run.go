package engine

import (
	"fmt"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/audit"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

const maxRunWindows = 1_000_000

// RangeError is a range that a run cannot cover.
type RangeError struct{ Problem string }

func (e *RangeError) Error() string { return e.Problem }

// CheckRange refuses a range that splits a scope of any of the metrics, and
// names one that fits. A second run over the rest of a scope would give people
// a second allowance in it.
func CheckRange(metrics []*metric.Metric, span window.Span) error {
	if span.Start >= span.End {
		return &RangeError{"--from must be before --to, which is not included"}
	}
	var splitter *metric.Metric
	for _, m := range metrics {
		if m.Windows.Count(span) > maxRunWindows {
			return &RangeError{fmt.Sprintf("the range holds more than %d windows of %s; run it in parts", maxRunWindows, m.Name())}
		}
		if widen(span, m) != span {
			splitter = m
		}
	}
	if splitter == nil {
		return nil
	}
	fit := span
	for range 1000 { // weeks and months take a while to meet
		for _, m := range metrics {
			fit = widen(fit, m)
		}
	}
	show := func(t int64) string {
		local := time.Unix(t, 0).In(splitter.Windows.Zone)
		if h, m, s := local.Clock(); h+m+s == 0 {
			return local.Format(time.DateOnly)
		}
		return local.Format(time.RFC3339)
	}
	return &RangeError{fmt.Sprintf("the range splits a %s of %v, which the metric %s needs whole; use --from %s --to %s",
		splitter.ScopeName(), splitter.Scopes.Size, splitter.Name(), show(fit.Start), show(fit.End))}
}

func widen(span window.Span, m *metric.Metric) window.Span {
	return window.Span{Start: m.Scopes.At(span.Start).Start, End: m.Scopes.At(span.End - 1).End}
}

// Run is one pass over files. It has its own allowances and pays for them, and
// nothing of it is stored or charged before [Run.Commit].
type Run struct {
	engine  *Engine
	dataset *dataset
	span    window.Span
	parts   []runPart
	charges []budget.Charge
}

type runPart struct {
	*job
	stored map[int64]sink.Release
	scopes int // that it pays for; none if every window is stored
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
	r := &Run{engine: e, dataset: e.datasets[metrics[0].Dataset.Name], span: span}
	for _, m := range metrics {
		part := runPart{job: newJob(m, e.Noise)}
		if !again {
			var err error
			if part.stored, err = e.releases.Paid(m.Name(), m.Fingerprint, span.Start, span.End); err != nil {
				return nil, err
			}
		}
		paidUntil := span.Start
		for w := range m.Windows.Over(span) {
			if _, ok := part.stored[w.Start]; ok {
				part.windows[w.Start] = &openWindow{Span: w}
			} else if w.Start >= paidUntil {
				scope := m.Scopes.At(w.Start)
				r.charges, paidUntil = append(r.charges, m.Charge(m.Name()+" (run)", scope, scope.Start)), scope.End
				part.scopes++
			}
		}
		r.parts = append(r.parts, part)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	err := r.dataset.ledger.Check(r.charges...)
	for i := 0; err != nil && i < len(metrics); i++ {
		e.auditRefusal(metrics[i], "charge", audit.Operator)
	}
	return r, r.dataset.explain(err)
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
		if i := len(metrics); part.scopes > 0 {
			metrics = append(metrics, part.metric)
			stages = append(stages, func(b *ingest.Batch) { part.add(b, &b.Selections[i], r.span) })
		}
	}
	return ingest.NewRouter(r.dataset.policy.Load(), metrics, r.engine.Now).Within(r.span), stages
}

// Commit charges for the run and stores its releases, all or nothing, and only
// then returns them, by metric and oldest first.
func (r *Run) Commit() ([]Result, error) {
	var results []Result
	for _, part := range r.parts {
		r.engine.audit.Tally(about(part.metric, "results.read", audit.Operator))
		for w := range part.metric.Windows.Over(r.span) {
			release, stored := part.stored[w.Start]
			if !stored {
				release = part.release(w)
				release.Partial = w.End > r.engine.Now().Unix()
			}
			results = append(results, Result{release, stored})
		}
	}
	if len(r.charges) == 0 {
		return results, nil
	}
	err := r.engine.commit(func(b *store.Batch) error {
		if err := r.dataset.ledger.Spend(r.charges...); err != nil {
			return r.dataset.explain(err)
		}
		fingerprints := map[string]string{}
		for _, part := range r.parts {
			fingerprints[part.metric.Name()] = part.metric.Fingerprint
			if part.scopes > 0 {
				r.engine.auditCharge(b, part.metric, audit.Operator, part.metric.Price.Inside.Times(int64(part.scopes)), part.scopes)
			}
		}
		for _, result := range results {
			if !result.Stored {
				r.engine.releases.Append(b, result.Release, fingerprints[result.Metric])
			}
		}
		r.dataset.save(b, r.charges...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}
