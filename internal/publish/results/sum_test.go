package results

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Each group is at the threshold, so it shows in about half of its windows, and a
// sum is of those. Over 6,000 sums, 95% comes out below 93% with a chance under
// 2e-10, and 96% above 98% with less (Chernoff). Eight such checks are made.
func TestASumsIntervalHoldsForTheWindowsInWhichItsGroupShowed(t *testing.T) {
	const groups, windows = 7000, 4
	r := rand.New(rand.NewPCG(1, 2))
	noise := func(d mechanism.Draw) int64 {
		if d.Law == mechanism.Gaussian {
			return int64(math.Round(d.Scale * r.NormFloat64()))
		}
		return int64(math.Round(d.Scale * (r.ExpFloat64() - r.ExpFloat64())))
	}
	views := map[string]View{
		"rollup":   {Rollup: func(string, time.Time) (time.Time, time.Time) { return hour(0), hour(windows) }},
		"trailing": {Trailing: func(last sink.Release) time.Time { return last.End.Add(-windows * time.Hour) }},
	}
	for _, law := range []mechanism.Law{mechanism.Laplace, mechanism.Gaussian} {
		plan, err := mechanism.Calibrate(mechanism.Params{
			Epsilon: 0.5, Delta: 1e-6, K: 5, MaxCells: 1, Law: law,
			Measures: []mechanism.Measure{{Kind: mechanism.Count, MaxEvents: 1}},
		})
		if err != nil {
			t.Fatal(err)
		}
		size := plan.Threshold()
		var log listed
		for h := range windows {
			aggregate := mechanism.NewAggregate(plan, noise)
			for group := range groups {
				aggregate.Add([]byte(strconv.Itoa(group)), []int64{size, size})
			}
			release := sink.Release{
				Start: hour(h), End: hour(h + 1), Renoise: 0.25, GroupBy: []string{"g"},
				Measures: []sink.Measure{{Name: "n", Whole: true, Adds: true}},
			}
			for _, cell := range aggregate.Release(nil) {
				release.Cells = append(release.Cells, sink.Cell{Labels: []string{cell.Group}, Estimates: []sink.Estimate{accumulate.Published(cell.Values[0])}})
			}
			log = append(log, release)
		}

		for name, view := range views {
			page, err := Read(log, Query{From: "0", Limit: groups}, view, func(string) bool { return true })
			if err != nil || len(page.Rows) < 6000 {
				t.Fatalf("%s, %s: %d rows, %v", law, name, len(page.Rows), err)
			}
			var held float64
			for _, row := range page.Rows {
				truth := float64(size) * float64(windows-row.Missing)
				if v := row.Values["n"]; v.Low <= truth && truth <= v.High {
					held += 1 / float64(len(page.Rows))
				}
			}
			if held < 0.93 || held > 0.98 {
				t.Errorf("%s, %s: the intervals hold %.3f", law, name, held)
			}
		}
	}
}
