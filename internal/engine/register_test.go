package engine_test

import (
	"errors"
	"testing"

	"github.com/noisefloor-dp/noisefloor/budget"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const tight = "k: 0, budget: {period: 1d, epsilon: 150, delta: 0.01}"

func TestARegistrationThatDoesNotFitSaysWhoHoldsTheRest(t *testing.T) {
	r := started(t, Shop(tight, Hourly))
	other := With(Hourly, "hourly", "other")
	quote, err := r.Metrics.Quote(r.compile(other), admin)
	Check(t, err)
	err = r.register(other, admin)
	if _, refused := errors.AsType[*budget.Refusal](err); !refused {
		t.Fatalf("got %v", err)
	}
	Contains(t, err, "epsilon 50 left of 150", "needs 100", "hourly v1 has reserved epsilon 100")
	Equal(t, "the quote's refusal", quote.Refusal, err.Error())
	Equal(t, "the breaker", r.budget().Breaker, "closed")
	Equal(t, "the metrics", r.Metrics.Names(), []string{"hourly"})
	Check(t, r.register(With(other, "epsilon: 100", "epsilon: 50"), admin))
}

func TestAReservationCoversTheLongestPeriod(t *testing.T) {
	r := started(t, With(Shop("k: 0, budget: {period: 1d, epsilon: 2.4}"), "{field: ts}", "{field: ts, zone: Europe/London}"))
	Contains(t, r.register(tenths+", per: window", admin), "needs 2.5")
}

func TestDeletingFreesOnlyWhatIsNotCharged(t *testing.T) {
	r := started(t, Shop(tight))
	Check(t, r.register(Hourly, admin))
	Check(t, r.Metrics.Delete("hourly", admin))
	Equal(t, "free before a charge", r.budget().Period.EpsilonFree, 150)

	Check(t, r.register(Hourly, admin))
	r.advance("10h1m")
	Check(t, r.Metrics.Delete("hourly", admin))
	r.restart()
	Equal(t, "free after a charge", r.budget().Period.EpsilonFree, 50)
	Contains(t, r.register(Hourly, admin), "hourly v2 spent epsilon 100")
	r.shows("09:00 people=0 views=0 partial")

	r.clock.Set("24h")
	Check(t, r.register(Hourly, admin))
}

func TestANewVersionTakesOverAtTheNextPeriod(t *testing.T) {
	r := started(t, Shop(tight))
	Check(t, r.register(Hourly, admin))
	Equal(t, "the same definition is new", Must(r.Metrics.Register(r.t.Context(), r.compile(Hourly+", description: Visits"), admin)), false)
	Check(t, r.register(With(Hourly, "max_events: 3", "max_events: 1"), admin))
	m := Must(r.Metrics.Report("hourly"))
	Equal(t, "the versions", []any{m.Number, m.State, m.Earlier[0].State, m.Earlier[0].Description}, []any{2, "pending", "running", "Visits"})

	r.advance("23h58m")
	r.restart()
	for range 3 {
		r.send(Event("ann", At("23h58m"), "/"), Event("ann", At("24h1m"), "/"))
	}
	r.advance("25h1m")
	Equal(t, "around midnight", Brief(r.rows("hourly")[14:]), "23:00 people=1 views=3; 00:00 people=1 views=1")
	Equal(t, "the old version", Must(r.Metrics.Report("hourly")).Earlier[0].State, "ended")
	r.hasSpent(200)
}

func TestAThirdVersionLetsTheFirstCloseItsLastWindows(t *testing.T) {
	r := started(t, Shop(tight))
	Check(t, r.register(Hourly, admin))
	Check(t, r.register(With(Hourly, "max_events: 3", "max_events: 2"), admin))
	r.advance("23h30m")
	r.send(Event("ann", At("23h30m"), "/"))
	r.clock.Set("24h30m")
	Check(t, r.register(With(Hourly, "max_events: 3", "max_events: 1"), admin))
	r.advance("24h30m")
	Equal(t, "the last window", Brief(r.rows("hourly")[14:]), "23:00 people=1 views=1")
}

func TestAPendingVersionThatIsResumedStillWaitsItsTurn(t *testing.T) {
	r := started(t, Shop(tight+", max_catchup: 9d"))
	Check(t, r.register(With(Hourly, "1h", "1d"), admin))
	Check(t, r.register(With(Hourly, "1h", "1w", "epsilon: 100", "epsilon: 70"), admin))
	Check(t, r.Metrics.Suspend("hourly", admin))
	Equal(t, "metrics that read events", len(r.batch().Selections), 0)
	Check(t, r.Metrics.Resume("hourly", admin))
	r.advance("169h")
	r.shows("00:00 people=0 views=0 partial; 00:00 people=0 views=0 partial")
}

func TestADatasetThatComesBackHasItsReservationsFreed(t *testing.T) {
	r := started(t, Shop(tight, Hourly))
	for _, r.yaml = range []string{With(Shop(tight), "name: shop", "name: other"), Shop(tight, Hourly)} {
		r.restart()
	}
	Equal(t, "free", r.budget().Period.EpsilonFree, 50)
}

func TestTheFilesMetricsFollowTheFile(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	Check(t, r.register(With(Hourly, "hourly", "from_api"), admin))
	r.yaml = Shop(Roomy, With(Hourly, "hourly", "renamed"))
	r.restart()
	Equal(t, "the metrics", r.Metrics.Names(), []string{"from_api", "renamed"})

	r.yaml = Shop(tight, With(Hourly, "hourly", "renamed"), Hourly)
	Contains(t, r.start(), "metric hourly", "needs 100")
}

func TestAMetricEndsWhenItsFieldIsNoLongerAllowed(t *testing.T) {
	r := started(t, Shop(Roomy))
	Check(t, r.register(Hourly+", group_by: [page]", admin))
	r.send(Crowd("a", 20, At("9h"), "/"))
	r.yaml = With(r.yaml, "page: public", "page: confidential")
	r.restart()
	r.advance("10h1m")
	r.shows("")
	Equal(t, "parts", len(r.records("state/")), 0)
}

func TestARaisedKHoldsFromTheRestart(t *testing.T) {
	r := started(t, Shop(With(Roomy, "k: 0", "k: 5"), Hourly))
	r.send(Crowd("a", 10, At("9h"), "/"))
	r.yaml = With(r.yaml, "k: 5", "k: 50")
	r.restart()
	r.send(Crowd("a", 10, At("9h"), "/"))
	r.advance("10h1m")
	r.shows("09:00 suppressed partial")
}

func TestAStricterPolicyWaitsForTheNextPeriodIfThisOneIsSpent(t *testing.T) {
	r := started(t, Shop(tight, Hourly))
	r.advance("10h1m")
	r.yaml = With(r.yaml, "k: 0", "k: 5")
	r.restart()
	r.restart()
	Equal(t, "the state", Must(r.Metrics.Report("hourly")).State, "pending")
	r.advance("24h1m")
	r.send(Crowd("a", 10, At("24h1m"), "/"))
	r.advance("25h1m")
	r.shows("09:00 people=0 views=0 partial; 00:00 people=10 views=10")
}

func TestWhoseEventsAndWhichPeriodCannotChangeOnceCharged(t *testing.T) {
	for _, change := range [][3]string{
		{"person: user", "person: device", "datasets[0].person"},
		{"{field: ts}", "{field: ts, zone: Asia/Tokyo}", "datasets[0].time"},
		{"period: 1d", "period: 1h", "datasets[0].budget.period"},
	} {
		r := started(t, Shop(Roomy, Hourly))
		r.yaml = With(r.yaml, change[0], change[1])
		r.restart() // nothing is charged yet
		r.advance("10h1m")
		r.yaml = Shop(Roomy, Hourly)
		Contains(t, r.start(), "noisefloor.yaml:6: "+change[2], "cannot change once")
	}
}
