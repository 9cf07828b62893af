package main

import "time"

// The scenarios here are of plans whose events wait until their window closes:
// those under zCDP, and those that learn their bounds.

const (
	plainRho          = "zCDP: a plain count"
	swappedSign       = "zCDP: a week's sum changes sign"
	learnedLive       = "learned: a sum, live"
	earlySurveys      = "surveys alone: early ones, with restarts"
	surveyAndRestarts = "surveys alone: restarts after the survey"
	hiddenCount       = "threshold: the hidden count"
	testedCount       = "threshold: a typed count, tested itself"
	learnedPeople     = "threshold: learned people"

	gaussian  = "noise: gaussian, "
	signedSum = "measures: [{name: v, kind: sum, field: amount, min_total: -100, max_total: 100}]"
	learnSum  = "measures: [{name: v, kind: sum, field: amount}]"

	week = 7 * day
)

// withEver adds to each scenario its like in which all of the target's events are left out.
func withEver(scenarios ...scenario) (both []scenario) {
	for _, s := range scenarios {
		both = append(both, s)
		s.name += "; ever"
		s.ever = true
		both = append(both, s)
	}
	return both
}

// overDays sends the same events on each of two days, and reads at a later time.
func overDays(readAt time.Duration, events ...event) func(*run) {
	return func(r *run) {
		r.send(events...)
		r.nextDay()
		r.send(events...)
		r.readAt(readAt)
	}
}

// nextDay moves the clock to the second day.
func (r *run) nextDay() {
	if r.scenario.files {
		r.now = firstDay.Add(day)
		return
	}
	r.readAt(day)
}

// changeSign has the first day's events turn the target's week from the least that
// they can add to the most.
func changeSign(others ...event) func(*run) {
	return func(r *run) {
		r.send(others...)
		r.send(event{who: target, amount: 2e6})
		r.nextDay()
		r.send(event{who: target, amount: -1e6})
		r.readAt(week)
	}
}

// underZCDP has typed bounds, and a target who does the most that they allow.
func underZCDP() []scenario {
	typed := func(name, metric, cells string, effort float64, script func(*run)) scenario {
		return scenario{name: name, metric: metric, cells: cells, effort: effort, script: script, zcdp: true}
	}
	return append([]scenario{
		typed(plainRho, gaussian+hourly+counted, "a", 6, inOneWindow(event{who: target})),
		typed("zCDP: Laplace noise", "noise: laplace, "+hourly+counted, "a", 0.5, inOneWindow(event{who: target})),
		typed("zCDP: a running total", gaussian+"cumulative: true, window: 6h, max_cells: 1, "+signedSum, "a", 0.25, swing),
	}, withEver(
		typed("zCDP: a heavy person on two days", gaussian+"window: 1d, max_cells: 2, "+signedSum, "abc", 0.25,
			overDays(2*day, event{who: target, cells: "abcabc", amount: 1e6})),
		typed("zCDP: a week's count swaps cells", gaussian+"window: 1w, max_cells: 1, "+counted, "ab", 0.5, swapCells),
		typed(swappedSign, gaussian+"window: 1w, max_cells: 1, "+signedSum, "a", 0.5, changeSign()),
	)...)
}

// learning has a crowd from which a bound can be learned, and a target who is far beyond it.
func learning() []scenario {
	crowd := event{who: "other", people: 80, amount: 10}
	outlier := event{who: target, amount: 1e6}
	learned := func(name, metric string, script func(*run)) scenario {
		return scenario{name: name, metric: metric, cells: "a", effort: 0.075, script: script, zcdp: true, apart: true}
	}
	inRun := func(s scenario) scenario {
		s.files = true
		return s
	}
	// These have ten times the budget, so that the surveys' part of it is large enough to measure.
	surveys := func(name, metric string, script func(*run)) scenario {
		s := learned("surveys alone: "+name, metric, script)
		s.epsilon = 10
		s.surveysAlone = true
		return s
	}
	// A new metric has an early survey at its first windows, and one more at its day's last.
	everyWindow := func(windows int, restarts bool) func(*run) {
		return func(r *run) {
			for i := range windows {
				r.send(crowd, outlier)
				r.readAt(time.Duration(i+1) * 8 * time.Hour)
				if restarts {
					r.restart()
				}
			}
		}
	}
	readAgain := func(r *run) {
		r.send(crowd, outlier)
		for range 8 {
			r.restart()
			r.readAt(day)
		}
	}
	oneDay := func(events ...event) func(*run) {
		return func(r *run) {
			r.send(events...)
			r.readAt(day)
		}
	}

	const mean = "measures: [{name: v, kind: mean, field: amount}]"
	spread := []event{{who: "low", people: 80, amount: 10}, {who: "high", people: 80, amount: 30}, {who: target, cells: "aaaaaaaa", amount: 1e6}}
	laplace := inRun(learned("learned: a sum, basic ledger", "window: 1d, "+learnSum, oneDay(event{who: "other", people: 300, amount: 10}, outlier)))
	laplace.zcdp = false

	return append(withEver(
		learned(learnedLive, gaussian+"window: 8h, "+learnSum, everyWindow(4, false)),
		inRun(learned("learned: a sum, in run", gaussian+"window: 1d, "+learnSum, overDays(2*day, crowd, outlier))),
		learned("learned: a week's sum changes sign", gaussian+"window: 1w, "+learnSum, changeSign(crowd)),
	),
		learned("learned: a running total", gaussian+"cumulative: true, window: 8h, "+learnSum, everyWindow(3, false)),
		inRun(learned("learned: a mean, in run", gaussian+"window: 1d, "+mean, oneDay(spread...))),
		laplace,
		surveys("early ones, with restarts", gaussian+"window: 8h, "+learnSum, everyWindow(3, true)),
		inRun(surveys("of a mean, in run", gaussian+"window: 1d, "+mean, oneDay(spread...))),
		fewer(surveys("restarts after the survey", gaussian+"window: 1d, "+learnSum, readAgain)),
	)
}

// fewer halves the effort of a slow scenario.
func fewer(s scenario) scenario {
	s.effort /= 2
	return s
}

// thresholds has the target bring a cell from k-1 people to k, each of whom adds the most that they can.
func thresholds() (all []scenario) {
	for _, s := range []scenario{
		{name: hiddenCount, metric: "max_cells: 1, " + signedSum, effort: 0.25},
		{name: testedCount, metric: "max_cells: 1, measures: [{name: v, kind: count, max_events: 2}]", effort: 0.25},
		// The bound is learned from a crowd in another cell.
		{name: learnedPeople, metric: "measures: [{name: v, kind: people}]", effort: 0.05, apart: true},
	} {
		events := []event{{who: "other", people: 4, cells: "aa", amount: 100}, {who: target, cells: "aa", amount: 100}}
		if s.apart {
			events = append(events, event{who: "crowd", people: 80, cells: "b"})
		}
		s.k = 5
		s.cells = "ab"
		s.zcdp = true
		s.script = overDays(2*day, events...)
		s.metric = gaussian + "delta: 0.005, " + s.metric

		weekly := s
		weekly.name += ", over a week"
		weekly.metric += ", window: 1w"
		weekly.script = overDays(week, events...)
		if !s.apart {
			// The first day's event takes the target's one cell, so each input has a cell of k that the other lacks.
			weekly.script = func(r *run) {
				r.send(event{who: "other", people: 4, cells: "aa", amount: 100}, event{who: "more", people: 4, cells: "bb", amount: 100})
				swapCells(r)
			}
		}
		s.metric += ", window: 1d"
		all = append(append(all, withEver(s)...), weekly)
	}
	return all
}
