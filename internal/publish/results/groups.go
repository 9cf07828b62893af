package results

import (
	"maps"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// grouped is a release whose cells may be sums over some of its fields.
type grouped struct {
	paged.Release
	// members has the keys of the cells that each sum holds, by its own key. It is nil if they are no sums.
	members map[string][]string
}

// sumOver adds up the cells that differ only in some fields, for some [summable] measures.
func sumOver(r sink.Release, fields []string, measures []sink.Measure) grouped {
	without := func(all []string) (kept []string) {
		for i, text := range all {
			if !slices.Contains(fields, r.GroupBy[i]) {
				kept = append(kept, text)
			}
		}
		return kept
	}
	alike := map[string][]sink.Cell{}
	for _, cell := range r.Cells {
		key := keyOf(without(cell.Labels))
		alike[key] = append(alike[key], cell)
	}

	members := map[string][]string{}
	out := r
	out.GroupBy = without(r.GroupBy)
	out.Measures = measures
	out.Cells = nil
	for _, key := range slices.Sorted(maps.Keys(alike)) {
		sum := sink.Cell{Labels: without(alike[key][0].Labels)}
		shown := shownOf(alike[key])
		for _, cell := range shown {
			members[key] = append(members[key], keyOf(cell.Labels))
			sum.Missing = max(sum.Missing, cell.Missing)
		}
		if len(shown) > 0 {
			sum.Estimates = estimatesOf(measures, func(m sink.Measure) (amount, bool) { return addUp(r, shown, m) })
		}
		out.Cells = append(out.Cells, sum)
	}
	return grouped{paged.Of(out), members}
}

// shownOf returns the cells that have values.
func shownOf(cells []sink.Cell) []sink.Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c sink.Cell) bool { return !paged.Shows(c) })
}

// restOf returns a release's total less some of its cells, all of which show.
func restOf(r sink.Release, shown []sink.Cell) sink.Release {
	total := *r.Total
	rest := total
	rest.Measures, _ = summable(total.Measures)
	if !slices.ContainsFunc(total.Cells, paged.Shows) {
		return rest
	}
	rest.Cells = []sink.Cell{{Missing: total.Cells[0].Missing}}
	rest.Cells[0].Estimates = estimatesOf(rest.Measures, func(m sink.Measure) (amount, bool) {
		all, hasAll := addUp(total, total.Cells, m)
		some, hasSome := addUp(r, shown, m)
		all.add(some.negated(), 1)
		return all, hasAll && hasSome
	})
	return rest
}

// addUp returns the sum of a measure over some cells of a release, if they all have it.
func addUp(r sink.Release, cells []sink.Cell, m sink.Measure) (sum amount, whole bool) {
	for _, cell := range cells {
		e, has := estimateOf(r, cell, m.Name)
		if !has {
			return amount{}, false
		}
		sum.add(amountOf(m, e), 1)
	}
	return sum, true
}

// estimatesOf returns a cell's estimates. A formula's stays empty, since its row works it out.
func estimatesOf(measures []sink.Measure, amountFor func(sink.Measure) (amount, bool)) []sink.Estimate {
	estimates := make([]sink.Estimate, len(measures))
	for i, m := range measures {
		switch a, has := amountFor(m); {
		case !has:
			estimates[i].Absent = true
		case m.Formula == nil:
			estimates[i] = a.estimate(m)
		}
	}
	return estimates
}
