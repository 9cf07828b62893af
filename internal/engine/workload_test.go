package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const justPeople = "measures: [{name: people, kind: people}]"

// registerUntilRefused registers like metrics for the analyst, and returns how many fitted and why the next did not.
func (r *rig) registerUntilRefused(settings string) (n int, err error) {
	for ; ; n++ {
		if err := r.register(fmt.Sprintf("name: m%d, %s", n, settings), analyst); err != nil {
			return n, err
		}
	}
}

func TestAnAnalystsWorkIsAddedUpOverTheirMetricsAndQueries(t *testing.T) {
	r := started(t, "limits: {metrics_per_analyst: 1000}\n"+Shop(archived))
	costly := "window: 1d, epsilon: 1, where: '" + strings.Repeat("amount % 7 + ", 20) + "0 > 1', " + justPeople
	each := r.compile("name: m, " + costly).Work

	query := Must(r.payFor(analyst, "name: q, "+costly, "0h", "24h"))
	n, err := r.registerUntilRefused(costly)
	Equal(t, "the metrics that fit beside a query", n, int(metric.MaxAnalystWork/each)-1)
	Contains(t, err, "limit on work", "100µs")
	if _, err := r.payFor(analyst, "name: q, "+costly, "0h", "24h"); !errors.Is(err, catalog.ErrOverShare) {
		t.Errorf("one more query gave %v", err)
	}
	r.hasSpent(1)

	Check(t, r.register("name: bobs, "+costly, catalog.Owner{Name: "bob", Analyst: true}))
	Check(t, r.register("name: admins, "+costly, admin))
	query.Abandon()
	Check(t, r.register("name: last, "+costly, analyst))

	Check(t, r.Metrics.Suspend("last", analyst))
	Contains(t, r.register("name: more, "+costly, analyst), "limit on work")
}

func TestOnePersonCanFillOnlyAHundredthOfMaxStateThroughAnAnalyst(t *testing.T) {
	const quantile = "measures: [{name: p, kind: quantile, field: amount, min: 0, max: 100, max_events: 200}]"
	for _, settings := range []string{
		"window: 1h, epsilon: 1, max_cells: 20, group_by: [page], " + justPeople,
		"window: 1m, per: window, epsilon: 0.01, max_cells: 20, group_by: [page], " + quantile,
		"window: 5s, per: window, epsilon: 0.001, " + justPeople,
		"window: 1m, epsilon: 1, cumulative: true, max_cells: 10, group_by: [page], " + justPeople,
	} {
		r := started(t, "limits: {max_state: 512MiB, metrics_per_analyst: 1000}\n"+Shop(Roomy))
		n, err := r.registerUntilRefused(settings)
		Contains(t, err, "limit on memory")
		if n == 0 {
			t.Fatalf("not even one fits: %v", err)
		}

		// One person sends the longest labels that there can be, to every window that is open.
		var events strings.Builder
		for second := 0; second <= 300; second += 5 {
			for page := range 20 {
				events.WriteString(Event("one", At("9h").Add(time.Duration(second)*time.Second), fmt.Sprintf("%01024d", page)))
			}
		}
		r.send(events.String())
		if held, most := r.StateBytes(), int64(512<<20)/100; held > most || held < most/200 {
			t.Errorf("with %s, %d metrics hold %d bytes, where the limit is %d", settings, n, held, most)
		}
	}
}

func TestAnAnalystPaysAtLeastAThousandthOfTheBudget(t *testing.T) {
	r := started(t, Shop(archived))
	cheap := "name: cheap, window: 1d, epsilon: 0.999, " + justPeople
	Contains(t, r.register(cheap, analyst), "at least a thousandth", "epsilon 1,")
	_, err := r.payFor(analyst, cheap, "-240h", "24h")
	Contains(t, err, "at least a thousandth")
	Contains(t, r.register(cheap+", backfill_from: 2026-02-28", analyst), "at least a thousandth")
	r.hasSpent(0)

	Check(t, r.register(cheap, admin))
	Check(t, r.register("name: many, window: 1h, per: window, epsilon: 0.05, "+justPeople, analyst))
}

func TestTheNoiseThatOnePersonCanCauseIsLimited(t *testing.T) {
	var quantiles []string
	for i := range 15 { // each has 64 bins of its own
		quantiles = append(quantiles, fmt.Sprintf("{name: p%d, kind: quantile, field: amount, min: 0, max: %d, max_events: 1}", i, 100+i))
	}
	wide := "window: 1h, epsilon: 1, measures: [" + strings.Join(quantiles, ", ") + "], max_cells: "
	for cells, want := range map[string]int{"1": 4, "7": 2} {
		n, err := started(t, Shop(Roomy)).registerUntilRefused(wide + cells)
		Equal(t, "the metrics that fit with max_cells "+cells, n, want)
		Contains(t, err, "limit on noise")
	}
}
