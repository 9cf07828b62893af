package main

import (
	"math"
	"testing"
	"time"
)

func TestTrafficFollowsItsLaws(t *testing.T) {
	w := dpsqlp(10)
	w.people = 50_000
	var weight, mean float64
	for x := 1.0; x <= float64(w.events.most); x++ {
		p := math.Pow(x+w.events.q, -w.events.s)
		weight, mean = weight+p, mean+x*p
	}
	want := float64(w.people) * mean / weight / float64(w.steps)

	traffic, seen := w.traffic(), map[int]bool{}
	for step := range w.steps {
		var events float64
		for person := range traffic.step(step) {
			seen[person] = true
			events++
		}
		if math.Abs(events/want-1) > 0.02 {
			t.Errorf("step %d has %v events, want about %.0f", step, events, want)
		}
	}
	if len(seen) != w.people {
		t.Errorf("%d people have events, want %d", len(seen), w.people)
	}
}

// With one event each the bounds drop nothing, so all the error is noise, with a deviation of about 9.
func TestRunningTotalsFollowTheTruth(t *testing.T) {
	w := workload{40_000, law{1, 0, 2}, law{20, 1000, 1.4}, 5}
	scores, events, err := runningTotals(w, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	if events != w.people || len(scores) != w.steps {
		t.Fatalf("%d events in %d steps", events, len(scores))
	}
	for step, s := range scores {
		if s.shown != 20 || s.worst > 70 || s.l2 < 8 {
			t.Errorf("step %d scores %+v, want all 20 keys, each near its truth but not exact", step, s)
		}
	}
}

func TestAHiddenKeyCountsAsZero(t *testing.T) {
	if got, want := compare([]float64{13, 0}, []float64{10, 4}, 1), (score{1, 4, 7, 5}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestEachMissFails(t *testing.T) {
	g := goals[100]
	if err := g.judge(g.target, g.time, g.memory); err != nil {
		t.Errorf("on the target: %v", err)
	}
	at := g.target
	for what, err := range map[string]error{
		"keys":   g.judge(score{at.shown - 1, at.worst, at.l1, at.l2}, 0, 0),
		"max":    g.judge(score{at.shown, at.worst + 1, at.l1, at.l2}, 0, 0),
		"L1":     g.judge(score{at.shown, at.worst, at.l1 + 1, at.l2}, 0, 0),
		"L2":     g.judge(score{at.shown, at.worst, at.l1, at.l2 + 1}, 0, 0),
		"time":   g.judge(at, g.time+time.Second, 0),
		"memory": g.judge(at, 0, g.memory+1),
	} {
		if err == nil {
			t.Errorf("a miss of %s passes", what)
		}
	}
}
