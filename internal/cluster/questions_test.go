package cluster_test

import (
	"fmt"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestShardsKeepWhatLaterWindowsLookBackTo(t *testing.T) {
	const byPage = "group_by: [page], totals: true, epsilon: 50, renoise: 0, max_cells: 12, "
	metrics := map[string]string{
		"daily":   "window: 1d, measures: [" + Filtered + ", " + Funnels + ", " + Returns + "]",
		"sliding": "window: 2d, every: 1d, measures: [" + Filtered + ", " + Funnels + "]",
	}
	r := newRig(t, "name: daily, "+byPage+metrics["daily"], "name: sliding, "+byPage+metrics["sliding"])
	r.serve()
	r.work(cluster.Rekey)
	stopWorker := r.work(cluster.Shards)

	visits := RandomVisits(4, 5000, 3).In(At("9h"), At("72h"))
	for day := range 3 {
		for _, end := range []int{24*day + 12, 24*day + 24} {
			r.Clock.Set(fmt.Sprint(end-1, "h59m"))
			r.broker.Produce(int32(day), visits.In(At(fmt.Sprint(end-12, "h")), At(fmt.Sprint(end, "h"))).String())
			drain(r.broker)
		}
		if day == 1 { // what is kept must move to the next worker
			stopWorker()
			r.work(cluster.Shards)
		}
		r.Clock.Set(fmt.Sprint(24*day+24, "h1m"))
		today, yesterday := fmt.Sprint(24*day, "h"), fmt.Sprint(24*day-24, "h")
		Equal(t, "the day's values", visits.Check(t, rowsFrom(r.Client, "daily", today, today), 0), 4*[]int{11, 14, 15}[day])
		Equal(t, "the two days' values", visits.Check(t, rowsFrom(r.Client, "sliding", yesterday, yesterday), 0), 4*11)
	}
	Equal(t, "losses", r.Audited("action=recover"), "")
}
