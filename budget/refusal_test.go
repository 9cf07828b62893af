package budget_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
)

func TestARefusalSaysWhatRanOutAndWhatToDo(t *testing.T) {
	holders := []budget.Holding{{Holder: "sales", Spent: cost(1, 1e-6), Reserved: eps(2)}}
	for want, refusal := range map[string]*budget.Refusal{
		"the lifetime budget has delta 1e-06 left of 1e-05, and this needs 2e-06; ask for less delta or raise the budget": {
			Cause: budget.CauseLifetime, Need: cost(1, 2e-6), Left: cost(1, 1e-6), Limit: cost(4, 1e-5),
		},
		"the breaker is open because the budget of the period from 2026-03-02T01:00:00+01:00 ran out " +
			"(sales spent epsilon 1, delta 1e-06; sales has reserved epsilon 2); raise the budget or reset the breaker": {
			Cause: budget.CausePeriod, BreakerOpen: true, Period: monday, Zone: time.FixedZone("", 3600), Holders: holders,
		},
		"an admin has tripped the breaker; nothing is charged until it is reset": {Cause: budget.CauseTripped, BreakerOpen: true},
	} {
		if got := refusal.Error(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestARefusalNamesAtMostTenHolders(t *testing.T) {
	refusal := budget.Refusal{Holders: slices.Repeat([]budget.Holding{{Holder: "sales", Spent: eps(1)}}, 13)}
	if got := refusal.Error(); strings.Count(got, "sales") != 10 || !strings.Contains(got, "and 3 more") {
		t.Errorf("got %s", got)
	}
}
