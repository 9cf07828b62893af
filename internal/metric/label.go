package metric

import (
	"bytes"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Separator stands between the labels in a group's key. Being the lowest byte,
// it makes keys sort as their labels do.
const Separator = 0

// AppendLabel appends the canonical form of a label: trimmed, and in Unicode's
// composed form. Rows are printed from this, so that nothing shows of how the
// first person in a group happened to write it. It refuses a label that holds
// the separator.
func AppendLabel(key, text []byte) ([]byte, bool) {
	var all byte
	for _, b := range text {
		if b == Separator {
			return key, false
		}
		all |= b
	}
	if text = bytes.TrimSpace(text); all > unicode.MaxASCII {
		text = norm.NFC.Bytes(text)
	}
	return append(key, text...), true
}
