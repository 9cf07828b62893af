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
	parser    decode.Parser
	tokeniser mask.Tokeniser
	times     *decode.TimeReader
	masked    []maskedSlot
	views     []*mask.View // for each audience

	event   event
	groupOf []int32 // the event's group under each grouping, or -1 until it is needed
	scratch []byte

	header []byte // of the blocks that it archives
	row    []decode.Value
	replay replay
}

type maskedSlot struct {
	slot int
	mask mask.Masker
}

// NewWorker returns a worker for records that parser reads.
func (r *Router) NewWorker(parser decode.Parser, format decode.Format, decimal decode.Decimal) *Worker {
	w := &Worker{
		Router: r, parser: parser, tokeniser: r.policy.Tokeniser,
		times:   decode.NewTimeReader(r.dataset.Time.Zone.Location, r.dataset.Time.Format),
		event:   event{values: make([]decode.Value, len(r.paths)), decimal: decimal, fields: r.fields},
		groupOf: make([]int32, r.groupings),
	}
	if r.columns != nil {
		w.header = Layout{decimal, r.columns}.Encode()
	}
	for slot, field := range r.fields {
		if masker := r.policy.Masker(r.paths[slot], field.Mask); masker != nil {
			w.masked = append(w.masked, maskedSlot{slot, masker})
		}
	}
	for _, a := range r.audiences {
		w.views = append(w.views, r.policy.View(a.Clearance, format))
	}
	return w
}

// Route adds records to a batch. The source's name is for the drop counts.
func (w *Worker) Route(source string, records []decode.Record, b *Batch) {
	latest := w.now().Add(w.dataset.MaxFuture.Duration).Unix()
	w.sample(records)
	for i := range records {
		record, at := &records[i], drop.Place{Source: source, Line: records[i].Line}
		if record.Fault != drop.QuotedRows {
			b.Records++
		}
		if reason := w.parse(record, b); reason != drop.None {
			b.Drops.Add(drop.Key{Reason: reason}, at)
			continue
		}
		t, untimed := w.mask()
		// The rows that a stray quote has swallowed would leave as one cell's text.
		for a := 0; a < len(w.audiences) && (i+1 == len(records) || records[i+1].Fault != drop.QuotedRows); a++ {
			w.copy(a, record.Data, t, b, at)
		}
		if reason, field := w.admit(t, untimed, latest, b); reason != drop.None {
			b.Drops.Add(drop.Key{Reason: reason, Field: field}, at)
			continue
		}
		if w.header != nil {
			w.archive(b)
		}
		w.offer(b, at)
	}
}

// offer gives the newest event to each metric.
func (w *Worker) offer(b *Batch, at drop.Place) {
	for g := range w.groupOf {
		w.groupOf[g] = -1
	}
	for m := range w.routes {
		if rt := &w.routes[m]; !w.take(rt, b, &b.Selections[m]) {
			b.Drops.Add(drop.Key{Reason: w.event.fault, Field: w.event.faultField(&rt.Selector), Metric: rt.Name()}, at)
		}
	}
}

func (w *Worker) parse(record *decode.Record, b *Batch) drop.Reason {
	values, reason := w.event.values, record.Fault
	if reason == drop.None {
		reason = w.parser.Project(record.Data, values)
	}
	for i := 0; reason == drop.None && i < len(values); i++ {
		b.seen[i] = b.seen[i] || values[i].Kind != decode.Missing
	}
	return reason
}

// mask masks the values that were parsed, and returns their time or why they have none.
func (w *Worker) mask() (int64, drop.Reason) {
	values := w.event.values
	t, untimed := w.time(values[1:w.firstUsed])
	if untimed != drop.None {
		t = mask.NoTime
	}
	for _, m := range w.masked {
		values[m.slot] = m.mask(values[m.slot], t)
	}
	return t, untimed
}

// admit adds the record to the batch's events, if it has a person and a time.
func (w *Worker) admit(t int64, untimed drop.Reason, latest int64, b *Batch) (_ drop.Reason, field string) {
	id := mask.CanonicalID(w.event.values[0])
	switch {
	case id == nil:
		return drop.NoPerson, w.paths[0]
	case untimed != drop.None:
		return untimed, w.paths[1]
	case !w.within.Contains(t):
		return drop.OutOfRange, w.paths[1]
	case t > latest:
		return drop.Future, w.paths[1]
	}
	b.Events = append(b.Events, Event{w.tokeniser.Person(id), t})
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
