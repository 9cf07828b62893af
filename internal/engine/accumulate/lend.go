package accumulate

import (
	"maps"

	"github.com/noisefloor-dp/noisefloor/window"
)

// Lend moves the windows of some whole scopes out, so that another goroutine can add
// their increments. Nothing here may touch that time until [Windows.TakeBack].
func (a *Windows) Lend(span window.Span) *Windows {
	lent := New(a.metric, a.noise)
	a.lendTo(lent, span)
	return lent
}

func (a *Windows) lendTo(lent *Windows, span window.Span) {
	for start, w := range a.windows {
		if span.Contains(start) {
			lent.windows[start] = w
			delete(a.windows, start)
		}
	}
	for start, p := range a.periods {
		if span.Contains(start) {
			lent.periods[start] = p
			delete(a.periods, start)
		}
	}
	a.last = nil
	if a.total != nil {
		a.total.lendTo(lent.total, span)
	}
}

// TakeBack ends what [Windows.Lend] began. The other windows must not be used again.
func (a *Windows) TakeBack(lent *Windows) {
	maps.Copy(a.windows, lent.windows)
	maps.Copy(a.periods, lent.periods)
	if a.total != nil {
		a.total.TakeBack(lent.total)
	}
}
