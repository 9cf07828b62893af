package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// DownSince returns when the service last ran the dataset's metrics, or false if
// it has none. Ask before [Engine.Start].
func (d *Dataset) DownSince() (time.Time, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Unix(cmp.Or(d.clock.acceptedOutage, d.clock.alive), 0), len(d.live) > 0
}

// MarkUnreached makes partial the open windows that senders could not reach
// during a hold. The mark follows from the hold and the windows' times alone.
func (d *Dataset) MarkUnreached(h arrival.Hold) error {
	d.mu.Lock()
	// A hold that lasts is reported again and again.
	isNews := slices.ContainsFunc(d.live, func(l *liveMetric) bool { return d.unreachedAfter(l, h) != l.Unreached })
	// After such a gap the clock may be wrong. The hold is reported again if closing goes on.
	isDoubtful := d.clock.isLongGap(h.End.Unix())
	d.mu.Unlock()
	if !isNews || isDoubtful {
		return nil
	}
	return d.commit(func(b *store.Batch) error {
		for _, l := range d.live {
			l.Unreached = d.unreachedAfter(l, h)
			l.SaveProgress(b)
		}
		return nil
	})
}

// unreachedAfter returns a metric's Unreached, widened by what a hold has touched.
func (d *Dataset) unreachedAfter(l *liveMetric, h arrival.Hold) window.Span {
	windows := l.Metric().Windows
	grace := l.Grace()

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
		return l.Unreached
	case l.Unreached.End <= min(l.Metric().Covers(l.NextWindow()).Start, l.Metric().ReadsFrom(l.Closed)): // it bears on no open window
		return touched
	}
	return window.Span{Start: min(touched.Start, l.Unreached.Start), End: max(touched.End, l.Unreached.End)}
}
