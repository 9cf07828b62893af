package engine_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const (
	basicDay = "budget: {period: 1d, epsilon: 4, delta: 1e-5}"
	zcdpDay  = "budget: {period: 1d, epsilon: 4, delta: 1e-5, accounting: zcdp}"
)

// counting defines a metric that counts people.
func counting(name, settings string) string {
	return fmt.Sprintf("name: %s, max_cells: 1, measures: [{name: people, kind: people}], %s", name, settings)
}

func several(n int, settings string) (metrics []string) {
	for i := range n {
		metrics = append(metrics, counting(fmt.Sprint("m", i), settings))
	}
	return metrics
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-4*math.Abs(want)+1e-9 {
		t.Errorf("%s is %v, and should be %v", what, got, want)
	}
}

// allShow checks that no window of some metrics was lost or exhausted, and how many there are of each.
func (r *rig) allShow(windows map[string]int) {
	r.t.Helper()
	for name, n := range windows {
		rows := r.rows(name)
		Equal(r.t, "the windows of "+name, len(rows), n)
		for _, row := range rows {
			if row.Status == "lost" || row.Status == "exhausted" {
				r.t.Errorf("%s has a window that is %s: %+v", name, row.Status, row)
			}
		}
	}
}

func TestSharesThatAddUpToOneAllFit(t *testing.T) {
	for _, budget := range []string{basicDay, zcdpDay} {
		for settings, n := range map[string]int{
			"window: 12h":                            10,
			"window: 12h, share: 0.1":                10,
			"window: 12h, epsilon: 0.3333":           12,
			"window: 8h, per: window, share: 0.25":   4,
			"window: 7h, share: 0.5":                 2,
			"window: 2d, share: 0.2":                 5,
			fmt.Sprint("window: 1d, share: ", 1./12): 12,
			fmt.Sprint("window: 1d, share: ", 1./11): 11,
		} {
			t.Run(budget+settings, func(t *testing.T) {
				r := started(t, Shop("k: 5, "+budget, several(n, settings)...))
				if free := r.budget().Period.ShareFree; free > 2e-4 {
					t.Errorf("%v of the budget is left over", free)
				}
				Contains(t, r.register(counting("more", "window: 1d, share: 0.001"), admin), "the budget of the period")
				r.advance("30h")
				r.advance("50h")
				Equal(t, "the breaker", r.budget().Breaker, "closed")
			})
		}
	}
}

// The epsilons here were worked out apart from the ledger, as in package budget's tests.
func TestTheEpsilonSpentIsConvertedFromRho(t *testing.T) {
	r := started(t, Shop("k: 5, "+zcdpDay, counting("hourly", "window: 1h, share: 0.25"), counting("daily", "window: 1d, epsilon: 1")))
	r.advance("10h1m")
	b := r.budget()
	near(t, "the share spent", b.Period.ShareSpent, 0.25)
	near(t, "the share reserved", b.Period.ShareReserved, 0.25)
	near(t, "the epsilon spent", b.Period.EpsilonSpent, 1.85112)
	near(t, "the epsilon spent and reserved", b.Period.EpsilonSpent+b.Period.EpsilonReserved, 2.71322)
	near(t, "the lifetime's delta", b.LifetimeDeltaSpent, 5e-6+1.25e-6)
	near(t, "a month of the metrics", b.EpsilonPerMonth, 20.21372)
	near(t, "a month's promise", b.MonthEpsilon, 31.92447)
	near(t, "a month's delta", b.MonthDelta, 31*5e-6)
	Contains(t, b.Left(), "50% of its budget free")
	Contains(t, r.register(counting("more", "window: 1d, share: 0.6"), admin), "has 50% left, and this needs 60%", "hourly v1 spent 25%", "smaller share")
}

