package decode

import (
	"bytes"
	"slices"
)

// timeDigits is the fewest digits that an ordinary time has.
const timeDigits = 4

// rowKind is what a line under the first header turns out to be.
type rowKind uint8

const (
	dataRow     rowKind = iota
	sameHeader          // passed over
	otherHeader         // fails the read
)

// headerCheck finds a second header, such as `cat *.csv` leaves. It may err in
// neither direction. Under a header that it missed, a column would be masked and
// released under another's class; and a row that it took for a header would let
// one event stop the read.
//
// A row with a time in the time's column is never a header. Any other row is one
// if it repeats the first header, or passes [headerCheck.isOtherHeader].
type headerCheck struct {
	rows   *csvParser
	keys   []string // the [ColumnKey] of each name in the first header
	person int      // its column
	time   int      // its column, or -1 at a first look, and where a partition gives either

	// To spare most rows the splitting: a header has fewer digits than this, or the time's name.
	digits   int
	timeName []byte
}

func newHeaderCheck(rows *csvParser, header []byte, o Options) *headerCheck {
	h := &headerCheck{rows: rows, time: -1, digits: countDigits(header, len(header)) + timeDigits}
	for _, name := range rows.names[:rows.named] {
		h.keys = append(h.keys, ColumnKey(name))
	}
	if o.TimeParts > 0 && rows.columns[0] >= 0 && rows.columns[1] >= 0 {
		h.person = rows.columns[0]
		h.time = rows.columns[1]
		h.timeName = []byte(rows.names[h.time])
	}
	return h
}

// countDigits counts no further than most.
func countDigits(text []byte, most int) (n int) {
	for _, b := range text {
		if !isDigit(b) {
			continue
		}
		n++
		if n == most {
			break
		}
	}
	return n
}

// showsTime is a quick test that a line with no quote or backslash is a dataRow: the
// cell in the time's column starts with digits, as a year or a Unix time does.
func (h *headerCheck) showsTime(line []byte) bool {
	delimiter := h.rows.splitter.delimiter
	if h.time < 0 || len(delimiter) != 1 || isDigit(delimiter[0]) || isDigit(byteAt(h.timeName, 0)) {
		return false
	}
	for range h.time {
		end := bytes.IndexByte(line, delimiter[0])
		if end < 0 {
			return false
		}
		line = line[end+1:]
	}
	return len(line) >= timeDigits && countDigits(line[:timeDigits], timeDigits) == timeDigits
}

func (h *headerCheck) classify(row []byte) rowKind {
	if countDigits(row, h.digits) == h.digits && (h.time < 0 || !bytes.Contains(row, h.timeName)) {
		return dataRow
	}
	// Only the cells matter, since another header need not fit the first.
	h.rows.parse(bytes.TrimPrefix(row, []byte("\ufeff")))
	cells := h.rows.cells[:h.rows.filled()]
	var when []byte
	if h.time >= 0 && h.time < len(cells) {
		when = cells[h.time].text()
	}
	if countDigits(when, timeDigits) == timeDigits && !bytes.Equal(when, h.timeName) {
		return dataRow
	}

	keys := make([]string, len(cells))
	for i, c := range cells {
		keys[i] = ColumnKey(string(c.text()))
	}
	switch {
	case slices.Equal(keys, h.keys):
		return sameHeader
	case h.isOtherHeader(keys, when):
		return otherHeader
	}
	return dataRow
}

// isOtherHeader judges a row that has no time, by the keys of its cells and the
// text in the time's column. A header names both the person and the time; or one
// of them and another column, with a word in the time's place. Where those
// columns are not known, it has all the first header's names.
func (h *headerCheck) isOtherHeader(keys []string, when []byte) bool {
	has := func(key string) bool { return slices.Contains(keys, key) }
	if h.time < 0 {
		return !slices.ContainsFunc(h.keys, func(key string) bool { return !has(key) })
	}
	namesPerson := has(h.keys[h.person])
	namesTime := has(h.keys[h.time])
	if namesPerson && namesTime {
		return true
	}
	shared := 0
	for _, key := range h.keys {
		if key != "" && has(key) {
			shared++
		}
	}
	return (namesPerson || namesTime) && shared >= 2 && !IsNull(when)
}
