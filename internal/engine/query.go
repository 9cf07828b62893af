package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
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

// checkQuery asks whether a query fits its owner's limits, and its charges what nobody has reserved.
func (e *Engine) checkQuery(r *Run, by Owner) error {
	d := r.dataset
	return cmp.Or(
		d.checkLeastCost(by, cmp.Or(r.mostInAPeriod(), r.Cost())),
		e.checkLoad(by, r.scanLoad(), nil),
		e.checkSparing(d, d.ledger, r.charges),
		e.checkCharges(d, by, r.charges),
	)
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

// PaidQuery is a query that has been charged, and has yet to read.
type PaidQuery struct {
	Cost    report.Cost
	Warning string

	run  *Run
	scan *scan
}

// PayFor charges and audits a query. That comes before it reads anything, since
// even the time that reading takes can tell something. Nothing is refunded,
// whatever becomes of it. Call [PaidQuery.Answer] or [PaidQuery.Abandon] next.
func (e *Engine) PayFor(q Query) (*PaidQuery, error) {
	r, err := e.prepare(q)
	if err != nil {
		return nil, err
	}
	d := r.dataset
	paid := &PaidQuery{run: r, Cost: r.report()}
	err = e.commit(func(b *store.Batch) error {
		if err := cmp.Or(d.checkPolicy(q.Metric), e.checkQuery(r, q.By)); err != nil {
			return err
		}
		b.Fail(d.ledger.Spend(r.charges...))
		r.recordCharges(b, q.By.String())
		e.audit.Add(b, about(q.Metric, "query", q.By.String()))
		paid.Warning = d.warningAfter(r.charges)
		paid.scan = e.beginScan(q.By, r.scanLoad())
		return nil
	})
	if err != nil { // it was refused, or the engine has failed for good
		return nil, err
	}
	return paid, nil
}

// Abandon gives up a query that has not begun to read.
func (q *PaidQuery) Abandon() { q.scan.end() }

// Answer reads the archive, with allowances and noise of the query's own. It
// keeps its pace, however it ends. Call it once.
func (q *PaidQuery) Answer(ctx context.Context) (Answer, error) {
	defer q.scan.end()
	r := q.run
	d, m := r.dataset, r.parts[0].metric
	err := r.engine.paced(func() error {
		d.reading.RLock()
		defer d.reading.RUnlock()
		// Retention may have run, or the policy changed, since the query was paid for.
		if err := d.checkUnchanged(m, r.span); err != nil {
			return err
		}
		return cmp.Or(r.readArchive(ctx, q.scan), d.checkPolicy(m))
	})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return Answer{}, err
	}
	a := Answer{Cost: q.Cost, Warning: q.Warning}
	for _, result := range r.parts[0].results {
		a.Releases = append(a.Releases, result.Release)
	}
	return a, nil
}

// checkUnchanged refuses a range of the archive that can no longer be read as it was planned.
func (d *dataset) checkUnchanged(m *metric.Metric, span window.Span) error {
	if span.Start < d.archive.Marks().Expired {
		return config.Errorf("from", "the start of the range has just expired from the archive; ask again")
	}
	return cmp.Or(d.checkPolicy(m), d.checkAnonymised(m, span))
}

// readArchive reads the run's range a period at a time, and frees each scope as it ends.
func (r *Run) readArchive(ctx context.Context, s *scan) error {
	snapshot, err := r.engine.snapshot(r.dataset)
	if err != nil {
		return err
	}
	part := r.parts[0]
	for period := range r.dataset.archive.Periods.Over(r.span) {
		if part.paid > 0 {
			if err := s.replay(ctx, r.dataset, snapshot, period, 0, part.job, r.span); err != nil {
				return err
			}
		}
		r.draw(period.End)
	}
	return nil
}

// mostInAPeriod returns the most that a run's charges take of one period's budget.
func (r *Run) mostInAPeriod() (most budget.Cost) {
	_, periods := sumCharges(r.charges)
	for _, cost := range periods {
		most = most.Max(cost)
	}
	return most
}

// report sums up a run's charges.
func (r *Run) report() report.Cost {
	total, periods := sumCharges(r.charges)
	return report.Cost{Epsilon: total.Epsilon.Float(), Delta: total.Delta.Float(), Periods: len(periods), EpsilonPerPeriod: r.mostInAPeriod().Epsilon.Float()}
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
		return fmt.Sprintf("Over %d%% of the unreserved budget%s for the period from %s is spent.", worst.Past, report.OfDelta(worst.ForDelta), d.local(where))
	case budget.CauseLifetime:
		return fmt.Sprintf("Over %d%% of the lifetime budget%s is spent.", worst.Past, report.OfDelta(worst.ForDelta))
	}
	return ""
}
