package decode

import (
	"bytes"
	"strings"
)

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
	raw     []byte
	quoted  bool
	escaped bool // a backslash in it may be an escape
}

// quoting is one way in which programs write a quote inside a cell.
type quoting uint8

const (
	doubled     quoting = iota // "5"" disk", as in RFC 4180
	backslashed                // "5\" disk", or 5\" disk
	unescaped                  // a quote is text, unless a pair of them wraps a whole cell on one line
)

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
	if c.escaped {
		return bytes.TrimSpace(c.unescape())
	}
	if c.quoted && bytes.IndexByte(c.raw, '"') >= 0 {
		return bytes.TrimSpace(bytes.ReplaceAll(c.raw, []byte(`""`), []byte(`"`)))
	}
	return bytes.TrimSpace(c.raw)
}

// unescape undoes the escapes of quotes, backslashes and the usual delimiters.
// Any other backslash is text, as in \N and C:\temp.
func (c cell) unescape() []byte {
	text := make([]byte, 0, len(c.raw))
	for i := 0; i < len(c.raw); i++ {
		b := c.raw[i]
		next := byteAt(c.raw, i+1)
		if b == '\\' && strings.IndexByte("\"\\,;|", next) >= 0 || b == '"' && next == '"' {
			i++
		}
		text = append(text, c.raw[i])
	}
	return text
}

// split fills s.cells from the first row of data, and returns the row's length.
// A row ends at a newline outside quotes.
func (s *splitter) split(data []byte, newline byte, style quoting) (length int, state rowState) {
	s.cells = s.cells[:0]
	pos := 0
	lineEnd := endOfLine(data, 0, newline)
	for len(s.cells) < s.width+spareCells {
		pos = s.skipSpaces(data, pos, lineEnd)
		quoted := pos < lineEnd && data[pos] == '"'
		if quoted && style == unescaped {
			quoted = s.wrapsCell(data[pos:lineEnd])
		}
		if !quoted {
			n := s.cellLength(data[pos:lineEnd])
			if style == backslashed {
				n = s.escapedCellLength(data[pos:lineEnd])
			}
			if n < 0 {
				return lineEnd, rowBroken
			}
			if n > 0 || s.delimiter != nil {
				s.cells = append(s.cells, cell{raw: data[pos : pos+n], escaped: style == backslashed})
			}
			pos += n
		} else {
			end := closingQuote(data, pos+1, style)
			if end < 0 {
				return len(data), rowOpen
			}
			s.cells = append(s.cells, cell{raw: data[pos+1 : end], quoted: true, escaped: style == backslashed})
			if end > lineEnd {
				if len(s.cells) > s.width { // or each line of a file could be followed to its end
					return lineEnd, rowBroken
				}
				lineEnd = endOfLine(data, end, newline)
			}
			pos = s.skipSpaces(data, end+1, lineEnd)
			if !s.endsCell(data[:lineEnd], end, pos) {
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

// endsCell reports whether a cell may end at a quote, given where the spaces after that end.
func (s *splitter) endsCell(line []byte, quote, next int) bool {
	if next == len(line) {
		return true
	}
	switch len(s.delimiter) {
	case 0:
		return next > quote+1
	case 1: // spares most cells a call
		return line[next] == s.delimiter[0]
	}
	return bytes.HasPrefix(line[next:], s.delimiter)
}

// wrapsCell reports whether the quote that starts the rest of a line has a
// partner that ends the cell. Among tabs that must come before the next one:
// titles hold quotes far more often than cells hold tabs.
func (s *splitter) wrapsCell(rest []byte) bool {
	if s.isTabbed() {
		rest = rest[:s.cellLength(rest)]
	}
	end := closingQuote(rest, 1, doubled)
	return end >= 0 && s.endsCell(rest, end, s.skipSpaces(rest, end+1, len(rest)))
}

func (s *splitter) isTabbed() bool { return string(s.delimiter) == "\t" }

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

// escapedCellLength is cellLength where a backslash escapes the next byte. It
// returns -1 at a quote with none before it, which no such writer would leave.
func (s *splitter) escapedCellLength(data []byte) int {
	for n := 0; n < len(data); n++ {
		switch {
		case data[n] == '\\':
			n++
		case data[n] == '"':
			return -1
		case s.delimiter == nil && isSpace(data[n]), s.delimiter != nil && bytes.HasPrefix(data[n:], s.delimiter):
			return n
		}
	}
	return len(data)
}

// closingQuote returns where the quoted text that starts at pos ends, or -1.
func closingQuote(data []byte, pos int, style quoting) int {
	for {
		i := bytes.IndexByte(data[pos:], '"')
		if i < 0 {
			return -1
		}
		quote := pos + i
		switch {
		case style == backslashed && endsInEscape(data[pos:quote]):
			pos = quote + 1
		case byteAt(data, quote+1) == '"':
			pos = quote + 2
		default:
			return quote
		}
	}
}

// endsInEscape reports whether text ends in a backslash that is not itself escaped.
func endsInEscape(text []byte) bool {
	backslashes := len(text) - len(bytes.TrimRight(text, `\`))
	return backslashes%2 == 1
}

// filled returns the number of cells, leaving out empty ones at the end.
func (s *splitter) filled() int {
	n := len(s.cells)
	for n > 0 && len(s.cells[n-1].text()) == 0 {
		n--
	}
	return n
}
