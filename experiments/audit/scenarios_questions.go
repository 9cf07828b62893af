package main

import (
	"slices"
	"time"
)

// The scenarios here are of funnels, retention, sliding windows and totals. In
// each, what the target does on the first day reaches as many numbers as it can.

const (
	wholeFunnel     = "funnel: every step, in two cells"
	movedStep       = "funnel: a week's furthest step moves"
	originAndReturn = "retention: a day is origin and return"
	slidingSwap     = "sliding: cells swap in every window"
	totalAndGroup   = "totals: a group and the total"

	// An event's amount says which step it is.
	funnel = "measures: [{name: f, kind: funnel, steps: " +
		"[{name: view, where: amount == 1}, {name: basket, where: amount == 2}, {name: buy, where: amount == 3}]}]"
	returns   = "measures: [{name: back, kind: retention, after: [1d]}]"
	threeDays = "window: 3d, every: 1d, "
	anyPeople = "measures: [{name: v, kind: people}]"
)

// questions returns them all. The short form of the audit has one of each kind, and none of their bugs.
func questions() []scenario {
	all := slices.Concat(funnels(), retentions(), slidingWindows(), totals(), kthPerson())
	for i, s := range all {
		all[i].slow = !slices.Contains([]string{wholeFunnel, originAndReturn, slidingSwap, totalAndGroup}, s.name)
	}
	return all
}

// inBothLedgers adds to each scenario its like under zCDP, with Gaussian noise.
func inBothLedgers(scenarios ...scenario) (both []scenario) {
	for _, s := range scenarios {
		both = append(both, s)
		s.name += "; zCDP"
		s.metric = gaussian + s.metric
		s.zcdp = true
		both = append(both, s)
	}
	return both
}

// withNoBounds returns a scenario under zCDP whose copies each learn their own bounds.
func withNoBounds(s scenario) scenario {
	s.metric = gaussian + s.metric
	s.effort = 0.05
	s.zcdp = true
	s.apart = true
	return s
}

// daily sends some events on each day from the scenario's beginning, and reads at a
// later time. Live, it also reads and restarts at the end of each of those days.
func daily(readAt time.Duration, days ...[]event) func(*run) {
	return func(r *run) {
		for _, events := range days {
			r.send(events...)
			r.now = r.now.Add(day)
			now := r.now.Sub(firstDay)
			if r.scenario.files || now >= readAt {
				continue
			}
			r.readAt(now)
			if r.bug.metric == nil { // a restart compiles the stored definition, which has no bug
				r.restart()
			}
		}
		r.readAt(readAt)
	}
}

// visits returns an event of the target's in each of some cells.
func visits(cells string) []event { return []event{{who: target, cells: cells}} }

// takes returns the events by which someone takes the funnel's steps from first to last.
func takes(who event, first, last int) (events []event) {
	for step := first; step <= last; step++ {
		who.amount = float64(step)
		events = append(events, who)
	}
	return events
}

func funnels() []scenario {
	// These keep each step above 0, where no clamp hides its noise.
	buyers := takes(event{who: "other", people: 4}, 1, 3)
	whole := slices.Concat(buyers, takes(event{who: target, cells: "aab"}, 1, 3))
	// The second day has the last two steps, and a view that comes too late for them.
	// So the first day's view moves the target from the first bin to the last.
	view := takes(event{who: target}, 1, 1)
	rest := append(takes(event{who: target}, 2, 3), event{who: target, amount: 1, ahead: time.Second})
	crowd := takes(event{who: "other", people: 80}, 1, 3)

	return withEver(append(inBothLedgers(
		scenario{name: wholeFunnel, metric: "window: 1d, max_cells: 1, " + funnel, cells: "ab", effort: 0.5, script: daily(day, whole)},
		// With no groups, no cell can swap, and the move between bins is all that the swap pays for.
		scenario{
			name: movedStep, metric: "window: 1w, " + funnel, effort: 0.5, files: true, ungrouped: true, turn: week,
			script: daily(week, slices.Concat(buyers, view), rest),
		}),
		withNoBounds(scenario{
			name: "funnel: learned, a week's step moves", metric: "window: 1w, " + funnel, cells: "ab",
			script: daily(week, slices.Concat(crowd, view), rest),
		}),
	)...)
}

