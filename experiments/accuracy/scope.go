package main

import (
	"fmt"
	"time"
)

// scopePlot counts active people every five minutes, at an epsilon of 1 for the day.
func scopePlot() (plot, error) {
	const steps, perHour = 288, 12
	w := workload{100_000, law{100_000, 26, 6.738}, law{1, 0, 2}, steps}
	p := plot{
		title: "per: period against per: window, at the same daily budget",
		x:     axis{"hour of the day", []float64{0, 6, 12, 18, 24}, false},
		panels: []axis{
			{"Active people in five minutes", []float64{0, 1000, 2000, 3000, 4000}, false},
			{"Error, RMS over an hour", []float64{1, 10, 100, 1000, 10000}, true},
		},
		lines: []line{{name: "per: window", colour: orange}, {name: "per: period, max_cells 8", colour: green}, {name: "per: period, max_cells 48", colour: blue}},
	}
	// With k: 0 every window shows. Else the threshold would hide most of those that are per: window.
	s := setup{steps: steps, window: 5 * time.Minute, epsilon: 3.001, metrics: []string{
		fmt.Sprintf("per: window, epsilon: %v, %s", 1.0/steps, people),
		"per: period, max_cells: 8, epsilon: 1, " + people,
		"per: period, max_cells: 48, epsilon: 1, " + people,
	}}
	var truths []float64
	values := make([][]float64, len(s.metrics))
	err := s.run(func(l *live) error {
		traffic := w.traffic()
		one := make([]float64, 1) // the metrics have no groups, and so one key
		for step := range steps {
			truth, err := l.countPeople(traffic.step(step), one)
			if err != nil {
				return err
			}
			p.xs = append(p.xs, float64(step+1)/perHour)
			truths = append(truths, truth)
			for i := range values {
				if _, err := l.read(i, one); err != nil {
					return err
				}
				values[i] = append(values[i], one[0])
			}
		}
		return nil
	})
	if err != nil {
		return p, err
	}

	fmt.Printf("Error in active people, of about %.0f: RMS over the day, and mean in the first and last hours\n", sum(truths)/steps)
	for i, v := range values {
		var recent []float64
		for step := range steps {
			from := max(0, min(step-perHour/2, steps-perHour))
			recent = append(recent, rms(v[from:from+perHour], truths[from:from+perHour]))
		}
		p.lines[i].ys = [][]float64{v, recent}
		bias := func(from int) float64 { return (sum(v[from:from+perHour]) - sum(truths[from:from+perHour])) / perHour }
		fmt.Printf("  %-26s %6.0f %+6.0f %+6.0f\n", p.lines[i].name, rms(v, truths), bias(0), bias(steps-perHour))
	}
	p.lines = append(p.lines, line{"truth", grey, true, [][]float64{truths, nil}})
	return p, nil
}
