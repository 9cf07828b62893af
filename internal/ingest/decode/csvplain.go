package decode

import (
	"bytes"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/vector"
)

// plainRow splits rows of the commonest kind. Such a row has just the header's cells
// and no backslash, and its quotes only wrap whole cells. So it fits the header under
// the first way of quoting that is tried, and needs none of a [splitter]'s care.
type plainRow struct {
	delimiter []byte
	cells     []extent // one for each of the header's, without their quotes
	isASCII   bool     // the row is known to be
	marks     vector.Marks
}

type extent struct{ start, end int }

// split reports whether a row is plain, and if so finds its cells.
func (p *plainRow) split(row []byte) bool {
	if len(p.delimiter) != 1 {
		return false
	}
	delimiter := p.delimiter[0]
	if len(row) > 0 && row[len(row)-1] == '\r' {
		row = row[:len(row)-1]
	}
	p.isASCII = p.marks.Find(row, delimiter, '"', '\\')
	start := 0
	for i := range p.cells {
		cell := &p.cells[i]
		end := p.marks.Next()
		*cell = extent{start, end}
		if end == start && row[end] == '"' {
			closing := p.closingQuote(row, delimiter)
			end = p.marks.Next()
			if closing < 0 || closing+1 != end && closing+1 != len(row) {
				return false
			}
			*cell = extent{start + 1, closing}
		} else if end < 0 {
			cell.end = len(row)
		}
		if end < 0 {
			return i == len(p.cells)-1
		}
		if row[end] != delimiter {
			return false
		}
		start = end + 1
	}
	return false
}

// closingQuote passes over the delimiters in a quoted cell. It returns -1 unless a quote comes next.
func (p *plainRow) closingQuote(row []byte, delimiter byte) int {
	at := p.marks.Next()
	for at >= 0 && row[at] == delimiter {
		at = p.marks.Next()
	}
	if at < 0 || row[at] != '"' {
		return -1
	}
	return at
}

// text returns a cell of the row that was last split, without the spaces around it.
func (p *plainRow) text(row []byte, column int) []byte {
	text := row[p.cells[column].start:p.cells[column].end]
	if len(text) > 0 && isVisible(text[0]) && isVisible(text[len(text)-1]) { // spares most cells a call
		return text
	}
	return bytes.TrimSpace(text)
}

// isFilled reports whether any cell of the row that was last split has text.
func (p *plainRow) isFilled(row []byte) bool {
	for column := range p.cells {
		if len(p.text(row, column)) > 0 {
			return true
		}
	}
	return false
}

// isVisible reports whether a byte is ASCII, and neither a space nor a control character.
func isVisible(b byte) bool { return b-'!' <= '~'-'!' }
