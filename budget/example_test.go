package budget_test

import (
	"fmt"
	"log"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
)

// A daily budget of 0.3 pays for three releases at 0.1, and starts afresh the
// next day.
func ExampleLedger() {
	limit, err := budget.RoundDown(0.3, 0)
	if err != nil {
		log.Fatal(err)
	}
	price, err := budget.NewPrice(0.1, 0)
	if err != nil {
		log.Fatal(err)
	}
	ledger := budget.NewLedger(budget.Limit{Period: limit, Lifetime: budget.Unlimited()})

	for _, day := range []int{2, 2, 2, 2, 3} {
		period := time.Date(2026, time.March, day, 0, 0, 0, 0, time.UTC).Unix()
		charge := budget.Charge{Holder: "sales", Lifetime: price.Inside, Period: price.Inside, Periods: []int64{period}}
		if err := ledger.Spend(charge); err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println("spent in all:", ledger.Account().Lifetime.Total())
	// Output:
	// the budget of the period from 2026-03-02T00:00:00Z has epsilon 0 left of 0.3, and this needs 0.1 (sales spent epsilon 0.3); ask for less epsilon or raise the budget
	// spent in all: epsilon 0.4
}

// A metric that takes a quarter of a budget's epsilon gets a quarter of its delta.
func ExampleFairDelta() {
	limit, err := budget.RoundDown(4, 1e-5)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(budget.FairDelta(1, limit, false))
	// Output: 2.5e-06
}
