package rows_test

import (
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

func TestATotalThatRunsLowIsMarkedAndALackingOneKeepsItsColumn(t *testing.T) {
	columns := rows.Columns{Measures: []string{"views", "spent"}}
	release := sink.Release{
		Metric: "m", Start: time.Unix(0, 0), End: time.Unix(86400, 0), Status: sink.Released,
		Measures: []sink.Measure{{Name: "spent", Bound: &sink.Bound{Learned: 250, Passed: 0.07, RunsLow: true}}},
		Cells:    []sink.Cell{{Estimates: []sink.Estimate{{Value: 900, Low: 850, High: 950}}}},
	}
	columns.Add(release)

	var table, csv strings.Builder
	Check(t, rows.WriteTable(&table, columns, release.Rows(), time.UTC))
	Equal(t, "the table", table.String(), `start       status    views  spent
1970-01-01  released  -      900 ±50 *
* spent runs low: up to 7% of people passed its learned bound of 250, and count only up to it.
`)
	Check(t, rows.WriteCSV(&csv, columns, release.Rows()))
	Contains(t, csv.String(), "spent_high,runs_low\n", "false,,,,900,850,950,spent\n")

	release.Measures[0].Bound.Learned = 0
	var typed rows.Columns
	typed.Add(release)
	Equal(t, "the columns of a typed metric", strings.Join(typed.Header(), ","), "metric,start,end,status,partial,spent,spent_low,spent_high")
}
