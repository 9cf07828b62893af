package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const withIDs = "event_id: id, max_catchup: 100d, " + Roomy

func eventWithID(user, at, id string) string {
	return strings.Replace(Event(user, At(at), "/"), "{", fmt.Sprintf(`{"id":%q,`, id), 1)
}

func TestARepeatCountsOnceAcrossACrash(t *testing.T) {
	r := started(t, Shop("archive: {keep: 30d}, "+withIDs, eachDay))
	r.send(eventWithID("ann", "9h", "a"), eventWithID("ann", "9h", "a"), eventWithID("bob", "9h", "a"))
	r.restart()
	b := r.send(eventWithID("ann", "9h1m", "a"), eventWithID("ann", "9h", "b"), eventWithID("ann", "9h", ""), eventWithID("ann", "9h", ""))
	Equal(t, "the events that the sender is told of", len(b.Events), 4)
	r.advance("25h")
	r.send(eventWithID("ann", "25h", "a"))
	r.advance("49h")
	r.daysShow("daily", "0 views=5 partial; 1 views=1")
	Equal(t, "the archive", r.queryDays(days(0, 2)), "0 views=5; 1 views=1")
}

func TestIDsAreDestroyedAnHourAfterTheirPeriodHasClosed(t *testing.T) {
	r := started(t, Shop(withIDs, eachDay+", grace: 2h"))
	r.send(eventWithID("ann", "9h", "a"), eventWithID("ann", "-240h", "long ago"))
	Equal(t, "the parts", len(r.records("state/+ids/")), 1)
	for at, want := range []int{1, 0} {
		r.advance([]string{"26h59m", "27h"}[at])
		Check(t, r.shop().ForgetIDs(r.clock.Now()))
		Equal(t, "the parts", len(r.records("state/+ids/")), want)
		Equal(t, "the keys", len(r.store.Ring().Secrets("scopes-")), want)
	}
}

func TestErasureForgetsIDsUnderANewKey(t *testing.T) {
	r := started(t, Shop("archive: {keep: 30d}, "+withIDs))
	r.send(eventWithID("ann", "9h", "a"), eventWithID("bob", "9h", "b"))
	keys := func() string { return fmt.Sprintf("%x", r.records("state/+ids/")) }
	bytes, sealed := r.StateBytes(), keys()
	Must(r.shop().Retention.Erase([]config.Label{"ann"}, "admin", false))
	r.restart()
	Equal(t, "half the memory is left", r.StateBytes(), bytes/2)
	Equal(t, "sealed as before", keys() == sealed, false)
	Equal(t, "the keys", len(r.store.Ring().Secrets("scopes-")), 1)
	r.send(eventWithID("bob", "9h", "b"))
	Equal(t, "the archive", r.queryDays(days(0, 1)), "0 views=1 partial")
}

func TestGraceGrowsWithTheWindow(t *testing.T) {
	r := started(t, With(Shop(Roomy), "grace: 10s, ", ""))
	for settings, want := range map[string]time.Duration{
		"window: 1s":              10 * time.Second,
		"window: 30s":             30 * time.Second,
		"window: 1m":              time.Minute,
		"window: 5m":              time.Minute,
		"window: 1h":              5 * time.Minute,
		"window: 1mo":             15 * time.Minute,
		"window: 1d, every: 1h":   5 * time.Minute,
		"window: 1h, grace: 0s":   0,
		"window: 1h, grace: 600s": 10 * time.Minute,
	} {
		Equal(t, settings, r.compile("name: m, "+settings+", "+countsViews).Grace, want)
	}
	r = started(t, Shop("grace: 3s, "+Roomy))
	Equal(t, "under the dataset's", r.compile(eachDay).Grace, 3*time.Second)
}

func TestEachMetricClosesAtItsOwnGrace(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly+", grace: 10m", With(Hourly, "hourly", "prompt")+", grace: 5s"))
	r.advance("10h1m")
	accepted := Must(r.shop().Accept(engine.Request{Batch: r.batch(Event("ann", At("9h59m"), "/")), Arrived: r.clock.Now()}))
	Equal(t, "late for some metric before", accepted.LateBefore, At("10h").Unix())
	r.advance("10h9m")
	r.shows("")
	r.advance("10h10m")
	r.shows("09:00 people=1 views=1 partial")
	Equal(t, "the prompt metric", Brief(r.rows("prompt")), "09:00 people=0 views=0 partial")
}

func TestGraceChangesAtOnceWithinAnAnalystsLimits(t *testing.T) {
	r := started(t, "limits: {max_state: 256MiB}\n"+Shop(Roomy))
	ann := catalog.Owner{Name: "ann", Analyst: true}
	short := With(Hourly, "1h", "10s")
	Check(t, r.register(short, ann))
	Contains(t, r.register(short+", grace: 24h", ann), "on memory")
	Check(t, r.register(short+", grace: 1m", ann))
	for range 2 {
		m := Must(r.Metrics.Report("hourly"))
		Equal(t, "the version", m.Number, 1)
		Equal(t, "due", m.NextDue.Unix(), At("9h1m10s").Unix())
		r.restart()
	}
}
