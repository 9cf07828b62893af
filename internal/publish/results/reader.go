package results

import (
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// reader makes the windows of one answer. It filters groups, then sums windows, and then sums over fields.
type reader struct {
	log     Log
	query   Query
	view    View
	visible func(dataset string) bool

	filter *filtered
	notes  notes

	// wants says which sums of windows are worth making. If it is nil, all are.
	wants func(start, end time.Time) bool
	// trailed counts the numbers of the trailing sums that have been made.
	trailed int
}

// mostTrailed bounds the work of one page. Each window's trailing sum has every group of its
// whole reach, and top or sum_over can make one row of those, so the page's limit does not.
const mostTrailed = 2_000_000

func (rd *reader) isSpent() bool { return rd.trailed >= mostTrailed }

func newReader(log Log, q Query, view View, visible func(dataset string) bool) *reader {
	rd := &reader{log: log, query: q, view: view, visible: visible}
	rd.filter = &filtered{Log: log, visible: visible, groups: q.Group, sumOver: q.SumOver, notes: &rd.notes}
	return rd
}

// each calls use for the windows that start in [from, to), oldest first, until it wants no more.
func (rd *reader) each(from, to int64, use func(grouped) (more bool, err error)) error {
	var log Log = rd.filter
	if rd.view.sumsWindows() {
		log = &combined{Log: log, rollup: rd.view.Rollup, trailing: rd.view.Trailing, wants: rd.wants, notes: &rd.notes}
	}
	return log.Browse(rd.query.Name, from, to, func(r paged.Release) (bool, error) {
		if rd.view.Trailing != nil {
			rd.trailed += r.Len() * max(len(r.Head.Measures), 1)
		}
		if len(rd.query.SumOver) == 0 {
			return use(grouped{Release: r})
		}
		whole, err := r.Whole()
		if err != nil {
			return false, err
		}
		rd.notes.add(sumLacksHidden)
		return use(sumOver(whole, rd.query.SumOver, rd.notes.summable("sum_over", whole.Measures, notOverGroups)))
	})
}

// The kinds of row, in the order in which a window gives them.
const (
	ofGroups = "groups"
	ofRest   = "rest"
	ofTotal  = "total"
)

// piece is one window's rows of one kind, or as many of those as are on the page.
type piece struct {
	kind   string
	window grouped       // which it is a part of
	all    paged.Release // its cells on every page, with no Total

	subtracted []sink.Cell // of a rest: the cells that it leaves out

	sink.Release            // with the cells that are on the page
	rows         []sink.Row // as they are served, one for each cell
}

// piecesOf splits a window into the kinds of row that are wanted.
func (rd *reader) piecesOf(g grouped, kinds []string) (pieces []piece, err error) {
	total := g.Head.Total
	groups := g.Release
	groups.Head.Total = nil
	if slices.Contains(kinds, ofGroups) {
		pieces = append(pieces, piece{kind: ofGroups, window: g, all: groups})
	}
	if total == nil {
		if len(pieces) == 0 && hasOnlyStatus(groups) { // a window that was lost still says so
			pieces = append(pieces, piece{kind: kinds[len(kinds)-1], window: g, all: groups})
		}
		return pieces, nil
	}
	if slices.Contains(kinds, ofRest) {
		whole, err := g.Whole()
		if err != nil {
			return nil, err
		}
		rd.notes.summable("rows", total.Measures, notOverGroups)
		rd.notes.add(restIsBounded)
		shown := shownOf(whole.Cells)
		pieces = append(pieces, piece{kind: ofRest, window: g, all: paged.Of(restOf(whole, shown)), subtracted: shown})
	}
	if slices.Contains(kinds, ofTotal) {
		pieces = append(pieces, piece{kind: ofTotal, window: g, all: paged.Of(*total)})
	}
	return pieces, nil
}

// serve gives a piece its rows, with fresh serving noise.
func (p *piece) serve() {
	p.rows = p.Renoised()
	for i := range p.rows {
		p.rows[i].Total = p.kind == ofTotal
		p.rows[i].Rest = p.kind == ofRest
	}
	if p.kind != ofGroups {
		return
	}
	for i, cell := range p.Cells {
		// A hidden group leaves no trace, so no sum over groups can be known to be whole.
		if members := p.window.members[keyOf(cell.Labels)]; len(members) > 0 {
			p.rows[i].Summed = len(members)
			p.rows[i].Partial = true
		}
	}
}
