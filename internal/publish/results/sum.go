package results

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// sums adds up some releases' groups and, apart from those, their totals.
type sums struct{ groups, total *sum }

func newSums(sliding bool) sums { return sums{&sum{sliding: sliding}, &sum{sliding: sliding}} }

func (s sums) add(r sink.Release) {
	s.groups.add(r)
	if r.Total != nil {
		s.total.add(*r.Total)
	} else { // it counts as a window in which the total did not show
		s.total.add(sink.Release{Metric: r.Metric, Dataset: r.Dataset, Start: r.Start, End: r.End, Status: sink.Suppressed, Partial: r.Partial})
	}
}

func (s sums) dropBefore(t time.Time) {
	s.groups.dropBefore(t)
	s.total.dropBefore(t)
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
	sliding bool
	held    []sink.Release // the parts of a sliding sum, which are taken out again

	parts   int           // the releases in it
	partial int           // those of them that are partial
	covered time.Duration // by their windows; less than the stretch if some are missing
	newest  sink.Release  // the last part that was paid for, or else the last
	cells   map[string]*cellSum

	// bounds has each measure's bounds, in the parts that showed any value of it, oldest first.
	bounds map[string][]partBound
}

type partBound struct {
	sink.Bound
	start time.Time
}

type cellSum struct {
	labels   []string
	listed   int // in how many parts
	measures map[string]*amount
}

// add takes in the next release. A running total is not added to the earlier ones,
// which it holds already: it takes their place.
func (s *sum) add(r sink.Release) {
	paid := len(r.Measures) > 0
	// Another version may group in another way.
	if s.cells == nil || paid && (!r.Since.IsZero() || !slices.Equal(r.GroupBy, s.newest.GroupBy)) {
		s.cells = map[string]*cellSum{}
		s.bounds = map[string][]partBound{}
		for i := range s.held {
			s.held[i].Cells = nil
		}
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
			s.bounds[m.Name] = append(s.bounds[m.Name], partBound{*m.Bound, r.Start})
		}
	}
	if s.sliding {
		s.held = append(s.held, r)
	}
}

// dropBefore takes out of a sliding sum the parts that start before a time.
func (s *sum) dropBefore(t time.Time) {
	for len(s.held) > 0 && s.held[0].Start.Before(t) {
		s.count(s.held[0], -1)
		s.held = s.held[1:]
	}
	for name, bounds := range s.bounds {
		for len(bounds) > 0 && bounds[0].start.Before(t) {
			bounds = bounds[1:]
		}
		s.bounds[name] = bounds
	}
	if s.newest.Start.Before(t) {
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
		if s.cells[key] == nil {
			s.cells[key] = &cellSum{labels: cell.Labels, measures: map[string]*amount{}}
		}
		c := s.cells[key]
		for i, e := range cell.Estimates {
			name := r.Measures[i].Name
			if !r.Measures[i].Adds || e.Absent {
				continue
			}
			m := cmp.Or(c.measures[name], &amount{})
			m.add(amountOf(r.Measures[i], e), sign)
			c.measures[name] = m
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
		r.Measures[i].Bound = s.boundOf(m.Name)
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

// boundOf returns the newest bound of a measure, with the worst that any part says
// of whom it cut short. So a sum runs low if any part does.
func (s *sum) boundOf(measure string) *sink.Bound {
	if len(s.bounds[measure]) == 0 {
		return nil
	}
	var all sink.Bound
	for _, part := range s.bounds[measure] {
		all.Learned = part.Learned
		all.Passed = max(all.Passed, part.Passed)
		all.RunsLow = all.RunsLow || part.RunsLow
		all.Provisional = all.Provisional || part.Provisional
	}
	return &all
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
