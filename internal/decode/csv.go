package decode

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/drop"
)

// table is what a CSV file's header says about its rows.
type table struct {
	delimiter string
	newline   byte
	names     []string
	named     int   // columns up to the last that has a name
	columns   []int // of each path, or -1
}

// csvParser reads rows under a header.
type csvParser struct {
	*table
	splitter
}

func (t *table) parser() *csvParser { return &csvParser{t, newSplitter(t.delimiter, len(t.names))} }

// parse splits the first row of data and checks it against the header.
func (p *csvParser) parse(data []byte) (length int, state rowState, reason drop.Reason) {
	length, state = p.split(data, p.newline)
	switch {
	case state != rowWhole:
		reason = drop.Malformed
	case len(p.cells) < p.named || len(p.cells) > len(p.names) && p.filled() > len(p.names):
		reason = drop.WrongColumns
	}
	return length, state, reason
}

func (p *csvParser) Project(record []byte, out []Value) drop.Reason {
	if _, _, reason := p.parse(record); reason != drop.None {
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
	if _, _, reason := p.parse(record); reason != drop.None {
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

// longestRow is how far a row is followed to find its end. One over MaxRecord is
// dropped, but whole, or the text in its quotes could forge events.
const longestRow = 16 << 20

// rowCutter finds where rows end.
type rowCutter struct {
	*scanner
	rows    *csvParser
	blank   string // the characters of an empty row
	headers headerCheck
	changed int64 // the line of a second header, with other columns
	open    int64 // the line of a quote whose end is out of reach
}

func (r *rowCutter) cut(c *Chunk, data []byte) (int, error) {
	used := r.cutLines(c, data, func(line, from []byte, size int) int {
		if bytes.IndexByte(line, '"') >= 0 {
			if _, state, _ := r.rows.parse(line); state == rowOpen {
				return r.cutLongRow(c, from, size)
			}
			if r.rows.filled() == 0 {
				return size
			}
		}
		if len(bytes.TrimLeft(line, r.blank)) > 0 {
			r.add(c, line)
		}
		return size
	})
	if r.changed > 0 {
		return 0, fmt.Errorf("line %d: a second header has other columns, or another order; split the file there", r.changed)
	}
	if r.open > 0 || r.skippedQuote {
		return 0, fmt.Errorf("line %d: a row with a quote does not end within 16 MiB, so the rows after it cannot be told from its text; close the quote, or remove the row", cmp.Or(r.open, r.line))
	}
	return used, nil
}

func (r *rowCutter) add(c *Chunk, row []byte) {
	if isHeader, same := r.headers.check(row); isHeader {
		if !same {
			r.changed = cmp.Or(r.changed, r.line)
		}
		return
	}
	record := Record{Data: row, Line: r.line}
	if longer(row, MaxRecord) {
		record = Record{Line: r.line, Fault: drop.TooLarge}
	}
	c.Records = append(c.Records, record)
}

// cutLongRow takes a row whose first line ends inside quotes. If the lines
// after it do not make a proper row of it, that line alone is bad.
func (r *rowCutter) cutLongRow(c *Chunk, data []byte, firstLine int) int {
	length, _, reason := r.rows.parse(data)
	if length == len(data) && !r.eof {
		if length > longestRow {
			r.open = r.line
		}
		return 0
	}
	if reason != drop.None {
		c.Records = append(c.Records, Record{Line: r.line, Fault: drop.Malformed})
		return firstLine
	}

	// Two stray quotes can make a proper row of the rows between them. Reading
	// those as rows would let quoted text forge events, so they are reported.
	r.add(c, data[:length])
	for inner := range bytes.SplitSeq(data[firstLine:length], []byte{r.newline}) {
		r.line++
		if _, _, reason := r.rows.parse(inner); reason == drop.None && r.rows.filled() > 1 {
			c.Records = append(c.Records, Record{Line: r.line, Fault: drop.QuotedRows})
		}
	}
	return min(length+1, len(data))
}
