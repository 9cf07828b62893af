package query

import (
	"cmp"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Request is a metric's definition, and the range to work it out over.
type Request struct {
	config.Metric
	Name       string       `json:"name,omitempty" doc:"What its rows are called; query by default"`
	From       config.Label `json:"from" doc:"A date or a time, in the dataset's zone, or epoch time"`
	To         config.Label `json:"to" doc:"Not included"`
	Background bool         `json:"background,omitempty" doc:"Answer 202 at once; GET the Location for its state and rows"`
}

// Compile checks a request.
func (r Request) Compile(e *engine.Engine, by catalog.Owner) (engine.Query, error) {
	r.Metric.Name = cmp.Or(r.Name, "query")
	r.BackfillFrom = "" // a query's range is From and To
	m, err := e.Metrics.Compile(r.Metric)
	if err != nil {
		return engine.Query{}, err
	}
	from, fromMistake := m.Dataset.ParseTime("from", string(r.From))
	to, toMistake := m.Dataset.ParseTime("to", string(r.To))
	if mistake := cmp.Or(fromMistake, toMistake); mistake != nil {
		return engine.Query{}, mistake
	}
	if from >= to {
		return engine.Query{}, config.Errorf("to", "must be after from, and is not included")
	}
	return engine.Query{Metric: m, Span: window.Span{Start: from, End: to}, By: by}, nil
}
