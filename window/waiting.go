package window

import (
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
)

// Waiting is the allowances of a scope whose bounds are learned. A person's events
// wait in it, added up by cell, until [Waiting.Settle] bounds their window. So a
// bound can be learned from the very events that it will bound.
//
// It is exact, and so it is secret. It is not safe for concurrent use. What it
// keeps of a person depends on their own events alone.
type Waiting struct {
	layout Layout
	places
	people table
	open   openGroups
	spills spills

	// origins says where a Returning track looks for a window's people; see [Waiting.LookBack].
	origins func(returning int, start int64) Origin

	// due lists who has an entry in each window, by its start, and some of them
	// twice. It is nil until one window has been settled apart from the rest.
	due      map[int64][]Person
	dueCount int

	ahead     []Cell  // see PrefetchCells
	spareHead []int64 // of a sliding window's table, for what an event writes to a head; it is never read
}

// Group is one group. Its digest must look random, as the output of a keyed hash does.
type Group struct {
	Digest uint64
	Key    []byte
}

// NewWaiting returns an empty table for one scope.
func NewWaiting(l Layout) (*Waiting, error) {
	if err := l.validate(); err != nil {
		return nil, err
	}
	l.Questions = slices.Clone(l.Questions)
	w := &Waiting{layout: l, places: placeTracks(l), open: openGroups{index: map[uint64]int{}}}
	entries := l.MaxCells
	if l.Running {
		entries += MaxWaiting
	}
	if l.Slides > 0 {
		entries = l.Slides * w.groupsInAStep()
	}
	w.people = newTable(w.entryWidth, entries)
	w.people.codec = w
	if l.Slides > 0 { // each window makes its own head, and most people are in one group
		w.people.firstRoom = 1
		w.spareHead = make([]int64, w.headWidth)
	} else {
		w.people.headWidth = w.headWidth
	}
	if len(w.funnels) > 0 { // whose entries are large
		w.people.firstRoom = 1
	}
	return w, nil
}

// Pack is as [Allowances.Pack]. It does nothing to the block of a sliding window.
func (w *Waiting) Pack(r *Roster) {
	if w.layout.Slides == 0 {
		w.people.usePacking(r)
	}
}

// Add takes one event of the window that begins at start, which must not have been
// settled. If the layout slides, start is the number of the event's step.
//
// It has one value for each track that [Track.Reads]: a Histogram's bin, a Funnel's
// [FunnelEvent], a Returning track's flags, or else what [Real] returns. In a Filtered
// track it may be [Skipped]. If it returns false, the event has changed nothing.
func (w *Waiting) Add(p Person, g Group, start int64, values []int64) (isUsed bool) {
	at := w.people.findOrAdd(p)
	if w.people.record(at).blocked() {
		return false
	}
	e := event{person: p, step: 1}
	if w.layout.Slides > 0 {
		at = w.enterStep(at, &e, g, start)
		if e.entry == nil {
			return false
		}
		e.head = w.spareHead
	} else {
		e.entry = w.people.entry(at, cellName(g.Digest, start))
		if e.entry == nil {
			at = w.enter(at, &e, g, start)
		}
		e.head = w.people.head(at)
	}
	e.kept = e.entry
	if w.layout.Running {
		e.kept = w.people.entry(at, groupName(g.Digest))
	}

	for i := range w.tracks {
		t := &w.tracks[i]
		var value int64
		if t.reads {
			value = values[0]
			values = values[1:]
		}
		if value != Skipped || !t.Filtered {
			w.addTo(i, &e, value)
		}
	}
	w.people.markChanged(at)
	return true
}

// addTo adds an event to one track, and notes whether anything cut it short.
func (w *Waiting) addTo(track int, e *event, value int64) {
	t := &w.tracks[track]
	var cut bool
	switch {
	case e.entry == nil: // they have no cell left
		cut = true
	case t.Kind == Funnel:
		w.spills.add(t, e.entry[t.totals:], value)
	case !t.add(e, value):
	case w.layout.Slides > 0:
		e.entry[cutsWord] |= trackBit(track)
	default:
		cut = true
		e.entry[cellWord] |= entryCut
	}
	if t.cuts != nowhere && value != NoValue && (value != 0 || t.Kind != Sum) {
		noteCut(e.head[t.cuts:], cut && !t.isRaised(e))
	}
}

func cellName(digest uint64, start int64) Cell { return Cell(digest + uint64(start)) }

// groupName names a running total's group. No window starts so far from 1970.
func groupName(digest uint64) Cell { return Cell(digest + 1<<63) }