func TestALifetimeInRhoWarnsForecastsAndRunsOut(t *testing.T) {
	r := started(t, Shop("k: 5, budget: {epsilon: 4, delta: 1e-5, accounting: zcdp}", counting("hourly", "window: 1h")))
	Equal(t, "the forecast", *r.budget().ExhaustsAt, At("19h"))
	r.advance("18h1m")
	Equal(t, "the warning after nine tenths", r.budget().WarningPast, 80)
	r.advance("19h1m")
	near(t, "the epsilon spent", r.budget().LifetimeEpsilonSpent, 4)
	r.advance("20h1m")
	Equal(t, "the breaker", r.budget().Breaker, "open")

	Contains(t, r.setBudget(account.Raise{Epsilon: new(3.0)}), "epsilon: cannot go below")
	Contains(t, r.setBudget(account.Raise{Delta: new(9e-6)}), "cannot go below")
	Check(t, r.setEpsilon(8))
	r.advance("21h1m")
	Equal(t, "the breaker after a raise", r.budget().Breaker, "closed")
	Equal(t, "the accounting", r.shop().Budget.Settings().Budget.Accounting, "zcdp")
}

func TestAPeriodInRhoIsLoweredToWhatIsReserved(t *testing.T) {
	r := started(t, Shop("k: 5, "+zcdpDay, counting("hourly", "window: 1h, share: 0.25")))
	Contains(t, r.setEpsilon(1.5), "epsilon: cannot go below", "hourly v1")
	Contains(t, r.setBudget(account.Raise{Delta: new(2e-6)}), "delta: cannot go below 2.5e-06")
	Check(t, r.setEpsilon(2))
	r.advance("10h1m")
	Equal(t, "the breaker", r.budget().Breaker, "closed")
}

func TestAnAnalystsShareAndLeastCostAreInRho(t *testing.T) {
	r := started(t, Shop("k: 5, "+zcdpDay))
	ann := catalog.Owner{Name: "ann", Analyst: true, Share: 0.3}
	Contains(t, r.register(counting("tiny", "window: 1d, share: 0.0009"), ann), "a thousandth", "0.09%")
	Check(t, r.register(counting("least", "window: 1h, per: window, share: 0.001"), ann))
	Check(t, r.register(counting("most", "window: 1d, share: 0.2"), ann))
	Contains(t, r.register(counting("over", "window: 1d"), ann), "ann may use 30%", "9.9% left", "needs 10%")
}

func TestARunDoesNotPayAgainAfterTheBudgetChanges(t *testing.T) {
	for _, cost := range []string{"epsilon: 1", "share: 0.3", "share: 0.3, noise: auto"} {
		settings := counting("hourly", "window: 12h, "+cost)
		r := newRig(t, Shop("k: 5, "+basicDay))
		Must(r.run(settings, "24h", false, Event("ann", At("1h"), "/")))
		spent := r.budget().LifetimeEpsilonSpent
		for _, budget := range []string{With(basicDay, "4", "40"), zcdpDay, With(zcdpDay, "4", "0.5")} {
			r.yaml = Shop("k: 5, " + budget)
			Must(r.run(settings, "24h", false, Event("ann", At("1h"), "/")))
			r.hasSpent(spent)
		}
	}
}

func TestEarlierPeriodsKeepTheirBasicLedger(t *testing.T) {
	r := newRig(t, Shop("k: 5, "+basicDay))
	Must(r.run(counting("old", "window: 1d, epsilon: 2"), "24h", false, Event("ann", At("1h"), "/")))
	r.yaml = Shop("k: 5, " + zcdpDay)

	_, err := r.run(counting("new", "window: 1d, share: 0.5"), "48h", false, Event("ann", At("1h"), "/"))
	Contains(t, err, "has epsilon 2 left of 4")
	Must(r.run(counting("new", "window: 1d, share: 0.25"), "48h", false, Event("ann", At("1h"), "/")))
	b := r.budget()
	Equal(t, "the first period under zCDP", *b.BasicUntil, At("24h"))
	near(t, "the earlier period's epsilon", b.Periods[0].EpsilonSpent, 2+1.97857)
	Equal(t, "its rho", b.Periods[0].RhoSpent, 0)
	near(t, "the later period's share", b.Periods[1].ShareSpent, 0.25)
	near(t, "the lifetime", b.LifetimeEpsilonSpent, 2+2.71322)

	r.yaml = Shop("k: 5, " + basicDay)
	Contains(t, r.open(), "budget.accounting: cannot go back to basic")
}

