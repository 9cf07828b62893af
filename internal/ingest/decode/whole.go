package decode

import (
	"bytes"
	"strconv"
)

// WholeNumber returns the digits of a whole number however it is written
// (17850, 017850, 17850.0, 1.785e4), exactly and at any size.
func WholeNumber(text []byte) (digits []byte, ok bool) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	if digits = text[:end]; end == 0 {
		return nil, false
	}
	if end < len(text) {
		if digits, ok = shiftPoint(digits, text[end:]); !ok {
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
		if exponent, err = strconv.Atoi(string(tail[i+1:])); err != nil || exponent < 0 || exponent > 40 {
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
	return append(append(bytes.Clone(digits), fraction...), bytes.Repeat([]byte("0"), exponent-len(fraction))...), true
}

func isDigit(b byte) bool { return b-'0' < 10 }
