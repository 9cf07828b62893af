// Package paged lets a reader take a few cells of a large release without reading the rest.
//
// [Write] cuts a release's cells into pages, and adds two indexes: the largest cells
// by each value, and the pages that have each label. All of that follows from the
// release alone. The package does no I/O, and its caller stores the parts.
//
// A [Release] answers alike whether its cells are in memory or in pages.
package paged

import (
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// Release is a release whose cells are read when they are asked for. No method
// changes it, and no caller may change the cells that it gives.
type Release struct {
	Head   sink.Release // all but its cells
	Number uint64       // in its log, which tells the releases of one window apart

	// Its cells are either held, or in the parts that get reads.
	held   []sink.Cell
	layout Layout
	get    func(part string) ([]byte, error)

	// places says which of the stored cells it has, in order. If it is nil, it has them all.
	places []int
}

// Visit takes one of a series of releases, and reports whether it wants more.
type Visit func(Release) (more bool, err error)

// Of returns a release whose cells are in memory.
func Of(r sink.Release) Release { return Release{Head: r}.holding(r.Cells) }

// Open returns a release that [Write] has cut into parts.
func Open(head sink.Release, layout Layout, get func(part string) ([]byte, error)) Release {
	return Release{Head: head, layout: layout, get: get}
}

// holding returns the release with other cells.
func (r Release) holding(cells []sink.Cell) Release {
	r.Head.Cells = nil
	return Release{Head: r.Head, Number: r.Number, held: cells}
}

func (r Release) isHeld() bool { return r.get == nil }

// Len returns the number of cells.
func (r Release) Len() int {
	switch {
	case r.isHeld():
		return len(r.held)
	case r.places != nil:
		return len(r.places)
	}
	return r.layout.Cells
}

// Whole returns the release with all of its cells.
func (r Release) Whole() (sink.Release, error) { return r.Slice(0, r.Len()) }

// Slice returns the release with its cells from one position up to, but not including, another.
func (r Release) Slice(from, to int) (sink.Release, error) {
	out := r.Head
	if r.isHeld() {
		out.Cells = r.held[from:to:to]
		return out, nil
	}
	out.Cells = make([]sink.Cell, 0, to-from)
	var page []sink.Cell
	inHand := -1
	for i := from; i < to; i++ {
		place := r.placeOf(i)
		if number := place / r.layout.PageCells; number != inHand {
			var err error
			if page, err = r.page(number); err != nil {
				return sink.Release{}, err
			}
			inHand = number
		}
		cell := page[place%r.layout.PageCells]
		if r.places != nil { // a page's cells share their memory, so one would keep all of it
			cell = copyOf(cell)
		}
		out.Cells = append(out.Cells, cell)
	}
	return out, nil
}

// placeOf returns where, among all that are stored, the cell at a position lies.
func (r Release) placeOf(position int) int {
	if r.places == nil {
		return position
	}
	return r.places[position]
}

// pick returns the release with only the cells at some positions, which are in order.
func (r Release) pick(positions []int) Release {
	if r.isHeld() || len(positions) == 0 {
		var cells []sink.Cell
		for _, position := range positions {
			cells = append(cells, r.held[position])
		}
		return r.holding(cells)
	}
	places := make([]int, len(positions))
	for i, position := range positions {
		places[i] = r.placeOf(position)
	}
	r.places = places
	return r
}

func copyOf(cell sink.Cell) sink.Cell {
	cell.Estimates = slices.Clone(cell.Estimates)
	cell.Labels = slices.Clone(cell.Labels)
	for i, label := range cell.Labels {
		cell.Labels[i] = strings.Clone(label)
	}
	return cell
}

// Shows reports whether a cell has values.
func Shows(cell sink.Cell) bool { return len(cell.Estimates) > 0 }

// sliceCells is how many cells a pass over a whole release holds at once.
const sliceCells = 4096

// eachSlice calls use for all the cells, some at a time, with the position of the first.
func (r Release) eachSlice(use func(first int, some sink.Release)) error {
	for first := 0; first < r.Len(); first += sliceCells {
		some, err := r.Slice(first, min(first+sliceCells, r.Len()))
		if err != nil {
			return err
		}
		use(first, some)
	}
	return nil
}
