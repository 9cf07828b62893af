package engine

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/engine/learn"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Trial is a run of one metric whose plan waits, with no store and no ledger. Nothing
// pays for its releases, so they are as secret as its events: they are only for
// telling an operator how good a real run would be.
type Trial struct {
	part    runPart
	touched map[window.Span]bool // the scopes that have an event
}

// NewTrial returns a trial that has no events.
func NewTrial(m *metric.Metric) *Trial {
	return &Trial{touched: map[window.Span]bool{}, part: runPart{
		metric:     m,
		allowances: bound.New(m),
		windows:    accumulate.New(m, mechanism.Secure),
		learning:   &runLearning{history: learn.NewHistory(m)},
	}}
}

// Add takes the metric's selection of a batch.
func (t *Trial) Add(b *ingest.Batch, s *ingest.Selection) {
	var last window.Span
	for _, row := range s.Rows {
		if time := b.Events[row.Event].Time; !last.Contains(time) {
			last = t.part.metric.Scopes.At(time)
			t.touched[last] = true
		}
	}
	t.part.allowances.Add(b, s, window.Span{Start: math.MinInt64, End: math.MaxInt64}, t.part.windows)
}

// Finish returns the releases of every scope that has an event, oldest first. Call it once.
func (t *Trial) Finish() (releases []sink.Release, err error) {
	p := &t.part
	p.paid = slices.SortedFunc(maps.Keys(t.touched), func(a, b window.Span) int { return cmp.Compare(a.Start, b.Start) })
	for _, scope := range p.paid {
		bounds, err := p.boundsOf(scope, p.allRead, mechanism.Secure)
		if err != nil {
			return nil, err
		}
		for w := range p.metric.Windows.Over(scope) {
			releases = append(releases, p.windows.Detach(w, journal.Nowhere).Release(p.metric, bounds))
		}
		p.windows.EndScope(scope, journal.Nowhere)
	}
	return releases, nil
}
