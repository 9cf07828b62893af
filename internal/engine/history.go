package engine

import (
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// historyPoints is enough to draw a burn-down.
const historyPoints = 100

// noteSpending adds to the history if the lifetime total has changed. A full
// history loses its most crowded point, so it always reaches back to the start.
func (d *dataset) noteSpending(b *store.Batch, now time.Time) {
	h, spent := d.history, report.Spent{At: *at(now.Unix()), Epsilon: d.ledger.Account().Lifetime.Total().Epsilon.Float()}
	if len(h) > 0 && h[len(h)-1].Epsilon == spent.Epsilon {
		return
	}
	for len(h) > 0 && !h[len(h)-1].At.Before(spent.At) { // the same second, or a clock that went back
		h = h[:len(h)-1]
	}
	if h = append(h, spent); len(h) > historyPoints {
		gapWithout := func(i int) time.Duration { return h[i+1].At.Sub(h[i-1].At) }
		crowded := 1
		for i := 2; i < len(h)-1; i++ {
			if gapWithout(i) < gapWithout(crowded) {
				crowded = i
			}
		}
		h = slices.Delete(h, crowded, crowded+1)
	}
	d.history = h
	b.Put(historyKey+d.Name, h)
}
