package window

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/bigslice"
)

// cellTotals adds up the increments of the cells that are being settled.
//
// It is a hash table whose slots hold the totals themselves, so that adding an
// increment waits for memory once. A Go map of slices would wait three times.
type cellTotals struct {
	width int // of an increment
	slots []int64
	cells int
}

// A slot's words.
const (
	slotName   = 0
	slotGroup  = 1 // 1 more than the group's place among the open ones; 0 if the slot is empty
	slotTotals = 2
)

func newCellTotals(width int) cellTotals {
	const firstSlots = 8
	return cellTotals{width: width, slots: make([]int64, firstSlots*(slotTotals+width))}
}

func (t *cellTotals) add(name Cell, group int, increment []int64) {
	slot := t.probe(name)
	for i, units := range increment {
		slot[slotTotals+i] += units
	}
	if slot[slotGroup] != 0 {
		return
	}
	slot[slotName] = int64(name)
	slot[slotGroup] = int64(group) + 1
	t.cells++
	// The table stays at most five eighths full, so a probe always ends.
	if t.cells*len(slot) > len(t.slots)/8*5 {
		old := *t
		*t = cellTotals{width: t.width, slots: bigslice.Make[int64](2*len(t.slots), 2*len(t.slots))}
		t.addAll(&old)
	}
}

func (t *cellTotals) addAll(other *cellTotals) {
	for slot := range slices.Chunk(other.slots, slotTotals+other.width) {
		if slot[slotGroup] != 0 {
			t.add(Cell(slot[slotName]), int(slot[slotGroup]-1), slot[slotTotals:])
		}
	}
}

// totalsOf adds up the totals of one or more visitors.
func totalsOf(visitors []*visitor) *cellTotals {
	totals := &visitors[0].totals
	for _, v := range visitors[1:] {
		totals.addAll(&v.totals)
	}
	return totals
}

// probe returns a cell's slot, or the empty one where it belongs.
func (t *cellTotals) probe(name Cell) []int64 {
	size := slotTotals + t.width
	count := len(t.slots) / size // a power of two
	// The product spreads one group's windows, whose names lie close together. Low
	// bits choose the slot, or copying one table to a smaller one would crowd its start.
	high, low := bits.Mul64(uint64(name), golden)
	for i := int(high^low) & (count - 1); ; i = (i + 1) & (count - 1) {
		slot := t.slots[i*size : (i+1)*size]
		if slot[slotGroup] == 0 || Cell(slot[slotName]) == name {
			return slot
		}
	}
}

// emit gives out each cell's totals, window by window.
func (t *cellTotals) emit(groupAt func(place int) *openGroup, emit func(start int64, group string, increment []int64)) {
	type cell struct {
		start int64
		at    int // of its slot
	}
	size := slotTotals + t.width
	cells := make([]cell, 0, t.cells)
	for at := 0; at < len(t.slots); at += size {
		if place := t.slots[at+slotGroup]; place != 0 {
			start := uint64(t.slots[at+slotName]) - groupAt(int(place-1)).digest
			cells = append(cells, cell{int64(start), at})
		}
	}
	slices.SortFunc(cells, func(a, b cell) int { return cmp.Compare(a.start, b.start) })
	for _, c := range cells {
		slot := t.slots[c.at : c.at+size]
		emit(c.start, groupAt(int(slot[slotGroup]-1)).key, slot[slotTotals:])
	}
}
