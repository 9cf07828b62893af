package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestShardsLearnTheBoundsThatOneMachineLearns(t *testing.T) {
	const learning = "window: 6h, epsilon: 20, noise: gaussian, renoise: 0, "
	metrics := []string{
		"name: totals, " + learning + "measures: [{name: n, kind: count}, {name: s, kind: sum, field: amount}]",
		"name: windows, per: window, " + learning + "measures: [{name: p, kind: people}]",
		"name: running, cumulative: true, " + learning + "measures: [{name: p, kind: people}, {name: s, kind: sum, field: amount}]",
		"name: means, " + learning + "measures: [{name: m, kind: mean, field: price}, {name: q, kind: quantile, field: price}], derive: {price: '7'}",
	}
	r := newRig(t, metrics...)
	r.serve()
	r.work(cluster.Rekey)
	stopWorker := r.work(cluster.Shards)
	alone := Serve(t, Shop(Roomy, metrics...))

	// The last of these is on the second day, under what the first day's last survey taught.
	random := rand.New(rand.NewPCG(1, 2))
	for i, hour := range []int{9, 13, 19, 25} {
		at := fmt.Sprint(hour, "h")
		r.Clock.Set(at)
		alone.Clock.Set(at)
		var events strings.Builder
		for range 1500 {
			fmt.Fprintf(&events, `{"user":"u%d","ts":%d,"amount":%d}`+"\n", random.IntN(900), At(at).Unix(), 1+random.IntN(60))
		}
		r.broker.Produce(int32(i%3), events.String())
		alone.Send(events.String())
		if i == 1 { // what waits must move to the next worker
			drain(r.broker)
			stopWorker()
			r.work(cluster.Shards)
		}

		start := fmt.Sprint(hour/6*6, "h")
		due := fmt.Sprint(hour/6*6+6, "h1m")
		r.Clock.Set(due)
		alone.Clock.Set(due)
		for _, name := range []string{"totals", "windows", "running", "means"} {
			want := rowsFrom(alone.Client, name, start, start)[0]
			got := rowsFrom(r.Client, name, start, start)[0]
			if len(want.Values) == 0 {
				t.Fatalf("%s shows nothing at %s", name, start)
			}
			Equal(t, name+"'s values at "+start, got.Values, want.Values)
			Equal(t, name+"'s bounds at "+start, got.Bounds, want.Bounds)
		}
	}
	Equal(t, "epsilon spent", r.Budget().LifetimeEpsilonSpent, alone.Budget().LifetimeEpsilonSpent)
}
