package demo

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const day = 24 * time.Hour

// action is one thing that a visitor did.
type action struct {
	at       time.Time
	visitor  int
	platform string
	event    string
	price    float64 // of a purchase
}

// Each day brings a cohort of new visitors, fewer of whom come back as it grows older.
const (
	usualCohort  = 1600
	cohortNumber = 10_000 // a visitor's id is their cohort's day times this, plus their place in it
	oldestCohort = 90     // days
)

// platforms has each as often as visitors use it.
var platforms = []string{"web", "web", "web", "ios", "ios", "android"}

// cohortSize swings with the week, and more slowly with the season.
func cohortSize(dayNumber int64) float64 {
	wave := func(days float64) float64 { return math.Sin(2 * math.Pi * float64(dayNumber) / days) }
	return usualCohort * (1 + 0.15*wave(7) + 0.2*wave(75))
}

// actionsOn returns the visits that begin on a day in UTC, in order of time. They
// end on that day too, and are the same at every call.
func actionsOn(midnight time.Time) (actions []action) {
	today := midnight.Unix() / int64(day.Seconds())
	random := rand.New(rand.NewPCG(uint64(today), 0))
	visit := func(cohort int64, place int) {
		// The sum of two draws is busiest at noon, and leaves an hour for the visit.
		sinceMidnight := time.Duration((random.Float64() + random.Float64()) / 2 * float64(23*time.Hour))
		first := action{at: midnight.Add(sinceMidnight), visitor: int(cohort)*cohortNumber + place, platform: platforms[place%len(platforms)]}
		actions = appendVisit(actions, first, random)
	}
	for place := range int(cohortSize(today)) {
		visit(today, place)
	}
	for age := int64(1); age <= oldestCohort; age++ {
		size := cohortSize(today - age)
		for range int(size * 0.2 / math.Pow(float64(age), 0.8)) {
			visit(today-age, int(size*math.Pow(random.Float64(), 1.5))) // a cohort's first places are its most loyal
		}
	}
	slices.SortStableFunc(actions, func(a, b action) int { return a.at.Compare(b.at) })
	return actions
}

// appendVisit appends a view or two, and perhaps a basket and then a purchase.
func appendVisit(actions []action, next action, random *rand.Rand) []action {
	do := func(event string) {
		next.event = event
		next.at = next.at.Add(time.Duration(10+random.IntN(600)) * time.Second).Truncate(time.Second)
		actions = append(actions, next)
	}
	for range 1 + random.IntN(2) {
		do("view")
	}
	if random.Float64() >= 0.3 {
		return actions
	}
	do("basket")
	if random.Float64() < 0.4 {
		next.price = 40 * math.Exp(0.6*random.NormFloat64())
		do("purchase")
	}
	return actions
}

const visitsHeader = "ts,visitor,platform,event,price\n"

// appendCSV appends actions as rows under visitsHeader.
func appendCSV(rows []byte, actions []action) []byte {
	for _, a := range actions {
		rows = fmt.Appendf(a.at.AppendFormat(rows, time.RFC3339), ",%d,%s,%s,", a.visitor, a.platform, a.event)
		if a.price > 0 {
			rows = fmt.Appendf(rows, "%.2f", a.price)
		}
		rows = append(rows, '\n')
	}
	return rows
}

// WriteSample writes the shop's visits from 1 February to 7 March 2026, as CSV.
func WriteSample(w io.Writer) error {
	const days = 35
	first := time.Date(2026, time.February, 1, 0, 0, 0, 0, time.UTC)
	rows := []byte(visitsHeader)
	for i := range days {
		rows = appendCSV(rows, actionsOn(first.AddDate(0, 0, i)))
	}
	_, err := w.Write(rows)
	return err
}
