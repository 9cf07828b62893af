package spans_test

import (
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Every span with small ends, empty and backward ones too, is checked against the times that it contains.
func TestOverlapAndMeetAgreeWithContains(t *testing.T) {
	all := []window.Span{spans.Always, spans.From(1)}
	for start := int64(-2); start <= 2; start++ {
		for end := int64(-2); end <= 2; end++ {
			all = append(all, window.Span{Start: start, End: end})
		}
	}
	for _, a := range all {
		for _, b := range all {
			meet := false
			for at := int64(-3); at <= 3; at++ {
				inBoth := a.Contains(at) && b.Contains(at)
				meet = meet || inBoth
				if got := spans.Overlap(a, b); got.Contains(at) != inBoth {
					t.Errorf("the overlap of %v and %v is %v, which is wrong at %d", a, b, got, at)
				}
			}
			if spans.Meet(a, b) != meet {
				t.Errorf("whether %v and %v meet: want %v", a, b, meet)
			}
		}
	}
}

func TestAlwaysAndFromHaveNoEnd(t *testing.T) {
	const far = 1 << 62
	if !spans.Always.Contains(-far) || !spans.Always.Contains(far) {
		t.Errorf("Always is %v", spans.Always)
	}
	if from := spans.From(5); from.Contains(4) || !from.Contains(5) || !from.Contains(far) {
		t.Errorf("From(5) is %v", from)
	}
}
