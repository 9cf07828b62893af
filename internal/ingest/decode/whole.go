package decode

import (
	"bytes"
	"slices"
	"strconv"
)

// WholeNumber returns the digits of a whole number however it is written
// (17850, 017850, 17850.0, 1.785e4), exactly and at any size.
func WholeNumber(text []byte) (digits []byte, ok bool) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	if end == 0 {
		return nil, false
	}
	digits = text[:end]
	if end < len(text) {
		digits, ok = shiftPoint(digits, text[end:])
		if !ok {
			return nil, false
		}
	}
	for len(digits) > 1 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits, true
}

// shiftPoint applies a fraction and an exponent to digits, if the result is whole.
func shiftPoint(digits, tail []byte) ([]byte, bool) {
	exponent := 0
	if i := bytes.IndexAny(tail, "eE"); i >= 0 {
		var err error
		exponent, err = strconv.Atoi(string(tail[i+1:]))
		if err != nil || exponent < 0 || exponent > 40 {
			return nil, false
		}
		tail = tail[:i]
	}
	if len(tail) > 0 && tail[0] != '.' && tail[0] != ',' {
		return nil, false
	}
	fraction := bytes.TrimRight(tail[min(1, len(tail)):], "0")
	if len(fraction) > exponent || len(bytes.Trim(fraction, "0123456789")) > 0 {
		return nil, false
	}
	if exponent == 0 {
		return digits, true
	}
	zeros := bytes.Repeat([]byte("0"), exponent-len(fraction))
	return slices.Concat(digits, fraction, zeros), true
}

func isDigit(b byte) bool { return b-'0' < 10 }
