package mask

import (
	"bytes"
	"regexp"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// CanonicalID returns the one spelling of an id, or nil if the value is none.
// A person with two spellings would have two allowances.
//
// Spaces around an id do not count, nor does the way that a whole number is
// written, nor the case of an e-mail address or a UUID.
func CanonicalID(v decode.Value) []byte {
	if v.Kind != decode.Text && v.Kind != decode.Number {
		return nil
	}
	id := v.Text
	if isPlain(id) {
		return id
	}
	id = bytes.TrimSpace(id)
	if bytes.ContainsFunc(id, func(r rune) bool { return r > unicode.MaxASCII }) {
		isInvisible := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
		id = norm.NFC.Bytes(bytes.TrimFunc(id, isInvisible))
	}
	switch {
	case decode.IsNull(id) || len(id) == 3 && bytes.EqualFold(id, []byte("nan")):
		return nil
	case bytes.IndexByte(id, '@') >= 0 || isUUID(id):
		return bytes.ToLower(id)
	case id[0] == '-':
		if digits, ok := wholeNumber(id[1:], v.Kind); ok {
			return append([]byte{'-'}, digits...)
		}
	default:
		if digits, ok := wholeNumber(id, v.Kind); ok {
			return digits
		}
	}
	return id
}

// isPlain is a quick test for the commonest ids that are canonical as they are:
// digits with no leading zero, and lower-case words that cannot be numbers.
func isPlain(id []byte) bool {
	if len(id) == 0 {
		return false
	}
	low, high := byte('0'), byte('9')
	if id[0] >= 'a' && len(id) > 4 { // a shorter one could be null
		low, high = '!', '~'
	} else if id[0] == '0' {
		return false
	}
	for _, b := range id {
		if b < low || b > high || b-'A' < 26 { // the last is a capital
			return false
		}
	}
	return true
}

// wholeNumber leaves alone text such as 12e34, which is likelier to be
// hexadecimal than a number. A program that writes an exponent adds a point or a sign.
func wholeNumber(id []byte, kind decode.Kind) ([]byte, bool) {
	if bytes.IndexByte(id, ',') >= 0 && thousands.Match(id) { // or 17,000 would be the person 17
		id = bytes.ReplaceAll(id, []byte(","), nil)
	}
	digits, ok := decode.WholeNumber(id)
	if ok && kind == decode.Text && !bytes.Equal(digits, id) {
		ok = !bytes.ContainsAny(id, "eE") || bytes.ContainsAny(id, ".,+")
	}
	return digits, ok
}

var thousands = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.0*)?$`)

func isUUID(id []byte) bool {
	return len(id) == 36 && id[8] == '-' && id[13] == '-' && id[18] == '-' && id[23] == '-' &&
		len(bytes.Trim(id, "0123456789abcdefABCDEF-")) == 0
}
