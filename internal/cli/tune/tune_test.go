package tune

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestABoundIsRoundedUp(t *testing.T) {
	for x, want := range map[float64]float64{1: 1, 2.1: 3, 37: 50, 51: 100, 0.25: 0.3} {
		Equal(t, fmt.Sprint(x), roundUp(x), want)
	}
}

// studied returns what a study says of a metric's settings, under a budget.
func studied(budget, settings, events string) string {
	c := Must(config.Parse("", []byte(`
datasets: [{name: shop, person: user, time: {field: ts}, budget: {period: 1d, delta: 1e-5, `+budget+`}, fields: {page: public, price: {class: internal, type: number}}}]
metrics: [{name: m, dataset: shop, share: 1, `+settings+`}]`)))
	metrics := Must(metric.CompileAll(c))
	router := ingest.NewRouter(mask.NewPolicy(&c.Datasets[0], []byte("key"), nil), metrics, time.Now)
	stream := Must(decode.Open(strings.NewReader("user,ts,page,price\n"+events), "", router.Options()))
	defer stream.Close()
	batch := Must(router.Collect("", stream))

	study := NewStudy(metrics[0])
	study.Add(batch, &batch.Selections[0])
	return strings.Join(Must(study.Words()), "\n")
}

// crowd returns one event for each of some people.
func crowd(name string, people int, price float64) string {
	var events strings.Builder
	for i := range people {
		fmt.Fprintf(&events, "%s%d,2024-03-13T09:00:00Z,home,%v\n", name, i, price)
	}
	return events.String()
}

var budgets = []string{"epsilon: 100", "epsilon: 100, accounting: zcdp"}

func TestAStudySaysWhatEachTypedBoundWouldCost(t *testing.T) {
	// Ann is over max_events and max_total at home, and her second page is over max_cells.
	const events = `ann,2024-03-13T09:00:00Z,home,10
ann,2024-03-13T09:01:00Z,home,10
ann,2024-03-13T09:02:00Z,home,10
bob,2024-03-13T09:03:00Z,home,10
ann,2024-03-13T17:00:00Z,cart,10
`
	const settings = `window: 1d, group_by: [page], max_cells: 1, measures: [{name: views, kind: count, max_events: 2}, {name: spent, kind: sum, field: price, max_total: 20},
  {name: usual, kind: mean, field: price, min: 0, max: 8, max_events: 3}, {name: spread, kind: variance, field: price, min: 0, max: 8, max_events: 3}]`
	const learn = "Suggested: leave it out, so that the bound is learned, or write "
	for _, budget := range budgets {
		Contains(t, studied(budget, settings, events),
			"max_cells would drop 20.0% of its events. max_cells is too tight. "+learn+"max_cells: 2.",
			"views: max_events would drop 25.0% of the events that max_cells leaves. max_events is too tight. "+learn+"max_events: 3.",
			"spent: the bounds would clamp 50.0% of people's totals, and keep 75.0% of their sum. max_total is too tight. "+learn+"max_total: 30.",
			"usual: the bounds would clamp 100.0% of values, and keep 80.0% of their sum. max is too tight. "+learn+"max: 10.",
			"spread: the bounds would clamp 100.0% of values, and keep 80.0% of their sum.",
			"17:00 100.0% of 1")
	}
}

func TestAStudyNeverSuggestsZeroOrABoundThatIsTooTight(t *testing.T) {
	for name, c := range map[string]struct{ bounds, events, want string }{
		"few people buy":  {"max_total: 10", crowd("a", 980, 0) + crowd("b", 20, 40), "or write max_total: 50."},
		"one buys a lot":  {"max_total: 10", crowd("a", 999, 10) + crowd("b", 1, 2900), "or write max_total: 3000."},
		"nobody buys":     {"max_total: 10", crowd("a", 100, 0), "keep 0% of their sum.$"},
		"it fits":         {"max_total: 10", crowd("a", 100, 9), "keep 100.0% of their sum.$"},
		"it is loose":     {"max_total: 1000", crowd("a", 100, 9), "looser than it needs to be. Suggested: leave it out, so that the bound is learned, or write max_total: 10."},
		"there are debts": {"max_total: 10", crowd("a", 100, -4), "leave out min_total and max_total, so that the bound is learned, or write min_total: -5.$"},
	} {
		t.Run(name, func(t *testing.T) {
			Contains(t, studied(budgets[0], "window: 1d, measures: [{name: spent, kind: sum, field: price, "+c.bounds+"}]", c.events)+"$", c.want)
		})
	}
}

// At epsilon 100, no count that these trials read is within 20 noise scales of a threshold.
func TestAStudyTriesLearnedBoundsWithNoise(t *testing.T) {
	const measures = `measures: [{name: n, kind: people}, {name: spent, kind: sum, field: price}, {name: views, kind: count, max_events: 1},
  {name: usual, kind: mean, field: price}, {name: median, kind: quantile, field: price}, {name: sizes, kind: histogram, field: price, bins: [5]}]`
	for _, budget := range budgets {
		for _, windows := range []string{"window: 1d", "window: 6h, group_by: [page]", "window: 6h, cumulative: true"} {
			Contains(t, studied(budget, windows+", "+measures, crowd("a", 2000, 9)),
				"1 of the sample's 1 cells showed", "spent: the values that showed were off by ", "Its bound was learned as about", "views: max_events would drop 0%")
		}
	}
	Contains(t, studied("epsilon: 0.01, accounting: zcdp", "window: 1d, measures: [{name: views, kind: count}]", crowd("a", 3, 9)),
		"0 of the sample's 1 cells showed")
}
