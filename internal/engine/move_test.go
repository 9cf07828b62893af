package engine_test

import (
	"fmt"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const keepsArchive = ", archive: {keep: 10d}"

// moved returns a rig that has charged epsilon 1 to yesterday and to today, and is
// under zCDP from tomorrow.
func moved(t *testing.T) *rig {
	t.Helper()
	r := started(t, Shop("k: 5, "+basicDay+keepsArchive))
	r.send(Crowd("a", 400, At("-2h"), "/"), Crowd("a", 300, At("8h"), "/"))
	Must(r.askAs(admin, counting("before", "window: 1d, epsilon: 1"), "-24h", "24h"))
	r.yaml = Shop("k: 5, " + zcdpDay + keepsArchive)
	r.restart()
	Equal(t, "the move", *r.budget().BasicUntil, At("24h"))
	return r
}

// The last week of the weekly metric's basic version reaches from 30 March into April,
// which is under zCDP. It is charged to those days in rho, but to the lifetime in epsilon.
func TestThereIsNoWayBackOnceAPeriodHoldsRho(t *testing.T) {
	metrics := []string{counting("weekly", "window: 1w, epsilon: 0.3"), counting("monthly", "window: 1mo, epsilon: 0.1")}
	r := started(t, Shop("k: 5, "+basicDay, metrics...))
	r.yaml = Shop("k: 5, "+zcdpDay, metrics...)
	r.restart()
	for day := 1; day <= 35; day++ {
		r.advance(fmt.Sprint(24*day, "h1m"))
	}
	b := r.budget()
	near(t, "the last day's rho", b.Periods[len(b.Periods)-1].RhoSpent, 0.3*0.3/2)
	Equal(t, "the lifetime's rho", b.LifetimeRhoSpent, 0)

	r.yaml = Shop("k: 5, "+basicDay, metrics...)
	Contains(t, r.open(), "cannot go back to basic")
}

func TestAMoveThatCannotBeUndoneDoesNotStopTheService(t *testing.T) {
	r := started(t, Shop("k: 5, "+basicDay))
	Check(t, r.register(counting("asked", "window: 1h, epsilon: 1, delta: 8e-6"), admin)) // over half of delta
	r.yaml = Shop("k: 5, " + zcdpDay)
	Must(r.run(counting("files", "window: 1d, share: 0.01"), "24h", false, Event("ann", At("1h"), "/")))
	r.restart()
	Empty(t, "the metrics", r.Metrics.Names())
}

func TestAnAnalystsLongWindowDoesNotPutAMoveOff(t *testing.T) {
	hourly := counting("hourly", "window: 1h, epsilon: 2")
	r := started(t, Shop("k: 5, "+basicDay, hourly))
	Check(t, r.register(counting("slow", "window: 10y, epsilon: 0.01"), catalog.Owner{Name: "ann", Analyst: true}))
	r.yaml = Shop("k: 5, "+zcdpDay, hourly)
	r.restart()
	Equal(t, "the move", *r.budget().BasicUntil, At("24h"))
	r.advance("26h1m")
	r.restart()
	near(t, "the share that the long window keeps", r.budget().Period.ShareReserved, 0.01*0.01/2/0.35209)
	r.allShow(map[string]int{"hourly": 17})
}

func TestTheMonthsPromiseIsTheBasicOneUntilTheMove(t *testing.T) {
	monthly := counting("monthly", "window: 1mo, epsilon: 4")
	r := started(t, Shop("k: 5, "+basicDay, monthly))
	r.yaml = Shop("k: 5, "+zcdpDay, monthly)
	r.restart()
	Equal(t, "a month's promise, with 30 basic days to come", r.budget().MonthEpsilon, 120)
	r.clock.Set("720h")
	near(t, "a month's promise after them", r.budget().MonthEpsilon, 31.92447)
}

func TestAMovedLifetimeSaysThatDeltaIsTheScarcer(t *testing.T) {
	const lifetime = "k: 5, budget: {epsilon: 4, delta: 1e-5}"
	r := newRig(t, Shop(lifetime))
	Must(r.run(counting("old", "window: 1d, epsilon: 0.1, delta: 4e-6"), "24h", false, Event("ann", At("1h"), "/")))
	r.yaml = Shop(With(lifetime, "}", ", accounting: zcdp}"))
	r.restart()
	Contains(t, r.budget().Left(), "but only delta 1e-06 of 5e-06")
}

// A basic period converts each window's rho apart, so 24 windows cost five times what their sum would.
func TestAnAnalystKeepsToTheirShareOfABasicPeriod(t *testing.T) {
	r := moved(t)
	ann := catalog.Owner{Name: "ann", Analyst: true, Share: 0.2}
	Check(t, r.register(counting("many", "window: 1h, per: window, share: 0.01"), ann))
	Equal(t, "what she has reserved of the basic period", r.budget().Period.ShareReserved, 0)
	Equal(t, "the state", Must(r.Metrics.Report("many")).State, "pending")
	r.advance("26h1m")
	r.allShow(map[string]int{"many": 2})
}

// Thresholds have all of delta in a basic period, and half of it under zCDP.
func TestAnAnalystKeepsToTheirShareOfThePeriodsAfterAMove(t *testing.T) {
	hourly := counting("hourly", "window: 1w, epsilon: 0.1")
	r := started(t, Shop("k: 5, "+basicDay, hourly))
	r.yaml = Shop("k: 5, "+zcdpDay, hourly)
	r.restart()
	Check(t, r.Metrics.Delete("hourly", admin)) // so that no reservation starts at the move
	ann := catalog.Owner{Name: "ann", Analyst: true, Share: 0.4}
	Contains(t, r.register(counting("wide", "window: 1d, share: 0.001, delta: 3e-6"), ann), "ann may use delta 2e-06")
}

func TestAQueryAfterAMovePaysEachPeriodInItsOwnAccounting(t *testing.T) {
	r := moved(t)
	r.advance("30h")
	r.send(Crowd("a", 200, At("29h"), "/"))
	quarter := counting("asked", "window: 1d, share: 0.25")
	Equal(t, "the rows", r.ask(quarter, "-24h", "48h"), "00:00 people=400; 00:00 people=300; 00:00 people=200 partial")
	r.restart()
	b := r.budget()
	near(t, "the first basic day", b.Periods[0].EpsilonSpent, 1+1.97857)
	near(t, "its delta: the old query's, the conversion's and the threshold's", b.Periods[0].DeltaSpent, 2.5e-6+1.25e-6+1.25e-6)
	near(t, "the day under zCDP", b.Periods[2].ShareSpent, 0.25)
	near(t, "the lifetime's rho", b.LifetimeRhoSpent, 0.75*0.35209)
	Contains(t, r.ask(quarter, "0h", "48h"), "has epsilon 1.02", "before the move to zCDP", "a smaller share")
	near(t, "the day under zCDP, after a refusal", r.budget().Periods[2].ShareSpent, 0.25)
}

func TestAnAnalystsBackfillAfterAMoveIsHeldToTheirShareOfBasicPeriods(t *testing.T) {
	r := moved(t)
	r.advance("30h")
	ann := catalog.Owner{Name: "ann", Analyst: true, Share: 0.3}
	Contains(t, r.register(counting("past", "window: 1d, share: 0.25, backfill_from: 2026-03-01"), ann), "ann may use epsilon 1.2")
	r.hasSpent(2)
	Check(t, r.register(counting("past", "window: 1d, share: 0.05, backfill_from: 2026-03-01"), ann))
	r.restart()
	r.advance("48h1m")
	r.allShow(map[string]int{"past": 3})
	b := r.budget()
	Equal(t, "the rho of the basic days", b.Periods[0].RhoSpent+b.Periods[1].RhoSpent, 0)
	near(t, "the lifetime's rho", b.LifetimeRhoSpent, 0.15*0.35209)
}
