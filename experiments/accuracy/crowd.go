package main

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// crowd is one day's events, person by person.
type crowd [][]event

// crowd makes a company-sized day from a small log. Each person lives one of the
// log's person-days again, up to half an hour earlier or later. What that moves
// past midnight goes round to the day's other end. Another seed gives another day.
func (l *eventLog) crowd(people int, seed uint64) crowd {
	random := rand.New(rand.NewPCG(seed, 5))
	c := make(crowd, people)
	for person := range c {
		c[person] = slices.Clone(l.days[random.IntN(len(l.days))])
		shift := random.Int32N(3600) - 1800
		for i := range c[person] {
			e := &c[person][i]
			e.person = int32(person)
			e.second = (e.second + shift + secondsInDay) % secondsInDay
		}
	}
	return c
}

// scale multiplies all of each person's values by their factor.
func (c crowd) scale(factor func(person int) float64) {
	for person, events := range c {
		for i := range events {
			events[i].value *= factor(person)
		}
	}
}

// inOrder returns the events as they would arrive.
func (c crowd) inOrder() []event {
	events := slices.Concat(c...)
	slices.SortFunc(events, func(a, b event) int {
		if a.second != b.second {
			return cmp.Compare(a.second, b.second)
		}
		return cmp.Or(cmp.Compare(a.person, b.person), cmp.Compare(a.group, b.group), cmp.Compare(a.value, b.value))
	})
	return events
}

// cell is one group in one window, which starts at a second of the day.
type cell struct{ start, group int32 }

// eachPerson gives visit what each person adds to each of their cells in a tile, unbounded.
func (c crowd) eachPerson(t tile, visit func(amounts map[cell]float64)) {
	for _, events := range c {
		amounts := map[cell]float64{}
		for _, e := range events {
			at := t.cellOf(e)
			switch t.kind {
			case "people":
				amounts[at] = 1
			case "count":
				amounts[at]++
			default:
				amounts[at] += e.value
			}
		}
		visit(amounts)
	}
}

// truth returns a tile's true totals.
func (c crowd) truth(t tile) map[cell]float64 {
	totals := map[cell]float64{}
	c.eachPerson(t, func(amounts map[cell]float64) {
		for at, amount := range amounts {
			totals[at] += amount
		}
	})
	return totals
}
