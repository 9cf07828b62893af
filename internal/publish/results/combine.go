package results

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// mostTrailing bounds the windows that a sliding view holds at once.
const mostTrailing = 10_000

// All is the value of rollup that makes one sum of a whole range.
const All = "all"

// The first and last seconds of the years 1 to 9999, which RFC 3339 can write.
const (
	firstWritable = -62_135_596_800
	lastWritable  = 253_402_300_799
)

// endingBy is a log without the windows that start at or after a time, which no sum of a range holds.
type endingBy struct {
	Log
	end int64
}

func (l endingBy) Each(metric string, from, to int64, use func(sink.Release) bool) error {
	return l.Log.Each(metric, from, min(to, l.end), use)
}

// Stretch returns the roll-up that holds a time, in a dataset's zone.
type Stretch func(dataset string, t time.Time) (start, end time.Time)

// Reach returns where a trailing sum that ends with a release starts.
type Reach func(last sink.Release) time.Time

// combined is a log of sums of releases. It only post-processes them, so it is free.
type combined struct {
	Log
	rollup   Stretch // exactly one of these two is set
	trailing Reach
	notes    *notes
}

// Each gives a sum for each roll-up or, for a trailing sum, at the end of each window.
// It reads on past to, since a sum that starts before then can end after it.
func (c *combined) Each(metric string, from, to int64, use func(sink.Release) bool) error {
	s := newSums(c.rollup == nil)
	var problem error
	more := true
	parameter := "rollup"
	if c.rollup == nil {
		parameter = "trailing"
	}
	emit := func(start, end time.Time) {
		if start.Unix() >= to {
			more = false
		} else if start.Unix() >= from {
			more = use(s.release(start, end))
		}
	}
	var start, end time.Time // of the sum under way
	var reached time.Time    // the end of the last window taken
	err := c.Log.Each(metric, from, math.MaxInt64, func(r sink.Release) bool {
		if r.Sliding {
			problem = &BadQuery{parameter, "these windows slide, so they overlap and cannot be summed; read them as they are, or with compare, or use a metric without every"}
			return false
		}
		// Runs with windows of different lengths can cover the same time.
		if r.Start.Before(reached) {
			return true
		}
		reached = r.End
		if c.rollup != nil && !r.Start.Before(end) {
			if s.groups.parts > 0 {
				emit(start, end)
			}
			s = newSums(false)
			start, end = c.rollup(r.Dataset, r.Start)
		} else if c.rollup == nil {
			start = c.trailing(r)
			end = r.End
			s.dropBefore(start)
		}
		if why := c.misfit(r, start, end, s.groups.parts); why != "" {
			problem = &BadQuery{parameter, why}
			return false
		}
		if r.Since.IsZero() { // a running total is not added to anything, and keeps all its measures
			c.notes.summable(parameter, r.Measures, notOverWindows)
		}
		s.add(r)
		if c.rollup == nil {
			emit(start, end)
		}
		return more && start.Unix() < to
	})
	if err == nil && problem == nil && more && c.rollup != nil && s.groups.parts > 0 {
		emit(start, end)
	}
	return cmp.Or(err, problem)
}

// misfit says why a release cannot be part of a stretch.
func (c *combined) misfit(r sink.Release, start, end time.Time, parts int) string {
	running := !r.Since.IsZero()
	switch {
	case r.Start.Before(start) || r.End.After(end):
		return fmt.Sprintf("it must hold whole windows, and the one from %s lasts %v", r.Start.Format(time.RFC3339), r.End.Sub(r.Start))
	case c.rollup == nil && running:
		return "these are running totals, which cannot be summed; ask for them as they are, or with rollup"
	case r.Since.After(start):
		return "these are running totals, which start again in each period; ask for a stretch that lies within one"
	case c.rollup == nil && parts >= mostTrailing:
		return fmt.Sprintf("it can hold at most %d windows", mostTrailing)
	}
	return ""
}
