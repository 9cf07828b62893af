package mechanism

import (
	"encoding/binary"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
)

// sweep is the progress of one pass over the cells that existed when it began.
type sweep struct {
	at, end int
	credit  int // the words of unchanged groups that Totals may still write
}

// Checkpoint gives new cells their noise and emits the cells that changed, in
// parts that [Aggregate.Restore] reads back in order. It makes repeated passes over
// the rest, and reports the end of one, just as window.Allowances.Checkpoint does.
//
// The parts are secret: they name groups that may never show, and two of them
// differ by exact increments. emit must not keep them.
func (a *Aggregate) Checkpoint(emit func(part []byte)) (passEnded bool) {
	a.mustBeOpen()
	if len(a.changed) == 0 {
		return false
	}
	w := wire.Writer{Emit: emit}
	for _, i := range a.changed {
		a.write(&w, i)
	}
	if a.sweep.at == a.sweep.end {
		a.sweep = sweep{end: len(a.cells)}
	}
	stop := min(a.sweep.at+len(a.changed), a.sweep.end)
	for ; a.sweep.at < stop; a.sweep.at++ {
		if !a.cells[a.sweep.at].changed { // or it was written above
			a.write(&w, a.sweep.at)
		}
	}
	w.Flush()
	for _, i := range a.changed {
		a.cells[i].changed = false
	}
	a.changed = a.changed[:0]
	return a.sweep.at == a.sweep.end
}

// write is the only way by which a cell reaches a checkpoint. It adds the noise
// first, so no stored total is true, and a restart finds the same draw.
func (a *Aggregate) write(w *wire.Writer, i int) {
	c := &a.cells[i]
	totals := a.totalsOf(i)
	if !c.noised {
		a.addNoise(totals, 0, len(totals))
		c.noised = true
	}
	group := a.groups.key(i)
	w.Buf = binary.AppendVarint(w.Buf, int64(len(group)))
	w.Buf = append(w.Buf, group...)
	// The exact people count is stored only as far as the test against k needs it.
	w.Buf = binary.AppendVarint(w.Buf, min(int64(c.people), a.plan.params.floor()))
	for _, v := range totals {
		w.Buf = binary.AppendVarint(w.Buf, v)
	}
	w.Cut()
}

// Restore reads one part of a checkpoint made with the same plan. Its cells
// keep the noise that they have. After an error the aggregate must not be used.
func (a *Aggregate) Restore(part []byte) error {
	a.mustBeOpen()
	r := wire.Reader{Buf: part}
	for r.More() {
		i := a.cellOf(r.Bytes(r.Varint()))
		people := r.Varint()
		switch floor := a.plan.params.floor(); {
		case people < 0 || people > floor:
			return wire.ErrDamaged
		case people == floor:
			people = enough
		}
		a.cells[i].people = int32(people)
		a.cells[i].noised = true
		totals := a.totalsOf(i)
		for j := range totals {
			totals[j] = r.Varint()
		}
	}
	return r.Err
}
