package window

import (
	"encoding/binary"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
)

// sweep is the progress of one lap over the records that existed when it began.
type sweep struct {
	at   ref
	left int // records still to visit
}

// blockedCells stands in a checkpoint for the cell count of a removed person.
const blockedCells = -1

// Checkpoint emits the people who changed since the last call, in parts that
// [Allowances.Restore] reads back in order. The parts are secret, and emit must
// not keep them.
//
// It also writes as many unchanged people again, going round the table in laps.
// When a lap ends it returns true: the parts emitted up to the end of the lap
// before are then no longer needed. So a checkpoint costs what changed, and old
// parts never pile up.
func (a *Allowances) Checkpoint(emit func(part []byte)) (lapped bool) {
	return a.people.checkpoint(emit)
}

func (t *table) checkpoint(emit func(part []byte)) (lapped bool) {
	w := wire.Writer{Emit: emit}
	steps := len(t.changed)
	if !t.tracking {
		t.tracking, steps = true, t.people
	}
	for _, at := range t.changed {
		t.record(at)[2] &^= flagChanged
		t.write(&w, at)
	}
	t.changed = t.changed[:0]

	if steps > 0 && t.sweep.left == 0 {
		t.sweep = sweep{left: t.records}
	}
	for ; steps > 0 && t.sweep.left > 0; t.sweep.left-- {
		if !t.record(t.sweep.at).moved() {
			steps--
		}
		t.write(&w, t.sweep.at)
		t.sweep.at, lapped = t.next(t.sweep.at), t.sweep.left == 1
	}
	w.Flush()
	return lapped
}

func (t *table) write(w *wire.Writer, at ref) {
	r := t.record(at)
	if r.moved() {
		return
	}
	cells := int64(r.cells())
	if r.blocked() {
		cells = blockedCells
	}
	w.Buf = binary.LittleEndian.AppendUint64(w.Buf, r.person().Hi)
	w.Buf = binary.LittleEndian.AppendUint64(w.Buf, r.person().Lo)
	w.Buf = binary.AppendVarint(w.Buf, cells)
	for entry := range slices.Chunk(t.entries(at), t.width) {
		w.Buf = binary.LittleEndian.AppendUint64(w.Buf, uint64(entry[0]))
		for _, v := range entry[1:] {
			w.Buf = binary.AppendVarint(w.Buf, v)
		}
	}
	w.Cut()
}

// Restore reads one part of a checkpoint made with the same bounds. After an
// error the table must not be used.
func (a *Allowances) Restore(part []byte) error { return a.people.restore(part) }

func (t *table) restore(part []byte) error {
	r := wire.Reader{Buf: part}
	t.tracking = true
	for r.More() {
		at := t.findOrAdd(Person{r.Uint64(), r.Uint64()})
		t.record(at).forget()
		cells := r.Varint()
		if cells < blockedCells || cells > int64(t.maxCells) {
			return wire.ErrDamaged
		}
		if cells == blockedCells {
			t.record(at).block()
		}
		for range cells {
			var entry []int64
			at, entry = t.addEntry(at, Cell(r.Uint64()))
			for i := 1; i < len(entry); i++ {
				entry[i] = r.Varint()
			}
		}
	}
	return r.Err
}
