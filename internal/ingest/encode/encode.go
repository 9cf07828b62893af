// Package encode writes records as JSON and CSV, as package decode read them.
package encode

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
)

// JSON appends a record on one line. Keys keep their order, and numbers their digits.
func JSON(dst []byte, n decode.Node) []byte {
	switch n.Kind {
	case decode.Missing:
		return append(dst, "null"...)
	case decode.Text:
		return appendString(dst, n.Text)
	case decode.Object, decode.Array:
	default:
		return append(dst, n.Text...)
	}
	opener, closer := byte('['), byte(']')
	if n.Kind == decode.Object {
		opener, closer = '{', '}'
	}
	dst = append(dst, opener)
	for i, child := range n.Children {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.Kind == decode.Object {
			dst = append(appendString(dst, child.Name), ':')
		}
		dst = JSON(dst, child)
	}
	return append(dst, closer)
}

func appendString[T string | []byte](dst []byte, text T) []byte {
	for i := range len(text) {
		if b := text[i]; b < ' ' || b == '"' || b == '\\' {
			out := bytes.NewBuffer(dst)
			encoder := json.NewEncoder(out)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(string(text)) // a string always encodes
			return out.Bytes()[:out.Len()-1]
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

// A signed number or a phone number is left as it is. It can name no function.
var harmless = regexp.MustCompile(`^[-+][\d*][\d .,()*/-]*$`)

// CSV returns the function that appends a flat record as a row, with no line ending.
func CSV(delimiter string) func(dst []byte, record decode.Node) []byte {
	special, aligned := delimiter+"\"\r\n", delimiter == decode.Whitespace
	if aligned {
		delimiter, special = " ", " \t\"\r\n"
	}
	return func(dst []byte, record decode.Node) []byte {
		for i, cell := range record.Children {
			if i > 0 {
				dst = append(dst, delimiter...)
			}
			text := cell.Text
			if bytes.ContainsAny(text, "=+-@＝＋－＠") && !harmless.Match(text) {
				text = []byte(rows.Inert(string(text)))
			}
			if bytes.ContainsAny(text, special) || len(text) == 0 && (aligned || len(record.Children) == 1) {
				text = append(append([]byte{'"'}, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
			}
			dst = append(dst, text...)
		}
		return dst
	}
}
