package main

import (
	"slices"
	"testing"
)

// The released noise is seeded, and the serving noise is not. If an interval
// holds 95%, fewer than 91.5% of 2,000 hold with a chance below 5e-10 (Chernoff).
// There are under 2,000 such checks, so luck fails this less than once in a
// million runs. Each mean width is over ten deviations inside its limit.
func TestIntervalsHoldAmongShownRowsAndAreNoWiderThanNeeded(t *testing.T) {
	const rows, least = 2000, 0.915
	widest := map[string]float64{ // at the default renoise, in each family's unit
		"people, below the threshold": 3.5,
		"people, at or just above it": 3.5,
		"people, far above it":        1.15,
		"running totals":              1.5,
		"quantiles":                   0.09,
		"means":                       0.002,
		"variances":                   0.005,
	}
	for _, f := range families {
		for _, law := range laws {
			cases, err := f.cases(law, rows)
			if err != nil || len(cases) == 0 {
				t.Fatalf("%s, %s: %d cases, %v", f.name, law, len(cases), err)
			}
			for _, c := range cases {
				if !(slices.Min(c.held[:]) >= least && c.width[1] <= widest[f.name]) {
					t.Errorf("%s, %s, %s: at renoise %v they hold %.3f and are %.3f wide", f.name, law, c.name, renoises, c.held, c.width)
				}
			}
		}
	}
}
