// Package repeat remembers which ids each person's events have had, so that an
// event which is sent twice counts once.
//
// What is remembered of one person never depends on another. A table holds
// people's tokens, so it is sealed and destroyed as allowances are.
package repeat

import (
	"encoding/binary"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Remembered is how many ids a table keeps for one person: their newest, since a
// sender tries again soon. It is more than the largest batch of the usual SDKs.
const Remembered = 1024

// What a table takes, in bytes, with the room that maps and slices keep spare.
const (
	bytesPerPerson = 80
	bytesPerID     = 12
)

// MostBytes is the most that a table holds for one person.
const MostBytes = bytesPerPerson + Remembered*bytesPerID

// Table is the ids of one stretch of event time. The zero Table is empty, and keeps
// nothing for a checkpoint. It is not safe for concurrent use.
type Table struct {
	ids  map[window.Person][]uint64 // oldest first
	held int64

	isStored bool
	unsaved  []sighting
	saved    int64 // sightings in the stored parts, forgotten ones included
	parts    int64
	isStale  bool // the stored parts hold someone who has been erased
}

type sighting struct {
	person window.Person
	id     uint64
}

// NewStored returns a table that keeps what [Table.Checkpoint] needs.
func NewStored() *Table { return &Table{isStored: true} }

// Seen reports whether a person has had an id, and remembers it if not.
func (t *Table) Seen(p window.Person, id uint64) bool {
	if slices.Contains(t.ids[p], id) {
		return true
	}
	t.remember(p, id)
	if t.isStored {
		t.unsaved = append(t.unsaved, sighting{p, id})
	}
	return false
}

func (t *Table) remember(p window.Person, id uint64) {
	if t.ids == nil {
		t.ids = map[window.Person][]uint64{}
	}
	ids := t.ids[p]
	if len(ids) == Remembered {
		ids = slices.Delete(ids, 0, 1)
		t.held--
	}
	t.ids[p] = append(ids, id)
	t.held++
}

// Erase forgets some people. The next checkpoint starts afresh, without them.
func (t *Table) Erase(people []window.Person) {
	for _, p := range people {
		t.held -= int64(len(t.ids[p]))
		delete(t.ids, p)
	}
	t.isStale = true
}

// Bytes returns about how much memory the table holds.
func (t *Table) Bytes() int64 { return int64(len(t.ids))*bytesPerPerson + t.held*bytesPerID }

// Checkpoint emits the ids that are new since the last one. When the stored parts
// have grown large or many beside the table, it calls discard, and emits all of it.
func (t *Table) Checkpoint(discard func(), emit func(part []byte)) {
	w := wire.Writer{Emit: func(part []byte) {
		t.parts++
		emit(part)
	}}
	write := func(p window.Person, ids ...uint64) {
		w.Buf = binary.LittleEndian.AppendUint64(w.Buf, p.Hi)
		w.Buf = binary.LittleEndian.AppendUint64(w.Buf, p.Lo)
		w.Buf = binary.AppendVarint(w.Buf, int64(len(ids)))
		for _, id := range ids {
			w.Buf = binary.LittleEndian.AppendUint64(w.Buf, id)
		}
		w.Cut()
		t.saved += int64(len(ids))
	}

	// Either way, the cost of writing it all is spread over much that came before.
	isOvergrown := t.saved > 2*t.held+Remembered || t.parts > 100+t.held/100
	if t.isStale || isOvergrown {
		discard()
		t.saved = 0
		t.parts = 0
		t.isStale = false
		for p, ids := range t.ids {
			write(p, ids...)
		}
	} else {
		for _, s := range t.unsaved {
			write(s.person, s.id)
		}
	}
	t.unsaved = nil
	w.Flush()
}

// Restore reads one part back. Parts must come in the order in which they were emitted.
func (t *Table) Restore(part []byte) error {
	t.parts++
	r := wire.Reader{Buf: part}
	for r.More() {
		p := window.Person{Hi: r.Uint64(), Lo: r.Uint64()}
		for n := r.Varint(); n > 0 && r.Err == nil; n-- {
			t.remember(p, r.Uint64())
			t.saved++
		}
	}
	return r.Err
}
