package budget

import (
	"fmt"
	"strings"
	"time"
)

// Refusal says why a charge or a reservation does not fit, and who holds the rest.
type Refusal struct {
	Cause       Cause
	BreakerOpen bool           // the breaker was open already; Need and Left are not set, nor Limit unless it is in rho
	ForDelta    bool           // it is delta that is short, with epsilon to spare
	Period      int64          // for CausePeriod
	Need        Cost           // what was asked for
	Left        Cost           // what the holders who asked could still have
	Limit       Cost           // the whole of the budget that is short
	Holders     []Holding      // of that budget, largest first
	Zone        *time.Location // for the message; nil means UTC
}

// Error says which budget is short, who holds it and what to do.
func (r *Refusal) Error() string {
	budget := "the lifetime budget"
	if r.Cause == CausePeriod {
		start := time.Unix(r.Period, 0).UTC()
		if r.Zone != nil {
			start = start.In(r.Zone)
		}
		budget = "the budget of the period from " + start.Format(time.RFC3339)
	}
	switch {
	case r.Cause == CauseTripped:
		return "an admin has tripped the breaker; nothing is charged until it is reset"
	case r.BreakerOpen && r.ForDelta:
		return fmt.Sprintf("the breaker is open because %s ran out of delta%s; raise its delta or reset the breaker", budget, r.holders())
	case r.BreakerOpen:
		return fmt.Sprintf("the breaker is open because %s ran out%s; raise the budget or reset the breaker", budget, r.holders())
	}
	if r.Need.Rho > r.Left.Rho && r.Limit.Rho > 0 {
		return fmt.Sprintf("%s has %s left, and this needs %s%s; ask for a smaller share or raise the budget",
			budget, r.describe(r.Left), r.describeNeed(), r.holders())
	}
	if r.Need.Rho > r.Left.Rho {
		return budget + " has no room for rho; it needs zCDP accounting, and a larger epsilon or delta"
	}
	if r.Need.Rho > 0 && r.Need.Within(r.Left) {
		return fmt.Sprintf("%s has spent over half of its delta, and zCDP needs that half to convert rho%s; raise its delta", budget, r.holders())
	}
	if r.ForDelta && r.Limit.Rho > 0 {
		return fmt.Sprintf("%s has delta %v left of the %v that is for hiding small groups, and this needs %v%s; ask for a smaller share or delta, or raise the budget's delta",
			budget, r.Left.Delta, r.Limit.Delta, r.Need.Delta, r.holders())
	}
	short := "epsilon"
	var need, left, limit fmt.Stringer = r.Need.Epsilon, r.Left.Epsilon, r.Limit.Epsilon
	if r.Need.Epsilon <= r.Left.Epsilon {
		short = "delta"
		need = r.Need.Delta
		left = r.Left.Delta
		limit = r.Limit.Delta
	}
	return fmt.Sprintf("%s has %s %s left of %s, and this needs %s%s; ask for less %s or raise the budget",
		budget, short, left, limit, need, r.holders(), short)
}

// describe gives rho as a share of the budget that is short.
func (r *Refusal) describe(c Cost) string { return Percent(c.ShareOf(r.Limit)) }

// describeNeed tells the need from what is left, even if they round to the same.
func (r *Refusal) describeNeed() string {
	if r.describe(r.Need) == r.describe(r.Left) {
		return "a little more"
	}
	return r.describe(r.Need)
}

func (r *Refusal) describeHeld(c Cost) string {
	if r.ForDelta || c.Epsilon > 0 || c.Rho == 0 || r.Limit.Rho == 0 {
		return c.String()
	}
	return r.describe(c)
}

func (r *Refusal) holders() string {
	const most = 10
	var parts []string
	for _, h := range r.Holders[:min(len(r.Holders), most)] {
		if h.Spent != (Cost{}) {
			parts = append(parts, fmt.Sprintf("%s spent %s", h.Holder, r.describeHeld(h.Spent)))
		}
		if h.Reserved != (Cost{}) {
			parts = append(parts, fmt.Sprintf("%s has reserved %s", h.Holder, r.describeHeld(h.Reserved)))
		}
	}
	if len(r.Holders) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(r.Holders)-most))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, "; ") + ")"
}
