package window

import (
	"iter"
	"math"
	"slices"
)

// Person is the token of one person. Its bits must look random, as the output
// of a keyed hash does.
type Person struct{ Hi, Lo uint64 }

// Cell names one group in one window. Within a scope, different cells must have
// different names.
type Cell uint64

// NoValue stands for a value that an event lacks. A [Sum] reads it as 0, and
// the other measures pass over it.
const NoValue = math.MinInt64

// Allowances holds what each person has added to each cell of one scope. It is
// exact, and so it is secret. It is not safe for concurrent use.
//
// What a person is allowed depends on their own earlier events alone. Nothing
// is ever evicted, because that would let one person affect another.
type Allowances struct {
	bounds   Bounds
	measures []placed // in the order of bounds.Measures
	capped   []placed // those of them that are Capped
	people   table
}

// NewAllowances returns an empty table for one scope.
func NewAllowances(b Bounds) (*Allowances, error) {
	if err := b.Validate(); err != nil {
		return nil, err
	}
	b.Measures = slices.Clone(b.Measures) // or the caller could loosen them later
	measures, width := place(b)
	capped := slices.DeleteFunc(slices.Clone(measures), func(m placed) bool { return m.Kind != Capped })
	return &Allowances{b, measures, capped, newTable(width, b.MaxCells)}, nil
}

// Pack makes an empty table keep its people in about a quarter of the memory, at some
// cost in time. Their tokens are in a roster, which the tables of one scope should share.
// It changes nothing of what they may add, or of a checkpoint.
func (a *Allowances) Pack(r *Roster) { a.people.usePacking(r) }

// Add takes one event, with one value for each measure but a Count or a Capped. It
// writes what the event may add to its cell into increment, which is as long as
// [Bounds.Sensitivities], and reports whether the event counted. If it did not,
// increment must not be used.
func (a *Allowances) Add(p Person, c Cell, values, increment []int64) bool {
	ref := a.people.findOrAdd(p)
	entry := a.people.entry(ref, c)
	first := entry == nil
	if first {
		// Cells are first come, first served. Giving up an old one for a new one
		// would not take back what the person has added to it.
		r := a.people.record(ref)
		if r.cells() == a.bounds.MaxCells || r.blocked() {
			return false
		}
		ref, entry = a.people.addEntry(ref, c)
	}

	clear(increment)
	if first {
		increment[0] = 1 // the people count: once for each person in a cell
	}
	changed, cut := a.bound(entry, first, values, increment)
	if len(a.capped) > 0 {
		tookLastCell := first && a.bounds.MaxCells > 1 && a.people.record(ref).cells() == a.bounds.MaxCells
		if cut || tookLastCell {
			counted := a.countAsCapped(entry, increment)
			changed = changed || counted
		}
	}
	if changed {
		a.people.markChanged(ref)
	}
	return changed
}

// Arrive follows [Allowances.Add], with the start of the event's step, and is
// only for bounds that are Running. A person is counted in their earliest step.
// If this one is earlier than where they have been counted so far, it returns
// that step's start, and the caller must move their 1 from there.
func (a *Allowances) Arrive(p Person, c Cell, start int64) (was int64, moved bool) {
	ref := a.people.findOrAdd(p)
	entry := a.people.entry(ref, c)
	if entry == nil {
		return 0, false
	}
	// The entry holds the step's start, shifted over a low bit that is always
	// set. That tells a step which starts at 0 from a new entry's 0.
	counted := entry[1] != 0
	was = entry[1] >> 1
	if counted && was <= start {
		return 0, false
	}
	entry[1] = start<<1 | 1
	a.people.markChanged(ref)
	return was, counted
}

// Prefetch loads some people's entries into the processor's cache, and changes
// nothing. In a large table nearly all of the time of Add is spent waiting for
// memory; asking for a hundred people at once lets those waits overlap.
func (a *Allowances) Prefetch(people []Person) { a.people.prefetch(people) }

// Remove takes a person out of the scope and blocks them until it ends, so that
// their allowance is never refilled. The result yields, for each cell that they
// had touched, the increment that undoes all that they added there.
func (a *Allowances) Remove(p Person) iter.Seq2[Cell, []int64] {
	return a.people.remove(p, a.undo)
}

// Cells yields each cell once for each person who is in it.
func (a *Allowances) Cells() iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		for at := range a.people.all() {
			for entry := range slices.Chunk(a.people.entries(at), a.people.width) {
				if !yield(Cell(entry[0])) {
					return
				}
			}
		}
	}
}

// Bytes returns the memory that the table holds, apart from any roster.
func (a *Allowances) Bytes() int64 { return a.people.bytes() }
