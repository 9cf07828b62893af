package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Orders is all that a releaser tells the workers about one dataset.
type Orders struct {
	Policy    *mask.Policy
	Discovery config.Discovery
	Tripped   bool
	Routes    map[string]Route
	Tables    []Table
}

// Route is what one version of a metric takes from the events of a stretch of time.
type Route struct {
	Definition  config.Metric           `json:"definition"`
	Terms       metric.Terms            `json:"terms"`
	Fields      map[string]config.Field `json:"fields"`
	Span        window.Span             `json:"span"`
	LabelTokens bool                    `json:"label_tokens,omitempty"` // as in its masking
}

// Compile compiles a route's metric under its own masks.
func (r Route) Compile(present *config.Dataset) (*metric.Metric, *config.Error) {
	then := *present
	then.Fields = map[string]config.Field{}
	maps.Copy(then.Fields, present.Fields)
	for name, f := range r.Fields {
		f.Class = config.Internal
		then.Fields[name] = f
	}
	m, err := metric.Recompile(r.Definition, &then, r.Terms)
	if err != nil {
		return nil, err
	}
	m.ExportTokens = !r.LabelTokens && m.ReadsTokens()
	return m, nil
}

// Table tells each shard to keep allowances for some scopes of a version.
//
// A name stands for one life of those allowances. Whatever ends that life takes
// a new name, and the releaser adds up increments under present names only. So
// increments that two tables have bounded never meet in one release.
type Table struct {
	Name   string                 `json:"name"`
	Open   window.Span            `json:"open"` // its start is the closing mark
	Routes map[string]window.Span `json:"routes"`
}

// life names a version's allowances for some whole scopes.
type life struct {
	Span window.Span `json:"span"`
	Name string      `json:"name"`
}

var always = window.Span{Start: math.MinInt64, End: forever}

func (v *version) lives() []life {
	if v.Lives == nil {
		return []life{{always, v.id()}}
	}
	return v.Lives
}

// rename starts a new life for the scopes of a span. The span must begin with
// the oldest open scope or have no end, so that no name is left in two pieces.
func (v *version) rename(span window.Span) {
	lives := []life{{span, v.id() + "/" + strings.ToLower(rand.Text()[:12])}}
	for _, l := range v.lives() {
		for _, outside := range []window.Span{{Start: v.Closed, End: span.Start}, {Start: span.End, End: forever}} {
			if left := overlap(l.Span, outside); left.Start < left.End {
				lives = append(lives, life{left, l.Name})
			}
		}
	}
	v.Lives = slices.DeleteFunc(lives, func(l life) bool { return l.Span.End <= v.Closed })
}

// routes returns a route for each masking under which the version reads events.
func (v *version) routes() map[string]Route {
	routes := map[string]Route{}
	for i, m := range v.Maskings {
		if span := overlap(window.Span{Start: v.From, End: v.Until}, v.maskedSpan(i)); span.Start < span.End {
			routes[fmt.Sprintf("%s/%x/%.8s", v.id(), uint64(m.From), m.metric.Fingerprint)] = Route{m.metric.Definition, v.Terms, m.Fields, span, m.LabelTokens}
		}
	}
	return routes
}

func spansOf(routes map[string]Route) map[string]window.Span {
	spans := map[string]window.Span{}
	for name, r := range routes {
		spans[name] = r.Span
	}
	return spans
}

// Orders returns a dataset's orders. All that they follow from is on disk, so a
// restart never takes one back.
func (e *Engine) Orders(dataset string) (Orders, error) {
	e.committing.Lock()
	defer e.committing.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	d := e.datasets[dataset]
	o := Orders{d.policy.Load(), e.Config().Discovery, d.ledger.Tripped(), map[string]Route{}, nil}
	for _, v := range d.live {
		if o.Tripped {
			break
		}
		routes, open := v.routes(), v.open()
		maps.Copy(o.Routes, routes)
		spans := spansOf(routes)
		open.Start = max(open.Start, v.Marked)
		for _, l := range v.lives() {
			if span := overlap(l.Span, open); span.Start < span.End {
				o.Tables = append(o.Tables, Table{l.Name, span, spans})
			}
		}
	}
	return o, context.Cause(e.failed)
}

// Announce notes that workers are only now told of some routes or tables. Those
// have missed the events so far, so the windows under way are partial.
func (e *Engine) Announce(dataset string, names []string) error {
	now := e.Now().Unix()
	return e.changeLive(dataset, func(v *version) {
		spans := spansOf(v.routes())
		for _, l := range v.lives() {
			spans[l.Name] = overlap(l.Span, v.open())
		}
		for name, span := range spans {
			if slices.Contains(names, name) && span.Start <= now {
				v.WholeFrom = max(v.WholeFrom, now+1)
			}
		}
	})
}

// Mark has the next orders close the windows that are due at a time. Once every
// shard has answered those orders, [Engine.CloseDue] can release them.
func (e *Engine) Mark(dataset string, at time.Time) error {
	ended := at.Add(-e.datasets[dataset].Grace.Duration).Unix()
	return e.changeLive(dataset, func(v *version) { v.Marked = max(v.Marked, v.job.metric.Windows.At(ended).Start) })
}

func (e *Engine) changeLive(dataset string, change func(*version)) error {
	return e.commit(func(b *store.Batch) error {
		for _, v := range e.datasets[dataset].live {
			was := v.progress
			if change(v); v.Marked != was.Marked || v.WholeFrom != was.WholeFrom {
				v.saveProgress(b)
			}
		}
		return nil
	})
}
