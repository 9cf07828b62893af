// Package tune shows an operator what a metric would make of sample events. Its
// figures come from exact counts, and so are outside the privacy promise.
// It spends no budget and stores nothing.
package tune

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Study adds up one metric's events by person and cell, with no bounds.
type Study struct {
	metric *metric.Metric
	trial  *engine.Trial // if the metric's plan waits

	cellsOf map[personIn]float64 // the cells that a person would touch in a scope
	visits  map[visitKey]*visit
	cells   map[cellKey]*cell
	hours   [24]hour
	values  [][]float64 // each event's, for each of the metric's Values that a mean or a variance reads
}

type personIn struct {
	person window.Person
	scope  int64
}

type visitKey struct {
	person window.Person
	cell   window.Cell
}

// cellKey is a group in a window or, for a running total, in a period.
type cellKey struct {
	start int64
	group string
}

type cell struct {
	visits   []*visit
	admitted int64 // how many of them are
}

// visit is one person's events in one cell.
type visit struct {
	admitted bool // the cell is within the person's max_cells
	events   float64
	totals   []float64 // for each of the metric's Values that a sum reads, and the events that a count's filter takes
}

// eventsOf returns the events that pass the filter of a count. value is -1 if it has none.
func (v *visit) eventsOf(value int) float64 {
	if value < 0 {
		return v.events
	}
	return v.totals[value]
}

type hour struct{ events, lost int }

// NewStudy returns an empty study.
func NewStudy(m *metric.Metric) *Study {
	s := &Study{
		metric:  m,
		cellsOf: map[personIn]float64{},
		visits:  map[visitKey]*visit{},
		cells:   map[cellKey]*cell{},
		values:  make([][]float64, len(m.Values)),
	}
	if m.Plan.Waits() {
		s.trial = engine.NewTrial(m)
	}
	return s
}

// Add takes the metric's selection of a batch.
func (s *Study) Add(b *ingest.Batch, selection *ingest.Selection) {
	m := s.metric
	if s.trial != nil {
		s.trial.Add(b, selection)
	}
	width := len(m.Values)
	for i, row := range selection.Rows {
		if string(b.Key(row)) == metric.TotalKey { // it is in no group that is listed
			continue
		}
		v := s.visitOf(b, row)
		v.events++
		for j, units := range selection.Values[i*width : (i+1)*width] {
			switch kind := mechanism.Kind(m.Measures[m.Values[j].Measure].Kind); {
			case units == window.NoValue, units == window.Skipped:
			case kind == mechanism.People, kind == mechanism.Count:
				v.totals[j]++
			case kind == mechanism.Sum:
				v.totals[j] += m.Number(j, units)
			case kind == mechanism.Mean, kind == mechanism.Variance:
				s.values[j] = append(s.values[j], m.Number(j, units))
			}
		}
		h := &s.hours[time.Unix(b.Events[row.Event].Time, 0).In(m.Windows.Zone).Hour()]
		h.events++
		if !v.admitted {
			h.lost++
		}
	}
}

func (s *Study) visitOf(b *ingest.Batch, row ingest.Row) *visit {
	m := s.metric
	event := b.Events[row.Event]
	scope := m.Scopes.At(event.Time).Start
	start := m.Windows.At(event.Time).Start
	if m.Steps > 0 {
		start = scope
	}
	key := visitKey{event.Person, b.Cell(row, start)}
	if v := s.visits[key]; v != nil {
		return v
	}

	// Cells are first come, first served.
	person := personIn{event.Person, scope}
	s.cellsOf[person]++
	v := &visit{admitted: s.cellsOf[person] <= float64(m.MaxCells), totals: make([]float64, len(m.Values))}
	s.visits[key] = v

	place := cellKey{start, string(b.Key(row))}
	c := s.cells[place]
	if c == nil {
		c = &cell{}
		s.cells[place] = c
	}
	c.visits = append(c.visits, v)
	if v.admitted {
		c.admitted++
	}
	return v
}
