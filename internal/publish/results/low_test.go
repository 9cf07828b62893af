package results

import (
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

func TestASumRunsLowWhileItHoldsAPartThatDoes(t *testing.T) {
	hour := func(n int) time.Time { return time.Unix(int64(n)*3600, 0) }
	var s sum
	var parts []sink.Release
	for n, step := range []struct{ part, want sink.Bound }{
		{sink.Bound{Learned: 5}, sink.Bound{Learned: 5}},
		{sink.Bound{Learned: 6, Passed: 0.2, RunsLow: true}, sink.Bound{Learned: 6, Passed: 0.2, RunsLow: true}},
		{sink.Bound{Learned: 7}, sink.Bound{Learned: 7, Passed: 0.2, RunsLow: true}},
		{sink.Bound{Learned: 8}, sink.Bound{Learned: 8}},
	} {
		if n >= 2 {
			s.remove(parts[n-2])
		}
		parts = append(parts, sink.Release{
			Start: hour(n), End: hour(n + 1), Status: sink.Released,
			Measures: []sink.Measure{{Name: "views", Adds: true, Bound: &step.part}},
			Cells:    []sink.Cell{{Estimates: []sink.Estimate{{Value: 10, Scale: 1}}}},
		})
		s.add(parts[n])
		if got := s.release(hour(n-1), hour(n+1)).Rows()[0].Bounds["views"]; got != step.want {
			t.Errorf("the two hours up to %d have %+v, want %+v", n+1, got, step.want)
		}
	}
}
