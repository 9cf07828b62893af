package engine

import (
	"fmt"
	"time"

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
	fit := span
	for range 1000 { // weeks and months take a while to meet
		for _, m := range metrics {
			fit = widen(fit, m)
		}
	}
	show := func(t int64) string {
		local := time.Unix(t, 0).In(splitter.Windows.Zone)
		if h, m, s := local.Clock(); h+m+s == 0 {
			return local.Format(time.DateOnly)
		}
		return local.Format(time.RFC3339)
	}
	return &RangeError{fmt.Sprintf("the range splits a %s of %v, which the metric %s needs whole; use --from %s --to %s",
		splitter.ScopeName(), splitter.Scopes.Size, splitter.Name(), show(fit.Start), show(fit.End))}
}

func widen(span window.Span, m *metric.Metric) window.Span {
	return window.Span{Start: m.Scopes.At(span.Start).Start, End: m.Scopes.At(span.End - 1).End}
}
