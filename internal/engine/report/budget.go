// Package report is what the API and the commands say about budgets, metrics
// and plans. All but a [Receipt] follows from parameters and statuses, never from events.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
)

// Budget is one dataset's ledger.
type Budget struct {
	Dataset string `json:"dataset"`
	Zone    string `json:"zone"`

	Accounting string     `json:"accounting" enum:"basic,zcdp" doc:"Under zcdp, each epsilon is converted from rho. Shares and rho add up, and epsilons do not"`
	BasicUntil *time.Time `json:"basic_until,omitempty" doc:"After a move to zcdp, earlier periods keep their basic ledger"`

	Breaker      string `json:"breaker" enum:"closed,warning,open"`
	BreakerCause string `json:"breaker_cause,omitempty" enum:"period,lifetime,tripped"`
	WarningPast  int    `json:"warning_past,omitempty" doc:"80 or 95, in per cent; it stays while the breaker is open"`
	WarningCause string `json:"warning_cause,omitempty" enum:"period,lifetime"`

	BreakerForDelta bool `json:"breaker_for_delta,omitempty" doc:"The breaker is open, or warns, because of delta and not epsilon"`
	WarningForDelta bool `json:"warning_for_delta,omitempty" doc:"It is delta that has passed warning_past, and epsilon has not"`

	LifetimeEpsilon      *float64  `json:"lifetime_epsilon,omitempty" doc:"The limit, if there is one"`
	LifetimeDelta        *float64  `json:"lifetime_delta,omitempty"`
	LifetimeEpsilonSpent float64   `json:"lifetime_epsilon_spent"`
	LifetimeDeltaSpent   float64   `json:"lifetime_delta_spent"`
	LifetimeEpsilonLeft  *float64  `json:"lifetime_epsilon_left,omitempty"`
	LifetimeDeltaLeft    *float64  `json:"lifetime_delta_left,omitempty"`
	Holders              []Holding `json:"holders" doc:"Who has spent the lifetime totals"`

	LifetimeRho          float64  `json:"lifetime_rho,omitempty" doc:"Under zCDP, the limit in rho, if there is one"`
	LifetimeRhoSpent     float64  `json:"lifetime_rho_spent,omitempty"`
	LifetimeShareLeft    *float64 `json:"lifetime_share_left,omitempty" doc:"Under zCDP, the part of lifetime_rho that can still be spent, from 0 to 1"`
	LifetimeBasicEpsilon float64  `json:"lifetime_basic_epsilon,omitempty" doc:"Under zCDP, the part of lifetime_epsilon_spent that basic accounting charged"`

	EpsilonPerDay float64    `json:"epsilon_per_day" doc:"What the running metrics add to the lifetime total. Under zCDP that is for the next day, and later days add less"`
	RhoPerDay     float64    `json:"rho_per_day,omitempty"`
	ExhaustsAt    *time.Time `json:"exhausts_at,omitempty" doc:"When the lifetime budget runs out at that rate"`
	ExhaustsDelta bool       `json:"exhausts_delta,omitempty" doc:"It is delta that runs out then, before epsilon"`
	History       []Spent    `json:"history,omitempty" doc:"The lifetime total at some moments, oldest first"`

	Pace // of the running metrics
	Promise
	Overspent *Charge `json:"overspent,omitempty" doc:"The period that is furthest past the budget, if that has been lowered since. Its promise is what it was charged"`

	Period   *Period  `json:"period,omitempty" doc:"The period under way"`
	Upcoming []Period `json:"upcoming,omitempty" doc:"Later periods in which a reservation begins, as when a new version takes over. A new metric must fit these too"`
	Periods  []Charge `json:"periods,omitempty" doc:"The latest periods that have been charged, oldest first"`
}

// Spent is the lifetime total at one moment.
type Spent struct {
	At      time.Time `json:"at"`
	Epsilon float64   `json:"epsilon"`
}

// Period is the budget of one period.
type Period struct {
	Length string    `json:"length"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`

	Epsilon         float64   `json:"epsilon"`
	EpsilonSpent    float64   `json:"epsilon_spent"`
	EpsilonReserved float64   `json:"epsilon_reserved" doc:"And not yet spent"`
	EpsilonFree     float64   `json:"epsilon_free"`
	Delta           float64   `json:"delta"`
	DeltaSpent      float64   `json:"delta_spent"`
	DeltaReserved   float64   `json:"delta_reserved"`
	DeltaFree       float64   `json:"delta_free"`
	Holders         []Holding `json:"holders"`

	ShareSpent    float64 `json:"share_spent" doc:"From 0 to 1: of rho, or in a basic period of epsilon"`
	ShareReserved float64 `json:"share_reserved"`
	ShareFree     float64 `json:"share_free"`
	Rho           float64 `json:"rho,omitempty" doc:"The budget, if this period is under zCDP"`
	RhoSpent      float64 `json:"rho_spent,omitempty"`
	RhoReserved   float64 `json:"rho_reserved,omitempty"`
}

