package results

import (
	"fmt"
	"slices"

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

	room int
	// endsSoon ends the page before the next start, though it has room.
	endsSoon bool
	hasBegun bool // it has been given a window, so the next page will start further on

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
		p.columns.Add(piece.all.Head)
		p.columns.Totals = p.columns.Totals || piece.kind == ofTotal
	}
}

// take keeps as much of one window as belongs on the page, and reports whether it wants more.
func (p *pager) take(start int64, pieces []piece) (more bool, err error) {
	if start != p.start {
		if p.endsSoon && p.hasBegun {
			p.next = cursorAt(start, 0)
			return false, nil
		}
		p.start = start
		p.given = 0
		p.skip = 0
	}
	p.hasBegun = true
	for _, piece := range pieces {
		cells := piece.all.Len()
		size := max(cells, 1) // a window with no cell still has a row
		first := min(max(p.skip-p.given, 0), size)
		last := min(size, first+p.room)
		if first < last {
			if piece.Release, err = piece.all.Slice(min(first, cells), min(last, cells)); err != nil {
				return false, err
			}
			p.addColumns(pieces)
			p.pieces = append(p.pieces, piece)
			p.room -= last - first
		}
		p.given += last
		if last < size {
			p.next = cursorAt(p.start, p.given)
			return false, nil
		}
	}
	return true, nil
}

// endBefore leaves a piece to the next page, with those that share its start and all that follow.
// It refuses to leave the page empty, and reports whether it has ended it.
func (p *pager) endBefore(i int) bool {
	start := p.pieces[i].Start
	i = slices.IndexFunc(p.pieces, func(other piece) bool { return other.Start.Equal(start) })
	if i == 0 {
		return false
	}
	p.pieces = p.pieces[:i]
	p.next = cursorAt(start.Unix(), 0)
	return true
}

func cursorAt(start int64, given int) string { return fmt.Sprintf("%d.%d", start, given) }
