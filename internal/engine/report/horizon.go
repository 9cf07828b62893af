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

// Rate is what is charged over a day, a month and a year. Rates add up, and the
// epsilons of a [Pace] under zCDP do not.
type Rate struct{ Day, Month, Year budget.Cost }

// RateOf returns the rate of paying a price for each scope of a size.
func RateOf(scope window.Size, price budget.Cost) Rate {
	return Rate{price.Times(countIn(scope, 1)), price.Times(countIn(scope, monthDays)), price.Times(countIn(scope, yearDays))}
}

// Plus returns the rate of two sets of metrics together.
func (r Rate) Plus(q Rate) Rate {
	return Rate{r.Day.Plus(q.Day), r.Month.Plus(q.Month), r.Year.Plus(q.Year)}
}

// Pace returns what the rate amounts to under a budget.
func (r Rate) Pace(limit budget.Limit) Pace {
	p := Pace{
		EpsilonPerMonth: limit.Loss(r.Month).Epsilon.Float(),
		EpsilonPerYear:  limit.Loss(r.Year).Epsilon.Float(),
		RhoPerMonth:     r.Month.Rho.Float(),
		RhoPerYear:      r.Year.Rho.Float(),
	}
	if r.Day.Rho > 0 {
		p.EpsilonInADay = limit.Loss(r.Day).Epsilon.Float()
	}
	return p
}

// Pace is the epsilon that metrics spend if they go on running.
type Pace struct {
	EpsilonPerMonth float64 `json:"epsilon_per_month" doc:"What 30 days of releases add up to, if the budget lasts"`
	EpsilonPerYear  float64 `json:"epsilon_per_year" doc:"What 365 days of releases add up to, if the budget lasts"`

	EpsilonInADay float64 `json:"epsilon_in_a_day,omitempty" doc:"Under zCDP, what the scopes that cover one day amount to"`
	RhoPerMonth   float64 `json:"rho_per_month,omitempty" doc:"Under zCDP, the sum from which epsilon_per_month is converted"`
	RhoPerYear    float64 `json:"rho_per_year,omitempty"`
}

// Amounts says the pace in words.
func (p Pace) Amounts() string {
	if p.RhoPerYear > 0 {
		return overTime(p.EpsilonInADay, p.EpsilonPerMonth, p.EpsilonPerYear)
	}
	return fmt.Sprintf("epsilon %s in a month (30 days) and %s in a year", plain(p.EpsilonPerMonth), plain(p.EpsilonPerYear))
}

// Promise is what a budget promises to a person who has events in every period. A
// period's epsilon covers only what they did in it; a lasting fact shows in them all.
type Promise struct {
	MonthEpsilon float64 `json:"budget_epsilon_per_month" doc:"The most that the budget lets 30 days cost, which is what protects a lasting fact about a person"`
	YearEpsilon  float64 `json:"budget_epsilon_per_year" doc:"The same for 365 days"`
	MonthDelta   float64 `json:"budget_delta_per_month"`
	YearDelta    float64 `json:"budget_delta_per_year"`

	DayEpsilon float64 `json:"budget_epsilon_per_day,omitempty" doc:"Under zCDP, the same for one day"`
	DayDelta   float64 `json:"budget_delta_per_day,omitempty"`
}

// PromiseOf returns the promise of a limit. The period is zero if the dataset has none.
// Under zCDP the periods add up in rho, and only their sum is converted.
func PromiseOf(period window.Size, limit budget.Limit) Promise {
	room := limit.Room()
	over := func(days int64) (epsilon, delta float64) {
		most := limit.Lifetime
		if !period.IsZero() {
			periods := limit.Loss(room.Times(countIn(period, days)))
			most = budget.Cost{Epsilon: min(most.Epsilon, periods.Epsilon), Delta: min(most.Delta, periods.Delta)}
		}
		return most.Epsilon.Float(), min(most.Delta.Float(), 1)
	}
	var p Promise
	p.MonthEpsilon, p.MonthDelta = over(monthDays)
	p.YearEpsilon, p.YearDelta = over(yearDays)
	if limit.ZCDP {
		p.DayEpsilon, p.DayDelta = over(1)
	}
	return p
}

// Sentence says the promise in words.
func (p Promise) Sentence() string {
	if p.DayEpsilon > 0 {
		return fmt.Sprintf("For what stays true of a person, the budget allows %s, with delta %.4g, %.4g and %.4g.",
			overTime(p.DayEpsilon, p.MonthEpsilon, p.YearEpsilon), p.DayDelta, p.MonthDelta, p.YearDelta)
	}
	return fmt.Sprintf("For what stays true of a person, the budget allows epsilon %s in a month (30 days) and %s in a year, with delta %.4g and %.4g.",
		plain(p.MonthEpsilon), plain(p.YearEpsilon), p.MonthDelta, p.YearDelta)
}

func overTime(day, month, year float64) string {
	return fmt.Sprintf("epsilon %s in a day, %s in a month (30 days) and %s in a year", Rounded(day), Rounded(month), Rounded(year))
}

// countIn returns how many stretches of a size it takes to cover some days. It counts
// from a fixed New Year's Day in UTC, so that the answer does not change with the date.
func countIn(size window.Size, days int64) int64 {
	grid := window.Grid{Size: size, Zone: time.UTC}
	start := grid.At(time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()).Start
	return grid.Count(window.Span{Start: start, End: start + days*24*60*60})
}

// Rounded writes a rho, or an epsilon that was converted from one, to four significant digits.
func Rounded(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 4, 64), 64) // it was just printed
	return plain(rounded)
}

func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
