package mechanism

import (
	"encoding/binary"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
)

// Checkpoint emits what has changed, in parts that [Totals.Restore] reads back in
// order. It makes passes, as [Aggregate.Checkpoint] does, and writes as many
// words of unchanged groups again. The parts are secret, and emit must not keep them.
func (t *Totals) Checkpoint(emit func(part []byte)) (passEnded bool) {
	if len(t.changed) == 0 {
		return false
	}
	w := wire.Writer{Emit: emit}
	words := 0
	for _, s := range t.changed {
		words += t.write(&w, s)
	}
	t.changed = t.changed[:0]
	if t.sweep.at == t.sweep.end {
		t.sweep = sweep{end: len(t.groups)}
	}
	// A long group is written whole, and is paid off by the calls that follow.
	t.sweep.credit += words
	for ; t.sweep.credit > 0 && t.sweep.at < t.sweep.end; t.sweep.at++ {
		s := t.groups[t.sweep.at]
		s.stepsFrom = 0
		clear(s.memoryFrom)
		t.sweep.credit -= t.write(&w, s)
	}
	w.Flush()
	return t.sweep.at == t.sweep.end
}

// write writes a group from where it has changed, and returns how many words that was.
func (t *Totals) write(w *wire.Writer, s *series) (words int) {
	shown := int64(0)
	if s.shown {
		shown = 1
	}
	newSteps := s.history[s.stepsFrom:]
	group := t.index.key(s.number)
	w.Buf = binary.AppendVarint(w.Buf, int64(len(group)))
	w.Buf = append(w.Buf, group...)
	w.Buf = binary.AppendVarint(w.Buf, int64(t.next))
	w.Buf = binary.AppendVarint(w.Buf, shown)
	w.Buf = binary.AppendVarint(w.Buf, int64(len(newSteps)))
	for _, v := range newSteps {
		w.Buf = binary.AppendVarint(w.Buf, v)
	}
	words = 4 + len(newSteps)
	s.stepsFrom = len(s.history)
	s.changed = false

	w.Buf = binary.AppendVarint(w.Buf, int64(len(s.memory)))
	for i, memory := range s.memory {
		newDraws := memory[s.memoryFrom[i]:]
		w.Buf = binary.AppendVarint(w.Buf, int64(s.memoryFrom[i]))
		w.Buf = binary.AppendVarint(w.Buf, int64(len(memory)))
		for _, v := range newDraws {
			w.Buf = binary.LittleEndian.AppendUint64(w.Buf, uint64(v))
		}
		words += len(newDraws)
		s.memoryFrom[i] = len(memory)
	}
	w.Cut()
	return words
}

// Restore reads one part of a checkpoint made with the same plan. Its groups keep
// the draws that they have. After an error the totals must not be used.
func (t *Totals) Restore(part []byte) error {
	r := wire.Reader{Buf: part}
	width := t.plan.Width()
	steps := int64(t.plan.params.Steps)
	for r.More() {
		s := t.seriesOf(r.Bytes(r.Varint()))
		t.next = int(r.Varint())
		s.shown = r.Varint() == 1
		if t.next < 0 || int64(t.next) > steps {
			return wire.ErrDamaged
		}
		for words := r.Varint(); words > 0 && r.Err == nil; words -= int64(1 + width) {
			step := r.Varint()
			if step < 0 || step >= steps {
				return wire.ErrDamaged
			}
			at := t.find(s, int(step))
			for i := range width {
				s.history[at+1+i] = r.Varint()
			}
		}
		s.stepsFrom = len(s.history)
		memories := r.Varint()
		if memories == 0 { // the group has never been read
			continue
		}
		if memories != int64(width) || !t.restoreMemory(s, &r) {
			return wire.ErrDamaged
		}
	}
	return r.Err
}

// restoreMemory leaves a gap for draws that only a later part has.
func (t *Totals) restoreMemory(s *series, r *wire.Reader) bool {
	s.ensureMemory(t.plan.Width())
	// No stream keeps more than this, so a damaged length cannot take much memory.
	longest := int64(min(2*t.plan.params.Steps+1000, 2*maxGaussianSteps))
	for i, memory := range s.memory {
		from := r.Varint()
		length := r.Varint()
		if from < 0 || from > length || length > longest {
			return false
		}
		s.memory[i] = slices.Grow(memory, max(0, int(length)-len(memory)))[:length]
		for at := from; at < length; at++ {
			s.memory[i][at] = int64(r.Uint64())
		}
		s.memoryFrom[i] = int(length)
		t.bytes += 8 * int64(cap(s.memory[i])-cap(memory))
	}
	return true
}
