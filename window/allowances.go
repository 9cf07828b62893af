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

// NoValue stands for a value that an event lacks. A [Sum] reads it as 0 and a
// [Mean] passes over it.
const NoValue = math.MinInt64

// Allowances holds what each person has added to each cell of one scope. It is
// exact, and so it is secret. It is not safe for concurrent use.
//
// What a person is allowed depends on their own earlier events alone. Nothing
// is ever evicted, because that would let one person affect another.
type Allowances struct {
	bounds Bounds
	capped []int // where each Capped stands in an increment
	people table
	sweep  sweep
}

// NewAllowances returns an empty table for one scope.
func NewAllowances(b Bounds) (*Allowances, error) {
	if err := b.Validate(); err != nil {
		return nil, err
	}
	b.Measures = slices.Clone(b.Measures)
	// An entry is shaped like an increment, with the cell's name in place of the
	// people count and each Sum's raw total in place of the clamped one.
	a := &Allowances{bounds: b, people: newTable(len(b.Sensitivities()), b.MaxCells)}
	for i, m := range b.Measures {
		if m.Kind == Capped {
			a.capped = append(a.capped, len(Bounds{Measures: b.Measures[:i]}.Sensitivities()))
		}
	}
	return a, nil
}

// Add takes one event, with one value for each Sum and Mean in the bounds. It
// writes what the event may add to its cell into increment, and reports whether
// the event counted. If it did not, increment must not be used.
func (a *Allowances) Add(p Person, c Cell, values, increment []int64) bool {
	ref := a.people.findOrAdd(p)
	entry := a.people.entry(ref, c)
	first := entry == nil
	if first {
		if r := a.people.record(ref); r.cells() == a.bounds.MaxCells || r.blocked() {
			return false
		}
		ref, entry = a.people.addEntry(ref, c)
	}

	clear(increment)
	if first {
		increment[0] = 1
	}
	changed, cut := a.bound(entry, first, values, increment)
	if len(a.capped) > 0 && (cut || first && a.bounds.MaxCells > 1 && a.people.record(ref).cells() == a.bounds.MaxCells) {
		for _, i := range a.capped {
			increment[i], entry[i] = 1-entry[i], 1
			changed = changed || increment[i] != 0
		}
	}
	if changed {
		a.people.markChanged(ref)
	}
	return changed
}

// bound adds an event to a person's entry for a cell, and writes the increments
// of the counts, sums and means. It reports whether a bound cut anything off.
func (a *Allowances) bound(entry []int64, first bool, values, increment []int64) (changed, cut bool) {
	changed, i := first, 1
	for _, m := range a.bounds.Measures {
		switch m.Kind {
		case Count:
			if entry[i] < m.MaxEvents {
				entry[i]++
				increment[i], changed = 1, true
			} else {
				cut = true
			}
		case Sum:
			// The increments telescope to the clamped total.
			var before int64
			if !first {
				before = m.clamp(entry[i])
			}
			if v := values[0]; v != NoValue && v != 0 {
				entry[i], changed = saturatingAdd(entry[i], v), true
			}
			increment[i] = m.clamp(entry[i]) - before
			values, cut = values[1:], cut || m.clamp(entry[i]) != entry[i]
		case Mean:
			if v := values[0]; v != NoValue && entry[i+1] < m.MaxEvents {
				increment[i], increment[i+1] = m.clamp(v)-m.Centre(), 1
				entry[i] += increment[i]
				entry[i+1]++
				changed, cut = true, cut || m.clamp(v) != v
			} else if v != NoValue {
				cut = true
			}
			values, i = values[1:], i+1
		case Capped:
		}
		i++
	}
	return changed, cut
}

// Prefetch loads some people's entries into the processor's cache, and changes
// nothing. In a large table nearly all of the time of Add is spent waiting for
// memory; asking for a hundred people at once lets those waits overlap.
func (a *Allowances) Prefetch(people []Person) { a.people.prefetch(people) }

// Remove takes a person out of the scope and blocks them until it ends, so that
// their allowance is never refilled. The result yields, for each cell that they
// had touched, the increment that undoes all that they added there.
func (a *Allowances) Remove(p Person) iter.Seq2[Cell, []int64] {
	ref := a.people.findOrAdd(p)
	entries := slices.Clone(a.people.entries(ref))
	clear(a.people.entries(ref))
	a.people.record(ref).block()
	a.people.markChanged(ref)

	return func(yield func(Cell, []int64) bool) {
		for entry := range slices.Chunk(entries, a.people.width) {
			if !yield(Cell(entry[0]), a.undo(entry)) {
				return
			}
		}
	}
}

// Cells yields each cell once for each person who is in it.
func (a *Allowances) Cells() iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		for _, s := range a.people.index {
			if s == 0 {
				continue
			}
			for entry := range slices.Chunk(a.people.entries(s.ref()), a.people.width) {
				if !yield(Cell(entry[0])) {
					return
				}
			}
		}
	}
}

func (a *Allowances) undo(entry []int64) []int64 {
	increment := []int64{-1}
	for _, m := range a.bounds.Measures {
		switch i := len(increment); m.Kind {
		case Count, Capped:
			increment = append(increment, -entry[i])
		case Sum:
			increment = append(increment, -m.clamp(entry[i]))
		case Mean:
			increment = append(increment, -entry[i], -entry[i+1])
		}
	}
	return increment
}

// Bytes returns the memory that the table holds.
func (a *Allowances) Bytes() int64 { return a.people.bytes() }

func (m Measure) clamp(v int64) int64 { return min(max(v, m.Min), m.Max) }

func saturatingAdd(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}
