package results

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

type listed []sink.Release

func (l listed) BrowseBack(metric string, from, to int64, use paged.Visit) error {
	reversed := slices.Clone(l)
	slices.Reverse(reversed)
	return reversed.Browse(metric, from, to, use)
}

func (listed) Latest(string) (sink.Release, bool, error) { return sink.Release{}, false, nil }

func (l listed) Browse(_ string, from, to int64, use paged.Visit) error {
	for _, r := range l {
		if r.Start.Unix() < from || r.Start.Unix() >= to {
			continue
		}
		if more, err := use(paged.Of(r)); err != nil || !more {
			return err
		}
	}
	return nil
}

func TestWindowsThatOverlapAreSummedOnce(t *testing.T) {
	counted := func(from, to int, n float64) sink.Release {
		return sink.Release{Start: hour(from), End: hour(to), Measures: []sink.Measure{{Name: "n", Adds: true}}, Cells: []sink.Cell{{Estimates: []sink.Estimate{{Value: n}}}}}
	}
	day, morning, evening := counted(0, 24, 180), counted(0, 12, 60), counted(12, 24, 120)
	for _, log := range []listed{{day, morning, evening}, {morning, day, evening}} {
		c := combined{Log: log, notes: new(notes), rollup: func(string, time.Time) (time.Time, time.Time) { return hour(0), hour(24) }}
		var rows []sink.Row
		err := c.Browse("m", 0, math.MaxInt64, func(r paged.Release) (bool, error) {
			whole, err := r.Whole()
			rows = append(rows, whole.Rows()...)
			return true, err
		})
		if err != nil || len(rows) != 1 || rows[0].Values["n"].Value != 180 || rows[0].Partial {
			t.Errorf("got %+v, %v; want one whole day of 180", rows, err)
		}
	}
}
