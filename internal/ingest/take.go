package ingest

import (
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
	"github.com/noisefloor-dp/noisefloor/window"
)

// take gives the newest event to one metric. It returns false if the event
// lacks what the metric needs, and w.event then says what.
//
// The metric's Work must cover all that is done here.
func (w *Worker) take(rt *route, b *Batch, s *Selection) bool {
	e := &w.event
	e.begin(rt.slots)
	keep := rt.Where == nil || rt.Where(&e.Event)
	if e.failed() {
		return false
	}
	if !keep {
		s.Passed++
		return true
	}

	if w.groupOf[rt.grouping] < 0 {
		if !w.addGroup(rt, b) {
			return false
		}
		w.groupOf[rt.grouping] = int32(len(b.groups) - 1)
	}
	row := Row{int32(len(b.Events) - 1), w.groupOf[rt.grouping]}
	if rt.declared != nil && !rt.declared[string(b.Key(row))] {
		if rt.Total == nil {
			s.Passed++
			return true
		}
		// The total is of all groups, listed or not.
		b.addGroup(0, append(b.keys, metric.TotalKey...))
		row.Group = int32(len(b.groups) - 1)
	}

	for i := range rt.Values {
		units := e.units(rt, &rt.Values[i], b.Events[row.Event].Time)
		if e.failed() {
			s.Values = s.Values[:len(s.Values)-i] // or the next row's values would be out of step
			return false
		}
		s.Values = append(s.Values, units)
	}
	s.Rows = append(s.Rows, row)
	return true
}

// units returns the event's value for one measure.
func (e *event) units(rt *route, value *metric.Value, time int64) int64 {
	e.term = value.Name
	isTaken := value.Where == nil || e.holds(value.Where)
	switch {
	case value.Origin != nil:
		return flagIf(isTaken, window.IsReturn) | flagIf(e.holds(value.Origin), window.IsOrigin)
	case !isTaken:
		return window.Skipped
	case value.Steps != nil:
		var steps int64
		for i, step := range value.Steps {
			steps |= flagIf(e.holds(step), 1<<i)
		}
		return window.FunnelEvent(time, uint16(steps))
	case value.Number == nil: // it is only counted
		return 1
	}
	v := value.Number(&e.Event)
	if e.Fault.Reason == drop.NoValue { // as in SQL, the event still counts for other measures
		e.Fault = formula.Fault{}
		return window.NoValue
	}
	if math.IsNaN(v) || math.IsInf(v, 0) {
		e.Fail(drop.BadNumber, formula.NoField)
	}
	return rt.Plan.Units(value.Measure, v)
}

// holds works out one of a measure's conditions. As in SQL, one that needs a value
// which the event lacks does not hold, and the event still counts for other measures.
func (e *event) holds(condition func(*formula.Event) bool) bool {
	holds := condition(&e.Event)
	if e.Fault.Reason == drop.NoValue {
		e.Fault = formula.Fault{}
		return false
	}
	return holds
}

func flagIf(isSet bool, flag int64) int64 {
	if isSet {
		return flag
	}
	return 0
}

// addGroup adds the key of the event's group to the batch.
func (w *Worker) addGroup(rt *route, b *Batch) bool {
	e := &w.event
	key := b.keys
	for i := range rt.Labels {
		label := &rt.Labels[i]
		e.term = label.Name
		text := label.Text(&e.Event)
		if e.failed() {
			return false
		}
		if len(text) > w.dataset.MaxLabel {
			e.Fail(drop.BadValue, formula.NoField)
			return false
		}
		if i > 0 {
			key = append(key, metric.Separator)
		}
		key = append(key, text...)
	}
	w.tokeniser.addGroup(b, key)
	return true
}
