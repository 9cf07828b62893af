package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// The widths of these families are in multiples of the usual interval, the value ± its margin.

const fewestShown = 5 // k

func peopleParams(law mechanism.Law, epsilon, delta float64) mechanism.Params {
	return mechanism.Params{
		Epsilon: epsilon, Delta: delta, K: fewestShown, MaxCells: 1, Law: law,
		Measures: []mechanism.Measure{{Kind: mechanism.People}},
	}
}

func peopleBelow(law mechanism.Law, rows int) ([]coverage, error) {
	return peopleCases(law, rows, func(threshold, margin int64) []int64 {
		return []int64{fewestShown, (fewestShown + threshold) / 2, threshold - margin, threshold - margin/2, threshold - 1}
	})
}

func peopleNear(law mechanism.Law, rows int) ([]coverage, error) {
	return peopleCases(law, rows, func(threshold, margin int64) []int64 {
		return []int64{threshold, threshold + margin/2, threshold + margin, threshold + 2*margin}
	})
}

func peopleFar(law mechanism.Law, rows int) ([]coverage, error) {
	return peopleCases(law, rows, func(threshold, margin int64) []int64 { return []int64{threshold + 10*margin} })
}

// peopleCases covers the people of one window, at each of some true sizes.
func peopleCases(law mechanism.Law, rows int, sizes func(threshold, margin int64) []int64) ([]coverage, error) {
	var cases []coverage
	for _, epsilon := range []float64{0.05, 0.25, 1} {
		plan, err := mechanism.Calibrate(peopleParams(law, epsilon, 1e-6))
		if err != nil {
			return nil, err
		}
		margin := plan.Margin(0, 0)
		for _, size := range sizes(plan.Threshold(), int64(margin)) {
			cells := releaseCopies(plan, noiseOfAtLeast(plan.Threshold()-size), rows, []int64{size})
			name := fmt.Sprintf("%d people, threshold %d", size, plan.Threshold())
			cases = append(cases, cover(name, sink.Measure{Whole: true}, cells, float64(size), float64(size), 2*margin))
		}
	}
	return cases, nil
}

// noiseOfAtLeast draws from the part of the law that makes a cell show, so that
// a group which shows once in a million windows can be measured.
func noiseOfAtLeast(least int64) mechanism.Noise {
	r := rand.New(rand.NewPCG(3, 4))
	return func(d mechanism.Draw) int64 {
		draws := 1
		if d.Law == mechanism.Gaussian {
			draws = 0
		}
		from := (float64(least) - 0.5) / d.Scale
		chance := r.Float64() * tails.Above(from, draws)
		x := tails.Edge(from, 100, func(x float64) bool { return tails.Above(x, draws) > chance })
		return int64(math.Round(x * d.Scale))
	}
}

const runningSteps = 8

// runningPeople covers each step of running totals, for groups that grow in
// several ways. A step is a case if enough groups show in it. Delta is large, so
// that groups of k people show by luck often enough to be measured.
func runningPeople(law mechanism.Law, rows int) ([]coverage, error) {
	params := peopleParams(law, 0.5, 0.2)
	params.Steps = runningSteps
	plan, err := mechanism.Calibrate(params)
	if err != nil {
		return nil, err
	}
	threshold := plan.Threshold()
	var cases []coverage
	for _, growth := range []struct {
		name   string
		groups int // for each row that is wanted
		joins  [runningSteps]int64
	}{
		{"k people throughout", 32, [runningSteps]int64{fewestShown}},
		{"half the threshold throughout", 12, [runningSteps]int64{threshold / 2}},
		{"k people, then a crowd", 32, [runningSteps]int64{0: fewestShown, 5: threshold / 2, 6: threshold / 2, 7: 10 * threshold}},
		{"steady growth", 4, [runningSteps]int64{threshold / 4, threshold / 4, threshold / 4, threshold / 4, threshold / 4, threshold / 4, threshold / 4, threshold / 4}},
	} {
		totals := mechanism.NewTotals(plan, seededNoise())
		for group := range growth.groups * rows {
			for step, people := range growth.joins {
				if people > 0 {
					totals.Add([]byte(strconv.Itoa(group)), step, []int64{people})
				}
			}
		}
		var truth float64
		for step, people := range growth.joins {
			truth += float64(people)
			cells := totals.Release(step, nil)
			if len(cells) < rows {
				continue
			}
			// Groups are alike and sorted by name, so the first are a fair sample.
			name := fmt.Sprintf("%s, step %d", growth.name, step)
			cases = append(cases, cover(name, sink.Measure{Whole: true}, cells[:rows], truth, truth, 2*plan.Margin(0, 0)))
		}
	}
	return cases, nil
}
