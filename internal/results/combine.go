package results

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/tails"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// mostTrailing bounds the windows that a sliding view holds at once.
const mostTrailing = 10_000

// Stretch returns the roll-up that holds a time, in a dataset's zone.
type Stretch func(dataset string, t time.Time) (start, end time.Time)

// combined is a log of sums of releases. It only post-processes them, so it is free.
type combined struct {
	Log
	visible  func(dataset string) bool
	rollup   Stretch       // or
	trailing time.Duration // is set
	left     map[string]bool
}

// notes says which measures were left out, and why.
func (c *combined) notes() []string {
	if len(c.left) == 0 {
		return nil
	}
	return []string{strings.Join(slices.Sorted(maps.Keys(c.left)), ", ") + " cannot be summed over windows: one person can be in several, " +
		"and means and quantiles do not add up. For people so far use a metric with cumulative: true, or else one with longer windows."}
}

func (c *combined) Each(metric string, from, to int64, use func(sink.Release) bool) error {
	var s sum
	var problem error
	more, parameter := true, map[bool]string{true: "rollup", false: "trailing"}[c.rollup != nil]
	emit := func(start, end time.Time) {
		if start.Unix() >= to {
			more = false
		} else if start.Unix() >= from {
			more = use(s.release(start, end))
		}
	}
	var start, end time.Time
	err := c.Log.Each(metric, from, math.MaxInt64, func(r sink.Release) bool {
		if !c.visible(r.Dataset) {
			return true
		}
		if c.rollup != nil && !r.Start.Before(end) {
			if len(s.parts) > 0 {
				emit(start, end)
			}
			s = sum{}
			start, end = c.rollup(r.Dataset, r.Start)
		} else if c.rollup == nil {
			start, end = r.End.Add(-c.trailing), r.End
			s.dropBefore(start)
		}
		if why := c.misfit(r, start, end, len(s.parts)); why != "" {
			problem = &BadQuery{parameter, why}
			return false
		}
		if s.add(r); c.rollup == nil {
			emit(start, end)
		}
		return more && start.Unix() < to
	})
	if err == nil && problem == nil && more && c.rollup != nil && len(s.parts) > 0 {
		emit(start, end)
	}
	return cmp.Or(err, problem)
}

// misfit says why a release cannot be part of a stretch, and notes what it leaves out.
func (c *combined) misfit(r sink.Release, start, end time.Time, parts int) string {
	adds := r.Cumulative || len(r.Measures) == 0
	for _, m := range r.Measures {
		if adds = adds || m.Adds; !m.Adds && !r.Cumulative {
			c.left[m.Name] = true
		}
	}
	switch {
	case r.Start.Before(start) || r.End.After(end):
		return fmt.Sprintf("it must hold whole windows, and the one from %s lasts %v", r.Start.Format(time.RFC3339), r.End.Sub(r.Start))
	case c.rollup == nil && r.Cumulative:
		return "these are running totals, which cannot be summed; ask for them as they are, or with rollup"
	case c.rollup == nil && parts >= mostTrailing:
		return fmt.Sprintf("it can hold at most %d windows", mostTrailing)
	case !adds:
		return c.notes()[0]
	}
	return ""
}

// sum is some releases of one metric, added up.
type sum struct {
	parts []sink.Release
	cells map[string]*cellSum
}

type cellSum struct {
	labels   []string
	listed   int // in how many parts
	measures map[string]*measureSum
}

type measureSum struct {
	parts int
	value float64
	noise tails.Spread
}

func (s *sum) add(r sink.Release) {
	// Another version may group in another way.
	if n := len(s.parts); n > 0 && (r.Cumulative || s.parts[n-1].Cumulative || len(r.Measures) > 0 && !slices.Equal(r.GroupBy, s.newest().GroupBy)) {
		for i := range s.parts {
			s.count(s.parts[i], -1)
			s.parts[i].Cells, s.parts[i].Measures = nil, nil
		}
	}
	s.parts = append(s.parts, r)
	s.count(r, 1)
}

func (s *sum) dropBefore(t time.Time) {
	for len(s.parts) > 0 && s.parts[0].Start.Before(t) {
		s.count(s.parts[0], -1)
		s.parts = s.parts[1:]
	}
}

func (s *sum) count(r sink.Release, sign int) {
	if s.cells == nil {
		s.cells = map[string]*cellSum{}
	}
	for _, cell := range r.Cells {
		key := strings.Join(cell.Labels, "\x00")
		if s.cells[key] == nil {
			s.cells[key] = &cellSum{labels: cell.Labels, measures: map[string]*measureSum{}}
		}
		c := s.cells[key]
		for i, e := range cell.Estimates {
			name := r.Measures[i].Name
			if !r.Measures[i].Adds {
				continue
			}
			m := cmp.Or(c.measures[name], &measureSum{})
			m.parts, m.value, m.noise = m.parts+sign, m.value+float64(sign)*e.Value, m.noise.Add(tails.Of(e.Scale, e.Draws), float64(sign))
			if c.measures[name] = m; m.parts == 0 {
				delete(c.measures, name)
			}
		}
		if c.listed += sign; c.listed == 0 {
			delete(s.cells, key)
		}
	}
}

// newest returns the last part that was paid for, or else the last.
func (s *sum) newest() sink.Release {
	for _, r := range slices.Backward(s.parts) {
		if len(r.Measures) > 0 {
			return r
		}
	}
	return s.parts[len(s.parts)-1]
}

// release returns the sum as a release for a stretch.
func (s *sum) release(start, end time.Time) sink.Release {
	r, covered := s.newest(), time.Duration(0)
	if r.Cumulative { // the total so far is the last one
		r.Start, r.End, r.Partial = start, end, r.Partial || r.End.Before(end)
		return r
	}
	for _, part := range s.parts {
		r.Partial, covered = r.Partial || part.Partial, covered+part.End.Sub(part.Start)
	}
	r.Start, r.End, r.Partial, r.Cells = start, end, r.Partial || covered < end.Sub(start), nil
	if r.Measures = slices.DeleteFunc(slices.Clone(r.Measures), func(m sink.Measure) bool { return !m.Adds }); len(r.Measures) > 0 {
		r.Status = sink.Suppressed
	}
	for _, key := range slices.Sorted(maps.Keys(s.cells)) {
		cell := s.cells[key].cell(r.Measures, len(s.parts))
		if r.Cells = append(r.Cells, cell); cell.Estimates != nil {
			r.Status = sink.Released
		}
	}
	return r
}

func (c *cellSum) cell(measures []sink.Measure, parts int) sink.Cell {
	out := sink.Cell{Labels: c.labels}
	for _, measure := range measures {
		m := c.measures[measure.Name]
		if m == nil {
			return sink.Cell{Labels: c.labels}
		}
		e, margin := sink.Estimate{}, m.noise.Margin()
		if e.Scale, e.Draws = m.noise.Draws(); measure.Whole {
			margin = max(0, math.Ceil(margin-0.5))
		}
		e.Value, e.Low, e.High = tails.Round(m.value, e.Scale), tails.Round(m.value-margin, e.Scale), tails.Round(m.value+margin, e.Scale)
		out.Estimates, out.Missing = append(out.Estimates, e), max(out.Missing, parts-m.parts)
	}
	return out
}
