package cluster_test

import (
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestWorkersReadTimesAndURLsAndTheReleaserPicksRows(t *testing.T) {
	r := newRig(t, "name: sites, window: 1h, epsilon: 100, max_cells: 2, renoise: 0, group_by: [site], measures: [{name: n, kind: people}], "+
		`derive: {site: 'host(page) + (minute() < 30 ? " early" : " late")'}, where: hour() == 9, order_by: [n desc], limit: 2`)
	r.serve()
	r.work(cluster.Rekey)
	r.work(cluster.Shards)
	r.Clock.Set("9h50m")
	r.broker.Produce(0, Crowd("a", 30, At("9h10m"), "https://A.example/x"))
	r.broker.Produce(1, Crowd("b", 20, At("9h40m"), "a.example/y"))
	r.broker.Produce(2, Crowd("c", 10, At("9h10m"), "//b.example"))
	r.Clock.Set("10h1m")
	Equal(t, "the rows", Brief(rowsFrom(r.Client, "sites", "9h", "9h")), "09:00 a.example early n=30; 09:00 a.example late n=20")
}
