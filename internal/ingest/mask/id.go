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
	if traitsOf(v.Text).arePlain(v.Text) {
		return v.Text
	}
	return respell(v)
}

func respell(v decode.Value) []byte {
	id := bytes.TrimSpace(v.Text)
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

// traits is what some bytes of an id say of its spelling.
type traits uint8

const (
	hasNonDigit traits = 1 << iota
	hasLetter          // other than the e of an exponent
	hasDigit
	hasCapital
	hasAtSign
	hasUnusual // a space, a control character, or anything beyond ASCII
)

var byteTraits = func() (of [256]traits) {
	for b := range of {
		r := rune(b)
		switch {
		case r <= ' ' || r > '~':
			of[b] = hasUnusual
		case r == '@':
			of[b] = hasAtSign
		case unicode.IsLetter(r) && unicode.ToLower(r) != 'e':
			of[b] = hasLetter
		}
		if unicode.IsUpper(r) {
			of[b] |= hasCapital
		}
		if unicode.IsDigit(r) {
			of[b] |= hasDigit
		} else {
			of[b] |= hasNonDigit
		}
	}
	return of
}()

func traitsOf(id []byte) (all traits) {
	for _, b := range id {
		all |= byteTraits[b]
	}
	return all
}

// arePlain is a quick test for the commonest ids that are canonical as they are: digits
// with no leading zero, and words that cannot be numbers and have no case to lose.
func (all traits) arePlain(id []byte) bool {
	const longestNull = 4
	switch {
	case all == hasDigit:
		return id[0] != '0'
	case all&hasCapital != 0 && (all&hasAtSign != 0 || len(id) == uuidLength):
		return false
	}
	return all&(hasLetter|hasUnusual) == hasLetter && len(id) > longestNull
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

const uuidLength = 36

func isUUID(id []byte) bool {
	return len(id) == uuidLength && id[8] == '-' && id[13] == '-' && id[18] == '-' && id[23] == '-' &&
		len(bytes.Trim(id, "0123456789abcdefABCDEF-")) == 0
}
