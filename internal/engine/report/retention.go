package report

import (
	"fmt"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
)

// Receipt says what a run of retention or an erasure did, and names nobody. Its
// counts are exact, so it is for admins alone.
type Receipt struct {
	ID       string    `json:"id"`
	Dataset  string    `json:"dataset"`
	DryRun   bool      `json:"dry_run,omitempty"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`

	Persons          int        `json:"persons" doc:"How many were listed"`
	EventsDeleted    int64      `json:"events_deleted" doc:"Theirs, in open periods"`
	EventsAnonymised int64      `json:"events_anonymized"`
	PeriodsRewritten int        `json:"periods_rewritten" doc:"Each under a new key; the old one is destroyed"`
	PeriodsDeleted   int        `json:"periods_deleted"`
	CellsCorrected   int        `json:"cells_corrected" doc:"In windows not yet released"`
	ExportsWithheld  int64      `json:"exports_withheld" doc:"Records not yet delivered"`
	BlockedUntil     *time.Time `json:"blocked_until,omitempty" doc:"Until when the archive takes no event of theirs"`
}

// Cost is what a query or a backfill is charged.
type Cost struct {
	Epsilon          float64 `json:"epsilon" doc:"In all, to the lifetime"`
	Delta            float64 `json:"delta"`
	Periods          int     `json:"periods" doc:"How many it is charged to"`
	EpsilonPerPeriod float64 `json:"epsilon_per_period" doc:"The most that any of them is charged"`
	Rho              float64 `json:"rho,omitempty" doc:"Under zCDP, what it adds to the lifetime; the epsilons are what it alone amounts to"`
	Share            float64 `json:"share,omitempty" doc:"Under zCDP, the most that it takes of a period's budget; with no period, of the lifetime's"`
}

func (c Cost) String() string {
	if c.Rho > 0 {
		amount := fmt.Sprintf("rho %s in all, which alone is epsilon %s", Rounded(c.Rho), Rounded(c.Epsilon))
		if c.Periods == 0 {
			return fmt.Sprintf("%s of the budget (%s)", budget.Percent(c.Share), amount)
		}
		return fmt.Sprintf("up to %s of each period that it reads (%d of them; %s)", budget.Percent(c.Share), c.Periods, amount)
	}
	if c.Periods == 0 {
		return fmt.Sprintf("epsilon %v", c.Epsilon)
	}
	return fmt.Sprintf("epsilon %v in all, and up to %v of each period that it reads (%d of them)", c.Epsilon, c.EpsilonPerPeriod, c.Periods)
}
