package decode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// w3cNames gives the fields that every access log has the names that they have in the combined format.
var w3cNames = map[string]string{
	"c-ip":           "ip",
	"cs-username":    "user",
	"cs-method":      "method",
	"cs-uri-stem":    "path",
	"cs-uri-query":   "query",
	"cs-version":     "protocol",
	"sc-status":      "status",
	"sc-bytes":       "bytes",
	"cs(Host)":       "host",
	"cs(Referer)":    "referrer",
	"cs(User-Agent)": "user_agent",
	"cs(Cookie)":     "cookie",
}

var notInW3CName = regexp.MustCompile(`[^a-z0-9]+`)

// fromW3C returns a name that a formula can use, such as time_taken.
func fromW3C(identifier string) string {
	for known, name := range w3cNames {
		if strings.EqualFold(known, identifier) {
			return name
		}
	}
	return strings.Trim(notInW3CName.ReplaceAllString(strings.ToLower(identifier), "_"), "_")
}

// W3CIdentifier returns how a #Fields directive spells a field.
func W3CIdentifier(name string) string {
	for identifier, known := range w3cNames {
		if known == name {
			return identifier
		}
	}
	identifier := strings.ReplaceAll(fromW3C(name), "_", "-")
	if !isIdentifier(identifier) {
		return "x-" + identifier
	}
	return identifier
}

var (
	startsW3C    = regexp.MustCompile(`^((#(Version|Software|Date|Start-Date|End-Date|Remark):.*[\r\n])+#Fields:|#Fields: date time )`).Match
	isRemark     = regexp.MustCompile(`^#(Version|Software|Date|Start-Date|End-Date|Remark):`).Match
	isIdentifier = regexp.MustCompile(`^[A-Za-z][\w().-]*$`).MatchString
)

// w3cLayout is what one #Fields directive says of the lines under it.
type w3cLayout struct {
	names      []string // of each cell; "" for the date, where that is a part of the time
	columns    []int    // of each path, or -1
	date, time int      // their cells, or -1 unless there are both
}

// w3cLayouts is a file's different directives. A record ends in the number of its
// own. Each is set once, before any record that names it reaches a parser.
type w3cLayouts [256]*w3cLayout

// w3cCutter cuts the lines of the W3C extended log format, and follows its directives.
type w3cCutter struct {
	*scanner
	options Options
	layouts *w3cLayouts
	numbers map[string]byte // by directive
	current byte
	err     error
}

func openW3C(sc *scanner, head []byte, o Options) *Stream {
	w := &w3cCutter{scanner: sc, options: o, layouts: &w3cLayouts{}, numbers: map[string]byte{}}
	s := &Stream{Format: W3C, Delimiter: "\t", Decimal: o.Decimal}
	if bytes.HasPrefix(head, []byte("#Software: Microsoft")) {
		s.Delimiter = " "
	}
	s.next = func(c *Chunk) error { return sc.next(c, w.cut) }
	s.newParser = func() Parser { return &w3cParser{layouts: w.layouts} }
	return s
}

func (w *w3cCutter) cut(c *Chunk, data []byte) (int, error) {
	used := w.cutLines(c, data, func(line, from []byte, size int) int {
		if err := w.take(c, from[:len(line):size]); err != nil && w.err == nil {
			w.err = fmt.Errorf("line %d: %w", w.line, err)
		}
		return size
	})
	return used, w.err
}

// take reads a line, and may write over the byte that ended it.
func (w *w3cCutter) take(c *Chunk, line []byte) error {
	// Joined files leave byte-order marks, and IIS pads the file that it is writing.
	line = bytes.TrimPrefix(trimLogLine(line), []byte("\ufeff"))
	layout := w.layouts[w.current]
	if list, isDirective := bytes.CutPrefix(line, []byte("#Fields:")); isDirective {
		identifiers := strings.Fields(string(list))
		if len(identifiers) > 0 && !slices.ContainsFunc(identifiers, func(id string) bool { return !isIdentifier(id) }) {
			return w.direct(identifiers)
		}
		// Where a visitor's text comes first it can start like this, but the request's time is no identifier.
		if layout == nil || len(splitW3C(nil, line)) != len(layout.names) {
			return errors.New("the #Fields directive is not a list of names; mend it")
		}
	}
	switch {
	case len(line) == 0 || line[0] == '#' && (layout == nil || isRemark(line)):
	case layout == nil:
		return errors.New("no #Fields directive comes before the first request; put the log's first lines back, or correct input.format")
	default:
		c.Records = append(c.Records, Record{Data: append(line, w.current), Line: w.line})
	}
	return nil
}

