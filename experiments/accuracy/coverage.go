package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// renoises are the shares of serving noise that are tried: none, which is the
// stored release, then the default, a large one and the most that is allowed.
var renoises = [...]float64{0, 0.25, 1, 10}

var laws = []mechanism.Law{mechanism.Laplace, mechanism.Gaussian}

// coverage is how the intervals of one true value did, at each of the renoises.
type coverage struct {
	name  string
	held  [len(renoises)]float64 // the share of the shown rows whose interval held the truth
	width [len(renoises)]float64 // the mean width, in a unit that suits the family
}

// family is the cases that make one line of the table.
type family struct {
	name  string
	cases func(law mechanism.Law, rows int) ([]coverage, error)
}

var families = []family{
	{"people, below the threshold", peopleBelow},
	{"people, at or just above it", peopleNear},
	{"people, far above it", peopleFar},
	{"running totals", runningPeople},
	{"quantiles", typedBounds.quantiles},
	{"means", typedBounds.means},
	{"variances", typedBounds.variances},
}

// learnedFamilies are held to the truth before any bound, which their intervals do not promise.
var learnedFamilies = []family{
	{"learned quantiles", learnedBounds.quantiles},
	{"learned means", learnedBounds.means},
	{"learned variances", learnedBounds.variances},
}

// coverageTable prints the worst case of each family and, if each is set, every case that falls short.
func coverageTable(families []family, each bool) error {
	const rows = 20_000
	fmt.Printf("The least share of %d shown rows whose interval held the truth, at renoise %v\n", rows, renoises)
	for _, f := range families {
		for _, law := range laws {
			cases, err := f.cases(law, rows)
			if err != nil {
				return err
			}
			worst := cases[0]
			var short int
			for _, c := range cases {
				if c.held[1] < 0.94 { // which is six deviations under 95%
					short++
					if each {
						fmt.Printf("    %.3f  %s\n", c.held, c.name)
					}
				}
				if c.held[1] < worst.held[1] {
					worst.name = c.name
				}
				for i := range renoises {
					worst.held[i] = min(worst.held[i], c.held[i])
					worst.width[i] = max(worst.width[i], c.width[i])
				}
			}
			fmt.Printf("  %-28s %-8s %3d cases, %3d short  %.3f  widest %.2f  (%s)\n", f.name, law, len(cases), short, worst.held, worst.width, worst.name)
		}
	}
	return nil
}

// cover serves released cells, which all have the same true value, and scores
// their first measure. An interval must hold all from lowest to highest, which
// differ for a quantile that falls between two events.
func cover(name string, m sink.Measure, cells []mechanism.Cell, lowest, highest, unit float64) coverage {
	release := sink.Release{Measures: []sink.Measure{m}}
	for _, cell := range cells {
		release.Cells = append(release.Cells, sink.Cell{Estimates: []sink.Estimate{accumulate.Published(cell.Values[0])}})
	}
	c := coverage{name: name}
	for i, renoise := range renoises {
		release.Renoise = renoise
		for _, row := range release.Renoised() {
			v := row.Values[m.Name]
			if v.Low <= lowest && highest <= v.High {
				c.held[i]++
			}
			c.width[i] += v.High - v.Low
		}
		c.held[i] /= float64(len(cells))
		c.width[i] /= float64(len(cells)) * unit
	}
	return c
}

// releaseCopies releases so many cells that all have the same true totals.
func releaseCopies(plan *mechanism.Plan, noise mechanism.Noise, n int, totals []int64) []mechanism.Cell {
	aggregate := mechanism.NewAggregate(plan, noise)
	groups := make([]string, n)
	for i := range groups {
		groups[i] = strconv.Itoa(i)
		aggregate.Add([]byte(groups[i]), totals)
	}
	return aggregate.Release(groups)
}

// seededNoise has the laws of the secure samplers, and is far quicker.
func seededNoise() mechanism.Noise {
	r := rand.New(rand.NewPCG(1, 2))
	return func(d mechanism.Draw) int64 {
		if d.Law == mechanism.Gaussian {
			return int64(math.Round(d.Scale * r.NormFloat64()))
		}
		return int64(math.Round(d.Scale * (r.ExpFloat64() - r.ExpFloat64())))
	}
}
