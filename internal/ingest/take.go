package ingest

import (
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/drop"
	"github.com/noisefloor-dp/noisefloor/internal/formula"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// take gives the newest event to one metric. It returns false if the event
// lacks what the metric needs, and w.event then says what.
func (w *Worker) take(rt *route, b *Batch, s *Selection) bool {
	e := &w.event
	e.slots, e.fault = rt.slots, drop.None
	if rt.Where != nil {
		if keep := rt.Where(e); e.fault != drop.None {
			return false
		} else if !keep {
			s.Passed++
			return true
		}
	}

	if w.groupOf[rt.grouping] < 0 {
		if !w.addGroup(rt, b) {
			return false
		}
		w.groupOf[rt.grouping] = int32(len(b.groups) - 1)
	}
	row := Row{int32(len(b.Events) - 1), w.groupOf[rt.grouping]}
	if rt.declared != nil && !rt.declared[string(b.Key(row))] {
		s.Passed++
		return true
	}

	for i := range rt.Values {
		term := &rt.Values[i]
		v := term.Number(e)
		units := rt.Plan.Units(term.Measure, v)
		if e.fault == drop.NoValue { // as in SQL, the event still counts for other measures
			units, e.fault = window.NoValue, drop.None
		} else if e.checkFinite(v, term.Name); e.fault != drop.None {
			s.Values = s.Values[:len(s.Values)-i]
			return false
		}
		s.Values = append(s.Values, units)
	}
	s.Rows = append(s.Rows, row)
	return true
}

// addGroup adds the key of the event's group to the batch.
func (w *Worker) addGroup(rt *route, b *Batch) bool {
	e, key := &w.event, b.keys
	for i := range rt.Labels {
		if i > 0 {
			key = append(key, metric.Separator)
		}
		term, start := &rt.Labels[i], len(key)
		var ok bool
		if key, ok = metric.AppendLabel(key, w.label(term)); !ok || len(key)-start > w.dataset.MaxLabel {
			e.failNamed(drop.BadValue, term.Name)
		}
		if e.fault != drop.None {
			return false
		}
	}
	b.groups = append(b.groups, group{w.tokeniser.Group(key[len(b.keys):]), len(b.keys), len(key)})
	b.keys = key
	return true
}

func (w *Worker) label(term *metric.Term) []byte {
	e := &w.event
	switch {
	case term.Field >= 0:
		return e.text(term.Field)
	case term.Type == formula.Text:
		w.scratch = append(w.scratch[:0], term.Text(e)...)
	case term.Type == formula.Flag:
		w.scratch = strconv.AppendBool(w.scratch[:0], term.Flag(e))
	default:
		v := term.Number(e)
		if e.fault == drop.NoValue { // a missing number is the empty label, like missing text
			e.fault = drop.None
			return nil
		}
		e.checkFinite(v, term.Name)
		w.scratch = decode.AppendNumber(w.scratch[:0], v)
	}
	return w.scratch
}