// Holding is one holder's part of a budget.
type Holding struct {
	Holder          string  `json:"holder" doc:"A version of a metric, or its runs over files"`
	Owner           string  `json:"owner,omitempty"`
	EpsilonSpent    float64 `json:"epsilon_spent" doc:"Under zCDP, what its rho alone converts to, at half of the budget's delta"`
	DeltaSpent      float64 `json:"delta_spent" doc:"Under zCDP, its thresholds' alone"`
	EpsilonReserved float64 `json:"epsilon_reserved,omitempty"`
	ShareSpent      float64 `json:"share_spent,omitempty" doc:"From 0 to 1, if the budget has a limit"`
	ShareReserved   float64 `json:"share_reserved,omitempty"`
	RhoSpent        float64 `json:"rho_spent,omitempty"`
	BasicEpsilon    float64 `json:"basic_epsilon,omitempty" doc:"Under zCDP, the part of epsilon_spent that basic accounting charged to the lifetime"`
}

// Charge is what one period has been charged.
type Charge struct {
	Start        time.Time `json:"start"`
	EpsilonSpent float64   `json:"epsilon_spent"`
	DeltaSpent   float64   `json:"delta_spent"`
	ShareSpent   float64   `json:"share_spent"`
	RhoSpent     float64   `json:"rho_spent,omitempty"`
}

// Left says what is free to spend. It names delta where that is the scarcer.
func (b Budget) Left() string {
	var parts []string
	if b.Period != nil {
		parts = append(parts, b.Period.free("this period"))
	}
	if b.LifetimeEpsilon != nil {
		parts = append(parts, b.lifetimeLeft())
	}
	return fmt.Sprintf("%s has %s.", b.Dataset, strings.Join(parts, ", and ")) + b.lessLater()
}

// lessLater names the later period that has the least free, if that is less than this one has.
func (b Budget) lessLater() string {
	if b.Period == nil || len(b.Upcoming) == 0 {
		return ""
	}
	least := slices.MinFunc(b.Upcoming, func(p, q Period) int { return cmp.Compare(p.ShareFree, q.ShareFree) })
	if least.ShareFree >= b.Period.ShareFree*(1-rounding) {
		return ""
	}
	zone, err := time.LoadLocation(b.Zone)
	if err != nil {
		zone = time.UTC
	}
	return fmt.Sprintf(" From %s, when a new reservation begins, it has %s.", Bound(least.Start, zone), least.free("that period"))
}

func (p Period) free(when string) string {
	if p.Rho > 0 {
		return budget.Percent(p.ShareFree) + " of its budget free in " + when + scarceThresholdDelta(p.ShareFree, p.DeltaFree, p.Delta)
	}
	return fmt.Sprintf("epsilon %v of %v free in %s", p.EpsilonFree, p.Epsilon, when) + scarceDelta(p.EpsilonFree/p.Epsilon, p.DeltaFree, p.Delta)
}

// ShareWithDelta returns the largest share that the free delta of a period under zCDP
// pays for, and whether that is less than the share that is free.
func (p Period) ShareWithDelta() (share float64, isScarce bool) {
	share = min(p.DeltaFree/(p.Delta/2), 1)
	return share, share < p.ShareFree*(1-rounding)
}

func (b Budget) lifetimeLeft() string {
	words := fmt.Sprintf("epsilon %v of %v left for its lifetime", *b.LifetimeEpsilonLeft, *b.LifetimeEpsilon)
	share := *b.LifetimeEpsilonLeft / *b.LifetimeEpsilon
	scarce := scarceDelta
	if b.LifetimeShareLeft != nil {
		share = *b.LifetimeShareLeft
		words = budget.Percent(share) + " of its lifetime budget left"
		scarce = scarceThresholdDelta
	}
	if b.LifetimeDelta == nil {
		return words
	}
	left := *b.LifetimeDeltaLeft
	if b.LifetimeShareLeft != nil && b.LifetimeRhoSpent == 0 { // the first rho will take the half that converts it
		left = max(left-*b.LifetimeDelta/2, 0)
	}
	return words + scarce(share, left, *b.LifetimeDelta)
}

// scarceThresholdDelta is scarceDelta under zCDP, where thresholds have half of delta.
func scarceThresholdDelta(rhoShare, left, limit float64) string {
	return scarceDelta(rhoShare, min(left, limit/2), limit/2)
}

// rounding is how far two shares may differ, and still count as the same.
const rounding = 1e-6

// scarceDelta says how much delta is left, if that is a smaller share than of epsilon.
func scarceDelta(epsilonShare, left, limit float64) string {
	if limit == 0 || left/limit >= epsilonShare*(1-rounding) {
		return ""
	}
	return fmt.Sprintf(" but only delta %.4g of %.4g", left, limit)
}

// OfDelta goes after the name of a budget, to say that its delta is meant.
func OfDelta(forDelta bool) string {
	if forDelta {
		return "'s delta"
	}
	return ""
}
