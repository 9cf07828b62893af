package decode

import (
	"bytes"
	"fmt"
	"io"
	"regexp"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/vector"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Unwrap is the advice for an input that turns out to be a single object.
const Unwrap = `if the events are wrapped, as in {"data": [...]}, name their array with input: {wrapper: data}`

func openJSON(sc *scanner, head []byte, o Options) *Stream {
	s := &Stream{Format: JSON, Decimal: o.Decimal, newParser: func() Parser { return NewJSONParser(o.Paths) }}
	s.next = (&lineCutter{scanner: sc}).next
	s.Wrapper = o.Wrapper
	if s.Wrapper == "" && o.GuessWrapper != nil {
		s.Wrapper = o.GuessWrapper(head)
	}

	if s.Wrapper != "" || startsArray(head) && !startsLines(head) || startsPrinted(head) {
		values := &valueCutter{scanner: sc, wrapper: wrapper{path: s.Wrapper}}
		s.next = values.next
		s.Layout.Array = startsArray(head)
	}
	return s
}

// jsonNewline returns what ends a line. No string can hold a bare line feed, so
// no value has a say in this, and no event holds two objects side by side.
func jsonNewline(head []byte) byte {
	if bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0 && (len(head) < peekSize || bytes.Contains(head, []byte("}\r{"))) {
		return '\r'
	}
	return '\n'
}

// startsArray reports whether text opens an array of objects, perhaps after a
// few elements that are none. A line such as [INFO] started does not.
var startsArray = regexp.MustCompile(`^\[\s*($|\]|null|(([\w.+-]+|"([^"\\]|\\.)*"|\[[^\[\]]*\])\s*,\s*)*\{)`).Match

// startsLines reports whether an array with no object in it is only the first, bad, line of JSON Lines.
var startsLines = regexp.MustCompile(`^\[[^{"\r\n]*\][ \t]*[\r\n]\s*\{`).Match

// startsPrinted reports whether text opens with a lone brace, or with a wrapper
// around an array. No first line with a value in it will do, or what one person
// has typed could decide how everyone's events are cut.
func startsPrinted(text []byte) bool {
	end := bytes.IndexAny(text, "}\r\n")
	return end >= 0 && text[end] != '}' && matchesPrinted(text) // most inputs close a brace in their first line
}

// matchesPrinted has one anchor for both: with one for each, the library would try every place in the text.
var matchesPrinted = regexp.MustCompile(`^\{([ \t]*[\r\n]\s*([^{\s]|$)|\s*"\w+"\s*:\s*\[[ \t]*[\r\n]\s*\{([^\r\n]*,)?[ \t]*[\r\n])`).Match

// valueCutter cuts out the elements of JSON arrays, wrapped or not, and objects that are
// printed over several lines. Such input has no safe place to resume after a broken
// string or bracket, so that fails the whole read.
type valueCutter struct {
	*scanner
	inArray bool
	wrapper wrapper

	check    jsonParser
	isLoaded bool // check has the data that is being cut

	// The value under way:
	begun            bool
	scanned          int // bytes of it already looked at
	firstLine        int64
	depth            int
	quoted, escaping bool
	closed           bool   // the last byte ended a string
	objects          uint64 // a bit for each open bracket, innermost lowest; set for a brace
	last             byte   // outside strings, and not a space
}

func (v *valueCutter) next(c *Chunk) error {
	err := v.scanner.next(c, v.cut)
	if err == io.EOF && (v.inArray || v.begun) { //nolint:errorlint // never wrapped
		return v.broken("the JSON stops before its last bracket")
	}
	return err
}

func (v *valueCutter) broken(what string) error {
	return fmt.Errorf("line %d: %s; mend it, or use JSON Lines, where a bad line affects no other", v.firstLine, what)
}

func (v *valueCutter) cut(c *Chunk, data []byte) (int, error) {
	start := 0
	v.isLoaded = false
	for i := v.scanned; i < len(data); i++ {
		b := data[i]
		if b == v.newline {
			if v.quoted {
				return 0, v.broken("a string is not closed")
			}
			v.line++
		}
		if !v.begun {
			start = i
			if !v.begins(b) {
				v.afterElement()
				continue
			}
			if end := v.validObject(data, i); end != bad {
				c.Add(data[i:end], v.line, drop.None)
				v.line += int64(bytes.Count(data[i:end], []byte{v.newline}))
				v.begun = false
				i = end - 1
				continue
			}
		}
		// After a stray quote, keys pass for the gaps between strings. A second one
		// would put that right, and hide that the events between them were lost.
		if v.closed && (b == '\\' || b|0x20 >= 'a' && b|0x20 <= 'z') { // a backslash, or a letter of either case
			return 0, v.broken("a string is not closed, or holds a bare quote")
		}
		if v.wrapper.path != "" && !v.wrapper.inside && v.wrapper.opensEvents(v, b) {
			v.wrapper.enter(v)
			continue
		}
		// So would a missing bracket and a spare one.
		if !v.quoted && b > ' ' && !v.fits(b) {
			return 0, v.broken("a bracket is missing, or of the wrong kind")
		}
		v.closed = v.quoted && !v.escaping && b == '"'
		end, done := v.take(b)
		if done {
			record := Record{Data: data[start : i+end], Line: v.firstLine}
			if v.skipping || len(record.Data) > MaxRecord {
				record = Record{Line: v.firstLine, Fault: drop.TooLarge}
			}
			if v.wrapper.found && !v.wrapper.inside { // this is the wrapper's own end
				v.wrapper.found = false
			} else {
				c.Records = append(c.Records, record)
			}
			v.begun = false
			v.skipping = false
			// A value with no brackets of its own may be ended by the array's.
			v.inArray = v.inArray && (end == 1 || b != ']')
			v.afterElement()
		}
	}
	// The value under way is kept for the next chunk, unless it is already too large.
	v.skipping = v.begun && (v.skipping || len(data)-start > MaxRecord)
	if !v.begun || v.skipping || v.eof {
		start = len(data)
	}
	v.scanned = len(data) - start
	return start, nil
}

// validObject returns the end of the value at i if that is an event, and all there, and
// valid. Following it byte by byte would find the same end, and takes several times as long.
func (v *valueCutter) validObject(data []byte, i int) int {
	mayBeWrapper := v.wrapper.path != "" && !v.wrapper.inside
	if data[i] != '{' || mayBeWrapper {
		return bad
	}
	start := vector.None
	v.check.records++
	if v.check.records > 1 { // as in [jsonParser.parse]
		start = v.check.order.outermost(v.check.records)
		if !v.isLoaded {
			v.check.order.Load(data)
			v.isLoaded = true
		}
	}
	end := v.check.object(data, i, 1, start, nil, nil)
	if end-i > MaxRecord {
		return bad
	}
	return end
}

// afterElement goes back to a wrapper whose array has ended.
func (v *valueCutter) afterElement() {
	if v.wrapper.inside && !v.inArray {
		v.wrapper.leave(v)
	}
}

// begins takes a byte between values, and reports whether it starts one.
func (v *valueCutter) begins(b byte) bool {
	switch {
	case b <= ' ' || b == ',':
	case b == '[' && !v.inArray, b == ']' && v.inArray:
		v.inArray = !v.inArray
		v.firstLine = v.line
	default:
		v.begun = true
		v.firstLine = v.line
	}
	return v.begun
}

// fits follows the brackets, and reports whether a byte can stand where it does.
func (v *valueCutter) fits(b byte) bool {
	inObject := v.objects&1 == 1
	last := v.last
	v.last = b
	switch {
	case v.depth > MaxDepth || v.depth == MaxDepth && (b == '{' || b == '['): // the parser refuses it
	case b == '{':
		v.objects = v.objects<<1 | 1
		return !inObject || last == ':'
	case b == '[':
		v.objects <<= 1
	case v.depth > 0 && (b == '}' || b == ']'):
		v.objects >>= 1
		return inObject == (b == '}')
	}
	return true
}

// take takes a byte of a value. If that ends the value, end is 1 when the byte
// belongs to it and 0 when it follows.
func (v *valueCutter) take(b byte) (end int, done bool) {
	switch {
	case v.escaping:
		v.escaping = false
	case v.quoted:
		v.quoted = b != '"'
		v.escaping = b == '\\'
	case b == '"':
		v.quoted = true
	case b == '{' || b == '[':
		v.depth++
	case v.depth == 0:
		return 0, b == ',' || b == ']' || b == v.newline
	case b == '}' || b == ']':
		v.depth--
		return 1, v.depth == 0
	}
	return 0, false
}
