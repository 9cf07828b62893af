// Package rows writes released rows as JSON Lines, CSV and tables, so that a
// label stays text wherever it ends up.
//
// Labels come from events, so anyone may have written them. None is written in a
// form that a spreadsheet would run or that a terminal would act on.
package rows

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// Columns is the groups and measures of some releases, in the order first met.
type Columns struct {
	Groups   []string `json:"groups"`
	Measures []string `json:"values"`
	Running  bool     `json:"running,omitempty"` // some are running totals, whose rows say since when
	Summed   bool     `json:"summed,omitempty"`  // the rows are sums of windows, some of which may have been suppressed
	// Learned is set if some bound is learned. A last column then names the values that
	// run low. Metrics with typed bounds never have it, so their columns stay as they are.
	Learned bool `json:"learned,omitempty"`

	Totals   bool     `json:"totals,omitempty"`   // some rows are for all groups together
	Sliding  bool     `json:"sliding,omitempty"`  // some windows overlap
	Formulas []string `json:"formulas,omitempty"` // those of Measures that are worked out from others

	// A reader's view of the releases can add these.
	Rest       bool `json:"rest,omitempty"`        // some rows are what the groups leave of a total
	OverGroups bool `json:"over_groups,omitempty"` // the rows are sums over groups
	Compared   bool `json:"compared,omitempty"`    // the rows are compared with earlier ones
}

// Join takes in the columns of other rows.
func (c *Columns) Join(other Columns) {
	c.Groups = union(c.Groups, other.Groups)
	c.Measures = union(c.Measures, other.Measures)
	c.Formulas = union(c.Formulas, other.Formulas)
	c.Running = c.Running || other.Running
	c.Summed = c.Summed || other.Summed
	c.Learned = c.Learned || other.Learned
	c.Totals = c.Totals || other.Totals
	c.Sliding = c.Sliding || other.Sliding
	c.Rest = c.Rest || other.Rest
	c.OverGroups = c.OverGroups || other.OverGroups
	c.Compared = c.Compared || other.Compared
}

