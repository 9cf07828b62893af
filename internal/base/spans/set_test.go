package spans

import (
	"math/rand/v2"
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

func TestASetHoldsWhatAListOfMomentsWould(t *testing.T) {
	const moments = 30
	random := rand.New(rand.NewPCG(3, 4))
	anySpan := func() window.Span { return window.Span{Start: random.Int64N(moments), End: random.Int64N(moments)} }
	var set Set
	var held [moments]bool
	for range 2000 {
		span := anySpan()
		adds := random.IntN(2) == 0
		if adds {
			set = set.With(span)
		} else {
			set = set.Without(span)
		}
		asked := anySpan()
		gaps := set.Gaps(asked)
		for t0 := range int64(moments) {
			if span.Contains(t0) {
				held[t0] = adds
			}
			if set.Contains(t0) != held[t0] || gaps.Contains(t0) != (asked.Contains(t0) && !held[t0]) {
				t.Fatalf("at %d: the set is %v, and its gaps in %v are %v", t0, set, asked, gaps)
			}
		}
		for i := 1; i < len(set); i++ {
			if set[i-1].End >= set[i].Start {
				t.Fatalf("two spans of %v touch", set)
			}
		}
	}
}
