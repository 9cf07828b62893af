package ingest

import (
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

// Worker routes the records of one input. It is not safe for concurrent use.
type Worker struct {
	*Router
	parser    decode.Parser
	tokeniser digester
	times     *decode.TimeReader
	masked    []maskedSlot
	views     []*mask.View // for each audience
	unnester  *unnester    // nil unless the dataset unnests

	event   event   // the newest record, which is the one being routed
	groupOf []int32 // the event's group under each grouping, or -1 until it is needed
	scratch []byte

	at         drop.Place // of the newest record
	hasSeenAll bool       // the batch has had a value at each path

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
		Router: r, parser: parser, tokeniser: digester{Tokeniser: r.policy.Tokeniser},
		times:   decode.NewTimeReader(r.dataset.Time.Zone.Location, r.dataset.Time.Format),
		event:   event{values: make([]decode.Value, len(r.paths)), decimal: decimal},
		groupOf: make([]int32, r.groupings),
	}
	w.event.plan(r)
	w.unnester = r.newUnnester(format)
	if r.columns != nil {
		w.header = Layout{Decimal: decimal, Columns: r.columns}.Encode()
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
	w.tokeniser.begin(b, len(records), w.unnester == nil && w.header == nil)
	defer w.tokeniser.finish(b)
	w.at.Source = source
	w.hasSeenAll = false
	b.Records += int64(len(records))
	for i := range records {
		record := &records[i]
		w.at.Line = record.Line
		if reason := w.parse(record, b); reason != drop.None {
			b.Drops.Add(drop.Key{Reason: reason}, w.at)
			continue
		}
		t, untimed := w.mask()
		// Copies come first, since an export also gets records that have no person or time.
		for a := range w.audiences {
			w.copy(a, record.Data, t, b, w.at)
		}
		slot, id := w.person()
		if id == nil || untimed != drop.None || !w.within.Contains(t) || t > latest {
			b.Drops.Add(w.refusal(slot, id, t, untimed), w.at)
			continue
		}
		event := Event{w.tokeniser.person(id), t}
		if w.unnester != nil {
			w.addElements(event, record.Data, b)
			continue
		}
		if len(w.watchedSlots) > 0 {
			w.noteArrays(b, w.at)
		}
		if w.dataset.EventID != "" {
			b.Origins = append(b.Origins, Origin{ID: w.eventID()})
		}
		w.add(event, b)
	}
}

// addElements adds the newest record to a batch as an event for each element, or as one if it has none.
func (w *Worker) addElements(event Event, record []byte, b *Batch) {
	elements, reason := w.elements(record)
	if reason != drop.None {
		b.Drops.Add(drop.Key{Reason: reason, Field: w.unnester.array}, w.at)
		return
	}
	w.unnester.keepAround(w.event.values)
	id := w.eventID()
	for i := range max(len(elements), 1) {
		if i < len(elements) {
			w.enter(elements[i], b)
		}
		if i == 0 {
			w.noteArrays(b, w.at)
		} else {
			b.elements++
		}
		b.Origins = append(b.Origins, Origin{ID: id, Element: i})
		w.add(event, b)
	}
}

// add adds the newest event to a batch, and gives it to the archive and to each metric.
func (w *Worker) add(event Event, b *Batch) {
	b.Events = append(b.Events, event)
	if w.header != nil {
		w.archive(b)
	}
	w.offer(b)
}

// offer gives the newest event to each metric.
func (w *Worker) offer(b *Batch) {
	w.event.read(w.event.forMetrics)
	for g := range w.groupOf {
		w.groupOf[g] = -1
	}
	for m := range w.routes {
		rt := &w.routes[m]
		if !w.take(rt, b, &b.Selections[m]) {
			b.Drops.Add(w.event.dropKey(&rt.Selector, rt.Name()), w.at)
		}
	}
}

// parse puts a record's values in their slots, and notes which of them it has.
func (w *Worker) parse(record *decode.Record, b *Batch) drop.Reason {
	if record.Fault != drop.None {
		return record.Fault
	}
	values := w.event.values
	if reason := w.parser.Project(record.Data, values); reason != drop.None {
		return reason
	}
	if !w.hasSeenAll {
		for i := range values {
			b.seen[i] = b.seen[i] || values[i].Kind != decode.Missing
		}
		w.hasSeenAll = !slices.Contains(b.seen, false)
	}
	return drop.None
}

// mask masks the values that were parsed, and returns their time or why they have none.
func (w *Worker) mask() (int64, drop.Reason) {
	values := w.event.values
	t, untimed := w.time(values[1:][:len(w.dataset.Time.Field)])
	if untimed != drop.None {
		t = mask.NoTime
	}
	w.event.Time = t
	w.event.Untimed = untimed
	for _, m := range w.masked {
		// A nested value has no text to hide, and once masked it could pass for a missing one.
		if !values[m.slot].IsNested() {
			values[m.slot] = m.mask(values[m.slot], t)
		}
	}
	return t, untimed
}

// refusal says why the newest record is no event, given its person and its time.
func (w *Worker) refusal(slot int, id []byte, t int64, untimed drop.Reason) drop.Key {
	switch {
	case w.event.values[slot].Kind == decode.InArray:
		return drop.Key{Reason: drop.IntoArray, Field: w.paths[slot]}
	case id == nil:
		return drop.Key{Reason: drop.NoPerson, Field: w.paths[0]}
	case untimed != drop.None:
		return drop.Key{Reason: untimed, Field: w.paths[1]}
	case !w.within.Contains(t):
		return drop.Key{Reason: drop.OutOfRange, Field: w.paths[1]}
	}
	return drop.Key{Reason: drop.Future, Field: w.paths[1]}
}

// person returns the first of the person's slots that holds an id, and that id.
// A path into an array stops the search, since it may have held one.
func (w *Worker) person() (slot int, id []byte) {
	for _, slot = range w.personSlots {
		id = w.policy.PersonID(w.event.values[slot])
		if id != nil || w.event.values[slot].Kind == decode.InArray {
			break
		}
	}
	return slot, id
}

// time reads the time from one field, or from a date and a time of day.
func (w *Worker) time(parts []decode.Value) (int64, drop.Reason) {
	if parts[0].Kind == decode.InArray {
		return 0, drop.IntoArray
	}
	if len(parts) == 1 {
		return w.times.Read(parts[0].Text)
	}
	if len(parts[0].Text) == 0 || len(parts[1].Text) == 0 {
		return 0, drop.NoTime
	}
	w.scratch = append(w.scratch[:0], parts[0].Text...)
	w.scratch = append(w.scratch, ' ')
	w.scratch = append(w.scratch, parts[1].Text...)
	return w.times.Read(w.scratch)
}
