package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/squeeze"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const logRecords = "state/+log/shop/records/"

// everyKind has a metric for each kind of table, with windows that close at different times.
var everyKind = map[string]string{
	"typed":   "window: 1h, max_cells: 3, delta: 1e-4, measures: [{name: n, kind: count, max_events: 2}]",
	"daily":   "window: 1d, max_cells: 20, delta: 1e-4, measures: [{name: n, kind: count, max_events: 2}]",
	"short":   "window: 20m, per: window, max_cells: 2, delta: 1e-5, measures: [{name: p, kind: people}]",
	"running": "window: 2h, cumulative: true, max_cells: 2, delta: 1e-4, measures: [{name: n, kind: count, max_events: 4}]",
	"learned": "window: 3h, totals: true, max_cells: 3, delta: 1e-4, measures: [{name: n, kind: count}]",
	"sliding": "window: 4h, every: 2h, max_cells: 2, delta: 1e-8, measures: [{name: p, kind: people}]",
	"back":    "window: 6h, per: window, max_cells: 2, delta: 1e-8, measures: [{name: back, kind: retention, after: [6h]}]",
	"funnel": "window: 1d, max_cells: 2, delta: 1e-4, measures: [{name: f, kind: funnel, within: 1h, " +
		`steps: [{name: a, where: 'page != "/0"'}, {name: b, where: 'page != "/1"'}]}]`,
}

func startEveryKind(t *testing.T, lanes int) *rig {
	var metrics []string
	for name, settings := range everyKind {
		epsilon := 8
		if name == "learned" { // which finds no bound in so few people otherwise
			epsilon = 100
		}
		metrics = append(metrics, fmt.Sprintf("name: %s, epsilon: %d, group_by: [page], renoise: 0, %s", name, epsilon, settings))
	}
	r := newRig(t, Shop(With(Roomy, "epsilon: 1000", "epsilon: 2000"), metrics...))
	r.lanes = lanes
	// Samples and ties follow from people's tokens, so two stores need the same ones.
	r.tokeniser = func(_ keyring.Secret, dataset string) mask.Tokeniser {
		return mask.NewTokeniser(make(keyring.Secret, 32), dataset)
	}
	r.restart()
	return r
}

func TestTheLogAndTheLanesChangeNoRelease(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		// One stores every batch in a checkpoint of one lane. The other has its power cut, and other lanes each time.
		plain, cut := startEveryKind(t, 1), startEveryKind(t, 0)
		random := rand.New(rand.NewPCG(seed, 19))
		for minute := 9 * 60; minute < 27*60; minute += 1 + random.IntN(40) {
			now := fmt.Sprint(minute, "m")
			var events []string
			for range random.IntN(120) {
				at := At(now).Add(time.Duration(random.IntN(400)-200) * time.Second)
				events = append(events, Event(fmt.Sprint("p", random.IntN(1+random.IntN(300))), at, fmt.Sprint("/", random.IntN(1+random.IntN(25)))))
			}
			gone := config.Label(fmt.Sprint("p", random.IntN(30)))
			erases := random.IntN(12) == 0
			for _, r := range []*rig{plain, cut} {
				r.advance(now)
				r.send(events...)
				if erases {
					r.erase(gone)
				}
			}
			Check(t, plain.Checkpoint())
			if random.IntN(3) == 0 {
				Check(t, cut.open())
			}
		}
		for name := range everyKind {
			want := Brief(plain.rows(name))
			Contains(t, want, "/0 ")
			Equal(t, fmt.Sprint("with seed ", seed, ", the rows of ", name), Brief(cut.rows(name)), want)
		}
	}
}

func TestSendersAtOnceAreEachCountedOnceBesideCheckpoints(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly, With(Hourly, "name: hourly, window: 1h", "name: daily, window: 1d")))
	const senders, requests, people = 6, 5, 2500 // enough for a request to be spread over the lanes
	var all sync.WaitGroup
	for sender := range senders {
		all.Go(func() {
			for request := range requests {
				r.send(Crowd(fmt.Sprint("s", sender/2, "-"), people, At("9h"), "/"))
				if sender == request {
					Check(t, r.Checkpoint())
				}
				r.StateBytes()
			}
		})
	}
	all.Wait()
	r.restart()
	r.advance("10h1m")
	r.shows(fmt.Sprintf("09:00 people=%d views=%d partial", senders/2*people, 3*senders/2*people))
}

