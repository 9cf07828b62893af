package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/window"
)

// Range is a stretch of event time.
type Range struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to" doc:"Not included"`
}

// Ranges converts spans.
func Ranges(all []window.Span) (ranges []Range) {
	for _, span := range all {
		ranges = append(ranges, Range{time.Unix(span.Start, 0).UTC(), time.Unix(span.End, 0).UTC()})
	}
	return ranges
}

// DescribeRanges writes the first few of some ranges, with their ends as --from and --to take them.
func DescribeRanges(ranges []Range, zone *time.Location) string {
	const most = 5
	var texts []string
	for _, r := range ranges[:min(len(ranges), most)] {
		texts = append(texts, fmt.Sprintf("from %s to %s", Bound(r.From, zone), Bound(r.To, zone)))
	}
	if len(ranges) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(ranges)-most))
	}
	return strings.Join(texts, ", ")
}

// Bound writes the start or the end of a range as --from and --to take it.
func Bound(t time.Time, zone *time.Location) string {
	local := t.In(zone)
	if hour, minute, second := local.Clock(); hour+minute+second == 0 {
		return local.Format(time.DateOnly)
	}
	return local.Format(time.RFC3339)
}

// Loads is which files a dataset with closing: load has had. It follows from the
// ranges that operators have named, and not from any event.
type Loads struct {
	Loaded  []Range    `json:"loaded,omitempty"`
	Waiting []Range    `json:"waiting,omitempty" doc:"Days that have ended, or that a later load has passed, and whose files have not come"`
	Skipped []Range    `json:"skipped,omitempty" doc:"What an operator has stopped waiting for"`
	Due     *time.Time `json:"due,omitempty" doc:"When the first file that is waited for is, or was, overdue"`
}

// IsOverdue reports whether any file that is waited for should have come by a time.
func (l Loads) IsOverdue(now time.Time) bool { return l.Due != nil && l.Due.Before(now) }
