package report

import (
	"fmt"
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/window"
)

// The lengths of a month and of a year.
const (
	monthDays = 30
	yearDays  = 365
)

// Pace is the epsilon that metrics spend if they go on running.
type Pace struct {
	EpsilonPerMonth float64 `json:"epsilon_per_month" doc:"What 30 days of releases add up to, if the budget lasts"`
	EpsilonPerYear  float64 `json:"epsilon_per_year" doc:"What 365 days of releases add up to, if the budget lasts"`
}

// PaceOf returns the pace of a metric that pays a price for each scope of a size.
func PaceOf(scope window.Size, price budget.Cost) Pace {
	return Pace{
		EpsilonPerMonth: price.Times(countIn(scope, monthDays)).Epsilon.Float(),
		EpsilonPerYear:  price.Times(countIn(scope, yearDays)).Epsilon.Float(),
	}
}

// Plus returns the pace of two sets of metrics together.
func (p Pace) Plus(q Pace) Pace {
	return Pace{tidy(p.EpsilonPerMonth + q.EpsilonPerMonth), tidy(p.EpsilonPerYear + q.EpsilonPerYear)}
}

// Amounts says the pace in words.
func (p Pace) Amounts() string {
	return fmt.Sprintf("epsilon %s in a month (30 days) and %s in a year", plain(p.EpsilonPerMonth), plain(p.EpsilonPerYear))
}

// Promise is what a budget promises to a person who has events in every period. A
// period's epsilon covers only what they did in it; a lasting fact shows in them all.
type Promise struct {
	MonthEpsilon float64 `json:"budget_epsilon_per_month" doc:"The most that the budget lets 30 days cost, which is what protects a lasting fact about a person"`
	YearEpsilon  float64 `json:"budget_epsilon_per_year" doc:"The same for 365 days"`
	MonthDelta   float64 `json:"budget_delta_per_month"`
	YearDelta    float64 `json:"budget_delta_per_year"`
}

// PromiseOf returns the promise of a limit. The period is zero if the dataset has none.
func PromiseOf(period window.Size, limit budget.Limit) Promise {
	over := func(days int64) (epsilon, delta float64) {
		most := limit.Lifetime
		if !period.IsZero() {
			periods := limit.Period.Times(countIn(period, days))
			most = budget.Cost{Epsilon: min(most.Epsilon, periods.Epsilon), Delta: min(most.Delta, periods.Delta)}
		}
		return most.Epsilon.Float(), min(most.Delta.Float(), 1)
	}
	var p Promise
	p.MonthEpsilon, p.MonthDelta = over(monthDays)
	p.YearEpsilon, p.YearDelta = over(yearDays)
	return p
}

// Sentence says the promise in words.
func (p Promise) Sentence() string {
	return fmt.Sprintf("For what stays true of a person, the budget allows epsilon %s in a month (30 days) and %s in a year, with delta %.4g and %.4g.",
		plain(p.MonthEpsilon), plain(p.YearEpsilon), p.MonthDelta, p.YearDelta)
}

// countIn returns how many stretches of a size it takes to cover some days. It counts
// from a fixed New Year's Day in UTC, so that the answer does not change with the date.
func countIn(size window.Size, days int64) int64 {
	grid := window.Grid{Size: size, Zone: time.UTC}
	start := grid.At(time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()).Start
	return grid.Count(window.Span{Start: start, End: start + days*24*60*60})
}

// tidy rounds a sum of epsilons to the ledger's nine decimals.
func tidy(epsilon float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(epsilon, 'f', 9, 64), 64) // it was just printed
	return rounded
}

func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
