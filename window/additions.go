package window

import (
	"iter"
	"slices"
)

// Additions holds what each person has added in one step of a running total, so
// that they can be taken out of that step alone. It is as secret as [Allowances].
// It is not safe for concurrent use.
type Additions struct{ people table }

// NewAdditions returns an empty table for increments made under valid bounds.
func NewAdditions(b Bounds) *Additions {
	return &Additions{newTable(1+len(b.Sensitivities()), b.MaxCells)}
}

// Pack is as [Allowances.Pack].
func (a *Additions) Pack(r *Roster) { a.people.usePacking(r) }

// Add notes an increment that allowances have let through.
func (a *Additions) Add(p Person, c Cell, increment []int64) {
	ref := a.people.findOrAdd(p)
	entry := a.people.entry(ref, c)
	if entry == nil {
		ref, entry = a.people.addEntry(ref, c)
	}
	for i, v := range increment {
		entry[1+i] += v
	}
	a.people.markChanged(ref)
}

// Remove forgets a person, and yields the increments that undo theirs. Nothing
// more may be added for them, so remove them from the allowances too.
func (a *Additions) Remove(p Person) iter.Seq2[Cell, []int64] {
	return a.people.remove(p, func(entry []int64) []int64 {
		undo := slices.Clone(entry[1:])
		for i := range undo {
			undo[i] = -undo[i]
		}
		return undo
	})
}

// Checkpoint is as [Allowances.Checkpoint].
func (a *Additions) Checkpoint(emit func(part []byte)) (passEnded bool) {
	return a.people.checkpoint(emit)
}

// Restore is as [Allowances.Restore].
func (a *Additions) Restore(part []byte) error { return a.people.restore(part) }

// Adopt is as [Allowances.Adopt].
func (a *Additions) Adopt(part []byte, wanted func(Person) bool) error {
	return a.people.adopt(part, wanted)
}

// Bytes returns the memory that the table holds.
func (a *Additions) Bytes() int64 { return a.people.bytes() }
