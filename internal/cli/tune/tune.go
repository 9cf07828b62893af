// Package tune shows an operator what a metric's bounds would do to sample
// events. Its figures are exact, and so are outside the privacy promise.
// It draws no noise, spends no budget and stores nothing.
package tune

import (
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Study watches one metric's events go through real allowances.
type Study struct {
	metric    *metric.Metric
	scopes    map[int64]*window.Allowances
	increment []int64

	cellsOf map[personIn]float64 // the cells that a person would touch in a scope, unbounded
	visits  map[visitKey]*visit
	people  map[window.Cell]int // after bounding
	hours   [24]hour
	values  [][]float64 // each event's, for each of the metric's Values
}

type personIn struct {
	person window.Person
	scope  int64
}

type visitKey struct {
	person window.Person
	cell   window.Cell
}

// visit is one person's events in one cell.
type visit struct {
	admitted bool // the cell is within the person's max_cells
	events   float64
	totals   []float64
}

type hour struct{ events, lost int }

// NewStudy returns an empty study.
func NewStudy(m *metric.Metric) *Study {
	return &Study{
		metric: m, scopes: map[int64]*window.Allowances{}, increment: make([]int64, m.Plan.Width()),
		cellsOf: map[personIn]float64{}, visits: map[visitKey]*visit{}, people: map[window.Cell]int{},
		values: make([][]float64, len(m.Values)),
	}
}

// Add takes the metric's selection of a batch.
func (s *Study) Add(b *ingest.Batch, selection *ingest.Selection) {
	m := s.metric
	width := len(m.Values)
	for i, row := range selection.Rows {
		event := b.Events[row.Event]
		values := selection.Values[i*width : (i+1)*width]
		scope := m.Scopes.At(event.Time).Start
		cell := b.Cell(row, m.Windows.At(event.Time).Start)
		if m.Steps > 0 { // a running total's cell is a group in a period
			cell = b.Cell(row, scope)
		}
		if s.scopes[scope] == nil {
			s.scopes[scope], _ = window.NewAllowances(m.Plan.Bounds()) // a plan's bounds are valid
		}
		added := s.scopes[scope].Add(event.Person, cell, values, s.increment)

		v := s.visits[visitKey{event.Person, cell}]
		if v == nil {
			v = &visit{admitted: added, totals: make([]float64, width)}
			s.visits[visitKey{event.Person, cell}] = v
			s.cellsOf[personIn{event.Person, scope}]++
			s.people[cell] += btoi(added) // a cell that bounding empties still counts as one
		}
		v.events++
		for j, units := range values {
			if units != window.NoValue {
				value := float64(units) / float64(max(1, m.Plan.Units(m.Values[j].Measure, 1)))
				v.totals[j] += value
				s.values[j] = append(s.values[j], value)
			}
		}
		h := &s.hours[time.Unix(event.Time, 0).In(m.Windows.Zone).Hour()]
		h.events++
		if !v.admitted {
			h.lost++
		}
	}
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// RoundUp returns the first of 1, 2, 3, 5, 10, 20 and so on that reaches x, so
// that a suggested bound is not somebody's exact value. It keeps x's sign.
func RoundUp(x float64) float64 {
	if x == 0 {
		return 0
	}
	exponent := int(math.Floor(math.Log10(math.Abs(x))))
	for _, step := range []float64{1, 2, 3, 5} {
		bound := step * math.Pow10(exponent)
		if exponent < 0 {
			bound = step / math.Pow10(-exponent)
		}
		if bound >= math.Abs(x) {
			return math.Copysign(bound, x)
		}
	}
	return math.Copysign(math.Pow10(exponent+1), x)
}

// Quantile sorts values and returns the one that a share q of them do not exceed.
func Quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[max(0, int(math.Ceil(q*float64(len(values))))-1)]
}
