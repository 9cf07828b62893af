package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// DownSince returns when the service last ran a dataset's metrics, or false if
// it has none. Ask before [Engine.Start].
func (e *Engine) DownSince(dataset string) (time.Time, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	d := e.datasets[dataset]
	return time.Unix(cmp.Or(d.acceptedOutage, d.alive), 0), len(d.live) > 0
}

// MarkUnreached makes partial the open windows that senders could not reach
// during a hold. The mark follows from the hold and the windows' times alone.
func (e *Engine) MarkUnreached(dataset string, h arrival.Hold) error {
	d := e.datasets[dataset]
	e.mu.Lock()
	isNews := slices.ContainsFunc(d.live, func(v *version) bool { return d.unreachedAfter(v, h) != v.Unreached })
	// After such a gap the clock may be wrong. The hold is reported again if closing goes on.
	isDoubtful := h.End.Unix()-d.alive > int64(d.MaxCatchup.Seconds())
	e.mu.Unlock()
	if !isNews || isDoubtful { // a hold that lasts is reported again and again
		return nil
	}
	return e.commit(func(b *store.Batch) error {
		for _, v := range d.live {
			v.Unreached = d.unreachedAfter(v, h)
			v.saveProgress(b)
		}
		return nil
	})
}

// unreachedAfter returns a version's Unreached, widened by what a hold has touched.
func (d *dataset) unreachedAfter(v *version, h arrival.Hold) window.Span {
	windows := v.job.metric.Windows
	grace := d.Grace.Duration

	// The first is the one that was next to close when the hold began.
	touched := window.Span{Start: windows.At(h.Start.Add(-grace).Unix()).Start}

	// A short hold spares a window that is still under way when it ends, or that
	// has grace left to outlast the catching up. Senders can still reach those.
	touched.End = windows.At(h.End.Add(min(0, arrival.CatchUp-grace)).Unix()).Start

	// Senders keep events for only so long, so a long hold spares none.
	last := windows.At(h.End.Unix())
	lasted := h.End.Unix() - max(h.Start.Unix(), last.Start)
	if lasted > max(60, (last.End-last.Start)/100) {
		touched.End = last.End
	} else if h.End.Sub(h.Start) > time.Minute {
		touched.End = last.Start
	}

	switch {
	case touched.End <= touched.Start:
		return v.Unreached
	case v.Unreached.End <= v.job.covers(windows.At(v.Closed)).Start: // it bears on no open window
		return touched
	}
	return window.Span{Start: min(touched.Start, v.Unreached.Start), End: max(touched.End, v.Unreached.End)}
}

// isPartial reports whether a window's release may lack events that were sent in time.
func (v *version) isPartial(w window.Span) bool {
	covered := v.job.covers(w)
	missed := overlap(covered, v.Unreached)
	return covered.Start < max(v.From, v.WholeFrom) || missed.Start < missed.End
}
