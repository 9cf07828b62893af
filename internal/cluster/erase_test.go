package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
)

const postErasure = "POST /v1/datasets/shop/erasures"

// rowsThrough waits for the window that ends at a time, and returns all the rows.
func rowsThrough(c Client, metric, end string) string {
	c.T.Helper()
	var rows []sink.Row
	Eventually(c.T, metric+" through "+end, func() bool {
		rows = c.Rows(metric)
		return len(rows) > 0 && rows[len(rows)-1].End.Equal(At(end))
	})
	return Brief(rows)
}

func TestAnErasureLeavesWhatItLeavesOnOneMachine(t *testing.T) {
	const dataset = "k: 3, event_id: id, budget: {period: 1d, epsilon: 2000, delta: 0.01}"
	const each = "window: 1h, epsilon: 100, max_cells: 4, renoise: 0, group_by: [page], "
	const counts = "measures: [{name: p, kind: people}, {name: n, kind: count, max_events: 3}]"
	names := []string{"daily", "each", "running", "totals", "sliding"}
	metrics := []string{
		"name: daily, " + each + counts,
		"name: each, per: window, " + With(each, "100", "20") + counts,
		"name: running, cumulative: true, " + each + counts,
		"name: totals, totals: true, " + each + counts,
		"name: sliding, every: 1h, " + With(each, "1h", "2h", "100", "20") + "measures: [{name: p, kind: people}]",
	}
	r := newHTTPRig(t, "6s", dataset, metrics...)
	alone := NewService(t)
	for _, s := range []*Service{r.Service, alone} { // every cell passes the threshold, so only the true k hides one
		s.Noise = func(mechanism.Draw) int64 { return 1000 }
	}
	r.serve()
	worker, stop := r.listen()
	Check(t, alone.Start(Shop(dataset, metrics...)))
	send := func(at string) {
		r.Clock.Set(at)
		alone.Clock.Set(at)
		// Erasing b0 to b3 leaves /few one person short of k, and /some with enough.
		events := Crowd("a", 30, At(at), "/") + Crowd("b", 6, At(at), "/few") + Crowd("b", 12, At(at), "/some")
		var identified strings.Builder
		for i, line := range strings.SplitAfter(events, "}\n") {
			identified.WriteString(strings.Replace(line, "{", fmt.Sprintf(`{"id":"%s-%d",`, at, i), 1))
		}
		worker.Send(identified.String())
		alone.Send(identified.String())
	}
	send("9h10m")
	send("10h10m")
	for _, name := range names { // so that the same windows are unreleased in both
		rowsThrough(r.Client, name, "10h")
		rowsThrough(alone.Client, name, "10h")
	}
	handOver := func() {
		awaitGroup(r.broker, "nf.shop.shards", "nf.shop.events")
		next, stopNext := r.listen()
		stop()
		worker, stop = next, stopNext
	}
	handOver()

	const erasure = `{"persons":["a0","b0","b1","b2","b3","never-seen"]}`
	got := Decode[report.Receipt](r.Want(http.StatusOK, postErasure, erasure))
	want := Decode[report.Receipt](alone.Want(http.StatusOK, postErasure, erasure))
	Equal(t, "people and cells", []int{got.Persons, got.CellsCorrected}, []int{6, want.CellsCorrected})
	Equal(t, "the audit log", r.Audited("action=erasure"), "admin erasure done")
	Equal(t, "the list that workers are given", len(Must(cluster.FetchKeys(t.Context(), parse(r.configuration))).People), 0)
	handOver()

	send("10h20m")
	send("11h10m")
	r.Clock.Set("12h1m")
	alone.Clock.Set("12h1m")
	for _, name := range names {
		Equal(t, name, rowsThrough(r.Client, name, "12h"), rowsThrough(alone.Client, name, "12h"))
	}
	Equal(t, "the hour of the erasure", Brief(rowsFrom(r.Client, "each", "10h", "10h")), "10:00 / n=1058 p=1029; 10:00 /some n=1016 p=1008")
}

func TestAnErasureWaitsForTheShardsAndOutlivesARestart(t *testing.T) {
	r, stop := started(t, Hourly)
	r.Clock.Set("9h10m")
	r.broker.Produce(0, Crowd("a", 10, At("9h"), "/"))
	drain(r.broker)
	stop()

	ctx, giveUp := context.WithCancel(t.Context())
	request := Must(http.NewRequestWithContext(ctx, http.MethodPost, r.URL+"/v1/datasets/shop/erasures", strings.NewReader(`{"persons":["a1","a2"]}`)))
	request.Header.Set("Authorization", "Bearer "+AdminToken)
	answered := make(chan bool)
	go func() {
		response, err := http.DefaultClient.Do(request)
		if err == nil {
			defer response.Body.Close()
		}
		answered <- err == nil
	}()
	Eventually(t, "the erasure to be stored", func() bool { return Must(cluster.FetchKeys(t.Context(), parse(r.configuration))).Erasure != "" })
	giveUp()
	Equal(t, "whether it was answered", <-answered, false)
	Equal(t, "whether it is audited as done", strings.Contains(r.Audited("action=erasure"), "done"), false)

	r.Clock.Set("10h1m")
	r.serve()
	r.work("")
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=8 views=8")
	Contains(t, r.Audited("action=erasure"), "admin erasure done")
}
