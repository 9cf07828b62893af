package results

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// minutes is a log of one-minute windows from the start of 1970, which it makes as they are read.
type minutes struct {
	listed
	count  int64
	window func(minute int64) paged.Release
}

func (l minutes) Browse(_ string, from, to int64, use paged.Visit) error {
	for minute := (max(from, 0) + 59) / 60; minute < l.count && minute*60 < to; minute++ {
		r := l.window(minute)
		r.Head.Start = time.Unix(minute*60, 0)
		r.Head.End = r.Head.Start.Add(time.Minute)
		if more, err := use(r); err != nil || !more {
			return err
		}
	}
	return nil
}

func counted(bound *sink.Bound, estimates ...sink.Estimate) paged.Release {
	r := sink.Release{Status: sink.Released, GroupBy: []string{"g"}, Measures: []sink.Measure{{Name: "n", Whole: true, Adds: true, Bound: bound}}}
	for i, e := range estimates {
		r.Cells = append(r.Cells, sink.Cell{Labels: []string{fmt.Sprint(i)}, Estimates: []sink.Estimate{e}})
	}
	return paged.Of(r)
}

func trailing(reach time.Duration) View {
	return View{Trailing: func(last sink.Release) time.Time { return last.End.Add(-reach) }}
}

func allPages(t *testing.T, log Log, q Query, view View) (rows []sink.Row, pages int) {
	for more := true; more; more = q.Cursor != "" {
		page := mustRead(t, log, q, view)
		rows = append(rows, page.Rows...)
		q.Cursor = page.Next
		pages++
	}
	return rows, pages
}

func TestAWeekOfMinutesTrailsOnEveryPageAndAgreesWithARollUp(t *testing.T) {
	const week = 7 * 24 * 60
	// The noise and the bound change, so what is taken out differs from what is added.
	log := minutes{count: 2*week + 100, window: func(minute int64) paged.Release {
		scale := 1 + 50/float64(1+minute/1440)
		bound := &sink.Bound{Learned: scale, Passed: float64(week/(minute+1)%97) / 100, RunsLow: minute == 300}
		return counted(bound, sink.Estimate{Value: float64(minute), Scale: scale, Draws: 1})
	}}
	rows, pages := allPages(t, log, Query{Limit: 10_000}, trailing(week*time.Minute))
	if len(rows) != int(log.count) || pages != 3 {
		t.Fatalf("got %d rows in %d pages", len(rows), pages)
	}
	for _, minute := range []int{week - 1, week + 299, week + 300, 19_999, 20_000, len(rows) - 1} {
		got := rows[minute]
		q := Query{Rollup: All, From: got.Start.Format(time.RFC3339), To: got.End.Format(time.RFC3339)}
		if want := mustRead(t, log, q, View{}).Rows[0]; !reflect.DeepEqual(got, want) || got.Partial {
			t.Errorf("at minute %d: got %+v, want %+v", minute, got, want)
		}
	}

	// So many draws are all but normal.
	var variance float64
	for minute := range week {
		variance += 2 * math.Pow(1+50/float64(1+minute/1440), 2)
	}
	if v := rows[week-1].Values["n"]; math.Abs((v.High-v.Value)/math.Sqrt(variance)-1.96) > 0.005 {
		t.Errorf("the first whole week is %+v, with a deviation of %g", v, math.Sqrt(variance))
	}
}

func TestATrailingSumBeginsAnewIfAWindowIsReleasedAgainMeanwhile(t *testing.T) {
	var reached int64
	log := minutes{count: 6, window: func(minute int64) paged.Release {
		reached = max(reached, minute)
		if minute == 1 && reached >= 3 {
			again := counted(nil, sink.Estimate{Value: 1000})
			again.Number = 7
			return again
		}
		return counted(nil, sink.Estimate{Value: float64(minute)})
	}}
	var got []float64
	for _, row := range mustRead(t, log, Query{}, trailing(3*time.Minute)).Rows {
		got = append(got, row.Values["n"].Value)
	}
	if want := []float64{0, 1, 3, 6, 9, 12}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAPageOfCostlyTrailingSumsEndsEarlyAndLosesNoRow(t *testing.T) {
	// Many measures make each group count for much, at little cost to the test.
	const groups, measures = 100, 2000
	wide := counted(nil, make([]sink.Estimate, groups)...)
	narrow := counted(nil, sink.Estimate{})
	for _, r := range []*paged.Release{&wide, &narrow} {
		r.Head.Measures = slices.Repeat(r.Head.Measures, measures)
	}
	log := minutes{count: 30, window: func(minute int64) paged.Release {
		if minute < 15 {
			return wide
		}
		return narrow
	}}
	view := trailing(time.Minute)
	view.Lag = lagOf(15 * time.Minute)
	for name, q := range map[string]Query{"its own": {Top: 1, To: "900"}, "the earlier": {From: "900", Compare: "15m"}} {
		rows, pages := allPages(t, log, q, view)
		if len(rows) != 15 || pages != 2 {
			t.Errorf("where %s windows are costly, got %d rows in %d pages", name, len(rows), pages)
		}
		for _, row := range rows {
			if q.Compare != "" && row.Comparison.Status != sink.Compared {
				t.Errorf("the row from %v is %s", row.Start, row.Comparison.Status)
			}
		}
	}
}
