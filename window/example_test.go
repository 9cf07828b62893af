package window_test

import (
	"fmt"
	"log"
	"time"

	"github.com/noisefloor-dp/noisefloor/window"
)

// A shopper may count in two cells, and for at most 100 in each.
func ExampleAllowances() {
	bounds := window.Bounds{MaxCells: 2, Measures: []window.Measure{{Kind: window.Sum, Min: 0, Max: 100}}}
	allowances, err := window.NewAllowances(bounds)
	if err != nil {
		log.Fatal(err)
	}
	shopper := window.Person{Hi: 0x9e3779b97f4a7c15, Lo: 0xf39cc0605cedc834} // a keyed hash of their id

	increment := make([]int64, len(bounds.Sensitivities()))
	for _, order := range []struct {
		cell  window.Cell
		price int64
	}{{1, 70}, {1, 70}, {2, 5}, {3, 5}} {
		if allowances.Add(shopper, order.cell, []int64{order.price}, increment) {
			fmt.Printf("cell %d: people +%d, sum +%d\n", order.cell, increment[0], increment[1])
		} else {
			fmt.Printf("cell %d: nothing\n", order.cell)
		}
	}
	fmt.Println("sensitivities:", bounds.Sensitivities())
	// Output:
	// cell 1: people +1, sum +70
	// cell 1: people +0, sum +30
	// cell 2: people +1, sum +5
	// cell 3: nothing
	// sensitivities: [2 200]
}

// Days follow the calendar, so the one on which the clocks go back is longer.
func ExampleGrid() {
	size, err := window.ParseSize("1d")
	if err != nil {
		log.Fatal(err)
	}
	london, err := time.LoadLocation("Europe/London")
	if err != nil {
		log.Fatal(err)
	}
	days := window.Grid{Size: size, Zone: london}

	w := days.At(time.Date(2026, time.October, 25, 12, 0, 0, 0, london).Unix())
	fmt.Println(time.Unix(w.Start, 0).In(london), "for", (w.End-w.Start)/3600, "hours")
	// Output: 2026-10-25 00:00:00 +0100 BST for 25 hours
}
