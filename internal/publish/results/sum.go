package results

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// sums adds up some releases' groups and, apart from those, their totals.
type sums struct{ groups, total *sum }

func newSums() sums { return sums{&sum{}, &sum{}} }

func (s sums) add(r sink.Release) {
	s.groups.add(r)
	s.total.add(totalOf(r))
}

// remove takes out the oldest release that is in the sums.
func (s sums) remove(r sink.Release) {
	s.groups.remove(r)
	s.total.remove(totalOf(r))
}

// totalOf returns a release's total. One that has none counts as a window in which the total did not show.
func totalOf(r sink.Release) sink.Release {
	if r.Total != nil {
		return *r.Total
	}
	return sink.Release{Metric: r.Metric, Dataset: r.Dataset, Start: r.Start, End: r.End, Status: sink.Suppressed, Partial: r.Partial}
}

func (s sums) release(start, end time.Time) sink.Release {
	r := s.groups.release(start, end)
	if r.Total != nil {
		r.Total = new(s.total.release(start, end))
	}
	return r
}

// sum is some releases of one metric, added up.
type sum struct {
	parts   int           // the releases in it
	partial int           // those of them that are partial
	covered time.Duration // by their windows; less than the stretch if some are missing
	newest  sink.Release  // the last part that was paid for, or else the last

	cells     map[string]*cellSum
	cellsFrom time.Time // the parts that start before this were grouped in another way, and have no cells in it

	bounds map[string]worstBounds // for each measure, of the parts that showed any value of it
}

type cellSum struct {
	labels   []string
	listed   int // in how many parts
	measures map[string]*amount
}

// newCellSum copies the labels, which would otherwise keep all of their release's text in memory.
func newCellSum(labels []string) *cellSum {
	c := &cellSum{measures: map[string]*amount{}}
	for _, label := range labels {
		c.labels = append(c.labels, strings.Clone(label))
	}
	return c
}

// add takes in the next release. A running total is not added to the earlier ones,
// which it holds already: it takes their place.
func (s *sum) add(r sink.Release) {
	paid := len(r.Measures) > 0
	// Another version may group in another way.
	if s.cells == nil || paid && (!r.Since.IsZero() || !slices.Equal(r.GroupBy, s.newest.GroupBy)) {
		s.cells = map[string]*cellSum{}
		s.bounds = map[string]worstBounds{}
		s.cellsFrom = r.Start
	}
	if paid || len(s.newest.Measures) == 0 {
		s.newest = r
	}
	if !r.Since.IsZero() {
		r.Cells = nil
	}
	s.count(r, 1)
	for _, m := range r.Measures {
		if m.Bound != nil && r.Status == sink.Released {
			s.bounds[m.Name] = s.bounds[m.Name].with(*m.Bound, r.Start)
		}
	}
}

// remove takes out the oldest part.
func (s *sum) remove(r sink.Release) {
	if r.Start.Before(s.cellsFrom) {
		r.Cells = nil
	}
	s.count(r, -1)
	for name, bounds := range s.bounds {
		s.bounds[name] = bounds.after(r.Start)
	}
	if !s.newest.Start.After(r.Start) {
		s.newest = sink.Release{}
	}
}

// count adds a release to the sum, or with a sign of -1 takes it out.
func (s *sum) count(r sink.Release, sign int) {
	s.parts += sign
	s.covered += time.Duration(sign) * r.End.Sub(r.Start)
	if r.Partial {
		s.partial += sign
	}
	for _, cell := range r.Cells {
		key := keyOf(cell.Labels)
		c := s.cells[key]
		if c == nil {
			c = newCellSum(cell.Labels)
			s.cells[strings.Clone(key)] = c
		}
		for i, e := range cell.Estimates {
			name := r.Measures[i].Name
			if !r.Measures[i].Adds || e.Absent {
				continue
			}
			m := c.measures[name]
			if m == nil {
				m = &amount{}
				c.measures[name] = m
			}
			m.add(amountOf(r.Measures[i], e), sign)
			if m.parts == 0 {
				delete(c.measures, name)
			}
		}
		c.listed += sign
		if c.listed == 0 {
			delete(s.cells, key)
		}
	}
}

// release returns the sum as a release for a stretch.
func (s *sum) release(start, end time.Time) sink.Release {
	r := s.newest
	r.Start = start
	r.End = end
	if !r.Since.IsZero() { // the total so far is the last one
		r.Partial = r.Partial || s.newest.End.Before(end)
		return r
	}
	r.Partial = s.partial > 0 || s.covered < end.Sub(start)
	r.Cells = nil
	// The stored release shares its slices with other readers, so this works on a copy.
	r.Measures, _ = summable(r.Measures)
	for i, m := range r.Measures {
		r.Measures[i].Bound = s.bounds[m.Name].ofAll()
	}
	if len(r.Measures) > 0 {
		r.Status = sink.Suppressed
	}
	for _, key := range slices.Sorted(maps.Keys(s.cells)) {
		cell := s.cells[key].cell(r.Measures, s.parts)
		r.Cells = append(r.Cells, cell)
		if cell.Estimates != nil {
			r.Status = sink.Released
			r.Unlearned = false
		}
	}
	return r
}

// cell returns a group's sums. It is suppressed unless some measure showed in some part.
func (c *cellSum) cell(measures []sink.Measure, parts int) sink.Cell {
	out := sink.Cell{Labels: c.labels}
	if !slices.ContainsFunc(measures, func(m sink.Measure) bool { return c.measures[m.Name] != nil }) {
		return out
	}
	out.Estimates = estimatesOf(measures, func(m sink.Measure) (amount, bool) {
		if m.Formula != nil {
			return amount{}, c.coverAlike(m.Formula.Reads())
		}
		a := c.measures[m.Name]
		if a == nil {
			return amount{}, false
		}
		out.Missing = max(out.Missing, parts-a.parts)
		return *a, true
	})
	return out
}

// coverAlike reports whether some measures showed in as many parts each. A ratio of
// sums over different windows, as when one had no bound yet, would mean nothing.
func (c *cellSum) coverAlike(names []string) bool {
	for _, name := range names {
		if c.measures[name] == nil || c.measures[name].parts != c.measures[names[0]].parts {
			return false
		}
	}
	return true
}
