package results

import (
	"slices"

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
}

func newReader(log Log, q Query, view View, visible func(dataset string) bool) *reader {
	rd := &reader{log: log, query: q, view: view, visible: visible}
	rd.filter = &filtered{Log: log, visible: visible, groups: q.Group, sumOver: q.SumOver, notes: &rd.notes}
	return rd
}

// each calls use for the windows that start in [from, to), oldest first, until it returns false.
func (rd *reader) each(from, to int64, use func(grouped) bool) error {
	var log Log = rd.filter
	if rd.view.sumsWindows() {
		log = &combined{Log: log, rollup: rd.view.Rollup, trailing: rd.view.Trailing, notes: &rd.notes}
	}
	return log.Each(rd.query.Name, from, to, func(r sink.Release) bool {
		if len(rd.query.SumOver) == 0 {
			return use(grouped{Release: r})
		}
		rd.notes.add(sumLacksHidden)
		return use(sumOver(r, rd.query.SumOver, rd.notes.summable("sum_over", r.Measures, notOverGroups)))
	})
}

// shown returns the cells that have values.
func (g grouped) shown() []sink.Cell {
	return slices.DeleteFunc(slices.Clone(g.Cells), func(c sink.Cell) bool { return !shows(c) })
}

// The kinds of row, in the order in which a window gives them.
const (
	ofGroups = "groups"
	ofRest   = "rest"
	ofTotal  = "total"
)

// piece is one window's rows of one kind, or as many of those as are on the page.
type piece struct {
	sink.Release // with no Total
	kind         string
	window       grouped    // which it is a part of
	rows         []sink.Row // as they are served, one for each cell
}

// piecesOf splits a window into the kinds of row that are wanted.
func (rd *reader) piecesOf(g grouped, kinds []string) (pieces []piece) {
	groups := g.Release
	groups.Total = nil
	if slices.Contains(kinds, ofGroups) {
		pieces = append(pieces, piece{Release: groups, kind: ofGroups, window: g})
	}
	if g.Total == nil {
		if len(pieces) == 0 && len(g.Measures) == 0 && len(g.Cells) == 0 { // a window that was lost still says so
			pieces = append(pieces, piece{Release: groups, kind: kinds[len(kinds)-1], window: g})
		}
		return pieces
	}
	if slices.Contains(kinds, ofRest) {
		rd.notes.summable("rows", g.Total.Measures, notOverGroups)
		rd.notes.add(restIsBounded)
		pieces = append(pieces, piece{Release: restOf(g.Release, g.shown()), kind: ofRest, window: g})
	}
	if slices.Contains(kinds, ofTotal) {
		pieces = append(pieces, piece{Release: *g.Total, kind: ofTotal, window: g})
	}
	return pieces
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
