package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

const maxRunWindows = 1_000_000

// RangeError is a range that a run cannot cover.
type RangeError struct{ Problem string }

func (e *RangeError) Error() string { return e.Problem }

// CheckRange refuses a range that splits a scope of any of the metrics, and
// names one that fits. A second run over the rest of a scope would give people
// a second allowance in it.
func CheckRange(metrics []*metric.Metric, span window.Span) error {
	if span.Start >= span.End {
		return &RangeError{"--from must be before --to, which is not included"}
	}
	var splitter *metric.Metric
	for _, m := range metrics {
		if m.Windows.Count(span) > maxRunWindows {
			return &RangeError{fmt.Sprintf("the range holds more than %d windows of %s; run it in parts", maxRunWindows, m.Name())}
		}
		if widen(span, m) != span {
			splitter = m
		}
	}
	if splitter == nil {
		return nil
	}
	return &RangeError{fmt.Sprintf("%s; %s", splits(splitter), useRange(splitter.Windows.Zone, widenForAll(span, metrics)))}
}

// CheckBegun refuses a range that reaches a scope which has not begun, and names
// one that fits. Such a scope would be paid for, and released empty for good.
func CheckBegun(metrics []*metric.Metric, span window.Span, now time.Time) error {
	if span.Start >= span.End {
		return nil // CheckRange says what is wrong with that
	}
	// The metric whose scope under way ends first sets the limit.
	endOfPresent := func(m *metric.Metric) int64 { return m.Scopes.At(now.Unix()).End }
	first := slices.MinFunc(metrics, func(a, b *metric.Metric) int { return cmp.Compare(endOfPresent(a), endOfPresent(b)) })
	limit := endOfPresent(first)

	// The range that CheckRange would name must not be refused in its turn.
	fit := widenForAll(span, metrics)
	if fit.End <= limit {
		return nil
	}
	problem := fmt.Sprintf("the range reaches into the future: the metric %s would pay for %ss from %s on, which have not begun",
		first.Name(), first.ScopeName(), report.Bound(utc(limit), first.Windows.Zone))
	if span.End <= limit {
		splitter := slices.IndexFunc(metrics, func(m *metric.Metric) bool { return widen(span, m) != span })
		problem = splits(metrics[splitter])
	}

	fit.End = lastCommonBound(limit, metrics)
	switch {
	case fit.Start < fit.End:
		return &RangeError{fmt.Sprintf("%s; %s", problem, useRange(first.Windows.Zone, fit))}
	case span.Start < limit:
		own := widen(window.Span{Start: span.Start, End: min(span.End, limit)}, first)
		return &RangeError{fmt.Sprintf("%s; no range from there fits all the metrics yet, so run them apart: for --metric %s, %s", problem, first.Name(), useRange(first.Windows.Zone, own))}
	}
	return &RangeError{fmt.Sprintf("%s; for the %s under way, %s", problem, first.ScopeName(), useRange(first.Windows.Zone, first.Scopes.At(now.Unix())))}
}

func splits(m *metric.Metric) string {
	return fmt.Sprintf("the range splits a %s of %v, which the metric %s needs whole", m.ScopeName(), m.Scopes.Size, m.Name())
}

func useRange(zone *time.Location, span window.Span) string {
	return fmt.Sprintf("use --from %s --to %s", report.Bound(utc(span.Start), zone), report.Bound(utc(span.End), zone))
}

// mostRounds bounds the search for a time at which the scopes of all the metrics
// meet. Weeks and months take a while.
const mostRounds = 1000

func widenForAll(span window.Span, metrics []*metric.Metric) window.Span {
	for range mostRounds {
		for _, m := range metrics {
			span = widen(span, m)
		}
	}
	return span
}

// lastCommonBound returns the latest time, up to t, at which a scope of every metric ends.
func lastCommonBound(t int64, metrics []*metric.Metric) int64 {
	for range mostRounds {
		for _, m := range metrics {
			t = m.Scopes.At(t).Start
		}
	}
	return t
}

func widen(span window.Span, m *metric.Metric) window.Span {
	return window.Span{Start: m.Scopes.At(span.Start).Start, End: m.Scopes.At(span.End - 1).End}
}
