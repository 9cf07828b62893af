package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// scenario is two neighbouring inputs: a script, with and without the target's
// events of the first day, or of every day.
type scenario struct {
	name   string
	metric string // its settings, apart from epsilon
	k      int    // with 0 its cells are declared, and all show
	cells  string // a letter for each
	effort float64
	script func(*run)

	epsilon float64 // 1 if it is 0
	zcdp    bool    // the claim is then in rho, which is a little under the metric's epsilon here
	ever    bool    // all of the target's events are left out, and the claim is the lifetime's
	files   bool    // the engine is used as run uses it, and not as serve does

	// apart makes each copy a metric of its own, over the same events. Copies that
	// learn need that, since all of a metric's groups share its surveys and bounds.
	apart bool
	// surveysAlone has the attack see nothing but the surveys, and claims only their share.
	surveysAlone bool
	// turn gives each copy of a run over files so long a stretch of time, after the copy before.
	// Copies need that, or to be apart, if they have a total or no groups, since they would share the cell.
	turn      time.Duration
	ungrouped bool

	begins time.Duration // when the script does, since the first day; 0 or less
	from   time.Duration // where the range of a run over files starts, since the first day
	slow   bool          // the short form of the audit leaves it out
}

// basic returns a scenario that is live, under the basic ledger.
func basic(name, metric string, k int, cells string, effort float64, script func(*run)) scenario {
	return scenario{name: name, metric: metric, k: k, cells: cells, effort: effort, script: script}
}

const (
	plainCount  = "a plain count"
	aroundK     = "k-1 against k people, laplace"
	heavyPerson = "one very heavy person"
	farFuture   = "a far-future timestamp"
	restarts    = "restarts in mid-scope and after a release"

	hourly  = "window: 1h, max_cells: 1, "
	counted = "measures: [{name: v, kind: count, max_events: 1}]"
)

// inOneWindow sends events, and reads the first hour.
func inOneWindow(events ...event) func(*run) {
	return func(r *run) {
		r.send(events...)
		r.readAt(time.Hour)
	}
}

func scenarios() []scenario {
	all := []scenario{basic(plainCount, hourly+counted, 0, "a", 16, inOneWindow(event{who: target}))}
	for _, law := range []string{"laplace", "gaussian"} {
		all = append(all, underLaw(law)...)
	}
	all = append(all,
		basic("noise: auto", "noise: auto, window: 1h, max_cells: 8, "+counted, 0, "abcdefgh", 0.25, inOneWindow(event{who: target, cells: "abcdefgh"})),
		basic(heavyPerson, "window: 1h, max_cells: 2, measures: [{name: v, kind: count, max_events: 2}]", 0, "abcdefgh", 0.5,
			inOneWindow(event{who: target, cells: strings.Repeat("abcdefgh", 8)})),
		basic("negative and extreme values", "window: 1h, max_cells: 2, measures: [{name: v, kind: sum, field: amount, min_total: -100, max_total: 50}]", 0, "ab", 1,
			inOneWindow(event{who: "other", cells: "ab", amount: 7}, event{who: target, cells: "aaa", amount: -1e300}, event{who: target, cells: "bbb", amount: 9e18}, event{who: target, cells: "bbbb", amount: -1e308})),
		basic(farFuture, hourly+counted, 0, "a", 1, inOneWindow(event{who: target, ahead: 2 * time.Hour}, event{who: "other", people: 10}, event{who: target})),
		basic("a window longer than its period", "window: 1w, max_cells: 1, "+counted, 0, "ab", 1, swapCells),
		basic(restarts, hourly+counted, 0, "a", 1, restartOften),
		basic("a metric deleted and registered again", hourly+counted, 0, "a", 1, registerAgain),
	)
	return slices.Concat(all, underZCDP(), learning(), thresholds(), questions())
}

// underLaw covers each measure, the threshold and running totals. The target does the most that the bounds allow.
func underLaw(law string) (all []scenario) {
	noise := "delta: 0.01, noise: " + law + ", "
	const bounded = ", field: amount, min: 0, max: 100, max_events: 2"
	for _, measure := range []string{
		"people", "count, max_events: 2", "capped", "sum, field: amount, max_total: 100", "mean" + bounded, "variance" + bounded,
		"histogram, field: amount, bins: [50], max_events: 2", "quantile" + bounded,
	} {
		kind, _, _ := strings.Cut(measure, ",")
		s := basic(kind+", "+law, fmt.Sprintf("%s%smeasures: [{name: v, kind: %s}]", noise, hourly, measure), 0, "ab", 0.5,
			inOneWindow(event{who: "other", people: 3, amount: 10}, event{who: target, cells: "aaab", amount: 100}))
		switch kind {
		case "capped": // it counts the last of several cells
			s.metric = strings.Replace(s.metric, "max_cells: 1", "max_cells: 2", 1)
		case "quantile": // it has 64 draws for each cell
			s.cells, s.effort = "a", 0.1
		}
		all = append(all, s)
	}
	const people, running = "measures: [{name: v, kind: people}]", "cumulative: true, window: 6h, max_cells: 1, "
	kthPerson := func(r *run) {
		r.send(event{who: "other", people: 4}, event{who: target})
		r.readAt(24 * time.Hour)
	}
	return append(all,
		basic("k-1 against k people, "+law, noise+"window: 1d, max_cells: 1, "+people, 5, "a", 1, kthPerson),
		basic("k-1 against k in a running total, "+law, noise+running+people, 5, "a", 0.5, kthPerson),
		basic("a running total, "+law, noise+running+"measures: [{name: v, kind: sum, field: amount, min_total: -100, max_total: 100}]", 0, "a", 1, swing),
	)
}

// swing pulls a running total up and down, with a restart between its steps.
func swing(r *run) {
	for step := range 4 {
		r.send(event{who: target, amount: []float64{100, -200, 200, -200}[step]})
		r.readAt(time.Duration(step+1) * 6 * time.Hour)
		r.restart()
	}
}

// swapCells has the first day's event use up the allowance that the second day's would have had.
func swapCells(r *run) {
	r.send(event{who: target, cells: "a"})
	r.readAt(24 * time.Hour)
	r.send(event{who: target, cells: "b"})
	r.readAt(7 * 24 * time.Hour)
}

func restartOften(r *run) {
	for range 3 {
		r.restart()
		r.send(event{who: target})
	}
	for range 3 {
		r.restart()
		r.readAt(time.Hour)
	}
}

func registerAgain(r *run) {
	for hour := range 2 {
		r.send(event{who: target})
		r.readAt(time.Duration(hour+1) * time.Hour)
		r.registerAgain()
	}
}
