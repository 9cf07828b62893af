package metric

import (
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Past is what the maker of a release knows of the time before its window. It follows
// from the clock, the settings and other releases, and never from any event.
type Past struct {
	WholeFrom int64       // the metric lacks some or all of the events before this
	Unreached window.Span // and may lack those of this time

	// Release returns the same definition's release that starts at a time, if there is one.
	Release func(start int64) (sink.Release, bool)
}

// Finish gives a release of the window w its ratios and formulas. It takes out the
// returns whose origin was never seen, which would pass for nobody coming back. It only
// post-processes, so it costs nothing.
func (m *Metric) Finish(r *sink.Release, w window.Span, past Past) {
	if r.Total != nil {
		r.Total.Partial = r.Partial
		r.Total.Renoise = r.Renoise
	}
	if len(m.derived) > 0 || m.furthest() > 0 {
		m.finish(r, w, past)
	}
	if m.Pick != nil {
		m.Pick.cut(r, m.Declared != nil)
	}
	if r.Total == nil {
		return
	}
	ofTotal := past
	ofTotal.Release = func(start int64) (sink.Release, bool) {
		earlier, found := past.Release(start)
		if !found || earlier.Total == nil {
			return sink.Release{}, false
		}
		return *earlier.Total, true
	}
	m.Total.Finish(r.Total, w, ofTotal)
}

// column is one of a release's measures, with the means to find its estimate in a cell.
type column struct {
	sink.Measure
	estimate func(sink.Cell) sink.Estimate
}

func (m *Metric) finish(r *sink.Release, w window.Span, past Past) {
	columns := map[string]column{}
	for i, measure := range r.Measures {
		columns[measure.Name] = column{measure, func(c sink.Cell) sink.Estimate { return c.Estimates[i] }}
	}
	for i, measure := range m.Measures {
		if !measure.Is(mechanism.Retention) {
			continue
		}
		switch origin := m.Origin(i, w.Start); {
		case origin.End <= past.WholeFrom:
			delete(columns, measure.Name)
		case origin.Start < past.WholeFrom || spans.Meet(origin, past.Unreached):
			inherit(r)
		}
	}

	var ordered []column
	for _, def := range m.Definition.Measures {
		for _, out := range outputsOf(def) {
			if d := slices.IndexFunc(m.derived, func(d derived) bool { return d.name == out.Name }); d >= 0 {
				out.Formula = &m.derived[d].formula
				ordered = append(ordered, column{out, func(sink.Cell) sink.Estimate { return sink.Estimate{} }})
			} else if c, has := columns[out.Name]; has {
				ordered = append(ordered, c)
			}
		}
	}
	for _, d := range m.derived {
		if d.lagged == nil || slices.ContainsFunc(ordered, func(c column) bool { return c.Name == d.lagged.name }) {
			continue
		}
		earlier, _ := past.Release(m.Dated(m.windowBefore(w.Start, d.lagged.back)).Start)
		if c, found := d.lagged.from(earlier); found {
			ordered = append(ordered, c)
			// Only the earlier window's own lack counts, or the mark would pass on for ever.
			if earlier.Partial && !earlier.Inherited {
				inherit(r)
			}
		}
	}

	r.Measures = nil
	for _, c := range ordered {
		r.Measures = append(r.Measures, c.Measure)
	}
	for i, cell := range r.Cells {
		if cell.Estimates == nil {
			continue
		}
		r.Cells[i].Estimates = nil
		for _, c := range ordered {
			r.Cells[i].Estimates = append(r.Cells[i].Estimates, c.estimate(cell))
		}
	}
}

// inherit marks a release as partial for the sake of an earlier window that it reads.
func inherit(r *sink.Release) {
	if !r.Partial {
		r.Partial = true
		r.Inherited = true
	}
}

// from returns the value as an earlier release has it, for each group that showed there.
func (l lagged) from(earlier sink.Release) (c column, found bool) {
	at := slices.IndexFunc(earlier.Measures, func(m sink.Measure) bool { return m.Name == l.source })
	if at < 0 {
		return c, false
	}
	key := func(c sink.Cell) string { return strings.Join(c.Labels, string(rune(Separator))) }
	shown := map[string]sink.Estimate{}
	for _, cell := range earlier.Cells {
		if cell.Estimates != nil {
			shown[key(cell)] = cell.Estimates[at]
		}
	}
	source := earlier.Measures[at]
	c.Measure = sink.Measure{Name: l.name, Whole: source.Whole, Within: source.Within, Hidden: true}
	c.estimate = func(cell sink.Cell) sink.Estimate {
		e, showed := shown[key(cell)]
		e.Absent = !showed
		return e
	}
	return c, true
}
