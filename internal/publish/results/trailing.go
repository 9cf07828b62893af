package results

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// trailingSum is the sum of the windows in a reach that moves on.
//
// It holds none of them, and reads each again to take it out. So however long the reach,
// it takes the memory of one sum and 16 bytes a window, and reads no window more than twice.
type trailingSum struct {
	sums
	log    Log
	metric string
	parts  []part // oldest first
}

// part names a release that is in a sum.
type part struct {
	start  int64
	number uint64
}

// trail gives a sum at the end of each window.
func (c *combined) trail(metric string, from, to int64, use paged.Visit) error {
	t := &trailingSum{sums: newSums(), log: c.Log, metric: metric}
	var start time.Time
	intact := true
	err := c.eachPart("trailing", metric, from, func(r sink.Release, number uint64) (more bool, err error) {
		start = c.trailing(r)
		if err := c.admit("trailing", r, start, r.End); err != nil || start.Unix() >= to {
			return false, err
		}
		if intact, err = t.dropBefore(start); err != nil || !intact {
			return false, err
		}
		t.add(r)
		t.parts = append(t.parts, part{r.Start.Unix(), number})
		return c.give(t.sums, start, r.End, from, use)
	})
	if err != nil || intact {
		return err
	}
	// A window has expired, or been released again, since it was added. The sum begins anew without it.
	return c.trail(metric, start.Unix(), to, use)
}

// dropBefore takes out the parts that start before a time. It reports false if one of them is no longer in the log.
func (t *trailingSum) dropBefore(limit time.Time) (intact bool, err error) {
	isDue := func() bool { return len(t.parts) > 0 && t.parts[0].start < limit.Unix() }
	if isDue() {
		err = t.log.Browse(t.metric, t.parts[0].start, limit.Unix(), func(r paged.Release) (bool, error) {
			if t.parts[0] != (part{r.Head.Start.Unix(), r.Number}) {
				return true, nil
			}
			whole, err := r.Whole()
			if err != nil {
				return false, err
			}
			t.remove(whole)
			t.parts = t.parts[1:]
			return isDue(), nil
		})
	}
	return !isDue(), err
}
