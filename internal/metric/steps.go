package metric

import "github.com/noisefloor-dp/noisefloor/window"

// StepOf returns the place of a running total's window in its period, from 0.
func (m *Metric) StepOf(w window.Span) int {
	period := m.Scopes.At(w.Start)
	return int(m.Windows.Count(window.Span{Start: period.Start, End: w.Start}))
}

// Covers returns the event time that a window's release tells of. For a running
// total that reaches back to the start of its period, and for a sliding window's
// last step to its first.
func (m *Metric) Covers(w window.Span) window.Span {
	if m.Steps > 0 {
		w.Start = m.Scopes.At(w.Start).Start
	}
	if m.Slides > 0 {
		w.Start = m.Windows.Nth(m.Windows.Number(w.Start) + 1 - int64(m.Slides)).Start
	}
	return w
}

// Dated returns the start and the end of a window's rows.
func (m *Metric) Dated(w window.Span) window.Span {
	if m.Slides > 0 {
		return m.Covers(w)
	}
	return w
}
