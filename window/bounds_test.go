package window_test

import (
	"math"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

func count(events int64) window.Measure { return window.Measure{Kind: window.Count, MaxEvents: events} }
func sum(low, high int64) window.Measure {
	return window.Measure{Kind: window.Sum, Min: low, Max: high}
}

func mean(low, high, events int64) window.Measure {
	return window.Measure{Kind: window.Mean, Min: low, Max: high, MaxEvents: events}
}

var capped = window.Measure{Kind: window.Capped}

func bounds(cells int, measures ...window.Measure) window.Bounds {
	return window.Bounds{MaxCells: cells, Measures: measures}
}

func TestSensitivitiesFollowFromTheBounds(t *testing.T) {
	for name, c := range map[string]struct {
		bounds window.Bounds
		want   []int64
	}{
		"people alone":               {bounds(3), []int64{3}},
		"count and capped":           {bounds(3, count(20), capped), []int64{3, 60, 3}},
		"an absent person adds 0":    {bounds(1, sum(90, 100)), []int64{1, 100}},
		"the larger magnitude":       {bounds(2, sum(-70, 10)), []int64{2, 140}},
		"a mean is centred":          {bounds(2, mean(100, 110, 4)), []int64{2, 40, 8}},
		"an odd range rounds up":     {bounds(1, mean(-3, 0, 1)), []int64{1, 2, 1}},
		"the largest does not wrap":  {bounds(window.MaxCells, count(window.MaxContribution)), []int64{1 << 16, 1 << 48}},
		"nor does the largest total": {bounds(window.MaxCells, sum(-window.MaxContribution, 0)), []int64{1 << 16, 1 << 48}},
	} {
		if got, err := c.bounds.Sensitivities(), c.bounds.Validate(); !slices.Equal(got, c.want) || err != nil {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestBoundsThatBoundNothingOrCouldOverflowAreRefused(t *testing.T) {
	for name, b := range map[string]window.Bounds{
		"no cells":           bounds(0),
		"too many cells":     bounds(window.MaxCells + 1),
		"no kind":            bounds(1, window.Measure{MaxEvents: 1, Max: 1}),
		"an unknown kind":    bounds(1, window.Measure{Kind: window.Histogram + 1, MaxEvents: 1, Max: 1}),
		"no events":          bounds(1, count(0)),
		"a mean of none":     bounds(1, mean(0, 1, 0)),
		"too many events":    bounds(1, count(window.MaxContribution+1)),
		"an empty range":     bounds(1, sum(5, 5)),
		"a large total":      bounds(1, sum(0, window.MaxContribution+1)),
		"a bound that wraps": bounds(1, sum(math.MinInt64, 0)),
		"a range that wraps": bounds(1, mean(math.MinInt64, math.MaxInt64, 1)),
		"a large product":    bounds(1, mean(0, 1<<33, 1<<32)),
	} {
		if _, err := window.NewAllowances(b); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
