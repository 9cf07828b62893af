package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Compile compiles a definition under its dataset's policy and budget as they now stand.
func (e *Engine) Compile(def config.Metric) (*metric.Metric, error) {
	dataset, err := e.Dataset(def.Dataset)
	if err != nil {
		return nil, config.Errorf("dataset", "there is no dataset %q; GET /v1/datasets lists them", def.Dataset)
	}
	m, mistake := metric.Compile(def, dataset)
	if mistake != nil {
		return nil, mistake
	}
	if mistake := m.CheckPaths(); mistake != nil {
		return nil, mistake
	}
	return m, nil
}

// QuoteMetric says what registering a metric would do, and changes nothing.
func (e *Engine) QuoteMetric(m *metric.Metric, by Owner) (report.Quote, error) {
	refusal := e.CheckRegister(m, by)
	if _, isMistake := errors.AsType[*config.Error](refusal); isMistake {
		return report.Quote{}, refusal
	}
	f, err := e.planBackfill(m, by, budget.Cost{})
	if err != nil {
		return report.Quote{}, err
	}
	if f != nil {
		words := "Filling its history costs %v, once."
		if by.Analyst {
			words += " The " + m.ScopeName() + " under way is charged at the same time."
		}
		return e.quote(m, new(f.history.report()), words, refusal)
	}
	quote, err := e.quote(m, nil, "", refusal)
	if old := e.replacedBy(m); old != "" && refusal == nil {
		quote.Words = slices.Insert(quote.Words, 0, "This name is in use, so this replaces "+old+".")
	}
	if m.Definition.BackfillFrom != "" {
		quote.Words = append(quote.Words, "A metric of this name has history already, so backfill_from does nothing.")
	}
	return quote, err
}

// replacedBy names the version that registering m would end, if there is one.
func (e *Engine) replacedBy(m *metric.Metric) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	current := e.current(m.Name())
	if len(current) == 0 || sameAsNewest(current, m) {
		return ""
	}
	v := current[len(current)-1]
	return fmt.Sprintf("version %d of %s (owner: %s)", v.Number, v.name(), v.Owner)
}

// QuoteQuery says what a query would cost, and changes nothing.
func (e *Engine) QuoteQuery(q Query) (report.Quote, error) {
	r, err := e.prepare(q)
	if err != nil {
		return report.Quote{}, err
	}
	e.mu.Lock()
	refusal := e.checkQuery(r, q.By)
	e.mu.Unlock()
	if _, isMistake := errors.AsType[*config.Error](refusal); isMistake {
		return report.Quote{}, refusal
	}
	return e.quote(q.Metric, new(r.report()), "This query costs %v, each time that it is asked.", refusal)
}

// quote puts the cost of reading the archive first, if there is one.
func (e *Engine) quote(m *metric.Metric, history *report.Cost, words string, refusal error) (report.Quote, error) {
	b, err := e.Budget(m.Dataset.Name)
	q := report.Quote{Plan: m.Explain(m.PeriodCost(e.Now())), History: history, Fits: refusal == nil, Left: b.Left()}
	q.Promise = b.Promise
	q.Words = append(q.Words, b.Sentence())
	if history != nil {
		q.Words = slices.Insert(q.Words, 0, fmt.Sprintf(words, history))
	}
	if refusal != nil {
		q.Refusal = refusal.Error()
	}
	return q, err
}
