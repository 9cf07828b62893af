package engine_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const tenths = "name: hourly, window: 1h, epsilon: 0.1, measures: [{name: people, kind: people}]"

func TestTheFourthTenthOpensTheBreaker(t *testing.T) {
	r := started(t, Shop("k: 0, budget: {epsilon: 0.3}", tenths))
	r.advance("11h1m")
	Equal(t, "the breaker", r.budget().Breaker, "closed")
	r.advance("12h1m")
	Equal(t, "the breaker", r.budget().Breaker, "warning")

	r.send(Event("ann", At("12h1m"), "/"))
	r.advance("13h1m")
	r.restart()
	r.shows("09:00 people=0 partial; 10:00 people=0; 11:00 people=0; 12:00 exhausted")
	r.hasSpent(0.3)
	Equal(t, "the breaker", r.budget().Breaker, "open")
	Equal(t, "parts left of the exhausted window", len(r.records("state/")), 0)
	Contains(t, r.register(With(tenths, "hourly", "other"), admin), "breaker is open", "hourly v1 spent epsilon 0.3")

	Check(t, r.shop().Budget.Reset("admin"))
	r.advance("14h1m")
	Equal(t, "the breaker after a reset with no budget", r.budget().Breaker, "open")

	Contains(t, r.shop().Budget.Change("admin", account.Raise{Epsilon: new(0.2)}), "cannot go below 0.3")
	Check(t, r.shop().Budget.Change("admin", account.Raise{Epsilon: new(1.0)}))
	r.restart()
	r.advance("15h1m")
	Equal(t, "after the raise", Brief(r.rows("hourly")[4:]), "13:00 exhausted; 14:00 people=0")
	r.hasSpent(0.4)
}

func TestAPeriodsBreakerClosesWithTheNextPeriod(t *testing.T) {
	r := started(t, Shop("k: 0, budget: {period: 1d, epsilon: 100}", Hourly))
	r.advance("10h1m")
	Check(t, r.shop().Budget.Trip("admin"))
	Check(t, r.shop().Budget.Reset("admin"))
	r.advance("11h1m") // the table that was paid for is gone, and the period cannot afford another
	Equal(t, "the breaker", r.budget().Breaker, "open")

	r.advance("24h1m")
	Equal(t, "the breaker", r.budget().Breaker, "closed")
	r.advance("25h1m")
	rows := r.rows("hourly")
	Equal(t, "around midnight", Brief(rows[len(rows)-2:]), "23:00 exhausted; 00:00 people=0 views=0")
}

func TestAScopeThatIsPaidForOutlastsAnOpenBreaker(t *testing.T) {
	r := started(t, Shop("k: 0, budget: {period: 1d, epsilon: 200, lifetime_epsilon: 100.1}", Hourly, With(tenths, "hourly", "other")+", per: window"))
	r.advance("11h1m")
	Equal(t, "the breaker", r.budget().Breaker, "open")
	r.send(Event("ann", At("11h1m"), "/"))
	r.advance("12h1m")
	Equal(t, "the paid scope", Brief(r.rows("hourly")[2:]), "11:00 people=1 views=1")
}

// A new table gives everyone a new allowance, so it must be paid for.
func TestWhateverLosesTheAllowancesPaysAgain(t *testing.T) {
	for name, lose := range map[string]func(*rig){
		"a trip": func(r *rig) { Check(r.t, r.shop().Budget.Trip("admin")); Check(r.t, r.shop().Budget.Reset("admin")) },
		"a suspension": func(r *rig) {
			Check(r.t, r.Metrics.Suspend("hourly", admin))
			Check(r.t, r.Metrics.Resume("hourly", admin))
		},
		"a deletion": func(r *rig) { Check(r.t, r.Metrics.Delete("hourly", admin)); Check(r.t, r.register(Hourly, admin)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t, Shop(Roomy, With(Hourly, "max_cells: 2", "max_cells: 1")))
			r.send(Event("ann", At("9h"), "/"))
			r.advance("10h1m")
			r.send(Event("bob", At("10h1m"), "/"))
			lose(r)
			r.send(Event("ann", At("10h1m"), "/"))
			r.advance("11h1m")
			r.shows("09:00 people=1 views=1 partial; 10:00 people=1 views=1 partial")
			r.hasSpent(200)
		})
	}
}

func TestATrippedBreakerTakesNoEventAndChargesNothing(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	r.send(Event("ann", At("9h"), "/"))
	Check(t, r.shop().Budget.Trip("admin"))
	r.restart()
	fromKafka := r.batch(Event("bob", At("9h"), "/"))
	r.shop().Add(fromKafka)
	Equal(t, "dropped", fromKafka.Drops.Counts()[0].Reason.Code(), "stopped")
	_, err := r.shop().Accept(engine.Request{Batch: fromKafka, Key: "key"})
	Equal(t, "a request", err, engine.ErrTripped)
	Equal(t, "parts", len(r.records("state/")), 0)
	r.advance("10h1m")
	r.shows("09:00 exhausted")
	r.hasSpent(0)
}

func TestAWindowLongerThanThePeriodChargesEachPeriodDoubleIfCellsCanSwap(t *testing.T) {
	for groups, want := range map[string]struct{ epsilon, delta float64 }{
		"[page]": {2, (1 + math.E) * 1e-6},
		"[]":     {1, 1e-6},
	} {
		r := started(t, Shop("k: 5, max_catchup: 9d, budget: {period: 1d, epsilon: 4, delta: 1e-5}",
			counting("weekly", "window: 1w, epsilon: 1, delta: 1e-6, group_by: "+groups)))
		r.advance("169h")
		b := r.budget()
		Equal(t, "the lifetime", []float64{b.LifetimeEpsilonSpent, b.LifetimeDeltaSpent}, []float64{1, 1e-6})
		Equal(t, "periods charged", len(b.Periods), 7)
		for _, p := range b.Periods {
			if p.EpsilonSpent != want.epsilon || p.DeltaSpent < want.delta || p.DeltaSpent > want.delta+1e-12 {
				t.Errorf("grouped by %s, a period was charged %+v, not %+v", groups, p, want)
			}
		}
	}
}

func TestTheHistoryOfSpendingStaysShortAndKeepsItsEnds(t *testing.T) {
	r := started(t, Shop("k: 0, budget: {epsilon: 100}", With(tenths, "1h", "1m")))
	for minute := 1; minute <= 300; minute++ {
		r.advance(fmt.Sprint("9h", minute, "m10s"))
	}
	r.restart()
	history := r.budget().History
	Equal(t, "the history", []any{len(history), history[0], history[99]}, []any{100, report.Spent{At: At("9h")}, report.Spent{At: At("14h0m10s"), Epsilon: 30}})
	for i, spent := range history[1:] {
		if gap := spent.At.Sub(history[i].At); gap > 6*time.Minute {
			t.Errorf("there is a gap of %v before %v", gap, spent.At)
		}
	}
}

func TestTheForecastFollowsTheRunningMetrics(t *testing.T) {
	r := started(t, Shop("k: 0, budget: {epsilon: 1}", tenths))
	Equal(t, "when the budget runs out", *r.budget().ExhaustsAt, At("19h"))
	Check(t, r.Metrics.Suspend("hourly", admin))
	if at := r.budget().ExhaustsAt; at != nil {
		t.Errorf("with nothing running the budget runs out at %v", at)
	}
}
