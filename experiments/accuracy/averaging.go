package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
)

// averagingPlot averages many reads of the same counts, as an attacker would.
func averagingPlot() (plot, error) {
	const keys, each, epsilon = 400, 500, 0.1
	p := plot{
		title:  "The averaging attack",
		x:      axis{"reads averaged", []float64{1, 10, 100, 1000, 10000}, true},
		xs:     []float64{1, 3, 10, 30, 100, 300, 1000, 3000, 10000},
		panels: []axis{{"Error of the average, in people (RMS)", []float64{0.1, 0.3, 1, 3, 10, 30}, true}},
	}
	truth := slices.Repeat([]float64{each}, keys)
	var served []float64
	s := setup{steps: 1, window: day, k: 5, epsilon: epsilon, delta: 1e-6, metrics: []string{
		fmt.Sprintf("group_by: [key], max_cells: 1, epsilon: %v, %s", epsilon, people),
	}}
	err := s.run(func(l *live) (err error) {
		for person := range keys * each { // one key each, so the bound drops nothing
			l.send(person, person%keys)
		}
		if err := l.closeStep(); err != nil {
			return err
		}
		served, err = average(p.xs, truth, l.answer)
		return err
	})
	if err != nil {
		return p, err
	}
	// This is what Noisefloor does not do: the same Laplace noise, drawn anew for each read.
	fresh, err := average(p.xs, truth, func(values []float64) error {
		for key := range values {
			values[key] = truth[key] + (rand.ExpFloat64()-rand.ExpFloat64())/epsilon
		}
		return nil
	})
	p.lines = []line{{"Noisefloor's reads", blue, false, [][]float64{served}}, {"fresh noise over true values (simulated)", orange, true, [][]float64{fresh}}}
	fmt.Printf("RMS error of the average of %v reads\n", p.xs)
	for _, line := range p.lines {
		fmt.Printf("  %-42s %5.2f\n", line.name, line.ys[0])
	}
	return p, err
}

// average returns the error of the average after each number of reads.
func average(reads, truth []float64, read func(values []float64) error) (errs []float64, err error) {
	values := make([]float64, len(truth))
	means := make([]float64, len(truth))
	for n := 1.0; len(errs) < len(reads); n++ {
		if err := read(values); err != nil {
			return nil, err
		}
		for key, v := range values {
			means[key] += (v - means[key]) / n
		}
		if n == reads[len(errs)] {
			errs = append(errs, rms(means, truth))
		}
	}
	return errs, nil
}

// answer sets values to the first metric's people as the API gives them, with serving noise.
func (l *live) answer(values []float64) error {
	q := results.Query{Name: metricName(0), From: strconv.FormatInt(l.start.Add(-l.window).Unix(), 10), Limit: len(values)}
	page, err := results.Read(l.Releases, q, results.View{}, func(string) bool { return true })
	if err != nil {
		return err
	}
	if len(page.Rows) != len(values) {
		return fmt.Errorf("%d keys show, of %d", len(page.Rows), len(values))
	}
	for _, row := range page.Rows {
		key, err := strconv.Atoi(row.Group["key"])
		if err != nil {
			return err
		}
		values[key] = row.Values["people"].Value
	}
	return nil
}
