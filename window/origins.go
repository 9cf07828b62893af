package window

import "slices"

// The flags in the value of an event for a Returning track.
const (
	IsReturn = 1 << iota // it can be someone's return
	IsOrigin             // it can be what they return from
)

// Origins remembers which cells each person was in during one scope, so that later
// scopes can count who has come back. It is as secret as [Allowances], and is not
// safe for concurrent use.
//
// It takes people whether or not their cells show, and nothing in it bears on the
// scope's own release. What it keeps of a person depends on their events in this
// scope alone: their first MaxCells cells.
type Origins struct {
	values []int // of the Returning tracks, among an event's
	people table // an entry is a cell's name, and a bit for each Returning track
}

// NewOrigins returns an empty table for a layout that [NewWaiting] takes.
func NewOrigins(l Layout) *Origins {
	o := &Origins{people: newTable(2, l.MaxCells)}
	o.people.firstRoom = 1
	value := 0
	for _, t := range l.Tracks {
		if t.Kind == Returning {
			o.values = append(o.values, value)
		}
		if t.Reads() {
			value++
		}
	}
	return o
}

// Add takes an event as [Waiting.Add] does.
func (o *Origins) Add(p Person, g Group, start int64, values []int64) (isUsed bool) {
	var tracks int64
	for i, value := range o.values {
		if values[value]&IsOrigin != 0 {
			tracks |= 1 << i
		}
	}
	if tracks == 0 {
		return false
	}
	at := o.people.findOrAdd(p)
	name := cellName(g.Digest, start)
	entry := o.people.entry(at, name)
	if entry == nil {
		if r := o.people.record(at); r.blocked() || r.cells() == o.people.maxCells {
			return false
		}
		at, entry = o.people.addEntry(at, name)
	}
	if entry[1]|tracks == entry[1] {
		return false
	}
	entry[1] |= tracks
	o.people.markChanged(at)
	return true
}

// Remove forgets a person, and blocks them.
func (o *Origins) Remove(p Person) { o.people.remove(p, slices.Clone) }

// Drop is as [Waiting.Drop].
func (o *Origins) Drop(p Person) {
	o.Remove(p)
	o.people.drop(p)
}

// StartOver is as [Waiting.StartOver].
func (o *Origins) StartOver() { o.people.startOver() }

// Prefetch is as [Allowances.Prefetch].
func (o *Origins) Prefetch(people []Person) { o.people.prefetch(people) }

// Checkpoint is as [Allowances.Checkpoint].
func (o *Origins) Checkpoint(emit func(part []byte)) (passEnded bool) {
	return o.people.checkpoint(emit)
}

// Restore is as [Allowances.Restore].
func (o *Origins) Restore(part []byte) error { return o.people.restore(part) }

// Adopt is as [Allowances.Adopt].
func (o *Origins) Adopt(part []byte, wanted func(Person) bool) error {
	return o.people.adopt(part, wanted)
}

// Bytes returns the memory that the table holds.
func (o *Origins) Bytes() int64 { return o.people.bytes() }

// Origin is the earlier window in which a Returning track looks for people.
type Origin struct {
	Table *Origins // of its scope; nil if that had nobody
	Start int64
}

// LookBack says how to find the origin of a window, for the first Returning track,
// the second and so on. Until it is called, nobody has returned. While the table is
// surveyed or settled, find is called from several goroutines.
func (w *Waiting) LookBack(find func(returning int, start int64) Origin) { w.origins = find }

type originOf struct {
	returning int
	start     int64
}

// hasReturned reports whether the person at hand was in the same group's cell at an entry's origin.
func (v *visitor) hasReturned(t *track, e *dueEntry) bool {
	if e.entry[t.totals] == 0 || v.origins == nil {
		return false
	}
	key := originOf{t.returning, e.start}
	origin, known := v.knownOrigins[key]
	if !known {
		origin = v.origins(t.returning, e.start)
		v.knownOrigins[key] = origin
	}
	if origin.Table == nil {
		return false
	}
	at, found := origin.Table.people.find(v.person.token)
	if !found {
		return false
	}
	entry := origin.Table.people.entry(at, cellName(v.open.of(e.entry).digest, origin.Start))
	return entry != nil && entry[1]>>t.returning&1 != 0
}
