package rows

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// WriteTable writes rows for a person to read, with times in the given zone.
func WriteTable(w io.Writer, c Columns, rows []sink.Row, zone *time.Location) error {
	return StreamTable(w, c, slices.Values(rows), zone)
}

// StreamTable is [WriteTable] for rows that are too many to hold. It reads them three times.
func StreamTable(w io.Writer, c Columns, rows iter.Seq[sink.Row], zone *time.Location) error {
	layout := time.DateOnly
	notes := footnotes{worst: map[string]sink.Bound{}, undefined: map[string]bool{}}
	for row := range rows {
		if !midnight(row.Start.In(zone)) || !midnight(row.End.In(zone)) {
			layout = "2006-01-02 15:04:05 MST"
		}
		notes.add(c, row)
	}
	lines := func(yield func([]string) bool) {
		if !yield(c.tableHeader()) {
			return
		}
		for row := range rows {
			if !yield(c.tableLine(row, zone, layout)) {
				return
			}
		}
	}
	if err := streamGrid(w, lines); err != nil {
		return err
	}
	_, err := io.WriteString(w, notes.text(c))
	return err
}

func (c Columns) tableHeader() []string {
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
	return header
}

func (c Columns) tableLine(row sink.Row, zone *time.Location, layout string) []string {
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
	return line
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

// footnotes gathers what is said under a table.
type footnotes struct {
	worst     map[string]sink.Bound // of each measure that runs low in any row
	undefined map[string]bool       // the formulas that have no value in a row that has others
}

func (f footnotes) add(c Columns, row sink.Row) {
	for name, b := range row.Bounds {
		if b.RunsLow && b.Passed >= f.worst[name].Passed {
			f.worst[name] = b
		}
	}
	for _, name := range c.Formulas {
		if _, has := row.Values[name]; !has && row.Status == sink.Released {
			f.undefined[name] = true
		}
	}
}

func (f footnotes) text(c Columns) string {
	var notes strings.Builder
	for _, name := range c.Measures {
		worst := f.worst[name]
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
	for _, name := range c.Formulas {
		if f.undefined[name] {
			fmt.Fprintf(&notes, "- %s has no value where its divisor could be 0, or where a value that it reads is missing.\n", Printable(name))
		}
	}
	return notes.String()
}

// WriteGrid writes text in aligned columns. The first line is the header.
func WriteGrid(w io.Writer, lines [][]string) error { return streamGrid(w, slices.Values(lines)) }

// streamGrid reads the lines twice: to measure the columns, and to write them.
func streamGrid(w io.Writer, lines iter.Seq[[]string]) error {
	const gap = 2
	var widths []int
	for line := range lines {
		for i, cell := range line {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(Printable(cell))+gap)
		}
	}
	out := bufio.NewWriter(w)
	for line := range lines {
		text := out.AvailableBuffer()
		for i, cell := range line {
			text = fmt.Appendf(text, "%-*s", widths[i], Printable(cell))
		}
		_, _ = out.Write(append(bytes.TrimRight(text, " "), '\n')) // Flush reports any failure
	}
	return out.Flush()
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