func TestLiveMetricsMoveToZCDPWithNoWindowLost(t *testing.T) {
	metrics := []string{counting("hourly", "window: 1h, epsilon: 2"), counting("weekly", "window: 1w, share: 0.25")}
	r := started(t, Shop("k: 5, "+basicDay, metrics...))
	Check(t, r.register(counting("asked", "window: 12h, per: window, share: 0.25"), admin))
	r.advance("10h1m")

	r.yaml = Shop("k: 5, "+zcdpDay, metrics...)
	r.restart()
	Equal(t, "the move, at the end of the open week", *r.budget().BasicUntil, At("168h"))
	for hour := 22; hour <= 346; hour += 12 {
		r.advance(fmt.Sprint(hour, "h1m"))
		if hour%5 == 0 {
			r.restart()
		}
	}
	r.allShow(map[string]int{"hourly": 337, "weekly": 2, "asked": 28})
	b := r.budget()
	Equal(t, "the move, after restarts", *b.BasicUntil, At("168h"))
	near(t, "the last basic day", b.Periods[6].EpsilonSpent, 4)
	near(t, "the first day in rho", b.Periods[7].ShareSpent, 1)
	Equal(t, "whether each day is in its own accounting", []bool{b.Periods[6].RhoSpent > 0, b.Periods[7].RhoSpent > 0}, []bool{false, true})
}

func TestANewMetricWaitsForZCDPIfTheBasicPeriodCannotPay(t *testing.T) {
	old := counting("hourly", "window: 1h, epsilon: 2")
	r := started(t, Shop("k: 5, "+basicDay, old))
	r.yaml = Shop("k: 5, "+zcdpDay, old, counting("cheap", "window: 1h"), counting("dear", "window: 1h, per: window"))
	r.restart()
	r.advance("26h1m")
	r.allShow(map[string]int{"hourly": 17, "cheap": 17, "dear": 2})
}

func TestAMoveThatWouldEndAMetricIsRefused(t *testing.T) {
	r := started(t, Shop("k: 5, "+basicDay))
	Check(t, r.register(counting("asked", "window: 1h, epsilon: 1, delta: 8e-6"), admin)) // over half of delta
	r.yaml = Shop("k: 5, " + zcdpDay)
	Contains(t, r.start(), "metric asked", "cannot move to zcdp")

	r.yaml = Shop("k: 5, " + basicDay)
	r.restart()
	r.advance("26h1m")
	r.allShow(map[string]int{"asked": 17})
}

func TestAMoveIsRefusedIfALastBasicWindowWouldNotFit(t *testing.T) {
	metrics := []string{counting("weekly", "window: 1w, epsilon: 1.5"), counting("monthly", "window: 1mo, epsilon: 0.1")}
	r := started(t, Shop("k: 5, "+basicDay, metrics...))
	r.yaml = Shop("k: 5, "+zcdpDay, With(metrics[0], "epsilon: 1.5", "share: 0.1"), metrics[1])
	Contains(t, r.start(), "priced in epsilon")
}

func TestAMoveCanBeUndoneUntilRhoIsCharged(t *testing.T) {
	hourly := counting("hourly", "window: 1h, epsilon: 2")
	r := started(t, Shop("k: 5, "+basicDay, hourly))
	for _, budget := range []string{zcdpDay, basicDay} {
		r.yaml = Shop("k: 5, "+budget, hourly)
		r.restart()
	}
	r.advance("26h1m")
	r.allShow(map[string]int{"hourly": 17})
	r.hasSpent(4)
}