func retentions() []scenario {
	const oneCell = "window: 1d, max_cells: 1, "
	a := visits("a")
	crowded := []event{{who: "other", people: 80}, {who: target, cells: "ab"}}
	// The first day takes the target's two cells of that week, so one return goes and another comes.
	swapOrigins := func(r *run) {
		r.send(visits("ac")...)
		r.nextDay()
		r.send(visits("bd")...)
		r.now = firstDay.Add(week)
		r.send(visits("ab")...)
		r.readAt(2 * week)
	}

	return withEver(append(inBothLedgers(
		// The run starts after the first day, and looks back to it twice.
		scenario{
			name: "retention: a day is only an origin", cells: "a", effort: 0.5, files: true, from: day,
			metric: oneCell + "measures: [{name: back, kind: retention, after: [1d, 2d]}]", script: daily(3*day, a, a, a),
		},
		scenario{name: originAndReturn, metric: oneCell + returns, cells: "a", effort: 0.5, begins: -day, script: daily(2*day, a, a, a)},
		scenario{
			name: "retention: a week's origins swap", cells: "abcd", effort: 0.5, files: true, from: week,
			metric: "window: 1w, max_cells: 2, measures: [{name: back, kind: retention, after: [1w]}]",
			script: swapOrigins,
		}),
		withNoBounds(scenario{
			name: "retention: learned, origin and return", metric: "window: 1d, " + returns, cells: "ab", files: true, begins: -day,
			script: daily(2*day, crowded, crowded, crowded),
		}),
	)...)
}

func slidingWindows() []scenario {
	// The first day's event takes the target's one cell in each window that has it.
	swap := daily(3*day, visits("a"), visits("b"), visits("b"))
	spend := func(amount float64, others ...event) []event {
		return append(others, event{who: target, amount: amount})
	}
	crowd := event{who: "other", people: 80, amount: 10}

	all := inBothLedgers(
		scenario{name: slidingSwap, metric: threeDays + "max_cells: 1, " + anyPeople, cells: "ab", effort: 0.5, script: swap},
		// The run starts at the last window that covers the first day.
		scenario{
			name: "sliding: a sum changes sign, before the range", metric: threeDays + "max_cells: 1, " + signedSum, cells: "a", effort: 0.5,
			files: true, from: 2 * day, script: daily(3*day, spend(2e6), spend(-1e6)),
		},
		// With one cell and nothing negative, a period is charged no swap.
		scenario{
			name: "sliding: people, with no groups", metric: threeDays + anyPeople, effort: 0.5, files: true, ungrouped: true, turn: 3 * day,
			script: daily(3*day, visits("a")),
		},
	)
	learned := withNoBounds(scenario{
		name: "sliding: a learned sum changes sign", metric: threeDays + learnSum, cells: "a", files: true, from: day,
		script: daily(3*day, spend(2e6, crowd), spend(-1e6, crowd), []event{crowd}),
	})
	return withEver(append(all, learned)...)
}

func totals() []scenario {
	const withTotal = "totals: true, max_cells: 1, "
	crowded := []event{{who: "other", people: 160, amount: 10}, {who: target, cells: "ab", amount: 1e6}}

	return withEver(append(inBothLedgers(
		scenario{
			name: totalAndGroup, metric: withTotal + "window: 1d, " + anyPeople, cells: "ab", effort: 0.5, files: true, turn: day,
			script: daily(day, visits("ab")),
		},
		// The first day turns the sum of the group, and that of the total, from the least to the most.
		scenario{
			name: "totals: a week's sums change sign", metric: withTotal + "window: 1w, " + signedSum, cells: "a", effort: 0.5, files: true, turn: week,
			script: changeSign(),
		}),
		withNoBounds(scenario{
			name: "totals: a learned sum, live", metric: "totals: true, window: 1d, " + learnSum, cells: "ab",
			script: daily(day, crowded),
		}),
	)...)
}

// kthPerson has the target bring a cell from k-1 people to k, where several thresholds then test it.
func kthPerson() []scenario {
	const rarely = "delta: 0.005, max_cells: 1, "
	events := []event{{who: "other", people: 4}, {who: target}}
	return withEver(inBothLedgers(
		scenario{name: "sliding: k-1 against k people", metric: rarely + threeDays + anyPeople, k: 5, effort: 0.25, script: daily(3*day, events)},
		scenario{
			name: "totals: k-1 against k people", metric: rarely + "totals: true, window: 1d, " + anyPeople, k: 5, effort: 0.25, files: true, turn: day,
			script: daily(day, events),
		},
	)...)
}
