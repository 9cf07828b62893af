package sink_test

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// A declared group with too few people is listed, but has no values.
func ExampleRelease_Rows() {
	start := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	release := sink.Release{
		Metric: "sales", Start: start, End: start.Add(time.Hour), Status: sink.Released,
		GroupBy:  []string{"country"},
		Measures: []sink.Measure{{Name: "buyers", Whole: true}},
		Cells: []sink.Cell{
			{Labels: []string{"ES"}},
			{Labels: []string{"FR"}, Estimates: []sink.Estimate{{Value: 910, Low: 892, High: 928, Scale: 6, Draws: 1}}},
		},
	}
	for _, row := range release.Rows() {
		if err := json.NewEncoder(os.Stdout).Encode(row); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// {"metric":"sales","start":"2026-03-02T09:00:00Z","end":"2026-03-02T10:00:00Z","status":"suppressed","group":{"country":"ES"}}
	// {"metric":"sales","start":"2026-03-02T09:00:00Z","end":"2026-03-02T10:00:00Z","status":"released","group":{"country":"FR"},"values":{"buyers":{"value":910,"low":892,"high":928}}}
}

// Answers differ, but a reader who averages them learns only the release.
func ExampleRelease_Renoised() {
	release := sink.Release{
		Renoise:  0.25,
		Measures: []sink.Measure{{Name: "buyers", Whole: true}},
		Cells:    []sink.Cell{{Estimates: []sink.Estimate{{Value: 910, Low: 892, High: 928, Scale: 6, Draws: 1}}}},
	}
	const reads = 2000 // enough that the average is off less than once in a billion runs
	var total float64
	for range reads {
		total += release.Renoised()[0].Values["buyers"].Value
	}
	fmt.Printf("%.0f\n", total/reads)
	// Output: 910
}
