package release_test

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/release"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

func newStore(t *testing.T) *store.Store {
	s := Must(store.Open(store.Options{Dir: t.TempDir(), KeysDir: t.TempDir()}))
	t.Cleanup(func() { Check(t, s.Close()) })
	return s
}

func logIn(s *store.Store) *release.Log {
	return Must(release.Open(s, func() time.Time { return At("9h") }))
}

func ofSize(cells int) sink.Release {
	r := sink.Release{Metric: "m", Start: At("0h").UTC(), End: At("1h").UTC(), Status: sink.Released, GroupBy: []string{"g"}, Measures: []sink.Measure{{Name: "n"}}}
	for i := range cells {
		r.Cells = append(r.Cells, sink.Cell{Labels: []string{fmt.Sprint(i, "\n")}, Estimates: []sink.Estimate{{Value: float64(i), Scale: 0.3}}})
	}
	return r
}

// logWith returns a log to which a release has just been added.
func logWith(t *testing.T, s *store.Store, r sink.Release) *release.Log {
	l := logIn(s)
	b := s.NewBatch()
	l.Append(b, r, "f")
	Check(t, s.Commit(b))
	return l
}

func TestAReleaseOfAnySizeComesBackWhole(t *testing.T) {
	for _, cells := range []int{0, 3, 2000} {
		s := newStore(t)
		want := ofSize(cells)
		for _, l := range []*release.Log{logWith(t, s, want), logIn(s)} {
			latest, _, latestErr := l.Latest("m")
			paid, _, paidErr := l.PaidAt("m", "f", want.Start.Unix())
			followed, _, followErr := l.After(0, time.Time{})
			Equal(t, "the errors", []error{latestErr, paidErr, followErr}, []error{nil, nil, nil})
			Equal(t, "the release", append(followed, latest, paid), []sink.Release{want, want, want})
		}
	}
}

func TestALargeReleaseThatIsAllJSONStillOpens(t *testing.T) {
	s := newStore(t)
	want := ofSize(2000)
	b := s.NewBatch()
	key := "release/m/" + store.TimeKey(want.Start.Unix()) + "/" + store.TimeKey(want.End.Unix()) + "/0000000000000001"
	b.Seal(key, append([]byte(`{"fingerprint":"f","format":1,`), Must(json.Marshal(want))[1:]...), nil)
	b.Put("releases", 1)
	Check(t, s.Commit(b))

	got, _, err := logIn(s).Latest("m")
	Check(t, err)
	Equal(t, "the release", got, want)
}

func TestExpiryTakesAReleasesPartsAndItsReadersPassOverIt(t *testing.T) {
	s := newStore(t)
	l := logWith(t, s, ofSize(2000))
	Check(t, l.Browse("m", 0, math.MaxInt64, func(r paged.Release) (bool, error) {
		Check(t, l.Expire(At("10h")))
		_, err := r.Slice(0, 1)
		Contains(t, fmt.Sprint(err), "has just expired")
		return true, err
	}))
	Check(t, s.Scan(store.Prefix("cells/"), func(key string, _ []byte) error { return fmt.Errorf("%s is left", key) }))
}
