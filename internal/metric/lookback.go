package metric

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// offset is how far a retention or a ratio looks back, in scopes.
type offset int64

// maxOffset bounds the scopes whose people are remembered at once.
const maxOffset = 1000

func (m *Metric) parseOffset(setting, text string) (offset, window.Size, *config.Error) {
	size, err := window.ParseSize(text)
	if err != nil {
		return 0, size, config.Errorf(setting, "%v", err)
	}
	scopes := size.Holds(m.Scopes.Size)
	switch {
	case scopes == 0 && m.Scopes != m.Windows:
		return 0, size, config.Errorf(setting, "%v is not a whole number of periods of %v; choose one that is, or write per: window", size, m.Scopes.Size)
	case scopes == 0:
		return 0, size, config.Errorf(setting, "%v is not a whole number of windows of %v; choose one that is", size, m.Scopes.Size)
	case scopes > maxOffset:
		return 0, size, config.Errorf(setting, "%v is more than %d %ss of %v; choose less, or longer windows", size, maxOffset, m.ScopeName(), m.Scopes.Size)
	}
	return offset(scopes), size, nil
}

// addOffsets adds a measure for each offset of a retention.
func (m *Metric) addOffsets(retention Measure) *config.Error {
	seen := map[offset]bool{}
	for _, text := range retention.After {
		scopes, size, err := m.parseOffset("after", text)
		if err != nil {
			return err
		}
		if seen[scopes] {
			return config.Errorf("after", "%v is listed twice", size)
		}
		seen[scopes] = true
		one := retention
		one.Name += "." + text
		one.After = []string{text}
		one.offset = scopes
		m.Measures = append(m.Measures, one)
	}
	return nil
}

// Retentions returns the measures that look back to an origin, in the order of their tracks.
func (m *Metric) Retentions() (measures []int) {
	for i, measure := range m.Measures {
		if measure.Is(mechanism.Retention) {
			measures = append(measures, i)
		}
	}
	return measures
}

// furthest returns the longest offset of any retention, or 0.
func (m *Metric) furthest() (most offset) {
	for _, measure := range m.Measures {
		most = max(most, measure.offset)
	}
	return most
}

// LooksBack reports whether a scope reads events from before its own time, as a
// sliding window's step does, and retention.
func (m *Metric) LooksBack() bool { return m.Slides > 0 || m.furthest() > 0 }

// ReadsFrom returns the earliest time that is read for the windows from t on.
func (m *Metric) ReadsFrom(t int64) int64 {
	switch {
	case m.Slides > 0:
		return m.Covers(m.Windows.At(t)).Start
	case m.furthest() > 0:
		return m.scopeBefore(t, m.furthest()).Start
	}
	return t
}

func (m *Metric) scopeBefore(t int64, back offset) window.Span {
	return m.Scopes.Nth(m.Scopes.Number(t) - int64(back))
}

// Origin returns the window in which a retention looks for the people of the window that starts at t.
func (m *Metric) Origin(measure int, t int64) window.Span {
	return m.windowBefore(t, m.Measures[measure].offset)
}

// windowBefore returns the window that has the same place, by the wall clock, in an
// earlier scope. It lies in that scope whatever the clocks do, since no other is charged.
func (m *Metric) windowBefore(t int64, back offset) window.Span {
	earlier := m.scopeBefore(t, back)
	if m.Scopes == m.Windows {
		return earlier
	}
	zoneOffset := func(t int64) int64 {
		_, seconds := time.Unix(t, 0).In(m.Windows.Zone).Zone()
		return int64(seconds)
	}
	start := m.Scopes.At(t).Start
	then := earlier.Start + (t - start) + (zoneOffset(t) - zoneOffset(start))
	then -= zoneOffset(then) - zoneOffset(earlier.Start)
	return m.Windows.At(min(max(then, earlier.Start), earlier.End-1))
}

// Kept is a table that outlives the time of its events, for later scopes to read.
type Kept struct {
	Takes window.Span // the time of its events
	Life  window.Span // from its start to the end of the last window that reads it
}

// KeptAt returns the table that keeps the events of a time, for a metric that
// [Metric.LooksBack]: a block of a sliding window's steps, or a scope's origins.
func (m *Metric) KeptAt(t int64) Kept {
	first := m.Scopes.Number(t)
	last := first
	lastReader := first + int64(m.furthest())
	if slides := int64(m.Slides); slides > 0 {
		first -= (first%slides + slides) % slides
		last = first + slides - 1
		lastReader = last + slides - 1
	}
	start := m.Scopes.Nth(first).Start
	return Kept{
		Takes: window.Span{Start: start, End: m.Scopes.Nth(last).End},
		Life:  window.Span{Start: start, End: m.Scopes.Nth(lastReader).End},
	}
}
