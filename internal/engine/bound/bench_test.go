package bound_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/window"
)

type nowhere struct{}

func (nowhere) Add(window.Span, []byte, []int64) {}
func (nowhere) AddAll(in *bound.Increments)      { in.MoveTo(nowhere{}) }

// BenchmarkAdd bounds a million events in each of some metrics. Their people and pages follow Zipf's law.
func BenchmarkAdd(b *testing.B) {
	for _, c := range []struct {
		name, bounds string
		metrics      int
	}{
		{"typed", "max_cells: 4, measures: [{name: n, kind: count, max_events: 2}]", 1},
		{"learned", "measures: [{name: n, kind: count}]", 1},
		{"packed", "max_cells: 4, measures: [{name: n, kind: count, max_events: 2}]", 8},
	} {
		m := ShopMetric(Roomy, "name: m, window: 1d, epsilon: 1, delta: 1e-6, group_by: [page], "+c.bounds)
		random := rand.New(rand.NewPCG(1, 2))
		people, pages := rand.NewZipf(random, 1.01, 1000, 1e6), rand.NewZipf(random, 1.1, 10, 1e4)
		var batches []*ingest.Batch
		for range 1000 {
			var events []string
			for range 1000 {
				events = append(events, Event(fmt.Sprint(people.Uint64()), Day, fmt.Sprint(pages.Uint64())))
			}
			batches = append(batches, ShopBatch(m, events...))
		}
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				lanes := bound.NewLanes(1)
				lanes.Expect(c.metrics)
				work := make([]bound.Work, c.metrics)
				for i := range work {
					work[i] = bound.Work{Allowances: bound.NewSplit(m, lanes), Open: spans.Always, Cells: nowhere{}}
				}
				for _, batch := range batches {
					for i := range work {
						work[i].Selection = &batch.Selections[0]
					}
					lanes.Add(batch, work)
				}
			}
		})
	}
}
