package engine

import (
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Coverage notes which scopes of a range the input has events in. That is exact,
// so it is for the operator alone.
type Coverage struct {
	metrics []*coveredMetric
}

type coveredMetric struct {
	metric *metric.Metric
	stored map[int64]bool // the windows that need no input, by their start
	scopes *touched
}

// Gaps is the scopes of one metric that no event has touched.
type Gaps struct {
	Metric *metric.Metric
	Scopes int64
	Spans  []window.Span // in order, with neighbours joined
}

// NewCoverage returns the coverage of all the metrics' scopes in a range, and of those that they look back to.
func NewCoverage(metrics []*metric.Metric, span window.Span) *Coverage {
	c := &Coverage{}
	for _, m := range metrics {
		c.watch(m, window.Span{Start: min(m.ReadsFrom(span.Start), span.Start), End: span.End}, nil)
	}
	return c
}

// Coverage returns the coverage of the scopes that the run pays for.
func (r *Run) Coverage() *Coverage {
	c := &Coverage{}
	for _, part := range r.parts {
		if part.metric.LooksBack() && len(part.charges) > 0 { // it needs the events even of windows that are stored
			c.watch(part.metric, part.reads, nil)
		} else {
			c.watch(part.metric, r.span, part.stored)
		}
	}
	return c
}

func (c *Coverage) watch(m *metric.Metric, span window.Span, stored map[int64]bool) {
	c.metrics = append(c.metrics, &coveredMetric{metric: m, stored: stored, scopes: newTouched(m.Scopes, span)})
}

// Add is the stage that takes the input. An event that a filter leaves out
// touches its scope too, since it shows that no file is missing there.
func (c *Coverage) Add(b *ingest.Batch) {
	for _, m := range c.metrics {
		m.scopes.add(b)
	}
}

// Gaps returns the gaps of each metric that has any.
func (c *Coverage) Gaps() []Gaps {
	var all []Gaps
	for _, m := range c.metrics {
		if empty, count := m.scopes.gaps(m.isStored); count > 0 {
			all = append(all, Gaps{Metric: m.metric, Scopes: count, Spans: empty})
		}
	}
	return all
}

func (m *coveredMetric) isStored(scope window.Span) bool {
	for w := range m.metric.Windows.Over(scope) {
		if !m.stored[w.Start] {
			return false
		}
	}
	return true
}

// touched notes which of a grid's spans in a range have an event.
type touched struct {
	grid   window.Grid
	within window.Span
	starts map[int64]bool
	last   window.Span // the newest event's span, which the next one tends to share
}

func newTouched(grid window.Grid, within window.Span) *touched {
	return &touched{grid: grid, within: within, starts: map[int64]bool{}}
}

func (t *touched) add(b *ingest.Batch) {
	for _, event := range b.Events {
		if !t.last.Contains(event.Time) && t.within.Contains(event.Time) {
			t.last = t.grid.At(event.Time)
			t.starts[t.last.Start] = true
		}
	}
}

// gaps returns the spans that have no event, with neighbours joined, and how many they
// were. It leaves out those that mayBeEmpty passes, if that is not nil.
func (t *touched) gaps(mayBeEmpty func(window.Span) bool) (empty []window.Span, count int64) {
	for span := range t.grid.Over(t.within) {
		if t.starts[span.Start] || mayBeEmpty != nil && mayBeEmpty(span) {
			continue
		}
		count++
		if last := len(empty) - 1; last >= 0 && empty[last].End == span.Start {
			empty[last].End = span.End
		} else {
			empty = append(empty, span)
		}
	}
	return empty, count
}
