package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/report"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// queryHolder starts the ledger's name for all that one owner's queries spend.
const queryHolder = "queries of "

// Query is one question to the archive.
type Query struct {
	Metric *metric.Metric
	Span   window.Span
	By     Owner
}

// Answer is a query's releases, which are paid for.
type Answer struct {
	Releases []sink.Release `json:"releases"`
	Cost     report.Cost    `json:"cost"`
	Warning  string         `json:"warning,omitempty"`
}

// archiveRun lays out a run over the archive. It leaves out, and so does not pay
// for, what has expired and what no event can be dated in yet.
func (e *Engine) archiveRun(d *dataset, m *metric.Metric, span window.Span, holder string, again bool) (*Run, error) {
	now := e.Now()
	latest := now.Add(d.MaxFuture.Duration).Unix()
	span = overlap(span, window.Span{Start: d.keptFrom(now), End: min(m.Scopes.At(latest).End, d.archive.Periods.At(latest).End)})
	span.End = max(span.End, span.Start)
	if m.Windows.Count(span) > maxQueryRows/int64(max(1, len(m.Declared))) {
		return nil, config.Errorf("window", "the range holds more than %d windows, times the declared groups; choose longer windows, or ask in parts", maxQueryRows)
	}
	if err := d.checkAnonymised(m, span); err != nil {
		return nil, err
	}
	return e.newRun([]*metric.Metric{m}, span, again, func(*metric.Metric) string { return holder })
}

const maxQueryRows = 200_000

func (e *Engine) prepare(q Query) (*Run, error) {
	d, err := e.archived(q.Metric.Dataset.Name)
	if err != nil {
		return nil, err
	}
	if err := e.checkMaxCells(q.Metric, q.By); err != nil {
		return nil, err
	}
	r, err := e.archiveRun(d, q.Metric, q.Span, queryHolder+q.By.Name, true)
	if err == nil && len(r.charges) == 0 {
		return nil, config.Errorf("from", "the archive has nothing in this range; it keeps from %s until now", d.local(d.keptFrom(e.Now())))
	}
	return r, err
}

// checkQuery asks whether a query's charges fit what nobody has reserved.
func (e *Engine) checkQuery(r *Run, by Owner) error {
	d := r.dataset
	return cmp.Or(e.checkSparing(d, d.ledger, r.charges), e.checkCharges(d, by, r.charges))
}

// checkSparing checks charges beside what the running metrics have yet to spend
// in this period, since the lifetime budget has no reservations of its own.
func (e *Engine) checkSparing(d *dataset, ledger *budget.Ledger, charges []budget.Charge) error {
	var kept budget.Charge
	for _, h := range ledger.Holdings(d.periodAt(e.Now().Unix())) {
		kept.Lifetime = kept.Lifetime.Plus(h.Reserved)
	}
	return d.explain(ledger.Check(append([]budget.Charge{kept}, charges...)...))
}

// Ask answers a query from the archive, with allowances and noise of its own.
// It tells progress of each period read, and has keep store the answer in the
// commit that pays for it. If ctx ends first, nothing is charged.
func (e *Engine) Ask(ctx context.Context, q Query, progress func(done, periods int), keep func(*store.Batch, Answer)) (a Answer, err error) {
	d, err := e.archived(q.Metric.Dataset.Name)
	if err != nil {
		return a, err
	}
	d.reading.RLock()
	defer d.reading.RUnlock()
	r, err := e.prepare(q)
	if err != nil {
		return a, err
	}
	e.mu.Lock()
	err = e.checkQuery(r, q.By)
	e.mu.Unlock()
	if err == nil {
		err = r.readArchive(ctx, progress)
	}
	if err != nil {
		return a, err
	}

	for _, result := range r.parts[0].results {
		a.Releases = append(a.Releases, result.Release)
	}
	err = e.commit(func(b *store.Batch) error {
		if err := cmp.Or(ctx.Err(), d.checkPolicy(q.Metric), e.checkQuery(r, q.By)); err != nil {
			return err
		}
		b.Fail(d.ledger.Spend(r.charges...))
		d.save(b, r.charges...)
		a.Cost, a.Warning = r.report(), d.warningAfter(r.charges)
		e.auditCharge(b, q.Metric, q.By.String(), r.Cost(), len(r.charges))
		e.audit.Add(b, about(q.Metric, "query", q.By.String()))
		keep(b, a)
		return nil
	})
	if err != nil {
		return Answer{}, err
	}
	return a, nil
}

// readArchive reads the run's range a period at a time, and frees each scope as it ends.
func (r *Run) readArchive(ctx context.Context, progress func(done, periods int)) error {
	snapshot, err := r.engine.snapshot(r.dataset)
	router, stages := r.Intake()
	periods, done := r.dataset.archive.Periods, 0
	total := int(periods.Count(r.span))
	for period := range periods.Over(r.span) {
		if progress(done, total); err == nil && len(stages) > 0 {
			err = cmp.Or(ctx.Err(), replay(ctx, snapshot, period.Start, router, stages))
		}
		if done++; err != nil {
			return err
		}
		r.draw(period.End)
	}
	progress(done, total)
	return err
}

// report sums up a run's charges.
func (r *Run) report() report.Cost {
	total, periods := sumCharges(r.charges)
	var most budget.Cost
	for _, cost := range periods {
		most = most.Max(cost)
	}
	return report.Cost{Epsilon: total.Epsilon.Float(), Delta: total.Delta.Float(), Periods: len(periods), EpsilonPerPeriod: most.Epsilon.Float()}
}

// warningAfter tells of the fullest budget that some charges have drawn on.
func (d *dataset) warningAfter(charges []budget.Charge) string {
	worst, where := d.ledger.Warning(0), int64(0)
	for _, c := range charges {
		for _, start := range c.Periods {
			if w := d.ledger.Warning(start); w.Past > worst.Past {
				worst, where = w, start
			}
		}
	}
	switch worst.Cause {
	case budget.CausePeriod:
		return fmt.Sprintf("Over %d%% of the unreserved budget for the period from %s is spent.", worst.Past, d.local(where))
	case budget.CauseLifetime:
		return fmt.Sprintf("Over %d%% of the lifetime budget is spent.", worst.Past)
	}
	return ""
}
