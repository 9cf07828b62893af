package results

import (
	"math"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Previous is the value of compare that means the window before.
const Previous = "previous"

// Lag returns the time that is a stated length before t, in a dataset's zone. There
// may be none, as there is no day a month before 31 March.
type Lag func(dataset string, t time.Time) (earlier time.Time, exists bool)

// unevenness is how much longer than another a window of the same size can be. A month has 28 to 31 days.
const unevenness = 1.125

// compare gives each row that has values its comparison. It reads the earlier windows in
// a pass of their own, so that it never holds more of them than the page has.
// If that is too much work for one page, it ends the page early.
func (rd *reader) compare(pages *pager) error {
	// A window's counterpart is known by its start under a stated lag, and else by its end.
	waiting := map[int64][]piece{}
	from, to := int64(math.MaxInt64), int64(math.MinInt64)
	var needs []int64 // for each piece, how far the pass must come
	for _, p := range pages.pieces {
		for i, row := range p.rows {
			if row.Status == sink.Released {
				p.rows[i].Comparison = &sink.Comparison{Status: sink.NoWindow}
			}
		}
		meets, exists := p.Start, true
		earliest := p.Start.Add(-time.Duration(unevenness * float64(p.End.Sub(p.Start))))
		if rd.view.Lag != nil {
			meets, exists = rd.view.Lag(p.Dataset, p.Start)
			earliest = meets
		}
		if exists {
			waiting[meets.Unix()] = append(waiting[meets.Unix()], p)
			from = min(from, earliest.Unix())
			to = max(to, meets.Unix()+1)
		}
		needs = append(needs, to)
	}
	if len(waiting) == 0 {
		return nil
	}
	meeting := func(start, end time.Time) int64 {
		if rd.view.Lag != nil {
			return start.Unix()
		}
		return end.Unix()
	}
	earlier := newReader(rd.log, rd.query, rd.view, rd.visible) // what it notes is of windows that are not shown
	earlier.wants = func(start, end time.Time) bool { return waiting[meeting(start, end)] != nil }
	return earlier.each(from, to, func(before grouped) (bool, error) {
		meets := meeting(before.Head.Start, before.Head.End)
		for _, p := range waiting[meets] {
			if !areAlike(p.window.Head, before.Head) {
				continue
			}
			if err := p.compareWith(before); err != nil {
				return false, err
			}
		}
		if !earlier.isSpent() {
			return true, nil
		}
		unmet := slices.IndexFunc(needs, func(need int64) bool { return need > meets+1 })
		return unmet >= 0 && !pages.endBefore(unmet), nil
	})
}

// areAlike reports whether an earlier window was paid for, and covers as much as a later
// one. Running totals of one period do not, and their difference is what was added between them.
func areAlike(now, before sink.Release) bool {
	about := func(a, b time.Duration) bool { return float64(max(a, b)) <= unevenness*float64(min(a, b)) }
	switch {
	case before.Status != sink.Released && before.Status != sink.Suppressed,
		before.Dataset != now.Dataset,
		!about(now.End.Sub(now.Start), before.End.Sub(before.Start)),
		now.Since.IsZero() != before.Since.IsZero():
		return false
	case now.Since.Equal(before.Since):
		return true
	}
	// Each must be as far into its period, but for a change of the clocks.
	gap := (now.End.Sub(now.Since) - before.End.Sub(before.Since)).Abs()
	return gap == 0 || gap <= time.Hour && about(now.End.Sub(now.Since), before.End.Sub(before.Since))
}

// compareWith fills in the comparisons of a piece's rows.
func (p piece) compareWith(window grouped) error {
	needed, err := p.neededOf(window.Release)
	if err != nil {
		return err
	}
	before, exists := p.counterpartIn(needed, window.members)
	if !exists {
		return nil
	}
	// Only the cells that are wanted take serving noise.
	wanted := map[string]bool{}
	for _, cell := range p.Cells {
		wanted[keyOf(cell.Labels)] = true
	}
	before.Cells = slices.DeleteFunc(shownOf(before.Cells), func(c sink.Cell) bool { return !wanted[keyOf(c.Labels)] })
	readings := map[string]reading{}
	released := before.Rows()
	served := before.Renoised()
	for i, cell := range before.Cells {
		readings[keyOf(cell.Labels)] = reading{before, cell, released[i].Values, served[i].Values}
	}

	releasedNow := p.Rows()
	for i, cell := range p.Cells {
		c := p.rows[i].Comparison
		if c == nil {
			continue
		}
		c.Start = window.Head.Start.UTC()
		c.End = window.Head.End.UTC()
		key := keyOf(cell.Labels)
		earlier, showed := readings[key]
		switch {
		case p.Partial, before.Partial, cell.Missing > 0, earlier.cell.Missing > 0:
			c.Status = sink.PartOfEither
		case !showed, p.kind == ofGroups && !slices.Equal(p.window.members[key], window.members[key]):
			c.Status = sink.HiddenInEither
		default:
			c.Status = sink.Compared
			c.Values = changesBetween(reading{p.Release, cell, releasedNow[i].Values, p.rows[i].Values}, earlier)
		}
	}
	return nil
}

// neededOf returns an earlier window with the cells that a piece is compared with, and few others.
func (p piece) neededOf(window paged.Release) (sink.Release, error) {
	if p.kind == ofTotal || !slices.Equal(window.Head.GroupBy, p.window.Head.GroupBy) {
		return window.Slice(0, min(window.Len(), 1)) // at most, it matters whether it has any
	}
	cells := p.Cells
	if p.kind == ofRest {
		cells = p.subtracted
	}
	wanted := make(paged.Wanted, len(window.Head.GroupBy))
	for field := range wanted {
		wanted[field] = map[string]bool{}
		for _, cell := range cells {
			wanted[field][cell.Labels[field]] = true
		}
	}
	some, err := window.Only(wanted)
	if err != nil {
		return sink.Release{}, err
	}
	return some.Whole()
}

// counterpartIn returns the part of an earlier window that a piece is compared with.
func (p piece) counterpartIn(window sink.Release, members map[string][]string) (before sink.Release, exists bool) {
	before = window
	before.Total = nil
	isGroupedAlike := len(window.Cells) == 0 || slices.Equal(window.GroupBy, p.window.Head.GroupBy)
	switch {
	case p.kind == ofGroups:
		return before, isGroupedAlike
	case window.Total == nil:
		return before, false
	case p.kind == ofTotal:
		return *window.Total, true
	}

	// The earlier rest must leave out the very same groups, and all of each.
	cells := map[string]sink.Cell{}
	for _, cell := range window.Cells {
		cells[keyOf(cell.Labels)] = cell
	}
	var same []sink.Cell
	for _, now := range p.subtracted {
		key := keyOf(now.Labels)
		cell := cells[key]
		if !paged.Shows(cell) || cell.Missing+now.Missing > 0 || !slices.Equal(p.window.members[key], members[key]) {
			before.Cells = nil
			return before, isGroupedAlike
		}
		same = append(same, cell)
	}
	return restOf(window, same), isGroupedAlike
}
