// Package spans is arithmetic on stretches of time.
package spans

import (
	"math"

	"github.com/noisefloor-dp/noisefloor/window"
)

// Always is all time.
var Always = window.Span{Start: math.MinInt64, End: math.MaxInt64}

// From returns all time from t on.
func From(t int64) window.Span { return window.Span{Start: t, End: math.MaxInt64} }

// Overlap returns the time that lies in both. If there is none, it does not end after it starts.
func Overlap(a, b window.Span) window.Span {
	return window.Span{Start: max(a.Start, b.Start), End: min(a.End, b.End)}
}

// Meet reports whether any time lies in both.
func Meet(a, b window.Span) bool {
	both := Overlap(a, b)
	return both.Start < both.End
}
