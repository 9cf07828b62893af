package engine_test

import (
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// eachHour takes its fair share of delta in each window.
const eachHour = "name: hourly, window: 1h, per: window, epsilon: 1, measures: [{name: people, kind: people}]"

func (r *rig) setBudget(to account.Raise) error { return r.shop().Budget.Change("admin", to) }

func (r *rig) setEpsilon(epsilon float64) error { return r.setBudget(account.Raise{Epsilon: &epsilon}) }

func TestAllOfARaisedEpsilonCanBeSpent(t *testing.T) {
	r := started(t, Shop("budget: {epsilon: 3, delta: 1e-5}", eachHour))
	r.advance("13h1m")
	Equal(t, "the breaker", r.budget().Breaker, "open")
	Check(t, r.setEpsilon(7))
	r.restart()
	r.advance("17h1m")
	r.hasSpent(7)
	Equal(t, "the breaker with the last window paid for", r.budget().Breaker, "warning")
	r.advance("18h1m")
	Equal(t, "whether delta opened it", r.budget().BreakerForDelta, false)
}

func TestAPeriodsDeltaFollowsItsEpsilonUpAndBack(t *testing.T) {
	r := started(t, Shop("budget: {period: 1d, epsilon: 24, delta: 1e-5}", eachHour))
	Check(t, r.setEpsilon(48))
	Equal(t, "delta", r.budget().Period.Delta, 2e-5)
	Check(t, r.register(With(eachHour, "hourly", "second"), admin))
	Check(t, r.Metrics.Delete("second", admin))

	for _, epsilon := range []float64{24, 56, 24} { // seven thirds is no whole number of steps
		Check(t, r.setEpsilon(epsilon))
	}
	Equal(t, "delta after a raise is undone", r.budget().Period.Delta, 1e-5)
	Check(t, r.setBudget(account.Raise{Epsilon: new(96.0), Delta: new(3e-5)}))
	Equal(t, "a delta that is given", r.budget().Period.Delta, 3e-5)
	Check(t, r.setBudget(account.Raise{LifetimeEpsilon: new(500.0)}))
	Equal(t, "delta after a change to the lifetime alone", r.budget().Period.Delta, 3e-5)
	Check(t, r.setEpsilon(1e6))
	Equal(t, "delta at its ceiling", r.budget().Period.Delta, 0.01)
	Equal(t, "the lifetime that the file does not have", *r.budget().LifetimeEpsilon, 500)

	// In proportion, delta would fall below what the metric has reserved.
	Check(t, r.setEpsilon(24))
	Equal(t, "free delta", r.budget().Period.DeltaFree, 0)
	r.advance("24h1m")
	r.hasSpent(15)
}

func TestAMeaninglessDeltaIsRefused(t *testing.T) {
	r := started(t, Shop("budget: {period: 1d, epsilon: 100, delta: 0.01}"))
	for _, delta := range []float64{0.5, 0.0101, 1, -1e-6} {
		Contains(t, r.setBudget(account.Raise{Delta: &delta}), "delta: must be from 0 to 0.01")
	}
	Equal(t, "delta", r.budget().Period.Delta, 0.01)
}

func TestALifetimeBudgetGoesDownToWhatIsSpent(t *testing.T) {
	r := started(t, Shop("budget: {epsilon: 10, delta: 1e-5}", eachHour))
	r.advance("12h1m")
	Contains(t, r.setEpsilon(2.9), "epsilon: cannot go below 3, which is spent")
	Contains(t, r.setBudget(account.Raise{Delta: new(1e-6)}), "delta: cannot go below 3e-06")
	Contains(t, r.setBudget(account.Raise{Epsilon: new(2.9), FromNow: true}), "cannot go below 3")
	Equal(t, "the budget after refusals", *r.budget().LifetimeEpsilon, 10)

	Check(t, r.setEpsilon(3))
	r.restart()
	r.advance("13h1m")
	r.hasSpent(3)
	Equal(t, "the breaker", r.budget().Breaker, "open")
}

func TestAPeriodsBudgetGoesDownToWhatIsSpentAndReserved(t *testing.T) {
	r := started(t, Shop("budget: {period: 1d, epsilon: 50, delta: 1e-5}", eachHour))
	r.advance("12h1m")
	Contains(t, r.setEpsilon(23), "cannot go below 24", "(hourly v1)")
	Contains(t, r.setBudget(account.Raise{LifetimeEpsilon: new(2.0)}), "lifetime_epsilon: cannot go below 3")
	Check(t, r.setEpsilon(24))
	Check(t, r.Metrics.Delete("hourly", admin))
	Contains(t, r.setBudget(account.Raise{Epsilon: new(2.0), FromNow: true}), "cannot go below 3", "once that has ended")
	Check(t, r.setEpsilon(3))
	Equal(t, "a period past the budget", r.budget().Overspent, (*report.Charge)(nil))

	r.advance("25h")
	Contains(t, r.setEpsilon(2), "cannot go below 3", "2026-03-02T00:00:00Z", "from_now")
	Check(t, r.setBudget(account.Raise{Epsilon: new(1.0), FromNow: true}))
	Equal(t, "the period that keeps its weaker promise", *r.budget().Overspent, report.Charge{Start: Day, EpsilonSpent: 3, DeltaSpent: 6e-7, ShareSpent: 3})
	Check(t, r.setEpsilon(2)) // a raise, though still below that period
}

func TestLoweringLeavesRoomForAVersionThatHasYetToStart(t *testing.T) {
	r := started(t, Shop("budget: {period: 1d, epsilon: 50, delta: 1e-5}"))
	Check(t, r.register(eachHour, admin))
	Check(t, r.register(With(eachHour, "epsilon: 1", "epsilon: 2"), admin))
	Contains(t, r.setEpsilon(30), "cannot go below 48", "2026-03-03T00:00:00Z", "hourly v2")
}

func TestDeltaIsNamedWhenItIsWhatRunsOut(t *testing.T) {
	r := started(t, Shop("budget: {epsilon: 20, delta: 2e-6}", eachHour+", delta: 1e-6"))
	Equal(t, "the forecast is of delta", r.budget().ExhaustsDelta, true)
	Contains(t, Must(r.Metrics.Report("hourly")).Plan.Words, "budget of delta 2e-06 pays for 2 such windows")
	r.advance("11h1m")
	Equal(t, "the warning is of delta", r.budget().WarningForDelta, true)
	r.advance("12h1m")
	r.restart()
	Equal(t, "delta opened the breaker", r.budget().BreakerForDelta, true)
	Equal(t, "what is left", r.budget().Left(), "shop has epsilon 18 of 20 left for its lifetime but only delta 0 of 2e-06.")
	Contains(t, r.register(With(eachHour, "hourly", "other"), admin), "ran out of delta", "raise its delta")

	Check(t, r.setBudget(account.Raise{Epsilon: new(40.0), Delta: new(2e-6)}))
	Equal(t, "the breaker with more epsilon alone", r.budget().Breaker, "open")
	Check(t, r.setBudget(account.Raise{Delta: new(1e-5)}))
	Equal(t, "the breaker with more delta", r.budget().Breaker, "closed")
}

func TestTheBudgetShowsAMonthAndAYear(t *testing.T) {
	for settings, want := range map[string][]float64{
		"period: 1d, epsilon: 40":                        {1200, 14600},
		"period: 1h, epsilon: 2":                         {1440, 17520},
		"period: 1w, epsilon: 200":                       {1000, 10600},
		"period: 1mo, epsilon: 1000":                     {1000, 12000},
		"period: 1d, epsilon: 40, lifetime_epsilon: 2e3": {1200, 2000},
		"epsilon: 40":                                    {40, 40},
	} {
		b := started(t, Shop("budget: {delta: 1e-5, "+settings+"}", eachHour)).budget()
		Equal(t, "what "+settings+" allows", []float64{b.MonthEpsilon, b.YearEpsilon}, want)
		Equal(t, "what the metric spends", b.Pace, report.Pace{EpsilonPerMonth: 720, EpsilonPerYear: 8760})
	}
}
