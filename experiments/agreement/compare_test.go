package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/sink"
)

func TestTheComparisonNoticesEachKindOfDifference(t *testing.T) {
	row := func(country string, value, margin float64) sink.Row {
		people := sink.Value{Value: value, Low: value - margin, High: value + margin}
		return sink.Row{Status: sink.Released, Group: map[string]string{"country": country}, Values: map[string]sink.Value{"people": people}}
	}
	exact := []exactRow{{"country": "FR", "people": 200.0}, {"country": "ES", "people": "100"}, {"country": "AD", "people": 1.0}}
	france := row("FR", 200, 1)
	spain := row("ES", 100, 1)
	for _, c := range []struct {
		rows []sink.Row
		want string
	}{
		{[]sink.Row{france, spain}, ""},
		{[]sink.Row{spain, france}, "out of order"},
		{[]sink.Row{france}, "the program has no row  | ES"},
		{[]sink.Row{france, spain, row("DE", 9, 1)}, "DuckDB has no row  | DE"},
		{[]sink.Row{france, row("ES", 100.5, 0.1)}, "and DuckDB 100"},
		{[]sink.Row{row("FR", 150, 99), row("ES", 150, 99)}, "the median error"},
		{[]sink.Row{france, {Status: sink.Released, Group: spain.Group}}, "lacks people"},
	} {
		_, err := compare(question{sql: "\nORDER BY"}, slices.Clone(c.rows), exact)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
