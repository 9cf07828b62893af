package engine

import (
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// FileQuery is an operator's query over files. Like a run, it reads first and then pays.
// Like any query, it has allowances and noise of its own, and its releases go to no
// sink and into no metric's results, whatever its name.
type FileQuery struct {
	run   *Run
	query Query
}

// OverFiles lays out a query over files. It leaves out, and so does not pay for, what
// no event can be dated in yet.
func (qs Queries) OverFiles(q Query) (*FileQuery, error) {
	d := qs.d
	span := window.Span{Start: q.Span.Start, End: min(q.Span.End, d.latestEnd(q.Metric))}
	if span.Start >= span.End {
		return nil, config.Errorf("from", "the range has not begun; choose one in the past")
	}
	if err := checkQueryRows(q.Metric, span); err != nil {
		return nil, err
	}
	r := &Run{dataset: d, span: span}
	if err := r.addPart(q.Metric, account.QueryHolder(q.By), true, math.MinInt64); err != nil {
		return nil, err
	}
	part := r.parts[0]
	part.alone = true
	part.unvouched = window.Span{Start: part.reads.Start, End: span.Start}
	return &FileQuery{run: r, query: q}, nil
}

// fits returns the budget's refusal, if it cannot cover the query.
func (f *FileQuery) fits() error {
	d := f.run.dataset
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.account.Check(f.run.bills())
}

// Quote says what the query would cost, and changes nothing.
func (f *FileQuery) Quote() report.Quote { return f.run.dataset.quoteQuery(f.run, f.fits()) }

// Answer has read give the input to a router's stages, and then charges and audits the
// query. If the budget refuses, nothing is read, and if read fails, nothing is charged.
func (f *FileQuery) Answer(read func(*ingest.Router, []ingest.Stage) error) (Answer, error) {
	d := f.run.dataset
	part := f.run.parts[0]
	by := f.query.By.String()
	if err := f.fits(); err != nil {
		d.account.AuditRefusal(part.metric, "query", by)
		return Answer{}, err
	}
	if err := read(f.run.Intake()); err != nil {
		return Answer{}, err
	}
	if err := f.run.drawAll(); err != nil {
		return Answer{}, err
	}

	cost := f.run.Price()
	var warning string
	err := d.commit(func(b *store.Batch) error {
		bills := f.run.bills()
		if err := d.account.Pay(b, bills, by); err != nil {
			return err
		}
		record := catalog.AuditRecord(part.metric, "query", by)
		record.Detail = "over files"
		d.engine.Audit.Add(b, record)
		warning = d.account.WarningAfter(bills)
		return nil
	})
	if err != nil {
		return Answer{}, err
	}
	d.engine.Audit.Tally(catalog.AuditRecord(part.metric, "results.read", by))
	return f.run.answer(cost, warning), nil
}
