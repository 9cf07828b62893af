package engine

import (
	"cmp"
	"context"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	maxQueryRows = 200_000
	// Each of these is priced before anything is paid, so there must be few.
	maxLookBacks = 50_000
)

// lookBacks returns about how many charges to earlier times each of a metric's scopes makes.
func lookBacks(m *metric.Metric, periods window.Grid, t int64) int64 {
	return periods.Count(m.Dated(m.Scopes.At(t))) * int64(max(len(m.Retentions()), 1))
}

// Queries answers questions from a dataset's archive, each with allowances and noise of its own.
type Queries struct{ d *Dataset }

// Query is one question to the archive.
type Query struct {
	Metric *metric.Metric
	Span   window.Span
	By     catalog.Owner
}

// Answer is a query's releases, which are paid for.
type Answer struct {
	Releases []sink.Release `json:"releases"`
	Cost     report.Cost    `json:"cost"`
	Warning  string         `json:"warning,omitempty"`
	Read     window.Span    `json:"-"` // the part of the range that exists
}

// archiveRun lays out a run over the archive. It leaves out, and so does not pay
// for, what has expired and what no event can be dated in yet.
func (d *Dataset) archiveRun(m *metric.Metric, span window.Span, holder string, again bool) (*Run, error) {
	span = spans.Overlap(span, d.archived(m))
	span.End = max(span.End, span.Start)
	if err := checkQueryRows(m, span); err != nil {
		return nil, err
	}
	if m.LooksBack() && m.Scopes.Count(span) > maxLookBacks/lookBacks(m, d.archive.Periods, span.Start) {
		return nil, config.Errorf("window", "the range's windows would look back to more than %d periods and origins in all; choose longer windows or fewer offsets, or ask in parts", maxLookBacks)
	}
	if err := d.checkAnonymised(m, span); err != nil {
		return nil, err
	}
	r := &Run{dataset: d, span: span}
	if err := r.addPart(m, holder, again, d.followsFrom()); err != nil {
		return nil, err
	}
	if loaded, waits := d.loaded(); waits {
		r.missing = loaded.Gaps(r.parts[0].reads)
	}
	return r, nil
}

// archived returns the time that the archive can have events for.
func (d *Dataset) archived(m *metric.Metric) window.Span {
	span := window.Span{Start: d.keptFrom(), End: d.latestEnd(m)}
	loaded, waits := d.loaded()
	switch {
	case !waits:
		return span
	case len(loaded) == 0:
		return window.Span{Start: span.End, End: span.End}
	}
	return spans.Overlap(span, loaded.Hull())
}

// latestEnd returns the end of the last scope, and period, that an event can be dated in yet.
func (d *Dataset) latestEnd(m *metric.Metric) int64 {
	latest := d.engine.Now().Add(d.settings.MaxFuture.Duration).Unix()
	return min(m.Scopes.At(latest).End, d.archive.Periods.At(latest).End)
}

func checkQueryRows(m *metric.Metric, span window.Span) error {
	if m.Windows.Count(span) > maxQueryRows/int64(max(1, len(m.Declared))) {
		return config.Errorf("window", "the range holds more than %d windows, times the declared groups; choose longer windows, or ask in parts", maxQueryRows)
	}
	return nil
}

func (qs Queries) prepare(q Query) (*Run, error) {
	d := qs.d
	if err := cmp.Or(d.needArchive("dataset"), catalog.CheckMaxCells(q.Metric, q.By, d.engine.Config().Limits)); err != nil {
		return nil, err
	}
	r, err := d.archiveRun(q.Metric, q.Span, account.QueryHolder(q.By), true)
	if err != nil {
		return nil, err
	}
	if len(r.bills()) == 0 && d.settings.ClosesOnLoad() {
		return nil, config.Errorf("from", "the archive has nothing in this range; it has what has been loaded, from %s on", d.local(d.keptFrom()))
	}
	if len(r.bills()) == 0 {
		return nil, config.Errorf("from", "the archive has nothing in this range; it keeps from %s until now", d.local(d.keptFrom()))
	}
	r.parts[0].alone = true
	return r, nil
}

// check asks whether a query fits its owner's limits and the budget. It needs every dataset's lock.
func (qs Queries) check(r *Run, by catalog.Owner) error {
	return cmp.Or(qs.d.account.CheckQuery(r.bills(), by), qs.d.engine.checkWorkload(by, r.scanWorkload(), nil))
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
func (qs Queries) PayFor(q Query) (*PaidQuery, error) {
	d := qs.d
	r, err := qs.prepare(q)
	if err != nil {
		return nil, err
	}
	bills := r.bills()
	paid := &PaidQuery{run: r, Cost: r.Price()}
	err = d.commitAcross(func(b *store.Batch) error {
		if err := cmp.Or(d.checkPolicy(q.Metric), qs.check(r, q.By)); err != nil {
			return err
		}
		if err := d.account.Pay(b, bills, q.By.String()); err != nil {
			return err
		}
		d.engine.Audit.Add(b, catalog.AuditRecord(q.Metric, "query", q.By.String()))
		paid.Warning = d.account.WarningAfter(bills)
		paid.scan = d.beginScan(q.By, r.scanWorkload())
		return nil
	})
	if err != nil { // it was refused, or the engine has failed for good
		return nil, err
	}
	return paid, nil
}

// Abandon gives up a query that has not begun to read.
func (q *PaidQuery) Abandon() { q.scan.end() }

// Answer reads the archive. It keeps its pace, however it ends. Call it once.
func (q *PaidQuery) Answer(ctx context.Context) (Answer, error) {
	defer q.scan.end()
	d := q.run.dataset
	part := q.run.parts[0]
	err := q.scan.paced(func() error {
		d.reading.RLock()
		defer d.reading.RUnlock()
		// Retention may have run, or the policy changed, since the query was paid for.
		if err := d.checkUnchanged(part.metric, part.reads); err != nil {
			return err
		}
		return cmp.Or(q.scan.read(ctx, q.run), d.checkPolicy(part.metric))
	})
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return Answer{}, err
	}
	return q.run.answer(q.Cost, q.Warning), nil
}

// answer returns the releases of a query's run, which must be drawn and paid for.
func (r *Run) answer(cost report.Cost, warning string) Answer {
	a := Answer{Cost: cost, Warning: warning, Read: r.span}
	for result := range r.parts[0].results.all {
		a.Releases = append(a.Releases, result.Release)
	}
	return a
}

// checkUnchanged refuses a range of the archive that can no longer be read as it was planned.
func (d *Dataset) checkUnchanged(m *metric.Metric, span window.Span) error {
	if span.Start < d.archive.Marks().Expired {
		return config.Errorf("from", "the start of the range has just expired from the archive; ask again")
	}
	return cmp.Or(d.checkPolicy(m), d.checkAnonymised(m, span))
}
