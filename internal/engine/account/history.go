package account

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
func (a *Account) noteSpending(b *store.Batch) {
	h := a.history
	spent := report.Spent{At: *at(a.Now().Unix()), Epsilon: a.Limit().Loss(a.Spent()).Epsilon.Float()}
	if len(h) > 0 && h[len(h)-1].Epsilon == spent.Epsilon {
		return
	}
	for len(h) > 0 && !h[len(h)-1].At.Before(spent.At) { // the same second, or a clock that went back
		h = h[:len(h)-1]
	}
	h = append(h, spent)
	if len(h) > historyPoints {
		gapWithout := func(i int) time.Duration { return h[i+1].At.Sub(h[i-1].At) }
		crowded := 1
		for i := 2; i < len(h)-1; i++ {
			if gapWithout(i) < gapWithout(crowded) {
				crowded = i
			}
		}
		h = slices.Delete(h, crowded, crowded+1)
	}
	a.history = h
	b.Put(historyKey+a.Dataset.Name, h)
}
