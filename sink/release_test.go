package sink_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

func sales(status sink.Status, cells ...sink.Cell) sink.Release {
	start := time.Date(2026, time.March, 2, 10, 0, 0, 0, time.FixedZone("", 3600))
	return sink.Release{
		Metric: "sales", Dataset: "shop", Start: start, End: start.Add(time.Hour), Status: status,
		GroupBy: []string{"country"}, Measures: []sink.Measure{{Name: "buyers", Whole: true}}, Cells: cells,
	}
}

var (
	france = sink.Cell{Labels: []string{"FR"}, Estimates: []sink.Estimate{{Value: 910, Low: 892, High: 928, Scale: 6, Draws: 1}}}
	spain  = sink.Cell{Labels: []string{"ES"}}
)

func TestRowsHaveOneShape(t *testing.T) {
	const (
		head   = `{"metric":"sales","start":"2026-03-02T09:00:00Z","end":"2026-03-02T10:00:00Z","status":`
		values = `"values":{"buyers":{"value":910,"low":892,"high":928}}}`
	)
	partial := sales(sink.Released, sink.Cell{Estimates: france.Estimates})
	partial.Partial, partial.GroupBy = true, nil
	for _, c := range []struct {
		release sink.Release
		want    string
	}{
		{sales(sink.Released, spain, france), head + `"suppressed","group":{"country":"ES"}},` + head + `"released","group":{"country":"FR"},` + values},
		{partial, head + `"released","partial":true,` + values},
		{sales(sink.Suppressed), head + `"suppressed"}`},
		{sales(sink.Exhausted), head + `"exhausted"}`},
		{sales(sink.Lost), head + `"lost"}`},
	} {
		if got, err := json.Marshal(c.release.Rows()); string(got) != "["+c.want+"]" {
			t.Errorf("got  %s (%v)\nwant [%s]", got, err, c.want)
		}
	}
}

// Releases outlive the program that stored them, so these names cannot change.
func TestAStoredReleaseIsReadBackWhole(t *testing.T) {
	const stored = `{"metric":"sales","dataset":"shop","start":"2026-03-02T09:00:00Z","end":"2026-03-02T10:00:00Z",
		"status":"released","partial":true,"group_by":["country"],"renoise":0.25,
		"measures":[{"name":"buyers","whole":true,"within":[0,1000]}],
		"cells":[{"l":["ES"]},{"l":["FR"],"e":[{"v":910,"l":892,"h":928,"s":6,"n":1}]}]}`
	want := sales(sink.Released, spain, france)
	want.Start, want.End, want.Partial, want.Renoise = want.Start.UTC(), want.End.UTC(), true, 0.25
	want.Measures[0].Within = &[2]float64{0, 1000}

	var got sink.Release
	if err := json.Unmarshal([]byte(stored), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v (%v)\nwant %+v", got, err, want)
	}
}