func union(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Add takes in a release's columns.
func (c *Columns) Add(r sink.Release) {
	c.Running = c.Running || !r.Since.IsZero()
	c.Sliding = c.Sliding || r.Sliding
	c.Groups = union(c.Groups, r.GroupBy)
	for _, m := range r.Measures {
		if m.Hidden {
			continue
		}
		c.Learned = c.Learned || r.Unlearned || m.Bound != nil && m.Bound.Learned > 0
		if !slices.Contains(c.Measures, m.Name) {
			c.Measures = append(c.Measures, m.Name)
		}
		if m.Formula != nil && !slices.Contains(c.Formulas, m.Name) {
			c.Formulas = append(c.Formulas, m.Name)
		}
	}
	if r.Total != nil {
		c.Totals = true
		c.Add(*r.Total)
	}
}

// Header returns the names of a flat row's cells. One that is taken, as by a
// group called status, gets a prefix.
func (c Columns) Header() []string {
	header := []string{"metric", "start", "end", "status", "partial"}
	if c.Running {
		header = append(header, "since")
	}
	if c.Summed {
		header = append(header, "suppressed_windows")
	}
	if c.OverGroups {
		header = append(header, "summed_groups")
	}
	if c.Totals {
		header = append(header, "total")
	}
	if c.Rest {
		header = append(header, "rest")
	}
	if c.Compared {
		header = append(header, "comparison", "previous_start")
	}
	add := func(prefix, name string) {
		for slices.Contains(header, name) {
			name = prefix + name
		}
		header = append(header, name)
	}
	for _, name := range c.Groups {
		add("group_", name)
	}
	suffixes := []string{"", "_low", "_high"}
	if c.Compared {
		suffixes = append(suffixes, changeSuffixes...)
	}
	for _, name := range c.Measures {
		for _, suffix := range suffixes {
			add("value_", name+suffix)
		}
	}
	if c.Learned {
		add("row_", "runs_low")
	}
	return header
}

// Flat returns a row's cells: strings, a bool, numbers, and nil for what it lacks.
func (c Columns) Flat(row sink.Row) []any {
	cells := []any{row.Metric, row.Start.Format(time.RFC3339), row.End.Format(time.RFC3339), string(row.Status), row.Partial}
	if !row.Since.IsZero() {
		cells = append(cells, row.Since.Format(time.RFC3339))
	} else if c.Running {
		cells = append(cells, nil)
	}
	if c.Summed {
		cells = append(cells, float64(row.Missing))
	}
	if c.OverGroups {
		cells = append(cells, float64(row.Summed))
	}
	if c.Totals {
		cells = append(cells, row.Total)
	}
	if c.Rest {
		cells = append(cells, row.Rest)
	}
	if c.Compared {
		cells = append(cells, comparisonCells(row.Comparison)...)
	}
	for _, name := range c.Groups {
		if label, ok := row.Group[name]; ok {
			cells = append(cells, label)
		} else {
			cells = append(cells, nil)
		}
	}
	for _, name := range c.Measures {
		if v, ok := row.Values[name]; ok {
			cells = append(cells, v.Value, v.Low, v.High)
		} else {
			cells = append(cells, nil, nil, nil)
		}
		if c.Compared {
			cells = append(cells, changeCells(row.Comparison, name)...)
		}
	}
	if c.Learned {
		low := slices.DeleteFunc(slices.Clone(c.Measures), func(name string) bool { return !row.Bounds[name].RunsLow })
		cells = append(cells, strings.Join(low, " "))
	}
	return cells
}

func comparisonCells(c *sink.Comparison) []any {
	switch {
	case c == nil:
		return []any{nil, nil}
	case c.Start.IsZero():
		return []any{string(c.Status), nil}
	}
	return []any{string(c.Status), c.Start.Format(time.RFC3339)}
}

var changeSuffixes = []string{"_previous", "_previous_low", "_previous_high", "_difference", "_difference_low", "_difference_high", "_change"}

// changeCells returns a cell for each of changeSuffixes.
func changeCells(c *sink.Comparison, measure string) []any {
	if c != nil {
		if change, has := c.Values[measure]; has {
			before := change.Previous
			by := change.Difference
			return []any{before.Value, before.Low, before.High, by.Value, by.Low, by.High, string(change.Direction)}
		}
	}
	return make([]any, len(changeSuffixes))
}

// WriteCSV writes a header and a line for each row.
func WriteCSV(w io.Writer, c Columns, rows []sink.Row) error {
	// Unmarked, a total would pass for a group, and be added to the others.
	c.Totals = c.Totals || slices.ContainsFunc(rows, func(row sink.Row) bool { return row.Total })
	return StreamCSV(w, c, slices.Values(rows))
}

// StreamCSV is [WriteCSV] for rows that are too many to hold. The columns must say whether any is a total.
func StreamCSV(w io.Writer, c Columns, rows iter.Seq[sink.Row]) error {
	out := csv.NewWriter(w)
	line := c.Header()
	for i := range line {
		line[i] = Printable(Inert(line[i]))
	}
	_ = out.Write(line) // Error reports any failure
	for row := range rows {
		for i, cell := range c.Flat(row) {
			switch cell := cell.(type) {
			case string:
				line[i] = Printable(Inert(cell))
			case float64:
				line[i] = number(cell)
			case bool:
				line[i] = strconv.FormatBool(cell)
			default:
				line[i] = ""
			}
		}
		_ = out.Write(line)
	}
	out.Flush()
	return out.Error()
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// Where lists are written with semicolons, a spreadsheet starts a cell after each.
var afterSemicolon = regexp.MustCompile(`;[ "]*[-=+@＝＋－＠]`)

// Inert keeps a spreadsheet from running text as a formula.
func Inert(text string) string {
	if strings.IndexAny(text, "=+-@＝＋－＠") == 0 && !negativeNumber.MatchString(text) {
		text = "'" + text
	}
	return afterSemicolon.ReplaceAllStringFunc(text, func(start string) string { return ";'" + start[1:] })
}

// Printable spells out the characters that a terminal would act on.
func Printable(text string) string {
	text = strings.ToValidUTF8(text, "\ufffd") // a lone byte can be a control character too
	if !strings.ContainsFunc(text, acts) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if acts(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func acts(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// WriteJSONL writes a line for each row.
func WriteJSONL(w io.Writer, rows []sink.Row) error { return StreamJSONL(w, slices.Values(rows)) }

// StreamJSONL is [WriteJSONL] for rows that are too many to hold.
func StreamJSONL(w io.Writer, rows iter.Seq[sink.Row]) error {
	out := bufio.NewWriter(w)
	for row := range rows {
		line, err := json.Marshal(row)
		if err != nil {
			return err
		}
		for _, r := range string(line) { // JSON leaves some control characters as they are
			if r > '~' && acts(r) {
				hex := strconv.FormatInt(int64(0x10000+r), 16)[1:] // always four digits
				_, _ = out.WriteString(`\u` + hex)
			} else {
				_, _ = out.WriteRune(r)
			}
		}
		_ = out.WriteByte('\n') // Flush reports any failure
	}
	return out.Flush()
}

func number(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
