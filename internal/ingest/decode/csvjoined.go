package decode

import (
	"bytes"
	"slices"
)

// timeDigits is the fewest digits that an ordinary time has.
const timeDigits = 4

// headerCheck finds the later headers in files that have been joined. Under one
// that it missed, a column could be read, and shown, as another.
//
// A header has no time in the time's column. It names both the person and the
// time; or one of them and another column, with a word in the time's place. If
// the time's column is not known, it has all the first header's names.
type headerCheck struct {
	rows *csvParser
	time int // its column, or -1

	// To spare most rows the splitting: a header has few digits, or the time's name.
	digits int
	name   []byte
}

func newHeaderCheck(rows *csvParser, header []byte, o Options) headerCheck {
	h := headerCheck{rows: rows, time: -1, digits: countDigits(header, len(header)) + timeDigits}
	if o.TimeParts > 0 {
		h.time = rows.columns[1]
	}
	h.name = []byte(rows.names[max(h.time, 0)])
	return h
}

func countDigits(text []byte, most int) (n int) {
	for _, b := range text {
		if isDigit(b) {
			if n++; n == most {
				break
			}
		}
	}
	return n
}

// check reports whether a row is a header, and if so whether it says the same as the first.
func (h headerCheck) check(row []byte) (isHeader, same bool) {
	if countDigits(row, h.digits) == h.digits && (h.time < 0 || !bytes.Contains(row, h.name)) {
		return false, false
	}
	h.rows.parse(bytes.TrimPrefix(row, []byte("\ufeff")))
	cells, first := h.rows.cells[:h.rows.filled()], h.rows.names[:h.rows.named]
	var when []byte
	if h.time >= 0 && h.time < len(cells) {
		when = cells[h.time].text()
	}
	if countDigits(when, timeDigits) == timeDigits && !bytes.Equal(when, h.name) {
		return false, false
	}
	keys := make([]string, len(cells))
	for i, c := range cells {
		keys[i] = ColumnKey(string(c.text()))
	}
	names := func(column int) bool { return slices.Contains(keys, ColumnKey(first[column])) }
	shared := 0
	for column, name := range first {
		if names(column) && (name != "" || h.time < 0) {
			shared++
		}
	}
	if isHeader = shared == len(first); h.time >= 0 {
		person, time := names(h.rows.columns[0]), names(h.time)
		isHeader = person && time || (person || time) && shared >= 2 && !IsNull(when)
	}
	return isHeader, slices.EqualFunc(keys, first, SameColumn)
}
