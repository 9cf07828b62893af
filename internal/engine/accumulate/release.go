package accumulate

import (
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Detached is a window that takes no more increments, and has yet to be released.
type Detached struct {
	window *openWindow
	total  *Detached // if the metric has one
}

// Detach takes a window out, and deletes its stored parts. That is quick, and
// draws nothing. An empty window is detached and released just as a full one is.
func (a *Windows) Detach(span window.Span, places journal.Places) *Detached {
	w := a.window(span)
	a.forget(w, places)
	d := &Detached{window: w}
	if a.total != nil {
		d.total = a.total.Detach(span, places)
	}
	return d
}

// Release draws whatever noise the window still lacks, and returns the cells that
// may show. It panics if it is called twice. m is the metric under whose masks the
// window was read. If its plan waits, learned is the bounds under which the window
// was settled.
//
// A running total's steps share their period's totals. So release those in order,
// and not while anything else uses the [Windows] that they came from.
//
// The release has yet to be given its ratios, by [metric.Metric.Finish].
func (d *Detached) Release(m *metric.Metric, learned mechanism.Learned) sink.Release {
	if d.total == nil {
		return d.release(m, learned)
	}
	ofGroups, ofTotal := metric.Split(m, learned)
	r := d.release(m, ofGroups)
	r.Total = new(d.total.release(m.Total, ofTotal))
	return r
}

func (d *Detached) release(m *metric.Metric, learned mechanism.Learned) sink.Release {
	w := d.window
	var cells []mechanism.Cell
	outputs := m.OutputsUnder(learned)
	unlearned := len(outputs) == 0 // there are too few people to learn any bound from
	switch {
	case w.aggregate == nil && w.step >= m.Steps:
		// The clocks went back by over an hour, and the plan has no noise for this step.
		return Blank(m, w.Span, sink.Lost)
	case unlearned:
		for _, measure := range m.Measures {
			outputs = append(outputs, measure.Outputs()...)
		}
		for _, group := range m.Declared {
			cells = append(cells, mechanism.Cell{Group: group})
		}
	case w.aggregate != nil:
		cells = w.aggregate.ReleaseUnder(learned, m.Declared)
	default:
		cells = w.period.totals.ReleaseUnder(learned, w.step, m.Declared)
	}

	r := Blank(m, w.Span, sink.Suppressed)
	r.GroupBy = m.Definition.GroupBy
	r.Renoise = m.Renoise()
	r.Measures = outputs
	r.Unlearned = unlearned
	if w.period != nil {
		r.Since = time.Unix(w.scope.Start, 0).UTC()
	}
	for _, cell := range cells {
		var out sink.Cell
		if len(r.GroupBy) > 0 {
			out.Labels = strings.Split(cell.Group, string(rune(metric.Separator)))
		}
		for _, estimate := range cell.Values {
			out.Estimates = append(out.Estimates, Published(estimate))
			r.Status = sink.Released
		}
		r.Cells = append(r.Cells, out)
	}
	m.MarkCapped(&r)
	return r
}

// Published returns an estimate as a release holds it.
func Published(e mechanism.Estimate) sink.Estimate {
	return sink.Estimate{
		Value: e.Value, Low: e.Low, High: e.High,
		Scale: e.Scale, Draws: e.Draws, Anchored: e.Anchored, Shortfall: e.Shortfall,
	}
}

// Blank returns a release that has no cells, and so needs no noise and no charge.
func Blank(m *metric.Metric, span window.Span, status sink.Status) sink.Release {
	span = m.Dated(span)
	return sink.Release{
		Sliding: m.Slides > 0,
		Metric:  m.Name(),
		Dataset: m.Dataset.Name,
		Status:  status,
		Start:   time.Unix(span.Start, 0).UTC(),
		End:     time.Unix(span.End, 0).UTC(),
	}
}