// enter gives a person an entry for a cell, if they may touch it. The record may move.
func (w *Waiting) enter(at ref, e *event, g Group, start int64) ref {
	touched := int(w.people.head(at)[touchedWord])
	e.first = !w.layout.Running || w.people.entry(at, groupName(g.Digest)) == nil
	// Cells are first come, first served, and settling a window frees none.
	if e.first && touched >= w.layout.MaxCells {
		return at
	}
	if w.layout.Running {
		if w.people.record(at).cells()-touched >= MaxWaiting {
			return at
		}
		at = w.arrive(at, g, start)
	}

	at, e.entry = w.people.addEntry(at, cellName(g.Digest, start))
	e.entry[cellWord] = int64(w.open.find(g, start)) << flagBits
	if w.due != nil {
		w.list(e.person, start)
	}

	head := w.people.head(at)
	if touched == 0 && w.groups != nowhere {
		head[w.groups+digestWord] = int64(g.Digest)
	}
	if e.first {
		head[touchedWord]++
		if w.layout.MaxCells > 1 && touched+1 == w.layout.MaxCells {
			e.entry[cellWord] |= entryCut // as for a Capped measure
		}
	}
	return at
}

// arrive notes a step in a running total's group. Events come in any order, and a
// person counts from their earliest.
func (w *Waiting) arrive(at ref, g Group, start int64) ref {
	group := w.people.entry(at, groupName(g.Digest))
	if group != nil {
		start = min(start, group[cellWord]>>flagBits)
	} else {
		at, group = w.people.addEntry(at, groupName(g.Digest))
	}
	group[cellWord] = start<<flagBits | isGroup
	return at
}

// Remove takes a person out of every window that has not been settled, and blocks
// them until the scope ends. It returns how many cells they were waiting in.
func (w *Waiting) Remove(p Person) (cells int) {
	for _, entry := range w.people.remove(p, slices.Clone) {
		if entry[cellWord]&isGroup == 0 {
			cells++
		}
		w.forget(entry)
	}
	return cells
}

// Drop is [Waiting.Remove] for a table that takes no more events, and is not packed.
// It keeps not even the person's token. Earlier checkpoints still have them; see [Waiting.StartOver].
func (w *Waiting) Drop(p Person) (cells int) {
	cells = w.Remove(p)
	w.people.drop(p)
	w.due = nil // which may list them
	return cells
}

// StartOver makes the next checkpoint a whole one, so that every earlier part can be destroyed.
func (w *Waiting) StartOver() { w.people.startOver() }

// Prefetch is as [Allowances.Prefetch].
func (w *Waiting) Prefetch(people []Person) { w.people.prefetch(people) }

// PrefetchCells follows [Waiting.Prefetch], with each of those people's group in the window that begins at start.
func (w *Waiting) PrefetchCells(digests []uint64, start int64) {
	w.ahead = w.ahead[:0]
	for _, digest := range digests {
		w.ahead = append(w.ahead, cellName(digest, start))
	}
	w.people.ahead.loadCells(&w.people, w.ahead)
}

// Checkpoint is as [Allowances.Checkpoint].
func (w *Waiting) Checkpoint(emit func(part []byte)) (passEnded bool) {
	return w.people.checkpoint(emit)
}

// Restore is as [Allowances.Restore].
func (w *Waiting) Restore(part []byte) error {
	w.due = nil
	return w.people.restore(part)
}

// Adopt is as [Allowances.Adopt].
func (w *Waiting) Adopt(part []byte, wanted func(Person) bool) error {
	w.due = nil
	return w.people.adopt(part, wanted)
}

// Bytes returns roughly the memory that the table holds.
func (w *Waiting) Bytes() int64 {
	const perDue = 24 // a token, in a slice with some room to spare
	return w.people.bytes() + w.open.bytes + w.spills.bytes + perDue*int64(w.dueCount)
}

// write, read and forget make a Waiting the codec of its table.

func (w *Waiting) write(out *wire.Writer, entry []int64) {
	w.open.write(out, entry)
	for _, at := range w.funnels {
		w.spills.write(out, entry[at:])
	}
}

func (w *Waiting) read(in *wire.Reader, entry []int64) {
	w.open.read(in, entry)
	for _, at := range w.funnels {
		w.spills.read(in, entry[at:])
	}
}

func (w *Waiting) forget(entry []int64) {
	for _, at := range w.funnels {
		w.spills.release(entry[at+headerOfMarks])
	}
}
