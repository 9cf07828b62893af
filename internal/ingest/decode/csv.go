package decode

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// table is what a CSV file's header says about its rows.
type table struct {
	delimiter string
	newline   byte
	names     []string
	named     int   // columns up to the last that has a name
	columns   []int // of each path, or -1

	strayQuotes bool // a quote with no partner on its line may be text
}

// csvParser reads rows under a header.
type csvParser struct {
	*table
	splitter
	plain plainRow
}

func (t *table) parser() *csvParser {
	s := newSplitter(t.delimiter, len(t.names))
	return &csvParser{t, s, plainRow{delimiter: s.delimiter, cells: make([]extent, len(t.names))}}
}

// parse splits a row, by the first way of quoting under which it fits the header.
// Each row settles that for itself, so no row has a say in how another is read.
func (p *csvParser) parse(row []byte) drop.Reason {
	reason := p.parseAs(doubled, row)
	hasBackslash := bytes.IndexByte(row, '\\') >= 0
	looksEscaped := hasBackslash && p.hasEscapedQuote()
	if reason == drop.None && !looksEscaped {
		return drop.None
	}
	// In TSV a backslash before a tab ends a path, and escapes nothing.
	mayEscape := hasBackslash && (!p.isTabbed() || bytes.Contains(row, []byte(`\"`)))
	if mayEscape && p.parseAs(backslashed, row) == drop.None {
		return drop.None
	}
	if p.strayQuotes && reason != drop.None {
		return p.parseAs(unescaped, row)
	}
	return p.parseAs(doubled, row) // again, for its cells
}

// parseAs splits a row one way, and checks it against the header.
func (p *csvParser) parseAs(style quoting, row []byte) drop.Reason {
	length, state := p.split(row, p.newline, style)
	switch {
	case state != rowWhole || length < len(row):
		return drop.Malformed
	case !p.fitsHeader():
		return drop.WrongColumns
	}
	return drop.None
}

// fitsHeader reports whether the row last split has a cell for each named column,
// and nothing but empty cells beyond the header's.
func (p *csvParser) fitsHeader() bool {
	return len(p.cells) >= p.named && (len(p.cells) <= len(p.names) || p.filled() <= len(p.names))
}

// hasEscapedQuote reports whether a cell with no quotes around it holds \". A
// writer that doubles quotes would have quoted it. In TSV it is just text.
func (p *csvParser) hasEscapedQuote() bool {
	return !p.isTabbed() && slices.ContainsFunc(p.cells, func(c cell) bool {
		return !c.quoted && bytes.Contains(c.raw, []byte(`\"`))
	})
}

func (p *csvParser) Project(record []byte, out []Value) drop.Reason {
	if !p.plain.split(record) {
		return p.projectAny(record, out)
	}
	for i, column := range p.columns {
		var text []byte
		if column >= 0 {
			text = p.plain.text(record, column)
		}
		if len(text) == 0 {
			out[i] = Value{}
			continue
		}
		out[i] = Value{Text, text}
		if !p.plain.isASCII && !utf8.Valid(text) {
			return drop.BadEncoding
		}
	}
	return drop.None
}

// projectAny is Project for a row that need not be plain.
func (p *csvParser) projectAny(record []byte, out []Value) drop.Reason {
	if reason := p.parse(record); reason != drop.None {
		return reason
	}
	for i, column := range p.columns {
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

func (p *csvParser) Whole(record []byte) (Node, drop.Reason) {
	if reason := p.parse(record); reason != drop.None {
		return Node{}, reason
	}
	row := Node{Value: Value{Kind: Object}}
	for column, name := range p.names[:p.named] {
		row.Children = append(row.Children, Node{Name: name, Value: p.value(column)})
	}
	return row, drop.None
}

func (p *csvParser) value(column int) Value {
	if text := p.cells[column].text(); len(text) > 0 {
		return Value{Text, text}
	}
	return Value{}
}