func TestALifetimeMovesWithWhatItHasLeft(t *testing.T) {
	const lifetime = "k: 5, budget: {epsilon: 4, delta: 1e-5}"
	hourly := counting("hourly", "window: 1h, share: 0.1")
	r := started(t, Shop(lifetime, hourly))
	r.advance("11h1m")
	r.yaml = Shop(With(lifetime, "}", ", accounting: zcdp}"), hourly)
	r.restart()
	r.advance("30h")

	// Three windows at epsilon 0.4 leave 2.8, which is 53% of the rho of 4.
	b := r.budget()
	near(t, "the epsilon from before", b.LifetimeBasicEpsilon, 1.2)
	near(t, "the epsilon in all", b.LifetimeEpsilonSpent, 1.2+2.39769)
	Equal(t, "what ran out", []any{b.Breaker, b.BreakerForDelta}, []any{"open", true})

	r = started(t, Shop(lifetime, hourly))
	r.advance("15h1m")
	r.yaml = Shop(With(lifetime, "}", ", accounting: zcdp}"), hourly)
	Contains(t, r.open(), "zcdp needs half of the lifetime's delta")
}

func TestAllSharesFollowABudgetThatTheFileLowers(t *testing.T) {
	metrics := several(10, "window: 1h")
	r := started(t, Shop("k: 5, "+zcdpDay, metrics...))
	r.advance("10h1m")
	r.yaml = Shop("k: 5, "+With(zcdpDay, "4", "2"), metrics...)
	r.restart()
	r.advance("26h1m")
	r.allShow(map[string]int{"m0": 17, "m9": 17})
	near(t, "the second day's epsilon", r.budget().Periods[1].EpsilonSpent, 2)
}

func TestARestoredBackupGivesNoRhoBack(t *testing.T) {
	r := started(t, Shop("k: 5, budget: {epsilon: 4, delta: 1e-5, accounting: zcdp}", counting("hourly", "window: 1h")))
	r.advance("10h1m")
	backup := r.disk.CrashClone(vfs.CrashCloneCfg{})
	r.advance("12h1m")
	r.remove("/data/pebble", "")
	Must(vfs.Clone(backup, r.disk, "/data/pebble", "/data/pebble", vfs.CloneSync))
	r.refusesToStart("behind the ledger head")
	Contains(t, r.recover(false), "Charged rho 0.07042")
	near(t, "the share left", *r.budget().LifetimeShareLeft, 0.7)
}

func TestAnAnalystsQueriesAddUpInRho(t *testing.T) {
	r := started(t, Shop("k: 5, "+zcdpDay+keepsArchive))
	r.send(Crowd("a", 400, At("-2h"), "/"))
	ann := catalog.Owner{Name: "ann", Analyst: true, Share: 0.3}
	_, err := r.askAs(ann, counting("tiny", "window: 1d, share: 0.0009"), "-24h", "0h")
	Contains(t, err, "a thousandth")
	for range 3 {
		a := Must(r.askAs(ann, counting("asked", "window: 1d"), "-24h", "0h"))
		Equal(t, "the rows", Brief(a.Releases[0].Rows()), "00:00 people=400")
		near(t, "the share that it cost", a.Cost.Share, 0.1)
	}
	r.restart()
	_, err = r.askAs(ann, counting("asked", "window: 1d, share: 0.001"), "-24h", "0h")
	Contains(t, err, "ann may use 30%")
	near(t, "the share spent", r.budget().Periods[0].ShareSpent, 0.3)
}

