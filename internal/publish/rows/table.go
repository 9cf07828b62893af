package rows

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// WriteTable writes rows for a person to read, with times in the given zone.
func WriteTable(w io.Writer, c Columns, rows []sink.Row, zone *time.Location) error {
	layout := time.DateOnly
	if slices.ContainsFunc(rows, func(r sink.Row) bool { return !midnight(r.Start.In(zone)) || !midnight(r.End.In(zone)) }) {
		layout = "2006-01-02 15:04:05 MST"
	}
	times := []string{"start"}
	if c.Sliding { // the next row's start does not tell where this one ends
		times = append(times, "end")
	}
	header := slices.Concat(times, c.Groups, []string{"status"})
	for _, name := range c.Measures {
		header = append(header, name)
		if c.Compared {
			header = append(header, "change")
		}
	}
	lines := [][]string{header}
	for _, row := range rows {
		line := []string{row.Start.In(zone).Format(layout)}
		if c.Sliding {
			line = append(line, row.End.In(zone).Format(layout))
		}
		for _, name := range c.Groups {
			if row.Total {
				line = append(line, "(all)")
			} else if row.Rest {
				line = append(line, "(rest)")
			} else if label, ok := row.Group[name]; ok {
				line = append(line, cmp.Or(label, "(empty)"))
			} else {
				line = append(line, "-")
			}
		}
		line = append(line, statusCell(row))
		for _, name := range c.Measures {
			line = append(line, valueCell(row, name))
			if c.Compared {
				line = append(line, changeCell(row.Comparison, name))
			}
		}
		lines = append(lines, line)
	}
	if err := WriteGrid(w, lines); err != nil {
		return err
	}
	_, err := io.WriteString(w, footnotes(c.Measures, rows)+undefined(c.Formulas, rows))
	return err
}

func statusCell(row sink.Row) string {
	status := string(row.Status)
	if row.Total { // a group could be labelled (all) too
		status += ", all groups"
	}
	if row.Rest {
		status += ", the other groups"
	}
	if !row.Since.IsZero() {
		status += ", running total"
	}
	if row.Partial {
		status += ", partial"
	}
	if row.Missing > 0 {
		status += fmt.Sprintf(", hidden in %d of its windows", row.Missing)
	}
	return status
}

// changeCell says how a value differs from the earlier one, and whether that is more than noise.
func changeCell(c *sink.Comparison, measure string) string {
	if c == nil {
		return "-"
	}
	change, isCompared := c.Values[measure]
	if !isCompared {
		return "-"
	}
	return withMargin(change.Difference) + ", " + strings.ReplaceAll(string(change.Direction), "_", " ")
}

// lowMark follows a value that runs low, and starts its footnote.
const lowMark = "*"

func valueCell(row sink.Row, measure string) string {
	v, ok := row.Values[measure]
	switch {
	case !ok && row.Status == sink.Released:
		return "-"
	case !ok:
		return ""
	case row.Bounds[measure].RunsLow:
		return withMargin(v) + " " + lowMark
	}
	return withMargin(v)
}

// footnotes returns a line for each measure that runs low in any row.
func footnotes(measures []string, rows []sink.Row) string {
	var notes strings.Builder
	for _, name := range measures {
		var worst sink.Bound
		for _, row := range rows {
			if b := row.Bounds[name]; b.RunsLow && b.Passed >= worst.Passed {
				worst = b
			}
		}
		if !worst.RunsLow {
			continue
		}
		who := "some people"
		if worst.Passed > 0 {
			who = fmt.Sprintf("up to %.3g%% of people", 100*worst.Passed)
		}
		bound := "a bound"
		if worst.Learned > 0 {
			bound = "its learned bound of " + number(worst.Learned)
		}
		fmt.Fprintf(&notes, "%s %s runs low: %s passed %s, and count only up to it.\n", lowMark, Printable(name), who, bound)
	}
	return notes.String()
}

// undefined returns a line for each formula that has no value in a row that has others.
func undefined(formulas []string, rows []sink.Row) string {
	var notes strings.Builder
	for _, name := range formulas {
		lacksIt := func(row sink.Row) bool {
			_, has := row.Values[name]
			return !has && row.Status == sink.Released
		}
		if slices.ContainsFunc(rows, lacksIt) {
			fmt.Fprintf(&notes, "- %s has no value where its divisor could be 0, or where a value that it reads is missing.\n", Printable(name))
		}
	}
	return notes.String()
}

// WriteGrid writes text in aligned columns. The first line is the header.
func WriteGrid(w io.Writer, lines [][]string) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		cells := make([]string, max(len(lines[0]), len(line)))
		for i, cell := range line {
			cells[i] = Printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	err := table.Flush()
	for line := range strings.Lines(text.String()) {
		if err == nil {
			_, err = io.WriteString(w, strings.TrimRight(line, " \n")+"\n")
		}
	}
	return err
}

func midnight(t time.Time) bool { return t.Hour()+t.Minute()+t.Second() == 0 }

// withMargin writes an interval with ± only if its sides differ by no more than
// rounding, and then so that the margin takes in both ends.
func withMargin(v sink.Value) string {
	below := v.Value - v.Low
	above := v.High - v.Value
	if math.Abs(above-below) > 0.01*(above+below) {
		return fmt.Sprintf("%s (%s to %s)", number(v.Value), number(v.Low), number(v.High))
	}
	return number(v.Value) + " ±" + number(roundUp(max(above, below)))
}

// roundUp rounds a margin up to three digits, or to a whole number if it has more.
func roundUp(margin float64) float64 {
	if margin <= 0 {
		return 0
	}
	unit := math.Pow10(max(0, 2-int(math.Floor(math.Log10(margin)))))
	const slack = 1e-6 // for the error of the subtraction that gave the margin
	return math.Ceil(margin*unit-slack) / unit
}
