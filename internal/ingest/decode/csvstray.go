package decode

import (
	"bytes"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// strayCheck tells a cell with line breaks from the rows between two stray
// quotes, which to RFC 4180 are the same thing.
//
// A line of an address or a note can have as many commas as a row has, but it
// hardly ever has a time in the time's column as well.
type strayCheck struct {
	lines       *csvParser // its own, so that the cells of the row in question stay as they are
	timeColumns []int      // nil if they are not known, or a partition gives the time
	firstLook   bool       // nobody is being counted
	enoughAlike int
	times       *TimeReader
}

// alikeLines is how many lines must have the header's columns to pass for rows,
// where there is no time to go by.
const alikeLines = 3

func newStrayCheck(lines *csvParser, o Options) *strayCheck {
	s := &strayCheck{lines: lines, times: NewTimeReader(time.UTC, o.TimeFormat)}
	s.firstLook = o.TimeParts == 0
	s.enoughAlike = alikeLines
	switch {
	case s.firstLook:
	case slices.Contains(lines.columns[1:1+o.TimeParts], -1):
		s.enoughAlike = 2 // no row will ever have a time to show that it was swallowed
	default:
		s.timeColumns = lines.columns[1 : 1+o.TimeParts]
	}
	return s
}

// holdsRows reports whether the lines of text look like several rows. cells is
// what it gives as one row, or nil if its end is not in sight.
func (s *strayCheck) holdsRows(text []byte, cells []cell) bool {
	ownTime := s.timeIn(cells, 0)
	lines := bytes.Count(text, []byte{s.lines.newline}) + 1
	var number, alike, timed int
	for line := range bytes.SplitSeq(text, []byte{s.lines.newline}) {
		number++
		fits := s.split(line)
		when := s.timeOfLine(fits, number == 1 || number == lines, ownTime)
		if fits {
			alike++
		}
		if when != nil {
			timed++
		}
		// The row's own time stands on one of its lines, and shows nothing.
		if timed > 1 || number > 1 && when != nil && !isSameCell(when, ownTime) {
			return true
		}
	}
	return ownTime == nil && alike >= s.enoughAlike && !s.lacksTime(cells)
}

// lacksTime reports whether a row's time is left empty. Unlike a time that cannot
// be read, that is no sign that the other rows' times would be missed.
func (s *strayCheck) lacksTime(cells []cell) bool {
	return slices.ContainsFunc(s.timeColumns, func(column int) bool {
		return column < len(cells) && len(cells[column].text()) == 0
	})
}

// split cuts a line as if it were a row, and reports whether it has the header's columns.
func (s *strayCheck) split(line []byte) bool {
	if bytes.IndexByte(line, '\\') >= 0 && s.lines.parseAs(backslashed, line) == drop.None {
		return true
	}
	return s.lines.parseAs(unescaped, line) == drop.None
}

// timeOfLine returns the time of the line that was last split, if it looks like a row.
func (s *strayCheck) timeOfLine(fits, hasStrayQuote bool, ownTime []byte) []byte {
	cells := s.lines.cells
	extra := len(cells) - len(s.lines.names)
	if fits {
		return s.timeIn(cells, 0)
	}
	if !hasStrayQuote || extra <= 0 {
		return nil
	}
	// Text that was written with a bare quote may have bare delimiters too,
	// before the time or after it.
	shifted := s.timeIn(cells, extra)
	if isSameCell(shifted, ownTime) { // so a time further left is another column's
		return shifted
	}
	if when := s.timeIn(cells, 0); when != nil {
		return when
	}
	return shifted
}

// isSameCell reports whether two cells start at the same place in the input.
func isSameCell(a, b []byte) bool { return len(a) > 0 && len(b) > 0 && &a[0] == &b[0] }

// timeIn returns the bytes of a row's time, looked for so many cells to the
// right of its column, or nil if there is no time.
func (s *strayCheck) timeIn(cells []cell, shift int) []byte {
	var parts [][]byte
	for _, column := range s.timeColumns {
		if column+shift >= len(cells) || len(cells[column+shift].raw) == 0 {
			return nil
		}
		parts = append(parts, cells[column+shift].text())
	}
	_, reason := s.times.Read(bytes.Join(parts, []byte(" ")))
	if reason != drop.None && reason != drop.AmbiguousTime {
		return nil
	}
	return cells[s.timeColumns[0]+shift].raw
}
