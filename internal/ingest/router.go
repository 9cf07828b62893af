package ingest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Router knows what a set of metrics needs from one dataset's events, so that
// each event is parsed once. It never changes, and is safe for concurrent use.
type Router struct {
	dataset   *config.Dataset
	tokeniser mask.Tokeniser
	now       func() time.Time
	within    window.Span

	paths     []string // the person, the time, then the metrics' fields
	firstUsed int      // index of the first of those fields
	masks     []config.Mask
	numeric   []bool
	routes    []route
	groupings int
}

// route is one metric's way through a record.
type route struct {
	*metric.Metric
	slots    []int // in paths, of each of the metric's Fields
	grouping int   // the same for metrics that group alike, which share the work
	declared map[string]bool
}

// NewRouter returns a router for metrics of the given dataset.
func NewRouter(dataset *config.Dataset, metrics []*metric.Metric, tokeniser mask.Tokeniser, now func() time.Time) *Router {
	r := &Router{dataset: dataset, tokeniser: tokeniser, now: now, within: window.Span{Start: math.MinInt64, End: math.MaxInt64}}
	r.paths = append([]string{dataset.Person}, dataset.Time.Field...)
	r.firstUsed = len(r.paths)
	r.masks, r.numeric = make([]config.Mask, r.firstUsed), make([]bool, r.firstUsed)

	var groupings []string
	for _, m := range metrics {
		rt := route{Metric: m}
		for _, name := range m.Fields {
			if !slices.Contains(r.paths[r.firstUsed:], name) {
				field := dataset.Fields[name]
				r.paths, r.masks = append(r.paths, name), append(r.masks, field.Mask)
				r.numeric = append(r.numeric, field.Type == config.TypeNumber)
			}
			rt.slots = append(rt.slots, r.firstUsed+slices.Index(r.paths[r.firstUsed:], name))
		}
		grouping := fmt.Sprintf("%q %q", m.Definition.GroupBy, m.Definition.Derive)
		if !slices.Contains(groupings, grouping) {
			groupings = append(groupings, grouping)
		}
		rt.grouping = slices.Index(groupings, grouping)
		if len(m.Definition.Groups) > 0 {
			rt.declared = map[string]bool{}
			for _, key := range m.Declared {
				rt.declared[key] = true
			}
		}
		r.routes = append(r.routes, rt)
	}
	r.groupings = len(groupings)
	return r
}

// Within returns a router that also drops events outside a range.
func (r Router) Within(s window.Span) *Router {
	r.within = s
	return &r
}

// Options returns how to read an input for this router. A header must name the
// person and the time.
func (r *Router) Options() decode.Options {
	o := r.dataset.Input.Options()
	o.Paths, o.Required = r.paths, r.firstUsed
	return o
}

// NewBatch returns an empty batch for this router's workers.
func (r *Router) NewBatch() *Batch {
	b := &Batch{Selections: make([]Selection, len(r.routes)), seen: make([]bool, len(r.paths))}
	for i, rt := range r.routes {
		b.Selections[i].Metric = rt.Metric
	}
	return b
}
