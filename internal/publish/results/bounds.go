package results

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// worstBounds is what a sum's parts say of one measure's bound, oldest first. Each entry is
// the worst of the parts from its own on, so the first stays right as old parts are taken out.
// Of equal entries only the last is kept, which leaves few.
type worstBounds []boundFrom

type boundFrom struct {
	sink.Bound
	start time.Time
}

// with takes in the bound of the newest part.
func (w worstBounds) with(newest sink.Bound, start time.Time) worstBounds {
	w = append(w, boundFrom{newest, start})
	kept := w[:0]
	for _, entry := range w {
		entry.Learned = newest.Learned
		entry.Passed = max(entry.Passed, newest.Passed)
		entry.RunsLow = entry.RunsLow || newest.RunsLow
		entry.Provisional = entry.Provisional || newest.Provisional
		if len(kept) > 0 && kept[len(kept)-1].Bound == entry.Bound {
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, entry)
	}
	return kept
}

// after takes out the parts up to the one with a start.
func (w worstBounds) after(start time.Time) worstBounds {
	for len(w) > 0 && !w[0].start.After(start) {
		w = w[1:]
	}
	return w
}

// ofAll returns the newest bound, with the worst that any part says of whom it
// cut short. So a sum runs low if any part does.
func (w worstBounds) ofAll() *sink.Bound {
	if len(w) == 0 {
		return nil
	}
	return new(w[0].Bound)
}
