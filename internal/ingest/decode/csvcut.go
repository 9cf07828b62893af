package decode

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// longestRow is how far a row is followed to find its end. One over MaxRecord is
// dropped, but whole, or the text in its quotes could forge events.
const longestRow = 16 << 20

// rowCutter finds where rows end.
type rowCutter struct {
	*scanner
	rows      *csvParser
	blank     string // the characters of an empty row, of which the delimiter is the last
	headers   *headerCheck
	strays    *strayCheck
	multiline *bool // as in Options
	openQuote int64 // the line of a quote that RFC 4180 leaves open, though rows are read past it
	err       error // the first reason why the rest of the input cannot be trusted
}

// cut adds the whole rows in data to c, and returns the bytes that it has used.
func (r *rowCutter) cut(c *Chunk, data []byte) (int, error) {
	hasQuotes := bytes.IndexByte(data, '"') >= 0
	isBare := !hasQuotes && bytes.IndexByte(data, '\\') < 0
	used := r.cutLines(c, data, func(line, from []byte, size int) int {
		if isBare && len(line) <= MaxRecord && r.headers.showsTime(line) {
			c.Add(line, r.line, drop.None)
			return size
		}
		if hasQuotes && bytes.IndexByte(line, '"') >= 0 {
			return r.cutQuoted(c, line, from, size)
		}
		if !r.isBlank(line) {
			r.add(c, line)
		}
		return size
	})
	if r.skippedQuote {
		r.fail(endlessQuote)
	}
	if r.err != nil {
		return 0, r.err
	}
	return used, nil
}

// isBlank reports whether a line has nothing but spaces and delimiters.
func (r *rowCutter) isBlank(line []byte) bool {
	if b := byteAt(line, 0); isVisible(b) && b != r.blank[len(r.blank)-1] { // spares most lines a call
		return false
	}
	return len(bytes.TrimLeft(line, r.blank)) == 0
}

const endlessQuote = "a row with a quote does not end within 16 MiB, so the rows after it cannot be told from its text; close the quote, or remove the row"

func (r *rowCutter) fail(problem string) {
	r.err = cmp.Or(r.err, fmt.Errorf("line %d: %s", r.line, problem))
}

// add makes a record of a row, unless it is a second header.
func (r *rowCutter) add(c *Chunk, row []byte) {
	switch r.headers.classify(row) {
	case sameHeader:
		return
	case otherHeader:
		r.fail("a second header has other columns, or another order; split the file there")
		return
	case dataRow:
	}
	if longer(row, MaxRecord) {
		c.Add(nil, r.line, drop.TooLarge)
		return
	}
	c.Add(row, r.line, drop.None)
}

// cutQuoted takes the row that starts with a line that has a quote. It returns
// the bytes of data that it has used, or 0 to wait for more.
func (r *rowCutter) cutQuoted(c *Chunk, line, data []byte, size int) int {
	r.followOpenQuote(line)
	if r.rows.plain.split(line) && r.rows.plain.isFilled(line) {
		r.add(c, line)
		return size
	}
	for _, style := range [...]quoting{doubled, backslashed} {
		_, state := r.rows.split(line, r.newline, style)
		if state == rowWhole && r.rows.filled() == 0 {
			return size
		}
		if state == rowWhole && r.rows.fitsHeader() {
			break
		}
		if state != rowOpen || r.multiline != nil && !*r.multiline {
			continue
		}
		row, wait := r.longRow(style, line, data)
		if wait {
			return 0
		}
		if row != nil {
			r.add(c, row)
			r.line += int64(bytes.Count(row, []byte{r.newline}))
			return min(len(row)+1, len(data))
		}
	}
	r.add(c, line) // if it is no row, the parser drops it, and it alone
	return size
}

// longRow follows a line that ends inside quotes. It returns the row that the
// lines after it complete, or nil if the line must stand alone.
func (r *rowCutter) longRow(style quoting, line, data []byte) (row []byte, wait bool) {
	length, state := r.rows.split(data, r.newline, style)
	if length == len(data) && !r.eof {
		if length <= longestRow {
			return nil, true
		}
		standsAlone := r.multiline == nil && r.rows.parse(line) == drop.None && r.strays.holdsRows(data, nil)
		if !standsAlone {
			r.fail(endlessQuote)
		}
		if style == doubled && !r.rows.strayQuotes {
			r.openQuote = r.line
		}
		return nil, !standsAlone
	}
	if state != rowWhole || !r.rows.fitsHeader() {
		return nil, false
	}
	row = data[:length]
	if r.multiline != nil || !r.strays.holdsRows(row, r.rows.cells) {
		return row, false
	}

	// These lines are rows between two stray quotes, or else one person's text that
	// looks like rows. To read them as text could lose people, and to read them as
	// rows could invent some. So the read fails, unless the header or the
	// configuration shows that the file's writer does not quote in this way. A
	// backslash shows nothing, since anybody can type one.
	switch {
	case r.rows.strayQuotes:
	case r.strays.firstLook:
	default:
		last := r.line + int64(bytes.Count(row, []byte{r.newline}))
		r.failAsAmbiguous(r.line, last)
	}
	return nil, false
}

// followOpenQuote fails the read if a line closes the quote whose end was out of
// reach, since the lines that were taken for rows may then be one cell's text.
func (r *rowCutter) followOpenQuote(line []byte) {
	if r.openQuote == 0 {
		return
	}
	end := closingQuote(line, 0, doubled)
	if end < 0 {
		return
	}
	if r.rows.endsCell(line, end, r.rows.skipSpaces(line, end+1, len(line))) {
		r.failAsAmbiguous(r.openQuote, r.line)
	}
	r.openQuote = 0
}

func (r *rowCutter) failAsAmbiguous(first, last int64) {
	r.err = cmp.Or(r.err, fmt.Errorf("line %d: a quote opens here and closes on line %d, and takes in lines that look like rows. "+
		"If the quotes are stray or escaped with a backslash, remove them or set input.multiline: false; "+
		"if those lines are the text of one cell, set input.multiline: true", first, last))
}
