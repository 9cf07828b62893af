package engine

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Cut is how much of a total its bounds have cut off, over a whole run. It comes
// from the events with no noise, so only an operator may see it.
type Cut struct {
	Metric  *metric.Metric
	Measure int
	Share   float64
}

// CountCuts makes the run keep what [Run.Cuts] needs. Call it before [Run.Intake].
func (r *Run) CountCuts() {
	for _, part := range r.parts {
		m := part.metric
		if m.Slides > 0 { // an event is in many windows, so there is no one total to compare with
			continue
		}
		part.cuts = &cutTally{
			part:    part,
			windows: part.windows,
			values:  make([]float64, len(m.Values)),
			valued:  make([]float64, len(m.Values)),
			added:   make([]float64, m.Width()),
			kept:    make([]float64, len(m.Measures)),
		}
		part.cuts.countsPeople = slices.ContainsFunc(m.Measures, func(x metric.Measure) bool { return x.Is(mechanism.People) })
	}
}

// Cuts returns, after [Run.Commit], what the bounds have cut off each count and sum
// that had any input and always had a bound.
func (r *Run) Cuts() (cuts []Cut) {
	for _, part := range r.parts {
		t := part.cuts
		if t == nil {
			continue
		}
		if part.learning == nil {
			t.keep(nil)
		}
		for i, kept := range t.kept {
			if offered := t.offered(i); offered != 0 && !math.IsNaN(kept) {
				cuts = append(cuts, Cut{part.metric, i, 1 - kept/offered})
			}
		}
	}
	return cuts
}

// add gives a part its selection of a batch.
func (p *runPart) add(b *ingest.Batch, s *ingest.Selection, span window.Span) {
	if p.cuts != nil {
		p.cuts.offer(b, s, span)
	}
	p.allowances.Add(b, s, p.setAside(b, s), p.receiver())
}

// receiver returns where the part's increments go.
func (p *runPart) receiver() bound.Receiver {
	if p.cuts != nil {
		return p.cuts
	}
	return p.windows
}

// cutTally adds up what a part's events offer, and what its allowances let through.
type cutTally struct {
	part         *runPart
	windows      *accumulate.Windows // where the increments go
	countsPeople bool                // some measure does

	events float64
	values []float64 // the total of each of the metric's Values; in its units, unless the plan waits
	valued []float64 // and the events that had one
	visits distinct  // of a person to a cell

	added []float64 // the total of the increments, under the present bounds
	kept  []float64 // what those under earlier bounds came to, for each measure

	last    window.Span // the window of the last event
	cell    int64       // where its cells start: a running total's are as long as its scope
	skipped bool        // whether it takes no events
}

// Add notes an increment on its way to its window.
func (t *cutTally) Add(w window.Span, group []byte, increment []int64) {
	if string(group) != metric.TotalKey {
		for i, units := range increment {
			t.added[i] += float64(units)
		}
	}
	t.windows.Add(w, group, increment)
}

// join takes in the increments that another tally has noted.
func (t *cutTally) join(other *cutTally) {
	if t == nil {
		return
	}
	for i, units := range other.added {
		t.added[i] += units
	}
}

// keep converts the increments so far, which were made under some bounds.
func (t *cutTally) keep(learned mechanism.Learned) {
	if t == nil || !slices.ContainsFunc(t.added, func(units float64) bool { return units != 0 }) {
		return
	}
	for i := range t.kept {
		t.kept[i] += t.part.metric.Plan.Total(i, t.added, learned)
	}
	clear(t.added)
}

func (t *cutTally) offer(b *ingest.Batch, s *ingest.Selection, span window.Span) {
	m := t.part.metric
	width := len(m.Values)
	events := 0
	for i, row := range s.Rows {
		event := &b.Events[row.Event]
		if !t.last.Contains(event.Time) {
			t.moveTo(event.Time, span)
		}
		if t.skipped || m.Total != nil && string(b.Key(row)) == metric.TotalKey {
			continue
		}
		events++
		if t.countsPeople {
			t.visits.add(event.Person.Lo, uint64(b.Cell(row, t.cell)))
		}
		for j, units := range s.Values[i*width : (i+1)*width] {
			if units == window.NoValue || units == window.Skipped {
				continue
			}
			t.valued[j]++
			if t.part.learning != nil && m.Measures[m.Values[j].Measure].Kind == string(mechanism.Sum) {
				t.values[j] += m.Number(j, units)
			} else {
				t.values[j] += float64(units)
			}
		}
	}
	t.events += float64(events)
}

func (t *cutTally) moveTo(time int64, span window.Span) {
	m := t.part.metric
	t.last = m.Windows.At(time)
	t.cell = t.last.Start
	isStored := t.part.stored[t.last.Start]
	if m.Steps > 0 {
		t.cell = m.Scopes.At(time).Start
		isStored = false // a running total reads all its windows
	}
	t.skipped = isStored || !span.Contains(time)
}

// offered returns what a measure would add up to with no bounds, or 0 if it is no total.
func (t *cutTally) offered(measure int) float64 {
	m := t.part.metric
	value := m.ValueOf(measure)
	switch mechanism.Kind(m.Measures[measure].Kind) {
	case mechanism.People:
		if value >= 0 { // it has a filter, and only all the visits are counted
			return 0
		}
		return t.visits.atLeast()
	case mechanism.Count:
		if value >= 0 {
			return t.valued[value]
		}
		return t.events
	case mechanism.Histogram:
		return t.valued[value]
	case mechanism.Sum:
		if m.Plan.Waits() {
			return t.values[value]
		}
		return t.values[value] * m.Number(value, 1)
	default:
		return 0
	}
}

// distinct counts different pairs of keyed hashes in little memory. It is exact up
// to mostKept of them. Past that it keeps a sample: those whose hashes start with zeros.
type distinct struct {
	kept  map[uint64]struct{}
	zeros int
}

const mostKept = 1 << 15

func (d *distinct) add(a, b uint64) {
	hash := a ^ b*0x9e3779b97f4a7c15 // the product spreads cells that differ only in their start
	if bits.LeadingZeros64(hash) < d.zeros {
		return
	}
	if d.kept == nil {
		d.kept = map[uint64]struct{}{}
	}
	d.kept[hash] = struct{}{}
	if len(d.kept) > mostKept {
		d.zeros++
		maps.DeleteFunc(d.kept, func(hash uint64, _ struct{}) bool { return bits.LeadingZeros64(hash) < d.zeros })
	}
}

// atLeast returns the count. That of a sample is lowered by three deviations, or
// about 2%, so that chance does not pass for a cut.
func (d *distinct) atLeast() float64 {
	kept := float64(len(d.kept))
	if d.zeros == 0 {
		return kept
	}
	return math.Ldexp(kept-3*math.Sqrt(kept), d.zeros)
}
