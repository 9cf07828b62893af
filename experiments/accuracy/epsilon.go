package main

import "fmt"

// epsilonPlot counts a day's people by key, under each law, bound and epsilon.
func epsilonPlot() (plot, error) {
	w := workload{300_000, law{1000, 5, 6.738}, law{500, 10, 1.1}, 1}
	p := plot{
		title: "Error and keys shown against epsilon",
		xs:    []float64{0.1, 0.2, 0.5, 1, 2, 4},
		panels: []axis{
			{"Error, % of the true total", []float64{0.3, 1, 3, 10, 30, 100}, true},
			{"Keys shown, of 500", []float64{0, 100, 200, 300, 400, 500}, false},
		},
	}
	p.x = axis{"epsilon", p.xs, true}
	s := setup{steps: 1, window: day, k: 5, epsilon: 100, delta: 1e-4}
	for _, noise := range []struct{ name, setting, colour string }{{"Laplace", "laplace", orange}, {"Gaussian", "gaussian", blue}} {
		for _, cells := range []int{3, 32} {
			p.lines = append(p.lines, line{fmt.Sprintf("%s, max_cells %d", noise.name, cells), noise.colour, cells == 3, make([][]float64, 2)})
			for _, epsilon := range p.xs {
				s.metrics = append(s.metrics, fmt.Sprintf("group_by: [key], noise: %s, max_cells: %d, epsilon: %v, delta: 1e-6, %s", noise.setting, cells, epsilon, people))
			}
		}
	}
	err := s.run(func(l *live) error {
		truth := make([]float64, w.keys.most)
		values := make([]float64, w.keys.most)
		total, err := l.countPeople(w.traffic().step(0), truth)
		if err != nil {
			return err
		}
		fmt.Printf("Error in %% of %.0f, and keys shown, at epsilon %v\n", total, p.xs)
		for i, line := range p.lines {
			for j := range p.xs {
				shown, err := l.read(i*len(p.xs)+j, values)
				if err != nil {
					return err
				}
				line.ys[0] = append(line.ys[0], 100*compare(values, truth, shown).l1/total)
				line.ys[1] = append(line.ys[1], float64(shown))
			}
			fmt.Printf("  %-24s %5.1f %3.0f\n", line.name, line.ys[0], line.ys[1])
		}
		return nil
	})
	return p, err
}
