package drop

import (
	"reflect"
	"regexp"
	"testing"
)

func TestEveryReasonHasItsOwnCodeAndAnExplanation(t *testing.T) {
	code := regexp.MustCompile(`^[a-z_]+$`)
	taken := map[string]bool{}
	for r := None + 1; int(r) < len(words); r++ {
		if !code.MatchString(r.Code()) || taken[r.Code()] || r.String() == "" {
			t.Errorf("reason %d has the code %q and the explanation %q", r, r.Code(), r)
		}
		taken[r.Code()] = true
	}
}

func TestATallyCountsEveryDropAndKeepsTheFirstPlaces(t *testing.T) {
	noTime := Key{Reason: NoTime}
	badPrice := Key{BadNumber, "price", "sales"}
	var total, batch Tally
	for line := range int64(4) {
		batch.Reset()
		batch.Add(badPrice, Place{"a", line})
		batch.Add(badPrice, Place{"b", line})
		batch.AddMany(noTime, 10)
		batch.AddMany(Key{Reason: Late}, 0)
		total.Merge(&batch)
	}
	want := []*Count{{noTime, 40, nil}, {badPrice, 8, []Place{{"a", 0}, {"b", 0}, {"a", 1}, {"b", 1}, {"a", 2}}}}
	if got := total.Counts(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %d counts, the last %+v", len(got), got[len(got)-1])
	}
}
