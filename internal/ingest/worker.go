package ingest

import (
	"math"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/drop"
	"github.com/noisefloor-dp/noisefloor/internal/formula"
	"github.com/noisefloor-dp/noisefloor/internal/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Worker routes the records of one input. It is not safe for concurrent use.
type Worker struct {
	*Router
	parser decode.Parser
	times  *decode.TimeReader

	event   event
	groupOf []int32 // the event's group under each grouping, or -1 until it is needed
	scratch []byte
}

// NewWorker returns a worker for records that parser reads.
func (r *Router) NewWorker(parser decode.Parser, decimal decode.Decimal) *Worker {
	return &Worker{
		Router:  r,
		parser:  parser,
		times:   decode.NewTimeReader(r.dataset.Time.Zone.Location, r.dataset.Time.Format),
		event:   event{values: make([]decode.Value, len(r.paths)), decimal: decimal, numeric: r.numeric},
		groupOf: make([]int32, r.groupings),
	}
}

// Route adds records to a batch. The source's name is for the drop counts.
func (w *Worker) Route(source string, records []decode.Record, b *Batch) {
	latest := w.now().Add(w.dataset.MaxFuture.Duration).Unix()
	for i := range records {
		record := &records[i]
		if record.Fault != drop.QuotedRows {
			b.Records++
		}
		if reason, field := w.admit(record, latest, b); reason != drop.None {
			b.Drops.Add(drop.Key{Reason: reason, Field: field}, drop.Place{Source: source, Line: record.Line})
			continue
		}
		for g := range w.groupOf {
			w.groupOf[g] = -1
		}
		for m := range w.routes {
			rt := &w.routes[m]
			if !w.take(rt, b, &b.Selections[m]) {
				why := drop.Key{Reason: w.event.fault, Field: w.event.faultField(rt), Metric: rt.Name()}
				b.Drops.Add(why, drop.Place{Source: source, Line: record.Line})
			}
		}
	}
}

// admit parses and masks a record, and adds it to the batch's events.
func (w *Worker) admit(record *decode.Record, latest int64, b *Batch) (_ drop.Reason, field string) {
	values, reason := w.event.values, record.Fault
	if reason == drop.None {
		reason = w.parser.Project(record.Data, values)
	}
	if reason != drop.None {
		return reason, ""
	}
	for i := range values {
		b.seen[i] = b.seen[i] || values[i].Kind != decode.Missing
	}

	id := mask.CanonicalID(values[0])
	if id == nil {
		return drop.NoPerson, w.paths[0]
	}
	t, reason := w.time(values[1:w.firstUsed])
	switch {
	case reason != drop.None:
	case !w.within.Contains(t):
		reason = drop.OutOfRange
	case t > latest:
		reason = drop.Future
	}
	if reason != drop.None {
		return reason, w.paths[1]
	}

	b.Events = append(b.Events, Event{w.tokeniser.Person(id), t})
	for i := w.firstUsed; i < len(values); i++ {
		if w.masks[i] != "" {
			values[i] = mask.Apply(w.masks[i], values[i], w.tokeniser)
		}
	}
	return drop.None, ""
}

func (w *Worker) time(parts []decode.Value) (int64, drop.Reason) {
	if len(parts) == 1 {
		return w.times.Read(parts[0].Text)
	}
	if len(parts[0].Text) == 0 || len(parts[1].Text) == 0 {
		return 0, drop.NoTime
	}
	w.scratch = append(append(append(w.scratch[:0], parts[0].Text...), ' '), parts[1].Text...)
	return w.times.Read(w.scratch)
}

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

func (e *event) checkFinite(v float64, name string) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		e.failNamed(drop.BadNumber, name)
	}
}
