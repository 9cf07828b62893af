package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/metric/sql"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Request is a metric's definition, and the range to work it out over.
type Request struct {
	config.Metric
	Name       string       `json:"name,omitempty" doc:"What its rows are called; query by default"`
	From       config.Label `json:"from,omitempty" doc:"A date or a time, in the dataset's zone, or epoch time. SQL may give the range in WHERE instead"`
	To         config.Label `json:"to,omitempty" doc:"Not included; now by default"`
	Background bool         `json:"background,omitempty" doc:"Answer 202 at once; GET the Location for its state and rows"`
}

// Asker is who asks a query, and of what.
type Asker struct {
	By   catalog.Owner
	Sees func(dataset string) bool
	// Admit is told the dataset before anything is said about that, and may refuse. It can be nil.
	Admit     func(dataset string) error
	OverFiles bool // and not over the archive
}

// Compile checks a request.
func (r Request) Compile(e *engine.Engine, asker Asker) (Question, error) {
	r.Metric.Name = cmp.Or(r.Name, "query")
	r.BackfillFrom = ""  // a query's range is From and To
	r.Background = false // which is no part of the question
	now := e.Now()
	translated := sql.Query{Definition: r.Metric, Range: spans.Always}
	var mistake *config.Error
	if r.SQL != "" {
		translated, mistake = sql.TranslateQuery(r.Metric, metric.Schema(e.Config(), asker.Sees), now)
	}
	def := translated.Definition
	if asker.Admit != nil && (def.Dataset != "" || mistake == nil) {
		if err := asker.Admit(def.Dataset); err != nil {
			return Question{}, err
		}
	}
	dataset := e.Config().Dataset(def.Dataset)
	if mistake == nil && dataset == nil {
		mistake = config.Errorf("dataset", "there is no dataset %q; GET /v1/datasets lists them", def.Dataset)
	}
	if mistake != nil {
		return Question{}, mistake
	}

	q := Question{definition: def, decimals: translated.Decimals, present: now.Unix() + 1}
	q.By = asker.By
	if q.asked, mistake = r.span(dataset, translated.Range, q.present, asker.OverFiles); mistake != nil {
		return Question{}, mistake
	}
	q.Span = q.asked
	if q.isWhole() {
		q.Span = readable(dataset, q.asked, now, asker.OverFiles)
		if def.Window, mistake = windowOver(dataset, q.Span); mistake != nil {
			return Question{}, mistake
		}
	}
	m, err := e.Metrics.Compile(def)
	if err != nil {
		return Question{}, err
	}

	// A standing metric picks among each window's rows, and a query among them all.
	unpicked := *m
	unpicked.Pick = nil
	q.Metric = &unpicked
	q.pick = m.Pick
	q.request = r
	q.identity = r.identity(q)
	r.Metric.Name = ""
	r.Description = ""
	q.meaning = r.identity(q)
	return q, nil
}

// span returns what From and To leave of the range in a statement's WHERE.
func (r Request) span(dataset *config.Dataset, inWhere window.Span, present int64, overFiles bool) (window.Span, *config.Error) {
	given := spans.Always
	var fromMistake, toMistake *config.Error
	if r.From != "" {
		given.Start, fromMistake = dataset.ParseTime("from", string(r.From))
	}
	if r.To != "" {
		given.End, toMistake = dataset.ParseTime("to", string(r.To))
	}
	if mistake := cmp.Or(fromMistake, toMistake); mistake != nil {
		return given, mistake
	}
	advice := func(comparison string) string {
		if r.SQL == "" {
			return "give a date or a time, such as 2026-03-01"
		}
		return fmt.Sprintf("give a date or a time, or write WHERE %s %s '2026-03-01'", dataset.Time.Field[0], comparison)
	}

	span := spans.Overlap(given, inWhere)
	switch {
	case span.Start == spans.Always.Start:
		return span, config.Errorf("from", "a query pays for every period in its range, so that needs a start; %s", advice(">="))
	case span.End == spans.Always.End && overFiles:
		return span, config.Errorf("to", "the range needs an end, which cannot come from the files since that would reveal their last event; %s", advice("<"))
	case span.End == spans.Always.End:
		span.End = present
	}
	switch {
	case span.Start < span.End:
		return span, nil
	case r.To == "" && inWhere.End == spans.Always.End:
		return span, config.Errorf("from", "the range has not begun; choose one in the past")
	case given.Start < given.End:
		return span, config.Errorf("from", "from and to have no time in common with the range in WHERE; give the range in only one place")
	}
	return span, config.Errorf("to", "must be after from, and is not included")
}

// identity returns a text that is the same for a query and its retry. Where the clock
// decides the range, or may, it is of the request as that was sent.
func (r Request) identity(q Question) string {
	definition, _ := json.Marshal(r.Metric) // it came as JSON or YAML
	if r.SQL != "" || r.To == "" {
		return fmt.Sprintf("%s %q %q", definition, r.From, r.To)
	}
	return fmt.Sprint(string(definition), q.asked)
}

// isWhole reports whether the query has one row for each group, over all its range.
// What looks back to earlier windows needs windows.
func (q Question) isWhole() bool {
	def := q.definition
	looksBack := slices.ContainsFunc(def.Measures, func(m config.Measure) bool { return len(m.After) > 0 || m.Lag != "" })
	return def.Window == "" && def.Every == "" && !def.Cumulative && !looksBack
}
