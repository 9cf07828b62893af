package testkit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// Visit is one event of the shop, for tests that work out the right answer themselves.
// Its amount also stands for what the person did: 1 is a view, 2 a basket and 3 a purchase.
type Visit struct {
	User   int
	At     time.Time
	Page   string
	Amount int
}

// Visits is some events, in the order in which they are sent.
type Visits []Visit

// RandomVisits returns so many events of 400 people, in no order, over some days from [Day].
func RandomVisits(seed uint64, events, days int) (visits Visits) {
	r := rand.New(rand.NewPCG(seed, 15))
	for range events {
		// Whole half hours, so that some of a person's events share a second.
		at := Day.Add(time.Duration(r.IntN(48*days)) * 30 * time.Minute)
		visits = append(visits, Visit{r.IntN(400), at, []string{"/a", "/a", "/b", "/c"}[r.IntN(4)], 1 + r.IntN(3)})
	}
	return visits
}

// Where returns the visits for which something holds.
func (all Visits) Where(holds func(Visit) bool) (some Visits) {
	for _, v := range all {
		if holds(v) {
			some = append(some, v)
		}
	}
	return some
}

// In returns the visits of a stretch of time.
func (all Visits) In(start, end time.Time) Visits {
	return all.Where(func(v Visit) bool { return !v.At.Before(start) && v.At.Before(end) })
}

// Of returns the visits that have an amount.
func (all Visits) Of(amount int) Visits {
	return all.Where(func(v Visit) bool { return v.Amount == amount })
}

func (all Visits) String() string {
	var lines strings.Builder
	for _, v := range all {
		fmt.Fprintf(&lines, `{"user":"u%d","ts":%d,"page":%q,"amount":%d}`+"\n", v.User, v.At.Unix(), v.Page, v.Amount)
	}
	return lines.String()
}

func (all Visits) byUser() map[int]Visits {
	users := map[int]Visits{}
	for _, v := range all {
		users[v.User] = append(users[v.User], v)
	}
	return users
}

// reached counts those who did the amounts from 1 up to a step in order, by trying every choice of events.
func (all Visits) reached(step int, within time.Duration) (people float64) {
	var goesOn func(own Visits, done int, first, last time.Time) bool
	goesOn = func(own Visits, done int, first, last time.Time) bool {
		return done == step || slices.ContainsFunc(own.Of(done+1), func(v Visit) bool {
			if done == 0 {
				return goesOn(own, 1, v.At, v.At)
			}
			return !v.At.Before(last) && v.At.Sub(first) <= within && goesOn(own, done+1, first, v.At)
		})
	}
	for _, own := range all.byUser() {
		if goesOn(own, 0, time.Time{}, time.Time{}) {
			people++
		}
	}
	return people
}

func (all Visits) alsoIn(earlier Visits) (people float64) {
	before := earlier.byUser()
	for user := range all.byUser() {
		if before[user] != nil {
			people++
		}
	}
	return people
}

// Measures for a metric of the shop, whose values [Visits.Check] knows. Their bounds
// are too wide to cut anything off, and [Unbounded] leaves them out.
const (
	Filtered = `{name: visitors, kind: people}, {name: buyers, kind: people, where: amount == 3}, ` +
		`{name: views, kind: count, where: amount == 1, max_events: 99}, {name: spent, kind: sum, field: amount, where: amount > 1, max_total: 999}, ` +
		`{name: conversion, kind: ratio, of: buyers, to: visitors}`
	Funnels = `{name: path, kind: funnel, ` + steps + `}, {name: quick, kind: funnel, within: 5h, ` + steps + `}`
	Returns = `{name: back, kind: retention, after: [1d, 2d]}, {name: again, kind: retention, after: [1d], from: amount == 3, where: amount == 1}, ` +
		`{name: kept, kind: ratio, of: back.1d, to: visitors, lag: 1d}`

	steps = `steps: [{name: view, where: amount == 1}, {name: basket, where: amount == 2}, {name: buy, where: amount == 3}]`
)

// Unbounded returns a metric's settings with no bound typed.
func Unbounded(settings string) string {
	return With(settings, ", max_events: 99", "", ", max_total: 999", "", "max_cells: 12, ", "")
}

// truth returns what a row's values should be.
func (all Visits) truth(row sink.Row) map[string]float64 {
	if page, grouped := row.Group["page"]; grouped {
		all = all.Where(func(v Visit) bool { return v.Page == page })
	}
	start := row.Start
	if !row.Since.IsZero() {
		start = row.Since
	}
	daysBefore := func(days int) Visits { return all.In(start.AddDate(0, 0, -days), row.End.AddDate(0, 0, -days)) }
	people := func(v Visits) float64 { return float64(len(v.byUser())) }
	own := daysBefore(0)
	truth := map[string]float64{
		"visitors":   people(own),
		"buyers":     people(own.Of(3)),
		"views":      float64(len(own.Of(1))),
		"spent":      float64(2*len(own.Of(2)) + 3*len(own.Of(3))),
		"conversion": people(own.Of(3)) / people(own),
		"back.1d":    own.alsoIn(daysBefore(1)),
		"back.2d":    own.alsoIn(daysBefore(2)),
		"again.1d":   own.Of(1).alsoIn(daysBefore(1).Of(3)),
		"kept":       own.alsoIn(daysBefore(1)) / people(daysBefore(1)),
	}
	for i, step := range []string{"view", "basket", "buy"} {
		truth["path."+step] = own.reached(i+1, math.MaxInt64)
		truth["quick."+step] = own.reached(i+1, 5*time.Hour)
	}
	return truth
}

// truths remembers the truth of each row, which is slow to work out. Visits are told
// apart by their number and their first.
var truths sync.Map

// Check compares rows that have no noise with the truth. A value may be off by a share
// of it, and by 1 if that share is not 0. It returns how many values it has compared.
func (all Visits) Check(t testing.TB, rows []sink.Row, share float64) (values int) {
	t.Helper()
	for _, row := range rows {
		key := fmt.Sprint(row.Start, row.End, row.Since, row.Group, len(all), all[0])
		known, _ := truths.LoadOrStore(key, sync.OnceValue(func() map[string]float64 { return all.truth(row) }))
		truth := known.(func() map[string]float64)()
		for name, v := range row.Values {
			values++
			slack := share*truth[name] + 0.01
			if share > 0 && truth[name] >= 1 {
				slack++
			}
			if !(math.Abs(v.Value-truth[name]) <= slack) {
				t.Errorf("%s from %s, %v: %s is %v, and should be %v", row.Metric, row.Start.Format("2 Jan 15:04"), row.Group, name, v.Value, truth[name])
			}
		}
	}
	return values
}
