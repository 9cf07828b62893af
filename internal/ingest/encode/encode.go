// Package encode writes records as JSON and CSV, as package decode read them.
//
// No value can end its record or its cell early, and no cell of CSV is one that a
// spreadsheet would run as a formula.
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
			dst = appendString(dst, child.Name)
			dst = append(dst, ':')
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
			return out.Bytes()[:out.Len()-1] // without the encoder's line break
		}
	}
	dst = append(dst, '"')
	dst = append(dst, text...)
	return append(dst, '"')
}

// A signed number or a phone number is left as it is. It can name no function.
var harmless = regexp.MustCompile(`^[-+][\d*][\d .,()*/-]*$`)

// CSV returns the function that appends a flat record as a row, with no line ending.
func CSV(delimiter string) func(dst []byte, record decode.Node) []byte {
	special := delimiter + "\"\r\n" // a cell with any of these needs quotes
	aligned := delimiter == decode.Whitespace
	if aligned {
		delimiter = " "
		special = " \t\"\r\n"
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
			// An empty cell would be lost among spaces, and alone it would be a blank line.
			wouldVanish := len(text) == 0 && (aligned || len(record.Children) == 1)
			if !wouldVanish && !bytes.ContainsAny(text, special) {
				dst = append(dst, text...)
				continue
			}
			dst = append(dst, '"')
			dst = append(dst, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...)
			dst = append(dst, '"')
		}
		return dst
	}
}
