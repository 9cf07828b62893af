package results

import (
	"fmt"
	"math"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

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

func (l endingBy) Browse(metric string, from, to int64, use paged.Visit) error {
	return l.Log.Browse(metric, from, min(to, l.end), use)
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
	wants    func(start, end time.Time) bool // nil if every sum is wanted
	notes    *notes
}

// Browse gives a sum for each roll-up or, for a trailing sum, at the end of each window.
// It reads on past to, since a sum that starts before then can end after it.
func (c *combined) Browse(metric string, from, to int64, use paged.Visit) error {
	if c.rollup != nil {
		return c.rollUp(metric, from, to, use)
	}
	return c.trail(metric, from, to, use)
}

// give passes on the sum of a stretch, if it is wanted. One that starts before
// the windows that were read would lack its first ones.
func (c *combined) give(s sums, start, end time.Time, readFrom int64, use paged.Visit) (more bool, err error) {
	if start.Unix() < readFrom || c.wants != nil && !c.wants(start, end) {
		return true, nil
	}
	return use(paged.Of(s.release(start, end)))
}

func (c *combined) rollUp(metric string, from, to int64, use paged.Visit) error {
	s := newSums()
	var start, end time.Time // of the sum under way
	more := true
	err := c.eachPart("rollup", metric, from, func(r sink.Release, _ uint64) (_ bool, err error) {
		if !r.Start.Before(end) {
			if s.groups.parts > 0 {
				more, err = c.give(s, start, end, from, use)
			}
			s = newSums()
			start, end = c.rollup(r.Dataset, r.Start)
			if !more || err != nil {
				return false, err
			}
		}
		if err := c.admit("rollup", r, start, end); err != nil || start.Unix() >= to {
			return false, err
		}
		s.add(r)
		return true, nil
	})
	if err == nil && s.groups.parts > 0 {
		_, err = c.give(s, start, end, from, use)
	}
	return err
}

// eachPart calls use for the windows from a time on, with their numbers. It leaves out any that
// overlaps the one before, since runs with windows of different lengths can cover the same time.
func (c *combined) eachPart(parameter, metric string, from int64, use func(r sink.Release, number uint64) (more bool, err error)) error {
	var reached time.Time // the end of the last window taken
	return c.Log.Browse(metric, from, math.MaxInt64, func(r paged.Release) (bool, error) {
		if r.Head.Sliding {
			return false, &BadQuery{parameter, "these windows slide, so they overlap and cannot be summed; read them as they are, or with compare, or use a metric without every"}
		}
		if r.Head.Start.Before(reached) {
			return true, nil
		}
		whole, err := r.Whole()
		if err != nil {
			return false, err
		}
		reached = whole.End
		return use(whole, r.Number)
	})
}

// admit refuses a release that cannot be part of a stretch, and notes what summing leaves out of one that can.
func (c *combined) admit(parameter string, r sink.Release, start, end time.Time) error {
	running := !r.Since.IsZero()
	switch {
	case r.Start.Before(start) || r.End.After(end):
		return &BadQuery{parameter, fmt.Sprintf("it must hold whole windows, and the one from %s lasts %v", r.Start.Format(time.RFC3339), r.End.Sub(r.Start))}
	case c.rollup == nil && running:
		return &BadQuery{parameter, "these are running totals, which cannot be summed; ask for them as they are, or with rollup"}
	case r.Since.After(start):
		return &BadQuery{parameter, "these are running totals, which start again in each period; ask for a stretch that lies within one"}
	case !running: // a running total is not added to anything, and keeps all its measures
		c.notes.summable(parameter, r.Measures, notOverWindows)
	}
	return nil
}
