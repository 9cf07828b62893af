package ingest

import (
	"encoding/json"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Batch is a run of events, in the order in which they came.
type Batch struct {
	Records    int64 // read, whether used or not
	Events     []Event
	Origins    []Origin    // for each event, if the dataset has an event_id or unnests
	Selections []Selection // one for each of the router's metrics
	Copies     []Copies    // one for each of its audiences
	Archived   Block       // the events again, if the router is archiving
	RowEnds    []int       // where each event's row ends in Archived.Rows
	Erased     bool        // it is a block of the archive that holds erased people's events
	Drops      drop.Tally
	InArrays   drop.Tally // events whose fields lead into arrays, if the router is watching for those

	// Position is where the source would resume after this batch, or nil if it
	// cannot resume. Unlike the rest of the batch, a stage may keep it.
	Position json.RawMessage

	elements int64 // events that are not their record's first
	repeats  int64 // records that have been left out

	groups []group
	keys   []byte
	long   map[uint64]group // those with a long key, by digest
	seen   []bool           // for each path, whether any record had it

	spares   *spares               // where it goes when it is released; may be nil
	reselect func(use Stage) error // set if the selections were too large to keep
	unkept   int                   // the bytes that those took
}

// Event is what every metric knows of an event.
type Event struct {
	Person window.Person
	Time   int64
}

// Origin is the record that an event came from.
type Origin struct {
	ID      uint64 // a keyed digest of its event_id, or 0 if it has none
	Element int    // which of its events this is, from 0
}

// Usable returns how many records gave events, and are not known to be repeats.
func (b *Batch) Usable() int64 { return int64(len(b.Events)) - b.elements - b.repeats }

// RecordsBefore returns how many of the records that gave events are dated before a time.
func (b *Batch) RecordsBefore(t int64) (n int64) {
	for i, event := range b.Events {
		if event.Time < t && (b.elements == 0 || b.Origins[i].Element == 0) {
			n++
		}
	}
	return n
}

// Selection is the events of a batch that one metric takes.
type Selection struct {
	Metric *metric.Metric
	Rows   []Row
	Values []int64 // for each row, one for each of the metric's Values
	Passed int64   // events that its filter or its groups left out
}

// Row is an event's place in its batch, and its group's.
type Row struct {
	Event, Group int32
}

// group is a keyed digest, and where in the batch's keys the key is.
type group struct {
	digest     uint64
	start, end int
}

// longKey is the size past which a batch keeps one copy of a key. A formula can
// give every event a label far larger than the event, and so multiply a batch's memory.
const longKey = 64

// addGroup adds a group. keys is the batch's keys, with the group's appended.
func (b *Batch) addGroup(digest uint64, keys []byte) {
	g := group{digest, len(b.keys), len(keys)}
	if g.end-g.start > longKey {
		if earlier, known := b.long[digest]; known {
			b.groups = append(b.groups, earlier)
			b.keys = keys[:g.start]
			return
		}
		if b.long == nil {
			b.long = map[uint64]group{}
		}
		b.long[digest] = g
	}
	b.groups = append(b.groups, g)
	b.keys = keys
}

// Key returns the canonical key of a row's group.
func (b *Batch) Key(r Row) []byte {
	g := &b.groups[r.Group]
	return b.keys[g.start:g.end]
}

// Group returns a row's group. Its key is good only as long as the batch is.
func (b *Batch) Group(r Row) window.Group {
	return window.Group{Digest: b.groups[r.Group].digest, Key: b.Key(r)}
}

// Cell names a row's group in the window that starts at the given time.
func (b *Batch) Cell(r Row, start int64) window.Cell { return CellOf(b.groups[r.Group].digest, start) }

// CellOf names a cell by its group's digest and its window's start. The digest is
// keyed, so two groups share a name only by a chance of 2^-64.
func CellOf(digest uint64, start int64) window.Cell { return window.Cell(digest + uint64(start)) }

// Deselect takes some events away from every metric.
func (b *Batch) Deselect(unwanted func(Event) bool) {
	if slices.ContainsFunc(b.Events, unwanted) {
		b.deselect(func(event int32) bool { return unwanted(b.Events[event]) })
	}
}

func (b *Batch) deselect(unwanted func(event int32) bool) {
	for i := range b.Selections {
		s := &b.Selections[i]
		width := len(s.Metric.Values)
		rows := s.Rows[:0]
		values := s.Values[:0]
		for n, row := range s.Rows {
			if !unwanted(row.Event) {
				rows = append(rows, row)
				values = append(values, s.Values[n*width:(n+1)*width]...)
			}
		}
		s.Rows = rows
		s.Values = values
	}
}

// Unused returns how many records were dropped, or were lost by every metric.
func (b *Batch) Unused() int64 {
	lostBy := map[string]int64{} // by metric; "" has those dropped before any metric saw them
	for _, c := range b.Drops.Counts() {
		if !c.Reason.Routine() { // those are not among its records
			lostBy[c.Metric] += c.Events
		}
	}
	// Drops are counted and not listed, so the fewest that any metric lost stands for those that all did.
	var everywhere int64
	for i, s := range b.Selections {
		if lost := lostBy[s.Metric.Name()]; i == 0 || lost < everywhere {
			everywhere = lost
		}
	}
	return min(lostBy[""]+everywhere, b.Records)
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Records = 0
	b.Events = b.Events[:0]
	b.Origins = b.Origins[:0]
	b.elements = 0
	b.repeats = 0
	b.Archived.Rows = b.Archived.Rows[:0]
	b.RowEnds = b.RowEnds[:0]
	b.Erased = false
	b.Position = nil
	b.reselect = nil
	b.unkept = 0
	b.Drops.Reset()
	b.InArrays.Reset()
	for i := range b.Copies {
		b.Copies[i].Data = b.Copies[i].Data[:0]
		b.Copies[i].Records = 0
	}
	b.resetSelections()
}

func (b *Batch) resetSelections() {
	b.groups = b.groups[:0]
	b.keys = b.keys[:0]
	clear(b.long)
	for i := range b.Selections {
		s := &b.Selections[i]
		s.Rows = s.Rows[:0]
		s.Values = s.Values[:0]
		s.Passed = 0
	}
}

// SelectedBytes returns roughly the memory of the selections, whether or not the batch has kept them.
func (b *Batch) SelectedBytes() int {
	total := b.unkept + len(b.keys) + 24*len(b.groups) + 48*len(b.long)
	for _, s := range b.Selections {
		total += 8 * (len(s.Rows) + len(s.Values))
	}
	return total
}