func TestAQueryAcrossPeriodsChargesEachMoreThanTheLifetime(t *testing.T) {
	r := started(t, Shop("k: 5, "+zcdpDay+keepsArchive))
	Must(r.askAs(admin, counting("asked", "window: 1w, group_by: [page], noise: laplace, share: 0.2"), "-168h", "0h"))
	b := r.budget()
	Equal(t, "the periods charged", len(b.Periods), 7)
	for _, day := range b.Periods {
		near(t, "a day's share", day.ShareSpent, 0.2)
		near(t, "a day's rho", day.RhoSpent, 4*b.LifetimeRhoSpent)
	}
}

func TestABackfillInRhoPaysOnceForEachPeriod(t *testing.T) {
	for _, by := range []catalog.Owner{admin, {Name: "ann", Analyst: true, Share: 0.5}} {
		r := started(t, Shop("k: 5, "+zcdpDay+keepsArchive))
		r.send(Crowd("a", 400, At("-2h"), "/"), Crowd("a", 300, At("8h"), "/"))
		Check(t, r.register(counting("hourly", "window: 12h, share: 0.5, backfill_from: 2026-03-01"), by))
		r.restart()
		r.advance("24h1m")
		r.shows("00:00 suppressed; 12:00 people=400; 00:00 people=300; 12:00 suppressed")
		near(t, "the lifetime, which is one day's budget", r.budget().LifetimeEpsilonSpent, 4)
	}
}

func TestAMetricsShareIsShownOfTheBudgetAsItStands(t *testing.T) {
	for _, budget := range []string{basicDay, zcdpDay} {
		r := started(t, Shop("k: 5, "+budget, counting("hourly", "window: 1h")))
		Check(t, r.setEpsilon(2))
		near(t, "the metric's share", Must(r.Metrics.Report("hourly")).Plan.Share, r.budget().Period.ShareReserved)
	}
}

func TestRenewedMetricsTakeTheirSharesOfTheBudgetAsItStands(t *testing.T) {
	r := started(t, Shop("k: 5, "+zcdpDay))
	Check(t, r.setEpsilon(2))
	for _, settings := range several(4, "window: 1h, share: 0.25") {
		m := Must(r.Metrics.Compile(r.compile(settings).Definition))
		Must(r.Metrics.Register(t.Context(), m, admin))
	}
	r.yaml = Shop("k: 6, " + zcdpDay)
	r.restart()
	Equal(t, "the metrics", r.Metrics.Names(), []string{"m0", "m1", "m2", "m3"})
	near(t, "what they reserve", r.budget().Period.ShareReserved, 1)
}

func TestAReportedMetricAlwaysHasAnEpsilon(t *testing.T) {
	for budget, want := range map[string]float64{basicDay: 0.4, zcdpDay: 1.124} {
		r := started(t, Shop("k: 5, "+budget, counting("hourly", "window: 1h"), counting("typed", "window: 1h, epsilon: 1")))
		m := Must(r.Metrics.Report("hourly"))
		Equal(t, "the epsilon, in thousandths", math.Round(1000*m.Epsilon), math.Round(1000*want))
		Equal(t, "the share", m.Share, new(0.1))
		Equal(t, "a typed epsilon", Must(r.Metrics.Report("typed")).Epsilon, 1)
	}
}

func TestARaiseSaysWhatShareItsDeltaPaysFor(t *testing.T) {
	r := started(t, Shop("k: 5, "+zcdpDay, counting("hourly", "window: 1h, share: 1")))
	_, isScarce := r.budget().Period.ShareWithDelta()
	Equal(t, "whether delta is scarce before the raise", isScarce, false)
	Check(t, r.setEpsilon(8))
	share, isScarce := r.budget().Period.ShareWithDelta()
	Equal(t, "whether it is after", isScarce, true)
	near(t, "the share that it pays for", share, 0.5)

	m := Must(r.Metrics.Compile(r.compile(counting("more", "window: 1h, share: 0.7")).Definition))
	_, err := r.Metrics.Register(t.Context(), m, admin)
	Contains(t, err, "5e-06 left of the 1e-05 that is for hiding small groups", "raise the budget's delta")
}
