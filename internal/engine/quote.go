package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Quote says what registering a metric would do, and changes nothing.
func (ms Metrics) Quote(m *metric.Metric, by catalog.Owner) (report.Quote, error) {
	d := ms.e.Dataset(m.Dataset.Name)
	f, refusal := d.checkRegister(ms.e.propose(m, by))
	if isMistake(refusal) {
		return report.Quote{}, refusal
	}
	q := d.quote(m, refusal)
	if f != nil {
		q.History = new(d.Budget.price(f.history.bills()))
		words := fmt.Sprintf("Filling its history costs %v, once.", q.History)
		if by.Analyst {
			words += " The " + m.ScopeName() + " under way is charged at the same time."
		}
		q.Words = slices.Insert(q.Words, 0, words)
		return q, nil
	}
	if old := ms.replacedBy(m); old != "" && refusal == nil {
		q.Words = slices.Insert(q.Words, 0, "This name is in use, so this replaces "+old+".")
	}
	if m.Definition.BackfillFrom != "" {
		q.Words = append(q.Words, "A metric of this name has history already, so backfill_from does nothing.")
	}
	return q, nil
}

// replacedBy names the version that registering m would end, if there is one.
func (ms Metrics) replacedBy(m *metric.Metric) string {
	unlock := ms.e.lockAll()
	defer unlock()
	v := newestCurrent(ms.e.catalog.Versions(m.Name()))
	if v == nil || ms.e.catalog.Unchanged(m) != nil {
		return ""
	}
	return fmt.Sprintf("version %d of %s (owner: %s)", v.Number, v.Name(), v.Owner)
}

// Quote says what a query would cost, and changes nothing.
func (qs Queries) Quote(query Query) (report.Quote, error) {
	r, err := qs.prepare(query)
	if err != nil {
		return report.Quote{}, err
	}
	unlock := qs.d.engine.lockAll()
	refusal := qs.check(r, query.By)
	unlock()
	if isMistake(refusal) {
		return report.Quote{}, refusal
	}
	return qs.d.quoteQuery(r, refusal), nil
}

func (d *Dataset) quoteQuery(r *Run, refusal error) report.Quote {
	q := d.quote(r.parts[0].metric, refusal)
	q.History = new(d.Budget.price(r.bills()))
	q.Words = slices.Insert(q.Words, 0, fmt.Sprintf("This query costs %v, each time that it is asked.", q.History))
	return q
}

// isMistake tells what is wrong with a definition from what does not fit.
func isMistake(err error) bool {
	_, is := errors.AsType[*config.Error](err)
	return is
}

func (d *Dataset) quote(m *metric.Metric, refusal error) report.Quote {
	b := d.Budget.Report()
	q := report.Quote{Plan: m.Explain(m.PeriodCost(d.engine.Now())), Fits: refusal == nil, Left: b.Left()}
	q.Promise = b.Promise
	q.Words = append(q.Words, b.Sentence())
	if refusal != nil {
		q.Refusal = refusal.Error()
	}
	return q
}
