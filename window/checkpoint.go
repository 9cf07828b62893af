package window

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
)

// sweep is the progress of one pass over the people who were there when it began.
// It visits those who are packed, and then the records.
type sweep struct {
	number, numbers int // the next packed person, and the end of those
	at              ref
	left            int // records still to visit
}

func (s *sweep) hasEnded() bool { return s.number >= s.numbers && s.left == 0 }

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
	people := t.people
	quota := len(t.changed) // how many people the pass moves on by
	if t.packed != nil {
		people += t.packed.people
		quota += t.packed.changedPeople
	}
	// With nothing stored yet, or with half of it changed, one whole pass is the least to write.
	if people > 0 && (!t.tracking || 2*quota >= people) {
		t.startOver()
		quota = math.MaxInt
	}
	t.tracking = true

	w := wire.Writer{Emit: emit}
	for _, at := range t.changed {
		t.record(at)[headerWord] &^= flagChanged
		if !t.record(at).moved() {
			t.write(&w, at)
		}
	}
	t.changed = t.changed[:0]
	for number := range t.packed.takeChanged {
		if t.unpack(number) {
			t.write(&w, t.packed.bench)
		}
	}
	if quota > 0 {
		passEnded = t.sweepOn(&w, quota)
	}
	w.Flush()
	return passEnded
}

// sweepOn writes so many more people of the pass, and reports whether that has ended.
func (t *table) sweepOn(w *wire.Writer, quota int) (passEnded bool) {
	s := &t.sweep
	if s.hasEnded() {
		*s = sweep{left: t.records}
		if t.packed != nil {
			s.numbers = len(t.packed.roster.tokens)
		}
	}
	for quota > 0 && s.number < s.numbers {
		s.number = t.packed.next(s.number)
		if s.number < s.numbers {
			t.unpack(s.number)
			t.write(w, t.packed.bench)
			s.number++
			quota--
		}
	}
	for ; quota > 0 && s.left > 0; s.left-- {
		if !t.record(s.at).moved() {
			t.write(w, s.at)
			quota--
		}
		s.at = t.next(s.at)
	}
	return s.hasEnded()
}

// startOver makes the next checkpoint a whole one, which needs no earlier part.
func (t *table) startOver() {
	for _, at := range t.changed {
		t.record(at)[headerWord] &^= flagChanged
	}
	t.changed = t.changed[:0]
	t.packed.takeChanged(func(int) bool { return true })
	t.tracking = false
	t.sweep = sweep{}
}

// write writes a person's whole record, never a difference, so the last copy
// that is restored is right whichever earlier parts have been dropped.
func (t *table) write(w *wire.Writer, at ref) {
	r := t.record(at)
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

// Adopt is [Allowances.Restore] for some of the people in another table's checkpoint, so
// that a scope can be shared out anew. The table's own first checkpoint then holds them all.
func (a *Allowances) Adopt(part []byte, wanted func(Person) bool) error {
	return a.people.adopt(part, wanted)
}

func (t *table) restore(part []byte) error {
	t.tracking = true
	return t.adopt(part, func(Person) bool { return true })
}

func (t *table) adopt(part []byte, wanted func(Person) bool) error {
	r := wire.Reader{Buf: part}
	for r.More() {
		p := Person{Hi: r.Uint64(), Lo: r.Uint64()}
		cells := r.Varint()
		switch {
		case cells < blockedCells || cells > int64(t.maxCells):
			return wire.ErrDamaged
		case wanted(p):
			t.read(&r, p, cells)
		default:
			t.skip(&r, cells)
		}
	}
	return r.Err
}

// read reads the rest of a person's record. It replaces any earlier copy.
func (t *table) read(r *wire.Reader, p Person, cells int64) {
	at := t.findOrAdd(p)
	if t.codec != nil {
		for entry := range slices.Chunk(t.entries(at), t.width) {
			t.codec.forget(entry)
		}
	}
	t.keepEntries(at, 0)
	if cells == blockedCells {
		t.record(at).block()
	}
	readWords(r, t.head(at))
	for range cells {
		var entry []int64
		at, entry = t.addEntry(at, Cell(r.Uint64()))
		t.readEntry(r, entry)
	}
	if t.isBench(at) {
		t.pack()
	}
}

// skip passes over the rest of a person's record.
func (t *table) skip(r *wire.Reader, cells int64) {
	readWords(r, make([]int64, t.headWidth))
	entry := make([]int64, t.width)
	for range cells {
		clear(entry)
		entry[0] = int64(r.Uint64())
		t.readEntry(r, entry)
		if t.codec != nil {
			t.codec.forget(entry)
		}
	}
}

func (t *table) readEntry(r *wire.Reader, entry []int64) {
	if t.codec != nil {
		t.codec.read(r, entry)
	} else {
		readWords(r, entry[1:])
	}
}
