// Package loads keeps track of the event time that a dataset has had files for,
// and says from that what becomes of each of a metric's windows.
//
// All of it follows from the ranges that operators have named, and never from
// the events in the files. So it may be shown to anyone.
package loads

import (
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Record is what a dataset with closing: load has been given.
type Record struct {
	Since   int64     `json:"since"`             // files are expected from here on
	Loaded  spans.Set `json:"loaded,omitempty"`  // its files have been read, and never count again
	Skipped spans.Set `json:"skipped,omitempty"` // open windows have stopped waiting for it, and lack its events

	// Streamed is where the clock stopped closing the dataset's windows, if it ever did.
	// Before that the archive has live events, until files take their place.
	Streamed *int64 `json:"streamed,omitempty"`
}

// Archived returns the time whose events an archive would have.
func (r Record) Archived() spans.Set {
	if r.Streamed == nil {
		return r.Loaded
	}
	return r.Loaded.With(window.Span{Start: spans.Always.Start, End: *r.Streamed})
}

// Replaces reports whether files for a span would meet live events in an archive.
func (r Record) Replaces(span window.Span) bool {
	return slices.ContainsFunc(r.Loaded.Gaps(span), r.Archived().Meets)
}

// Settled returns the time that no window waits for.
func (r Record) Settled() spans.Set { return r.Loaded.With(r.Skipped...) }

// Frontier returns where the newest load ended. For a metric that starts or changes, it stands in for the clock.
func (r Record) Frontier() int64 {
	if settled := r.Settled(); len(settled) > 0 {
		return max(r.Since, settled.Hull().End)
	}
	return r.Since
}

// Missing returns the time from a start whose files have not come, though its day has
// ended or a later one's have.
func (r Record) Missing(from int64, days window.Grid, now int64) spans.Set {
	return r.Settled().Gaps(window.Span{Start: from, End: max(r.Frontier(), days.At(now).Start)})
}

// Step is what becomes of a version's next windows.
type Step struct {
	Span window.Span
	// Status is empty for one window that closes as usual. Otherwise the span is whole
	// scopes that no file has touched, which are marked so and cost nothing.
	Status sink.Status
}

// Next returns what becomes of a version's windows from the one that starts at t,
// or false if that one must wait.
//
// Windows close in order. But one missing day should not hold up the days after it,
// so a version passes over what a later run can release alone. It cannot if its
// scopes join days, or look back: then the later windows need the missing events.
func (r Record) Next(v *catalog.Version, t int64, days window.Grid) (Step, bool) {
	m := v.Metric()
	w := m.Windows.At(t)
	frontier := r.Frontier()
	switch {
	case w.End > frontier:
		return Step{}, false
	case w.End <= v.From: // it was not reading then
		return Step{Span: w}, true
	}

	reading := spans.From(v.From)
	scope := m.Scopes.At(t)
	rest := window.Span{Start: w.Start, End: min(frontier, v.Until)}
	isUntouched := !m.LooksBack() && scope.End <= rest.End && v.PaidUntil != scope.End && !r.Loaded.Meets(spans.Overlap(scope, reading))
	pass := func(stretch window.Span, status sink.Status) (Step, bool) {
		return Step{window.Span{Start: w.Start, End: m.Scopes.At(stretch.End).Start}, status}, true
	}
	settled := r.Settled()
	switch needed := (window.Span{Start: max(w.Start, v.From), End: scope.End}); {
	case isUntouched && r.Skipped.Covers(needed):
		rest.Start = needed.Start
		unloaded := r.Loaded.Gaps(rest)[0]
		return pass(r.Skipped.Within(unloaded)[0], sink.Lost)
	case isUntouched && !settled.Meets(needed) && days.At(scope.Start).End >= scope.End:
		rest.Start = needed.Start
		return pass(settled.Gaps(rest)[0], sink.Waiting)
	}
	return Step{Span: w}, settled.Covers(spans.Overlap(w, reading))
}