func TestARequestIsLoggedOnceWhateverTheMetrics(t *testing.T) {
	written := func(metrics int) (bytes int) {
		var all []string
		for i := range metrics {
			all = append(all, With(With(Hourly, "hourly", fmt.Sprint("m", i)), "epsilon: 100", "epsilon: 1"))
		}
		r := started(t, Shop(Roomy, all...))
		r.send(Crowd("a", 1000, At("9h"), "/"))
		for _, record := range r.records("state/") {
			bytes += len(record)
		}
		return bytes
	}
	if one, twenty := written(1), written(20); one < 16*1000 || twenty > one+one/10 {
		t.Errorf("one metric stores %d bytes, and twenty %d", one, twenty)
	}
}

// opens reports whether any of some records of the log can still be read, and has a text.
func (r *rig) opens(records map[string][]byte, text []byte) bool {
	for name, sealed := range records {
		compressed, err := r.store.Unseal(name, sealed)
		if !errors.Is(err, keyring.ErrLost) && bytes.Contains(Must(squeeze.Expand(nil, compressed)), text) {
			return true
		}
	}
	return false
}

func TestLoggedEventsGoWithTheFirstScopeThatEnds(t *testing.T) {
	daily := With(Hourly, "name: hourly, window: 1h", "name: daily, window: 1d")
	for what, end := range map[string]func(r *rig){
		"a window of its own": func(r *rig) { r.advance("10h1m") },
		"an erasure":          func(r *rig) { r.erase("bob") },
		"a deletion":          func(r *rig) { Check(t, r.Metrics.Delete("own", admin)) },
		"a suspension":        func(r *rig) { Check(t, r.Metrics.Suspend("own", admin)) },
		"a trip":              func(r *rig) { Check(t, r.shop().Budget.Trip("admin")) },
	} {
		r := started(t, Shop(Roomy, daily))
		Check(t, r.register("name: own, window: 1h, per: window, epsilon: 1, measures: [{name: p, kind: people}]", admin))
		r.send(Event("ann", At("9h"), "/"))
		stolen := r.records(logRecords)
		ann := r.tokensOf("ann")[1]
		Equal(t, what+": whether the log has her at first", r.opens(stolen, ann), true)
		end(r)
		Equal(t, what+": whether a copy of it still does", r.opens(stolen, ann), false)
		Equal(t, what+": the records left", len(r.records("state/+log/")), 0)
	}
}

func TestAnEventThatChangesNoMetricIsNotLogged(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly+`, group_by: [page], where: 'page != "/clinic"'`))
	r.advance("10h1m")
	r.send(Event("ann", At("10h"), "/clinic"), Event("bob", At("9h"), "/late"), Event("cy", At("10h"), "/shop"))
	r.send(Event("cy", At("10h"), "/second"), Event("cy", At("10h"), "/third"))
	log := r.records(logRecords)
	for _, text := range [][]byte{r.tokensOf("ann")[1], r.tokensOf("bob")[1], []byte("/clinic"), []byte("/late"), []byte("/third")} {
		Equal(t, fmt.Sprintf("whether the log has %q", text), r.opens(log, text), false)
	}
	Equal(t, "whether it has the one that counts", r.opens(log, []byte("/shop")), true)
}

func TestWhatAnErasedPersonSendsLaterIsNotLogged(t *testing.T) {
	r := startEveryKind(t, 0)
	r.send(Event("ann", At("9h"), "/"))
	r.erase("ann")
	r.send(Event("ann", At("9h"), "/"), Event("bob", At("9h"), "/"))
	log := r.records(logRecords)
	Equal(t, "whom the log has", []bool{r.opens(log, r.tokensOf("ann")[1]), r.opens(log, r.tokensOf("bob")[1])}, []bool{false, true})
}

func TestALogThatCannotBeReadWholeNeedsRecovery(t *testing.T) {
	for _, damage := range []func(r *rig){
		func(r *rig) { r.remove("/keys", "scopes-log") },
		func(r *rig) {
			b := r.store.NewBatch()
			b.Delete(logRecords + strings.Repeat("0", 16))
			Check(t, r.store.Commit(b))
		},
	} {
		r := started(t, Shop(Roomy, Hourly))
		r.send(Event("ann", At("9h"), "/"))
		r.send(Event("bob", At("9h"), "/"))
		damage(r)
		r.refusesToStart("cannot be read from its log")
		r.recover(false)
		r.advance("10h1m")
		r.shows("09:00 lost")
	}
}

func TestAMetricThatACommandCannotRunKeepsItsLoggedEvents(t *testing.T) {
	r := started(t, Shop(Roomy, With(Hourly, "hourly", "other")))
	Check(t, r.register(Hourly+`, where: 'page == "/"'`, admin))
	r.send(Crowd("a", 7, At("9h"), "/"))

	served := r.yaml
	r.yaml = With(served, "page: public", "page: sensitive")
	Check(t, r.open())
	Check(t, r.Checkpoint())

	r.yaml = served
	r.restart()
	r.advance("10h1m")
	r.shows("09:00 people=7 views=7 partial")
	Equal(t, "the other's rows", Brief(r.rows("other")), "09:00 people=7 views=7 partial")
}

