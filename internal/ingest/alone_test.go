package ingest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

// effects counts everything that a batch passes on, or reports as dropped.
func effects(b *Batch, into map[string]int64) map[string]int64 {
	for _, e := range b.Events {
		into[fmt.Sprint(e)]++
	}
	labels := selected(b)
	for _, s := range b.Selections {
		for _, row := range s.Rows {
			into[fmt.Sprint(s.Metric.Name(), b.Events[row.Event], b.Cell(row, 0), labels[0])]++
			labels = labels[1:]
		}
		into["passed "+s.Metric.Name()] += s.Passed
	}
	for _, c := range b.Drops.Counts() {
		into[fmt.Sprint(c.Key)] += c.Events
	}
	return into
}

func TestWhatBecomesOfARowDependsOnNoOtherRow(t *testing.T) {
	r := router(t, "{field: ts, zone: Europe/London}",
		`where: "price > 0", `+byCountry+sumPrice,
		byCountry+"measures: [{name: t, kind: sum, field: tax, max_total: 9}, {name: p, kind: sum, field: price, max_total: 9}]",
		"group_by: [price], "+people)

	// Values that would tempt a reader to learn a date's order, a decimal mark or a type.
	names := []string{"id", "ts", "country", "price", "tax"}
	values := [][]string{
		{"1", "01", "2.0", "Ann@x.org", "b", "7", ""},
		{"2025-10-26 01:30", "2025-10-26 02:30", "2025-03-30 01:30", "2025-10-24", "1761442200", "1761442200000", "13/04/2025", "03/04/2025", "2099-01-01", "2025-02-30", ""},
		{"FR", " FR", "fr", "200", "", "a;b", "a\rb", "\xff"},
		{"1", "2.5", "2,5", "1,234", "1.234", "1,234.5", "-1", "NaN", "1e308", "NA", ""},
		{"1", "x", ""},
	}
	random := rand.New(rand.NewPCG(8, 8))
	cells := func(write func(name, value string) string) (out []string) {
		for i, name := range names {
			out = append(out, write(name, values[i][random.IntN(len(values[i]))]))
		}
		return out
	}
	for name, format := range map[string]struct {
		header string
		row    func() string
	}{
		"commas": {"id,ts,country,price,tax\n", func() string {
			return strings.Join(cells(func(_, v string) string { return `"` + v + `"` }), ",")
		}},
		"semicolons": {"id;ts;country;price;tax\n", func() string {
			return strings.Join(cells(func(_, v string) string { return v }), ";")
		}},
		"JSON Lines": {"", func() string {
			members := cells(func(k, v string) string { return `"` + k + `":"` + v + `"` })
			random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
			return "{" + strings.Join(members[random.IntN(2):], ",") + "}"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			input, alone := format.header, map[string]int64{}
			for range 200 {
				row := format.row()
				if random.IntN(6) == 0 { // cut short, as by a writer that crashed
					row = row[:2+random.IntN(len(row)-2)]
				}
				effects(collect(t, r, format.header+row+"\n"), alone)
				input += row + "\n"
			}
			b := collect(t, r, input)
			if len(b.Events) < 30 || len(b.Drops.Counts()) < 8 {
				t.Fatalf("the rows are too tame: %d events, and the drops %q", len(b.Events), dropped(b))
			}
			if together := effects(b, map[string]int64{}); !maps.Equal(together, alone) {
				t.Errorf("together: %v\nalone:    %v", together, alone)
			}
		})
	}
}
