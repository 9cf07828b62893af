package rows_test

import (
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

func TestATotalASlidingWindowAndAFormulaWithNoValue(t *testing.T) {
	counts := func(sales, views float64) []sink.Estimate {
		return []sink.Estimate{{Value: sales, Low: sales - 3, High: sales + 3}, {Value: views, Low: views - 3, High: views + 3}, {}}
	}
	total := sink.Release{
		Metric: "m", Start: time.Unix(0, 0), End: time.Unix(30*86400, 0), Status: sink.Released, Sliding: true,
		Measures: []sink.Measure{
			{Name: "sales", Hidden: true}, {Name: "views"},
			{Name: "rate", Formula: &sink.Formula{Operator: "/", Operands: []sink.Formula{{Name: "sales"}, {Name: "views"}}}},
		},
		Cells: []sink.Cell{{Estimates: counts(40, 10_000)}},
	}
	release := total
	release.GroupBy = []string{"page"}
	release.Cells = []sink.Cell{{Labels: []string{"(all)"}, Estimates: counts(1, 2)}}
	release.Total = &total
	var columns rows.Columns
	columns.Add(release)

	var table, csv strings.Builder
	Check(t, rows.WriteTable(&table, columns, release.Rows(), time.UTC))
	Equal(t, "the table", table.String(), `start       end         page   status                views     rate
1970-01-01  1970-01-31  (all)  released              2 ±3      -
1970-01-01  1970-01-31  (all)  released, all groups  10000 ±3  0.004 ±0.000301
- rate has no value where its divisor could be 0, or where a value that it reads is missing.
`)
	Check(t, rows.WriteCSV(&csv, rows.Columns{Groups: columns.Groups, Measures: columns.Measures}, release.Rows()))
	Contains(t, csv.String(), "partial,total,page,views,views_low,views_high,rate,", "false,false,(all),2,-1,5,,,\n", "false,true,,10000,")
}
