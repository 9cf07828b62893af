package decode

import "bytes"

// splitter cuts a CSV row into cells.
//
// encoding/csv is not used because it cannot resume after a stray quote: it
// takes the rows that follow into the bad one.
type splitter struct {
	delimiter []byte // nil for runs of spaces and tabs
	width     int    // the header's cells
	cells     []cell
}

// spareCells is how many empty cells a row may have beyond the header's.
const spareCells = 1 << 14

type cell struct {
	raw    []byte
	quoted bool
}

type rowState uint8

const (
	rowWhole  rowState = iota
	rowOpen            // it ends inside quotes
	rowBroken          // text follows a closing quote
)

func newSplitter(delimiter string, width int) splitter {
	if delimiter == Whitespace {
		return splitter{width: width}
	}
	return splitter{delimiter: []byte(delimiter), width: width}
}

// text returns the cell without its quotes or the spaces around it.
func (c cell) text() []byte {
	if c.quoted && bytes.IndexByte(c.raw, '"') >= 0 {
		return bytes.TrimSpace(bytes.ReplaceAll(c.raw, []byte(`""`), []byte(`"`)))
	}
	return bytes.TrimSpace(c.raw)
}

// split fills s.cells from the first row of data, and returns the row's length.
// A row ends at a newline outside quotes.
func (s *splitter) split(data []byte, newline byte) (length int, state rowState) {
	s.cells = s.cells[:0]
	pos, lineEnd := 0, endOfLine(data, 0, newline)
	for len(s.cells) < s.width+spareCells {
		pos = s.skipSpaces(data, pos, lineEnd)
		if pos == lineEnd || data[pos] != '"' {
			n := s.cellLength(data[pos:lineEnd])
			if n > 0 || s.delimiter != nil {
				s.cells = append(s.cells, cell{raw: data[pos : pos+n]})
			}
			pos += n
		} else {
			end := closingQuote(data, pos+1)
			if end < 0 {
				return len(data), rowOpen
			}
			s.cells = append(s.cells, cell{data[pos+1 : end], true})
			if end > lineEnd {
				if len(s.cells) > s.width { // or each line of a file could be followed to its end
					return lineEnd, rowBroken
				}
				lineEnd = endOfLine(data, end, newline)
			}
			pos = s.skipSpaces(data, end+1, lineEnd)
			if pos < lineEnd && (s.delimiter == nil && pos == end+1 || !bytes.HasPrefix(data[pos:], s.delimiter)) {
				return lineEnd, rowBroken
			}
		}
		if pos == lineEnd {
			return lineEnd, rowWhole
		}
		pos += len(s.delimiter)
	}
	return lineEnd, rowBroken
}

func endOfLine(data []byte, from int, newline byte) int {
	if i := bytes.IndexByte(data[from:], newline); i >= 0 {
		return from + i
	}
	return len(data)
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\r' }

func (s *splitter) skipSpaces(data []byte, pos, end int) int {
	for pos < end && isSpace(data[pos]) && (s.delimiter == nil || data[pos] != s.delimiter[0]) {
		pos++
	}
	return pos
}

func (s *splitter) cellLength(data []byte) int {
	if s.delimiter != nil {
		if i := bytes.Index(data, s.delimiter); i >= 0 {
			return i
		}
		return len(data)
	}
	n := 0
	for n < len(data) && !isSpace(data[n]) {
		n++
	}
	return n
}

func closingQuote(data []byte, pos int) int {
	for {
		i := bytes.IndexByte(data[pos:], '"')
		if i < 0 {
			return -1
		}
		if pos += i; pos+1 == len(data) || data[pos+1] != '"' {
			return pos
		}
		pos += 2
	}
}

// filled returns the number of cells, leaving out empty ones at the end.
func (s *splitter) filled() int {
	n := len(s.cells)
	for n > 0 && len(s.cells[n-1].text()) == 0 {
		n--
	}
	return n
}
