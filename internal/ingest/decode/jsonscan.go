package decode

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/vector"
)

// The scanners below each take the position of a token in b and return the one
// just past it, or bad.
//
// They are written out because parsing is most of the cost of an event, and the
// fastest library takes twice as long. A fuzz test holds them to
// encoding/json's reading of every input.
const bad = -1

func skipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\t' || b[i] == '\r' || b[i] == '\n') {
		i++
	}
	return i
}

// byteAt returns 0 past the end, which starts no token.
func byteAt(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

// nextItem starts at an opening bracket, or else just past a value. It returns where
// the next member or element starts, or the position past the closing bracket.
func nextItem(b []byte, i int, isFirst bool, closer byte) (at int, isClosed bool) {
	if isFirst {
		i++
	}
	i = skipSpace(b, i)
	switch {
	case byteAt(b, i) == closer:
		return i + 1, true
	case isFirst:
		return i, false
	case byteAt(b, i) == ',':
		return skipSpace(b, i+1), false
	}
	return bad, false
}

// scanKey takes a key and its colon.
func scanKey(b []byte, i int) (key []byte, end int) {
	if byteAt(b, i) != '"' {
		return nil, bad
	}
	end, escaped := scanString(b, i+1)
	if end == bad {
		return nil, bad
	}
	key = b[i+1 : end-1]
	if escaped {
		key = unescape(b[i:end])
	}
	end = skipSpace(b, end)
	if byteAt(b, end) != ':' {
		return nil, bad
	}
	return key, end + 1
}

// scanString starts just after the opening quote, and also reports whether the
// string has an escape.
func scanString(b []byte, i int) (end int, escaped bool) {
	for {
		i += vector.PlainText(b[i:])
		switch byteAt(b, i) {
		case '"':
			return i + 1, escaped
		case '\\':
			escaped = true
			i = scanEscape(b, i+1)
			if i == bad {
				return bad, false
			}
		default:
			return bad, false
		}
	}
}

func scanEscape(b []byte, i int) int {
	switch byteAt(b, i) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1
	case 'u':
		for j := i + 1; j < i+5; j++ {
			if c := byteAt(b, j); !isDigit(c) && (c|0x20)-'a' >= 6 {
				return bad
			}
		}
		return i + 5
	}
	return bad
}

// unescape takes a string that scanString has passed, with its quotes.
func unescape(quoted []byte) []byte {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	text := make([]byte, 0, len(quoted))
	for rest := quoted[1 : len(quoted)-1]; ; {
		before, after, isEscaped := bytes.Cut(rest, []byte(`\`))
		text = append(text, before...)
		if !isEscaped {
			return text
		}
		if after[0] == 'u' { // the library knows what to make of half a surrogate pair
			var s string
			_ = json.Unmarshal(quoted, &s) // it is valid
			return append(text[:0], s...)
		}
		text = append(text, meanings[strings.IndexByte(letters, after[0])])
		rest = after[1:]
	}
}

func scanNumber(b []byte, i int) int {
	if byteAt(b, i) == '-' {
		i++
	}
	if byteAt(b, i) == '0' {
		i++
	} else {
		i = scanDigits(b, i)
	}
	if byteAt(b, i) == '.' {
		i = scanDigits(b, i+1)
	}
	if byteAt(b, i)|0x20 == 'e' {
		i++
		if byteAt(b, i) == '+' || byteAt(b, i) == '-' {
			i++
		}
		i = scanDigits(b, i)
	}
	return i
}

func scanDigits(b []byte, i int) int {
	if !isDigit(byteAt(b, i)) {
		return bad
	}
	for isDigit(byteAt(b, i)) {
		i++
	}
	return i
}

func scanWord(b []byte, i int, word string) int {
	if end := i + len(word); end <= len(b) && string(b[i:end]) == word {
		return end
	}
	return bad
}
