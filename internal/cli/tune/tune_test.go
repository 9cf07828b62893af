package tune

import (
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

func TestABoundIsRoundedAwayFromZero(t *testing.T) {
	for x, want := range map[float64]float64{0: 0, 1: 1, 2.1: 3, 37: 50, 51: 100, 0.25: 0.3, -4: -5} {
		if got := RoundUp(x); got != want {
			t.Errorf("%v gives %v, want %v", x, got, want)
		}
	}
}

func TestAStudySaysWhatEachBoundWouldCost(t *testing.T) {
	c, err := config.Parse("", []byte(`
datasets: [{name: shop, person: user, time: {field: ts}, budget: {epsilon: 1, delta: 1e-5}, fields: {page: public, price: {class: internal, type: number}}}]
metrics:
  - {name: m, dataset: shop, window: 1d, epsilon: 1, group_by: [page], max_cells: 1,
     measures: [{name: views, kind: count, max_events: 2}, {name: spent, kind: sum, field: price, max_total: 20}]}`))
	if err != nil {
		t.Fatal(err)
	}
	metrics, err := metric.CompileAll(c)
	if err != nil {
		t.Fatal(err)
	}
	// Ann is over max_events and max_total at home, and her second page is over max_cells.
	const events = `user,ts,page,price
ann,2024-03-13T09:00:00Z,home,10
ann,2024-03-13T09:01:00Z,home,10
ann,2024-03-13T09:02:00Z,home,10
bob,2024-03-13T09:03:00Z,home,10
ann,2024-03-13T17:00:00Z,cart,10
`
	router := ingest.NewRouter(mask.NewPolicy(&c.Datasets[0], []byte("key"), nil), metrics, time.Now)
	stream, err := decode.Open(strings.NewReader(events), "", router.Options())
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	batch, err := router.Collect("", stream)
	if err != nil {
		t.Fatal(err)
	}

	study := NewStudy(metrics[0])
	study.Add(batch, &batch.Selections[0])
	got := strings.Join(study.Words(), "\n")
	for _, want := range []string{
		"max_cells would drop 20.0% of its events. Suggested: max_cells: 2,",
		"views: max_events would drop 25.0% of the events that max_cells leaves. Suggested: max_events: 3.",
		"spent: the bounds would clamp 50.0% of people's totals, and keep 75.0% of their sum. Suggested: min_total: 0, max_total: 30.",
		"17:00 100.0% of 1",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}
