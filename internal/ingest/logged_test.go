package ingest

import (
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// The engine makes room in the log by SelectedBytes, which counts a long key once.
func TestALongKeyIsLoggedOnceHoweverManyEventsHaveIt(t *testing.T) {
	keys := []string{strings.Repeat("a", 1000), "short", strings.Repeat("b", 1001)}
	digest := func(key []byte) uint64 { return uint64(len(key)) }
	b := &Batch{Selections: []Selection{{Metric: &metric.Metric{}}}}
	s := &b.Selections[0]
	for i := range int32(300) {
		key := []byte(keys[i%3])
		b.Events = append(b.Events, Event{Time: int64(i)})
		b.addGroup(digest(key), append(b.keys, key...))
		s.Rows = append(s.Rows, Row{Event: i, Group: i})
	}
	used := slices.Repeat([]bool{true}, len(s.Rows))
	used[0] = false // the first to have its key

	logged := b.AppendLogged(nil, []Logged{{Name: "m", Selection: s, Used: used}})
	if len(logged) > b.SelectedBytes() {
		t.Errorf("selections of %d bytes are logged as %d", b.SelectedBytes(), len(logged))
	}
	read, _, err := ReadLogged(&wire.Reader{Buf: logged}, digest)
	if err != nil || len(read.Selections[0].Rows) != 299 {
		t.Fatalf("got %v and %v", read, err)
	}
	for _, row := range read.Selections[0].Rows {
		i := read.Events[row.Event].Time
		if g := read.Group(row); string(g.Key) != keys[i%3] || g.Digest != digest(g.Key) {
			t.Fatalf("event %d came back in the group %.5q, with the digest %d", i, g.Key, g.Digest)
		}
	}
}
