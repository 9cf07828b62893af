package decode

import (
	"bytes"
	"slices"
)

// headerCheck finds the later headers in files that have been joined. Under one
// that it missed, a column could be read, and shown, as another.
type headerCheck struct {
	rows   *csvParser
	needs  []string // what a header names: the person and the time, where those are known
	digits int      // a row with this many has a time in it, and is no header
}

func newHeaderCheck(rows *csvParser, header []byte, o Options) headerCheck {
	needs := o.Paths[:min(o.Required, 2)]
	if len(needs) == 0 {
		needs = rows.names[:rows.named]
	}
	return headerCheck{rows, needs, countDigits(header, len(header)) + timeDigits}
}

// timeDigits is the fewest digits that an ordinary time has.
const timeDigits = 4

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
	if countDigits(row, h.digits) == h.digits {
		return false, false
	}
	h.rows.parse(bytes.TrimPrefix(row, []byte("\ufeff")))
	var names []string
	for _, c := range h.rows.cells[:h.rows.filled()] {
		names = append(names, string(c.text()))
	}
	for _, need := range h.needs {
		if !slices.ContainsFunc(names, func(name string) bool { return SameColumn(name, need) }) {
			return false, false
		}
	}
	return true, slices.EqualFunc(names, h.rows.names[:h.rows.named], SameColumn)
}
