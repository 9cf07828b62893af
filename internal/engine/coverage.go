package engine

import (
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Coverage notes which scopes of a range the input has events in. That is exact,
// so it is for the operator alone.
type Coverage struct {
	metrics []*coveredMetric
}

type coveredMetric struct {
	metric  *metric.Metric
	span    window.Span
	stored  map[int64]sink.Release // the windows that need no input, by their start
	touched map[int64]bool         // scopes, by their start
	last    window.Span            // the newest event's scope, which the next one tends to share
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

func (c *Coverage) watch(m *metric.Metric, span window.Span, stored map[int64]sink.Release) {
	c.metrics = append(c.metrics, &coveredMetric{metric: m, span: span, stored: stored, touched: map[int64]bool{}})
}

// Add is the stage that takes the input. An event that a filter leaves out
// touches its scope too, since it shows that no file is missing there.
func (c *Coverage) Add(b *ingest.Batch) {
	for _, m := range c.metrics {
		for _, event := range b.Events {
			if !m.last.Contains(event.Time) {
				m.last = m.metric.Scopes.At(event.Time)
				m.touched[m.last.Start] = true
			}
		}
	}
}

// Gaps returns the gaps of each metric that has any.
func (c *Coverage) Gaps() []Gaps {
	var all []Gaps
	for _, m := range c.metrics {
		if gaps := m.gaps(); gaps.Scopes > 0 {
			all = append(all, gaps)
		}
	}
	return all
}

func (m *coveredMetric) gaps() Gaps {
	gaps := Gaps{Metric: m.metric}
	for scope := range m.metric.Scopes.Over(m.span) {
		if m.touched[scope.Start] || m.isStored(scope) {
			continue
		}
		gaps.Scopes++
		if last := len(gaps.Spans) - 1; last >= 0 && gaps.Spans[last].End == scope.Start {
			gaps.Spans[last].End = scope.End
		} else {
			gaps.Spans = append(gaps.Spans, scope)
		}
	}
	return gaps
}

func (m *coveredMetric) isStored(scope window.Span) bool {
	for w := range m.metric.Windows.Over(scope) {
		if _, stored := m.stored[w.Start]; !stored {
			return false
		}
	}
	return true
}
