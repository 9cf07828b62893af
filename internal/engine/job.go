package engine

import (
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// job is one metric's open scopes and windows.
type job struct {
	metric  *metric.Metric
	noise   mechanism.Noise
	live    bool             // people can be erased from it
	shard   bool             // its increments are combined and sent on, and it draws no noise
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

	totals        *mechanism.Totals // of a cumulative metric, in place of its windows' aggregates
	totalsJournal journal
}

type openWindow struct {
	window.Span
	scope     *scope
	aggregate *mechanism.Aggregate // nil on a shard, for a cumulative metric, and where a run has the release already
	journal

	step      int               // in its scope, for a cumulative metric
	additions *window.Additions // for one that is live
	combined  *combined         // on a shard, in place of any accumulators
}

// add gives an increment to whatever adds up the window's.
func (w *openWindow) add(group []byte, increment []int64) {
	switch {
	case w.aggregate != nil:
		w.aggregate.Add(group, increment)
	case w.combined != nil:
		w.combined.add(group, increment)
	default:
		w.scope.totals.Add(group, w.step, increment)
	}
}

// state is what a live window holds, which its journal stores.
type state interface {
	Checkpoint(emit func(part []byte)) (lapped bool)
	Restore(part []byte) error
	Bytes() int64
}

func (w *openWindow) state() state {
	if w.additions != nil {
		return w.additions
	}
	return w.aggregate
}

func newJob(m *metric.Metric, noise mechanism.Noise, live bool) *job {
	return &job{
		metric: m, noise: noise, live: live,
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
		if values := s.Values[i*width : (i+1)*width]; j.metric.Steps > 0 {
			j.addRunning(w, b, row, values)
		} else if (w.aggregate != nil || j.shard) && w.scope.allowances.Add(event.Person, b.Cell(row, w.Start), values, j.increment) {
			w.add(b.Key(row), j.increment)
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
		w = &openWindow{Span: span, scope: j.scopeAt(t)}
		switch {
		case j.shard:
			w.combined = &combined{index: map[string]int{}}
		case j.metric.Steps == 0:
			w.aggregate = mechanism.NewAggregate(j.metric.Plan, j.noise)
		case j.live:
			w.additions = window.NewAdditions(j.metric.Plan.Bounds())
		}
		if j.metric.Steps > 0 {
			w.step = int(j.metric.Windows.Count(window.Span{Start: w.scope.Start, End: span.Start}))
		}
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
		if j.metric.Steps > 0 && !j.shard {
			s.totals = mechanism.NewTotals(j.metric.Plan, j.noise)
		}
		j.scopes[span.Start] = s
	}
	return s
}

// release draws a window's release and forgets the window. An empty window is
// released just as a full one is. The caller must have charged for its scope.
func (j *job) release(span window.Span) sink.Release {
	m := j.metric
	var cells []mechanism.Cell
	switch w := j.windows[span.Start]; {
	case m.Steps > 0:
		if w = j.windowAt(span.Start); w.step >= m.Steps {
			j.forgetWindow(span.Start)
			return blankRelease(m, span, sink.Lost)
		}
		cells = w.scope.totals.Release(w.step, m.Declared)
	case w != nil:
		cells = w.aggregate.Release(m.Declared)
	default:
		cells = mechanism.NewAggregate(m.Plan, j.noise).Release(m.Declared)
	}
	j.forgetWindow(span.Start)

	r := blankRelease(m, span, sink.Suppressed)
	r.GroupBy, r.Renoise, r.Measures = m.Definition.GroupBy, m.Renoise(), metric.Outputs(m.Definition)
	if m.Steps > 0 {
		r.Since = time.Unix(m.Scopes.At(span.Start).Start, 0).UTC()
	}
	for _, cell := range cells {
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

// bytes returns roughly the memory that the job holds.
func (j *job) bytes() int64 {
	const overhead = 400 // of a scope or a window with nothing in it
	total := overhead * int64(len(j.scopes)+len(j.windows))
	for _, s := range j.scopes {
		total += s.allowances.Bytes()
		if s.totals != nil {
			total += s.totals.Bytes()
		}
	}
	for _, w := range j.windows {
		if w.aggregate != nil || w.additions != nil {
			total += w.state().Bytes()
		}
	}
	return total
}

// covers returns the event time that a window's release tells of.
func (j *job) covers(w window.Span) window.Span {
	if j.metric.Steps > 0 {
		w.Start = j.metric.Scopes.At(w.Start).Start
	}
	return w
}
