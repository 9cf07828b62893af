package engine

import (
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/keyring"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// job is one metric's open scopes and windows.
type job struct {
	metric  *metric.Metric
	noise   mechanism.Noise
	scopes  map[int64]*scope // by start
	windows map[int64]*openWindow

	last      *openWindow // events come mostly in order, so this is likely the next one's too
	increment []int64
	ahead     []window.Person
}

type scope struct {
	window.Span
	allowances *window.Allowances
	key        *keyring.Key // nil until it is first checkpointed
	journal
}

type openWindow struct {
	window.Span
	scope     *scope
	aggregate *mechanism.Aggregate // nil if the window is to be passed over
	journal
}

func newJob(m *metric.Metric, noise mechanism.Noise) *job {
	return &job{
		metric: m, noise: noise,
		scopes: map[int64]*scope{}, windows: map[int64]*openWindow{},
		last: &openWindow{}, increment: make([]int64, m.Plan.Width()),
	}
}

// add bounds the selected events that are dated within open, and adds them to
// their cells. It returns how many were not within it.
func (j *job) add(b *ingest.Batch, s *ingest.Selection, open window.Span) (outside int64) {
	width := len(j.metric.Values)
	for i, row := range s.Rows {
		event := &b.Events[row.Event]
		if !open.Contains(event.Time) {
			outside++
			continue
		}
		if !j.last.Contains(event.Time) {
			j.last = j.windowAt(event.Time)
		}
		w := j.last
		if i%lookAhead == 0 && w.scope != nil {
			j.prefetch(b, s.Rows[i:min(i+lookAhead, len(s.Rows))])
		}
		if w.aggregate != nil && w.scope.allowances.Add(event.Person, b.Cell(row, w.Start), s.Values[i*width:(i+1)*width], j.increment) {
			w.aggregate.Add(b.Key(row), j.increment)
		}
	}
	return outside
}

const lookAhead = 256

func (j *job) prefetch(b *ingest.Batch, rows []ingest.Row) {
	j.ahead = j.ahead[:0]
	for _, row := range rows {
		j.ahead = append(j.ahead, b.Events[row.Event].Person)
	}
	j.last.scope.allowances.Prefetch(j.ahead)
}

func (j *job) windowAt(t int64) *openWindow {
	span := j.metric.Windows.At(t)
	w := j.windows[span.Start]
	if w == nil {
		w = &openWindow{Span: span, scope: j.scopeAt(t), aggregate: mechanism.NewAggregate(j.metric.Plan, j.noise)}
		j.windows[span.Start] = w
	}
	return w
}

func (j *job) scopeAt(t int64) *scope {
	span := j.metric.Scopes.At(t)
	s := j.scopes[span.Start]
	if s == nil {
		allowances, err := window.NewAllowances(j.metric.Plan.Bounds())
		if err != nil {
			panic(err) // a plan's bounds are valid
		}
		s = &scope{Span: span, allowances: allowances}
		j.scopes[span.Start] = s
	}
	return s
}

// release draws a window's release and forgets the window. An empty window is
// released just as a full one is. The caller must have charged for its scope.
func (j *job) release(span window.Span) sink.Release {
	m := j.metric
	aggregate := mechanism.NewAggregate(m.Plan, j.noise)
	if w := j.windows[span.Start]; w != nil {
		aggregate = w.aggregate
	}
	j.forgetWindow(span.Start)

	r := blankRelease(m, span, sink.Suppressed)
	r.GroupBy, r.Renoise = m.Definition.GroupBy, m.Renoise()
	for _, measure := range m.Definition.Measures {
		described := sink.Measure{Name: measure.Name, Whole: measure.Field == ""}
		if measure.Kind == string(mechanism.Mean) {
			described.Within = &[2]float64{*measure.Min, *measure.Max}
		}
		r.Measures = append(r.Measures, described)
	}
	for _, cell := range aggregate.Release(m.Declared) {
		var out sink.Cell
		if len(r.GroupBy) > 0 {
			out.Labels = strings.Split(cell.Group, string(rune(metric.Separator)))
		}
		for _, estimate := range cell.Values {
			out.Estimates, r.Status = append(out.Estimates, sink.Estimate(estimate)), sink.Released
		}
		r.Cells = append(r.Cells, out)
	}
	return r
}

func blankRelease(m *metric.Metric, span window.Span, status sink.Status) sink.Release {
	return sink.Release{
		Metric: m.Name(), Dataset: m.Dataset.Name, Status: status,
		Start: time.Unix(span.Start, 0).UTC(), End: time.Unix(span.End, 0).UTC(),
	}
}

func (j *job) forgetWindow(start int64) {
	delete(j.windows, start)
	j.last = &openWindow{}
}

func (j *job) bytes() (total int64) {
	for _, s := range j.scopes {
		total += s.allowances.Bytes()
	}
	for _, w := range j.windows {
		total += w.aggregate.Bytes()
	}
	return total
}
