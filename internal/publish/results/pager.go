package results

import (
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
)

// pager cuts one page out of the windows that it is given, oldest first.
//
// A cursor is a window's start, and how many rows with that start have been given.
// Several windows can share a start, if runs have released them in different lengths.
type pager struct {
	pieces  []piece
	columns rows.Columns
	next    string // the cursor of the following page, once this one is full

	room  int
	start int64
	given int // rows with that start, on this page and those before
	skip  int // those on the pages before
}

func newPager(cursor string, limit int) (*pager, error) {
	p := &pager{room: limit}
	if cursor == "" {
		return p, nil
	}
	if _, err := fmt.Sscanf(cursor, "%d.%d", &p.start, &p.skip); err != nil || p.skip < 0 {
		return nil, &BadQuery{"cursor", "pass the value of next unchanged"}
	}
	return p, nil
}

// addColumns takes in the columns of all of a window's rows, so that pages which split it have the same.
func (p *pager) addColumns(pieces []piece) {
	for _, piece := range pieces {
		p.columns.Add(piece.Release)
		p.columns.Totals = p.columns.Totals || piece.kind == ofTotal
	}
}

// take keeps as much of one window as belongs on the page, and reports whether it wants more.
func (p *pager) take(start int64, pieces []piece) bool {
	if start != p.start {
		p.start = start
		p.given = 0
		p.skip = 0
	}
	for _, piece := range pieces {
		size := max(len(piece.Cells), 1) // a window with no cell still has a row
		first := min(max(p.skip-p.given, 0), size)
		last := min(size, first+p.room)
		if first < last {
			p.addColumns(pieces)
			piece.Cells = piece.Cells[min(first, len(piece.Cells)):min(last, len(piece.Cells))]
			p.pieces = append(p.pieces, piece)
			p.room -= last - first
		}
		p.given += last
		if last < size {
			p.next = fmt.Sprintf("%d.%d", p.start, p.given)
			return false
		}
	}
	return true
}
