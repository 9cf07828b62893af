package budget

import (
	"fmt"
	"strings"
	"time"
)

// Refusal says why a charge or a reservation does not fit, and who holds the rest.
type Refusal struct {
	Cause       Cause
	BreakerOpen bool           // the breaker was open already; Need, Left and Limit are not set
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

func (r *Refusal) holders() string {
	const most = 10
	var parts []string
	for _, h := range r.Holders[:min(len(r.Holders), most)] {
		if h.Spent != (Cost{}) {
			parts = append(parts, fmt.Sprintf("%s spent %v", h.Holder, h.Spent))
		}
		if h.Reserved != (Cost{}) {
			parts = append(parts, fmt.Sprintf("%s has reserved %v", h.Holder, h.Reserved))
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