func TestALongLogIsTrimmedAFewMetricsAtATime(t *testing.T) {
	t.Parallel()
	roomy := With(Hourly, "max_events: 3", "max_events: 1000")
	r := started(t, Shop(Roomy, roomy, With(roomy, "hourly", "other")))
	const people, each = 1 << 13, 1 << 7
	b := r.batch(Crowd("a", people, At("9h"), "/"))
	for range each {
		Check(t, r.shop().TrimLog())
		_, err := r.shop().Accept(engine.Request{Batch: b})
		Check(t, err)
	}
	Equal(t, "whether there is only the log so far", len(r.records("state/")), len(r.records(logRecords)))

	// A start retires the log. Its one commit has room for one metric, and the other is replayed again.
	r.restart()
	Equal(t, "the metrics with a checkpoint", len(r.records("state/hourly/")) > 0, len(r.records("state/other/")) == 0)
	Check(t, r.open())
	Check(t, r.shop().TrimLog())
	Equal(t, "the records left", len(r.records("state/+log/")), 0)

	r.restart()
	r.advance("10h1m")
	for _, name := range []string{"hourly", "other"} {
		Equal(t, "the rows of "+name, Brief(r.rows(name)), fmt.Sprintf("09:00 people=%d views=%g partial", people, float64(each*people)))
	}
}

func TestInputThatOutrunsTheTrimmingOfTheLogDoesThatItself(t *testing.T) {
	t.Parallel()
	r := started(t, Shop(Roomy, With(Hourly, "max_events: 3", "max_events: 1000")))
	const people, each = 1 << 13, 200 // which is 1.6 million events
	b := r.batch(Crowd("a", people, At("9h"), "/"))
	for range each {
		_, err := r.shop().Accept(engine.Request{Batch: b})
		Check(t, err)
	}
	Equal(t, "the requests left in the log", len(r.records(logRecords)), 8)

	r.restart()
	r.advance("10h1m")
	r.shows(fmt.Sprintf("09:00 people=%d views=%g partial", people, float64(each*people)))
}

func TestEventsThatAClosingHasTakenOutOfTheLogDoNotHoldUpInput(t *testing.T) {
	t.Parallel()
	r := started(t, Shop(Roomy, With(With(Hourly, "max_events: 3", "max_events: 1000"), "window: 1h", "window: 5m, per: period")))
	const people, each = 1 << 13, 100 // under a long log in each window, and over one in both
	for _, window := range [][2]string{{"9h2m", "9h6m"}, {"9h7m", "9h11m"}} {
		b := r.batch(Crowd("a", people, At(window[0]), "/"))
		for range each {
			r.shop().Add(b)
		}
		Equal(t, "the records that input has had to commit", len(r.records(logRecords)), 0)
		r.advance(window[1])
	}
}

// Retiring the log checkpoints every metric, and an analyst can tell how long that takes.
func TestNobodysEventDecidesWhenTheLogIsRetired(t *testing.T) {
	for _, page := range []string{"/", "/clinic"} {
		r := started(t, Shop(Roomy, With(Hourly, "name: hourly, window: 1h", "name: daily, window: 1d")))
		Check(t, r.register(`name: probe, window: 10m, per: window, epsilon: 1, where: 'page == "/clinic"', measures: [{name: p, kind: people}]`, admin))
		r.send(Event("ann", At("9h"), page))
		r.advance("9h51m")
		Equal(t, page+": whether there is a log within the hour", len(r.records(logRecords)) > 0, true)
		r.advance("10h1m")
		Equal(t, page+": whether there is one after it", len(r.records(logRecords)) > 0, false)
	}
}

func TestACrashAfterAnExhaustedWindowKeepsWhatLaterOnesRead(t *testing.T) {
	rows := func(crashes bool) string {
		r := started(t, Shop("k: 0, budget: {epsilon: 100, delta: 0.01}", "name: hourly, window: 20m, every: 10m, epsilon: 10, renoise: 0, measures: [{name: p, kind: people}]"))
		Check(t, r.shop().Budget.Change("admin", account.Raise{Epsilon: new(1.0)}))
		r.send(Crowd("a", 70, At("9h"), "/"))
		r.advance("9h11m")
		Check(t, r.shop().Budget.Change("admin", account.Raise{Epsilon: new(100.0)}))
		if crashes {
			Check(t, r.open())
		}
		r.advance("9h21m")
		return Brief(r.rows("hourly"))
	}
	want := rows(false)
	Contains(t, want, "exhausted")
	Contains(t, want, "p=70")
	Equal(t, "the rows after a crash", rows(true), want)
}