// direct makes a directive the current one.
func (w *w3cCutter) direct(identifiers []string) error {
	key := strings.Join(identifiers, " ")
	if number, known := w.numbers[key]; known {
		w.current = number
		return nil
	}
	if len(w.numbers) == len(w.layouts) {
		return fmt.Errorf("the file has more than %d different #Fields directives; split it", len(w.layouts))
	}
	layout := &w3cLayout{date: -1, time: -1}
	for _, identifier := range identifiers {
		layout.names = append(layout.names, fromW3C(identifier))
	}
	if slices.Contains(layout.names, "date") && slices.Contains(layout.names, "time") {
		layout.date = slices.Index(layout.names, "date")
		layout.time = slices.Index(layout.names, "time")
		layout.names[layout.date] = ""
	}
	columns, missing, err := FindColumns(layout.names, w.options)
	if len(missing) > 0 {
		names := slices.DeleteFunc(layout.names, func(name string) bool { return name == "" })
		return fmt.Errorf("the log has no field %s; its fields are read as %s", QuoteColumns(missing), strings.Join(names, ", "))
	}
	layout.columns = columns
	w.current = byte(len(w.numbers))
	w.numbers[key] = w.current
	w.layouts[w.current] = layout
	return err
}

// splitW3C appends a line's cells. CloudFront parts them with tabs and IIS with
// spaces, and the first of either tells which, since the server wrote it.
func splitW3C(cells [][]byte, line []byte) [][]byte {
	delimiter := w3cDelimiter(line)
	for {
		end := bytes.IndexByte(line, delimiter)
		if end < 0 {
			return append(cells, line)
		}
		cells = append(cells, line[:end])
		line = line[end+1:]
	}
}

func w3cDelimiter(line []byte) byte { return cmp.Or(byteAt(line, bytes.IndexAny(line, " \t")), ' ') }

// w3cParser reads a line under the directive that it names.
type w3cParser struct {
	layouts *w3cLayouts

	// Of the last line:
	layout *w3cLayout
	cells  [][]byte
	tabbed bool
}

func (p *w3cParser) parse(record []byte) drop.Reason {
	line := record[:len(record)-1]
	p.layout = p.layouts[record[len(line)]]
	p.cells = splitW3C(p.cells[:0], line)
	p.tabbed = w3cDelimiter(line) == '\t'
	if len(p.cells) != len(p.layout.names) {
		return drop.WrongColumns
	}
	return drop.None
}

func (p *w3cParser) Project(record []byte, out []Value) drop.Reason {
	if reason := p.parse(record); reason != drop.None {
		return reason
	}
	for i, column := range p.layout.columns {
		out[i] = Value{}
		if column >= 0 {
			out[i] = p.value(column)
		}
		if !utf8.Valid(out[i].Text) {
			return drop.BadEncoding
		}
	}
	return drop.None
}

func (p *w3cParser) Whole(record []byte) (Node, drop.Reason) {
	if reason := p.parse(record); reason != drop.None {
		return Node{}, reason
	}
	row := Node{Value: Value{Kind: Object}}
	for column, name := range p.layout.names {
		if name != "" {
			row.Children = append(row.Children, Node{Name: name, Value: p.value(column)})
		}
	}
	return row, drop.None
}

func (p *w3cParser) value(column int) Value {
	cell := p.cells[column]
	switch name := p.layout.names[column]; {
	case column == p.layout.time && string(cell) != "-":
		// The format's times are in UTC, whatever the dataset's zone.
		return Value{Text, slices.Concat(p.cells[p.layout.date], []byte("T"), cell, []byte("Z"))}
	case p.tabbed:
		return logValue(cell, unescapePercents)
	case name == "user_agent" || name == "cookie" || name == "user": // in a URL a plus is itself
		return logValue(cell, func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("+"), space) })
	}
	return logValue(cell, func(text []byte) []byte { return text })
}
