package main

import (
	"errors"
	"fmt"
	"log"
	"runtime"
	"syscall"
	"time"
)

// goal is what the benchmark is held to, at one number of steps.
type goal struct {
	dpsqlp score // as a public re-implementation quotes it
	target score
	time   time.Duration // none if 0
	memory int64
}

var goals = map[int]goal{
	100:  {score{28_338, 1391, 17.7e6, 50_039}, score{44_000, 800, 12.0e6, 27_000}, 10 * time.Minute, 8 << 30},
	1000: {dpsqlp: score{22_280, 1563, 19.4e6, 58_237}, target: score{35_000, 800, 13.2e6, 30_500}},
}

func benchmark(steps int) error {
	g, ok := goals[steps]
	if !ok {
		return errors.New("-steps must be 100 or 1000")
	}
	start := time.Now()
	scores, events, err := runningTotals(dpsqlp(steps), func(done int) {
		if done%(steps/10) == 0 {
			log.Printf("step %d of %d after %v", done, steps, time.Since(start).Round(time.Second))
		}
	})
	if err != nil {
		return err
	}
	took := time.Since(start)
	last := scores[steps-1]
	peak, err := peakMemory()
	if err != nil {
		return err
	}

	fmt.Printf("%d events in %d steps, at epsilon 6 and delta 1e-9\n", events, steps)
	fmt.Printf("  %-50s %10s %10s %10s %10s\n", "", "keys shown", "max error", "L1", "L2")
	printScore("DP-SQLP, as a public re-implementation quotes it", g.dpsqlp)
	printScore("target", g.target)
	printScore("Noisefloor, last step", last)
	printScore("Noisefloor, all steps (means, and the max error)", overall(scores))
	fmt.Printf("  %v, and %.2f GiB at the peak\n", took.Round(time.Second), float64(peak)/(1<<30))
	return g.judge(last, took, peak)
}

func (g goal) judge(last score, took time.Duration, peak int64) (err error) {
	if !last.meets(g.target) {
		err = errors.New("the last step misses its target")
	}
	if g.time > 0 && took > g.time {
		err = errors.Join(err, fmt.Errorf("it took more than %v", g.time))
	}
	if g.memory > 0 && peak > g.memory {
		err = errors.Join(err, fmt.Errorf("it took more than %d GiB", g.memory>>30))
	}
	return err
}

// runningTotals scores each step's release against all the events so far, unbounded.
func runningTotals(w workload, progress func(done int)) (scores []score, events int, err error) {
	s := setup{steps: w.steps, window: time.Minute, k: 5, epsilon: 6, delta: 1e-9, metrics: []string{
		"cumulative: true, noise: gaussian, group_by: [key], max_cells: 32, epsilon: 6, delta: 1e-9, measures: [{name: events, kind: count, max_events: 1}]",
	}}
	err = s.run(func(l *live) error {
		traffic := w.traffic()
		truth := make([]float64, w.keys.most)
		values := make([]float64, w.keys.most)
		for step := range w.steps {
			for person, key := range traffic.step(step) {
				l.send(person, key)
				truth[key]++
				events++
			}
			if err := l.closeStep(); err != nil {
				return err
			}
			shown, err := l.read(0, values)
			if err != nil {
				return err
			}
			scores = append(scores, compare(values, truth, shown))
			progress(step + 1)
		}
		return nil
	})
	return scores, events, err
}

func printScore(what string, s score) {
	fmt.Printf("  %-50s %10.0f %10.0f %9.2fM %10.0f\n", what, s.shown, s.worst, s.l1/1e6, s.l2)
}

// peakMemory is the whole process's, so it includes the generator and the truth.
func peakMemory() (int64, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	if runtime.GOOS == "linux" {
		return usage.Maxrss * 1024, err
	}
	return usage.Maxrss, err
}
