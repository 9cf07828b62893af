package mechanism_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Revenue by country, from events to a release. Spain has fewer than five
// shoppers, so it never shows.
func Example() {
	plan, err := mechanism.Calibrate(mechanism.Params{
		Epsilon: 1, Delta: 1e-6, K: 5, MaxCells: 1,
		Measures: []mechanism.Measure{{Kind: mechanism.Sum, Min: 0, Max: 50}},
	})
	if err != nil {
		log.Fatal(err)
	}
	allowances, err := window.NewAllowances(plan.Bounds())
	if err != nil {
		log.Fatal(err)
	}
	aggregate := mechanism.NewAggregate(plan, mechanism.Secure)

	increment := make([]int64, plan.Width())
	for cell, country := range []struct {
		name     string
		shoppers int
	}{{"FR", 1000}, {"ES", 4}} {
		for range country.shoppers {
			shopper := window.Person{Hi: rand.Uint64(), Lo: rand.Uint64()} // really a keyed hash of their id
			if allowances.Add(shopper, window.Cell(cell), []int64{plan.Units(0, 19.99)}, increment) {
				aggregate.Add([]byte(country.name), increment)
			}
		}
	}

	for _, cell := range aggregate.Release(nil) {
		revenue := cell.Values[0] // its Value is about 19990, and differs in each run
		fmt.Printf("%s shows, give or take %.0f\n", cell.Group, revenue.High-revenue.Value)
	}
	// Output: FR shows, give or take 300
}

// A plan tells how noisy a metric will be before any budget is spent.
func ExampleCalibrate() {
	plan, err := mechanism.Calibrate(mechanism.Params{
		Epsilon: 2, Delta: 1e-6, K: 5, MaxCells: 3,
		Measures: []mechanism.Measure{{Kind: mechanism.People}, {Kind: mechanism.Count, MaxEvents: 20}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("noise scale: %.0f people, %.0f events\n", plan.Scale(0), plan.Scale(1))
	fmt.Println("a group shows from about", plan.Threshold(), "people")
	// Output:
	// noise scale: 3 people, 60 events
	// a group shows from about 49 people
}
