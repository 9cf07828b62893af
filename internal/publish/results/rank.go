package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// top returns as many of a release's largest cells as the query wants, in their order.
// It ranks by the release, so that the same groups come back each time.
func (rd *reader) top(r sink.Release) []sink.Cell {
	n := rd.query.Top
	if n == 0 || len(r.Cells) <= n {
		return r.Cells
	}
	sizes := sizesOf(r, rd.rankedBy(r))
	places := make([]int, len(r.Cells))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	cells := make([]sink.Cell, n)
	for i := range cells {
		cells[i] = r.Cells[places[i]]
	}
	slices.SortFunc(cells, func(a, b sink.Cell) int { return slices.Compare(a.Labels, b.Labels) })
	return cells
}

// rankedBy returns the places of the measures whose sum ranks a release's cells: the
// one that the query names, or a histogram's bins. Failing those it is a row's first value.
func (rd *reader) rankedBy(r sink.Release) (places []int) {
	by := rd.query.By
	for i, m := range r.Measures {
		if !m.Hidden && (m.Name == by || strings.HasPrefix(m.Name, by+"[")) {
			places = append(places, i)
		}
	}
	first := slices.IndexFunc(r.Measures, func(m sink.Measure) bool { return !m.Hidden })
	if len(places) > 0 || first < 0 {
		return places
	}
	if by != "" { // another version may have it, so the query is not at fault
		rd.notes.add(fmt.Sprintf("Some windows have no value %q, so they are ranked by their first.", by))
	}
	return []int{first}
}

// sizesOf returns what each cell is ranked by. One that lacks the value comes
// after those that have it, and before those that are suppressed.
func sizesOf(r sink.Release, by []int) []float64 {
	var rows []sink.Row
	if len(by) > 0 && r.Measures[by[0]].Formula != nil { // only a row has a formula's value
		rows = r.Rows()
	}
	sizes := make([]float64, len(r.Cells))
	for i, cell := range r.Cells {
		sizes[i] = -math.MaxFloat64
		switch {
		case !shows(cell):
			sizes[i] = math.Inf(-1)
		case rows != nil:
			if v, has := rows[i].Values[r.Measures[by[0]].Name]; has {
				sizes[i] = v.Value
			}
		case len(by) > 0 && !cell.Estimates[by[0]].Absent:
			sizes[i] = 0
			for _, place := range by {
				sizes[i] += cell.Estimates[place].Value
			}
		}
	}
	return sizes
}
