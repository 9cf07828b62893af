package cluster_test

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestAMetricFromTheAPIReachesTheWorkers(t *testing.T) {
	r, _ := started(t)
	r.Clock.Set("9h10m")
	r.register(`"name":"late","window":"1h"`)
	r.broker.Produce(0, Crowd("a", 10, At("9h10m"), "/"))
	Equal(t, "the rows", r.closeThrough("late", 9), "09:00 people=10 partial")
}

func TestTrippingTheBreakerDestroysTheShardsAllowancesAndTheirIncrements(t *testing.T) {
	r, stop := started(t, Hourly)
	r.broker.Produce(0, Crowd("a", 10, At("9h"), "/"))
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=10 views=10")
	// These are bounded by the old table, and reach the releaser only after the reset.
	stop()
	stop = r.work(cluster.Rekey)
	r.broker.Produce(0, Crowd("a", 10, At("10h"), "/"))
	r.AwaitSample(`events_total{dataset="shop"}`, 20)
	stop()

	r.publishes(func() { r.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "") })
	r.publishes(func() { r.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/reset", "") })
	r.work("")
	r.broker.Produce(0, Crowd("a", 4, At("10h"), "/"))
	Contains(t, r.closeThrough("hourly", 10), "10:00 people=4 views=4 partial")
	Equal(t, "epsilon spent", r.Budget().LifetimeEpsilonSpent, 200)
}

func TestANewMaskReachesTheWorkersAtTheScopesBoundary(t *testing.T) {
	r, _ := started(t, "name: pages, per: window, "+byPage+"measures: [{name: n, kind: people}]")
	r.Clock.Set("9h59m")
	r.Edit(With(r.configuration, "page: public", "page: {class: sensitive, mask: {kind: partial, first: 2, last: 0}}")) // and not the worker's file
	Eventually(t, "both routes", func() bool {
		routes := map[string]bool{}
		for _, record := range ofKind(internal(r.broker, "control"), "route") {
			routes[string(record.Key)] = true
		}
		return len(routes) == 2
	})
	r.broker.Produce(0, Crowd("a", 10, At("9h59m"), "/clinic"), Crowd("a", 10, At("10h"), "/clinic"))
	Equal(t, "the rows", r.closeThrough("pages", 10), "09:00 /clinic n=10; 10:00 /cl**** n=10")
}

func TestJoiningOrLeavingAClusterPaysAgain(t *testing.T) {
	r := newRig(t, Hourly)
	_, alone, _ := strings.Cut(r.configuration, "\n")
	Check(t, r.Start(alone))
	r.broker.Produce(0, Crowd("a", 10, At("9h"), "/"))
	Equal(t, "alone", r.closeThrough("hourly", 9), "09:00 people=10 views=10")

	r.serve()
	stop := r.work("")
	r.broker.Produce(0, Crowd("a", 8, At("10h"), "/"))
	Contains(t, r.closeThrough("hourly", 10), "10:00 people=8 views=8 partial")
	stop()

	Check(t, r.Start(alone))
	r.broker.Produce(0, Crowd("a", 6, At("11h"), "/"))
	Contains(t, r.closeThrough("hourly", 11), "11:00 people=6 views=6 partial")
	Equal(t, "epsilon spent", r.Budget().LifetimeEpsilonSpent, 300)
}

func TestWindowsWhoseEventsWentToATableThatRecoverEndedArePartial(t *testing.T) {
	r, _ := started(t, Hourly)
	r.closeThrough("hourly", 9)
	r.Stop()
	r.Clock.Set("10h50m")
	c := Must(config.Parse(filepath.Join(r.Dir, "noisefloor.yaml"), []byte(r.configuration)))
	s := Must(store.Open(engine.StoreOptions(c)))
	Must(engine.Recover(s, store.Damage{Why: "a restored backup"}, c, engine.Options{Now: r.Clock.Now}, false))
	Check(t, s.Close())

	r.Clock.Set("11h10m")
	r.broker.Produce(0, Crowd("a", 40, At("11h5m"), "/"))
	drain(r.broker)
	r.serve()
	r.broker.Produce(0, Crowd("b", 3, At("11h10m"), "/"))
	Contains(t, r.closeThrough("hourly", 11), "10:00 lost; 11:00 people=3 views=3 partial")
}

func TestAScopeThatIsExhaustedStartsItsAllowancesAgainOnlyForANewCharge(t *testing.T) {
	r := newRig(t, With(Hourly, "max_cells: 2", "max_cells: 1"))
	r.configuration = With(r.configuration, "delta: 0.01", "delta: 0.01, lifetime_epsilon: 100")
	r.serve()
	r.work("")
	r.closeThrough("hourly", 23)
	r.broker.Produce(0, Crowd("a", 10, At("24h"), "/"))
	r.Clock.Set("25h1m")
	Equal(t, "with no budget", Brief(rowsFrom(r.Client, "hourly", "24h", "24h")), "00:00 exhausted")

	r.Want(http.StatusOK, "POST /v1/datasets/shop/budget/raise", `{"lifetime_epsilon":200}`)
	r.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/reset", "")
	r.broker.Produce(0, Crowd("a", 10, At("25h"), "/"))
	r.Clock.Set("26h1m")
	Equal(t, "with more", Brief(rowsFrom(r.Client, "hourly", "25h", "25h")), "01:00 people=10 views=10 partial")
}

func TestEventsFromBeyondARemaskingsBoundaryAreDiscarded(t *testing.T) {
	r, _ := started(t, "name: pages, per: window, "+byPage+"measures: [{name: n, kind: people}]")
	r.Clock.Set("9h59m")
	rowsFrom(r.Client, "pages", "8h", "8h")
	r.broker.Produce(0, Crowd("a", 10, At("10h"), "/"))
	drain(r.broker)
	r.publishes(func() { r.Edit(With(r.configuration, "page: public", "page: {class: sensitive, mask: partial}")) })
	r.broker.Produce(0, Crowd("a", 12, At("10h"), "/")) // the same label, so old allowances would hide ten of them
	Contains(t, r.closeThrough("pages", 10), "n=12")
}

func TestASuspendedMetricGoesOnWithNewAllowancesAndPaysAgain(t *testing.T) {
	r, _ := started(t, Hourly)
	r.closeThrough("hourly", 9)
	r.broker.Produce(0, Crowd("a", 10, At("10h"), "/"))
	drain(r.broker)
	r.publishes(func() { r.Want(http.StatusOK, "POST /v1/metrics/hourly/suspend", "") })
	r.publishes(func() { r.Want(http.StatusOK, "POST /v1/metrics/hourly/resume", "") })
	r.broker.Produce(0, Crowd("a", 4, At("10h1m"), "/"))
	Contains(t, r.closeThrough("hourly", 10), "10:00 people=4 views=4 partial")
	Equal(t, "epsilon spent", r.Budget().LifetimeEpsilonSpent, 200)
}

func TestKeysGoWithTheirMetricOrTheirDataset(t *testing.T) {
	r, _ := started(t)
	keys := func() int { return len(Must(filepath.Glob(filepath.Join(r.Dir, "keys", "shards-*")))) }
	for round := range 2 { // the second has the same hours, and the worker has had the first's keys for them
		name := fmt.Sprint("m", round)
		r.register(`"name":"` + name + `","window":"1h"`)
		r.broker.Produce(0, Crowd("a", 5, At(fmt.Sprint(9+round, "h1m")), "/"))
		Contains(t, r.closeThrough(name, 9+round), "people=5")
		r.publishes(func() { r.Want(http.StatusNoContent, "DELETE /v1/metrics/"+name, "") })
		Eventually(t, "its keys to go", func() bool { return keys() == 0 })
	}
	r.register(`"name":"last","window":"1h"`)
	Eventually(t, "its keys", func() bool { return keys() > 0 })
	Check(t, r.Start(With(Shop(Roomy), "shop", "till")))
	Equal(t, "keys of a dataset that is gone", keys(), 0)
}

func TestOnePersonsAllowanceMayBeLargerThanARecord(t *testing.T) {
	var sums, events []string
	for i := range 64 {
		sums = append(sums, fmt.Sprintf("{name: s%d, kind: sum, field: amount, max_total: %d}", i, 1+i)) // like bounds would share one total
	}
	for page := range 15_000 {
		events = append(events, fmt.Sprintf(`{"user":"ann","ts":"2026-03-02T09:00:00Z","page":%d,"amount":1e15}`+"\n", page))
	}
	r, stop := started(t, Hourly, "name: wide, window: 1d, group_by: [page], epsilon: 100, max_cells: 15000, measures: ["+strings.Join(sums, ",")+"]")
	r.broker.Produce(0, events...)
	drain(r.broker)
	stop()
	r.work("")
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=1 views=3")
	Equal(t, "whether a part is in pieces", slices.ContainsFunc(internal(r.broker, "state"), func(r *kgo.Record) bool { return bytes.Contains(r.Key, []byte(`"piece"`)) }), true)
	Equal(t, "losses", r.Audited("action=recover"), "")
}
