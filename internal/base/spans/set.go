package spans

import (
	"cmp"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// Set is some stretches of time: in order, with none empty and no two touching. It never changes.
type Set []window.Span

// With returns the set with some more time.
func (s Set) With(more ...window.Span) Set {
	all := slices.Concat(s, more)
	slices.SortFunc(all, func(a, b window.Span) int { return cmp.Compare(a.Start, b.Start) })
	var joined Set
	for _, span := range all {
		last := len(joined) - 1
		switch {
		case span.Start >= span.End:
		case last >= 0 && span.Start <= joined[last].End:
			joined[last].End = max(joined[last].End, span.End)
		default:
			joined = append(joined, span)
		}
	}
	return joined
}

// Within returns the part of the set that lies in a span.
func (s Set) Within(span window.Span) (part Set) {
	for _, own := range s {
		if Meet(own, span) {
			part = append(part, Overlap(own, span))
		}
	}
	return part
}

// Gaps returns the part of a span that the set lacks.
func (s Set) Gaps(span window.Span) (gaps Set) {
	for _, own := range s.Within(span) {
		if span.Start < own.Start {
			gaps = append(gaps, window.Span{Start: span.Start, End: own.Start})
		}
		span.Start = own.End
	}
	if span.Start < span.End {
		gaps = append(gaps, span)
	}
	return gaps
}

// Without returns the set with some time taken out.
func (s Set) Without(span window.Span) (rest Set) {
	for _, own := range s {
		rest = append(rest, Set{span}.Gaps(own)...)
	}
	return rest
}

// Contains reports whether a moment is in the set.
func (s Set) Contains(t int64) bool {
	return slices.ContainsFunc(s, func(span window.Span) bool { return span.Contains(t) })
}

// Covers reports whether all of a span is in the set.
func (s Set) Covers(span window.Span) bool { return len(s.Gaps(span)) == 0 }

// Meets reports whether any of a span is in the set.
func (s Set) Meets(span window.Span) bool { return len(s.Within(span)) > 0 }

// Hull returns the time from the set's start to its end, or the zero span if it is empty.
func (s Set) Hull() window.Span {
	if len(s) == 0 {
		return window.Span{}
	}
	return window.Span{Start: s[0].Start, End: s[len(s)-1].End}
}
