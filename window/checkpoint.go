package window

import (
	"encoding/binary"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
)

// sweep is the progress of one pass over the records that existed when it began.
type sweep struct {
	at   ref
	left int // records still to visit
}

// entryCodec stores the entries of a table in which they mean nothing on their own.
type entryCodec interface {
	write(w *wire.Writer, entry []int64)
	read(r *wire.Reader, entry []int64)
	// forget frees what is kept elsewhere for an entry that is about to go.
	forget(entry []int64)
}

func writeWords(w *wire.Writer, words []int64) {
	for _, v := range words {
		w.Buf = binary.AppendVarint(w.Buf, v)
	}
}

func readWords(r *wire.Reader, words []int64) {
	for i := range words {
		words[i] = r.Varint()
	}
}

// blockedCells stands in a checkpoint for the cell count of a removed person.
const blockedCells = -1

// Checkpoint emits the people who changed since the last call, in parts that
// [Allowances.Restore] reads back in order. The parts are secret, and emit must
// not keep them.
//
// It also writes as many unchanged people again, in repeated passes over the table.
// When a pass ends it returns true: the parts emitted up to the end of the pass
// before are then not needed. So a checkpoint costs what changed, and old
// parts never pile up.
func (a *Allowances) Checkpoint(emit func(part []byte)) (passEnded bool) {
	return a.people.checkpoint(emit)
}

func (t *table) checkpoint(emit func(part []byte)) (passEnded bool) {
	w := wire.Writer{Emit: emit}
	quota := len(t.changed) // how many people the pass moves on by
	if !t.tracking {
		// Nothing is stored yet, so the first checkpoint is one whole pass.
		t.tracking = true
		quota = t.people
	}
	for _, at := range t.changed {
		t.record(at)[headerWord] &^= flagChanged
		t.write(&w, at)
	}
	t.changed = t.changed[:0]

	if quota > 0 && t.sweep.left == 0 {
		t.sweep = sweep{left: t.records}
	}
	for quota > 0 && t.sweep.left > 0 {
		if !t.record(t.sweep.at).moved() {
			quota--
		}
		t.write(&w, t.sweep.at)
		t.sweep.at = t.next(t.sweep.at)
		t.sweep.left--
		passEnded = t.sweep.left == 0
	}
	w.Flush()
	return passEnded
}

// startOver makes the next checkpoint a whole one, which needs no earlier part.
func (t *table) startOver() {
	for _, at := range t.changed {
		t.record(at)[headerWord] &^= flagChanged
	}
	t.changed = t.changed[:0]
	t.tracking = false
	t.sweep = sweep{}
}

// write writes a person's whole record, never a difference, so the last copy
// that is restored is right whichever earlier parts have been dropped.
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
	writeWords(w, t.head(at))
	for entry := range slices.Chunk(t.entries(at), t.width) {
		w.Buf = binary.LittleEndian.AppendUint64(w.Buf, uint64(entry[0]))
		if t.codec != nil {
			t.codec.write(w, entry)
		} else {
			writeWords(w, entry[1:])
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
		at := t.findOrAdd(Person{Hi: r.Uint64(), Lo: r.Uint64()})
		// This copy replaces any earlier one.
		if t.codec != nil {
			for entry := range slices.Chunk(t.entries(at), t.width) {
				t.codec.forget(entry)
			}
		}
		t.keepEntries(at, 0)
		cells := r.Varint()
		if cells < blockedCells || cells > int64(t.maxCells) {
			return wire.ErrDamaged
		}
		if cells == blockedCells {
			t.record(at).block()
		}
		readWords(&r, t.head(at))
		for range cells {
			var entry []int64
			at, entry = t.addEntry(at, Cell(r.Uint64()))
			if t.codec != nil {
				t.codec.read(&r, entry)
			} else {
				readWords(&r, entry[1:])
			}
		}
	}
	return r.Err
}
