package engine_test

import (
	"sync/atomic"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

const running = Hourly + ", cumulative: true, group_by: [page]"

func TestARunningTotalCountsEachPersonOnceFromTheirEarliestEventForOneCharge(t *testing.T) {
	for _, law := range []string{"laplace", "gaussian"} {
		r := newRig(t, Shop(Roomy+", max_future: 3h", running+", noise: "+law))
		r.clock.Set("-1s")
		r.restart()
		r.advance("1m")
		r.send(Crowd("a", 30, At("2h"), "/"), Crowd("a", 20, At("0h"), "/"), Crowd("a", 30, At("0h"), "/b"), Crowd("a", 30, At("0h"), "/third"))
		r.advance("1h1m")
		r.restart()
		r.send(Crowd("a", 5, At("1h"), "/"), Crowd("a", 5, At("1h"), "/"), Crowd("a", 5, At("1h"), "/"))
		r.advance("3h1m")
		r.shows("23:00 suppressed partial; 00:00 / people=20 views=20; 00:00 /b people=30 views=30; " +
			"01:00 / people=20 views=25; 01:00 /b people=30 views=30; 02:00 / people=30 views=55; 02:00 /b people=30 views=30")
		r.hasSpent(200)
		r.advance("24h1m")
		Equal(t, "state after the period", len(r.records("state/")), 0)
	}
}

func TestARestartDrawsNoReleasedStepAgain(t *testing.T) {
	for _, law := range []string{"laplace", "gaussian"} {
		var shown []string
		for _, restarts := range []bool{false, true} {
			r, draws := newRig(t, Shop(Roomy, running+", noise: "+law)), atomic.Int64{}
			r.noise = func(mechanism.Draw) int64 { return draws.Add(1) << 26 }
			r.restart()
			r.send(Crowd("a", 30, At("9h"), "/"))
			for _, hour := range []string{"10h1m", "11h1m", "14h1m", "15h1m"} {
				if r.advance(hour); restarts {
					r.restart()
				}
			}
			shown = append(shown, Brief(r.rows("hourly")))
		}
		Equal(t, law+" with restarts", shown[1], shown[0])
	}
}

func TestErasureTakesAPersonOutOfUnreleasedStepsOnly(t *testing.T) {
	r := started(t, Shop(Roomy, running))
	r.send(Crowd("a", 20, At("9h"), "/"))
	r.advance("10h1m")
	r.send(Crowd("a", 22, At("10h"), "/"))
	r.restart()
	r.erase("a0", "a21")
	r.send(Event("a21", At("10h"), "/"))
	r.advance("11h1m")
	r.shows("09:00 / people=20 views=20 partial; 10:00 / people=21 views=40 partial")
}

func TestAQueryAndABackfillGiveRunningTotalsAndHistograms(t *testing.T) {
	r := started(t, Shop(archived))
	r.send(Crowd("a", 20, At("-1h"), "/"), Crowd("a", 25, At("0h"), "/"), Crowd("a", 30, At("1h"), "/"))
	const settings = "name: hourly, window: 1h, epsilon: 50, cumulative: true, measures: [{name: n, kind: histogram, field: amount, bins: [10], max_events: 2}]"
	const today = "00:00 n[-inf,10)=0 n[10,inf)=25; 01:00 n[-inf,10)=0 n[10,inf)=55"
	Equal(t, "the query", r.ask(settings, "-1h", "2h"), "23:00 n[-inf,10)=0 n[10,inf)=20 partial; "+today)
	Check(t, r.register(settings+", backfill_from: 2026-03-02", admin))
	r.advance("9h1m")
	Contains(t, Brief(r.rows("hourly")), today+"; 02:00 n[-inf,10)=0 n[10,inf)=55")
}
