package formula

import (
	"bytes"
	"unicode"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// amount is a field of no declared type, as == sees it beside another. Nothing
// says whether they hold numbers or codes, so they are equal if their text is, or
// if both are plainly the same amount, as 9.5 and 9.50 are.
type amount struct {
	fault    drop.Reason // none if it is an amount
	float    float64
	digits   []byte // without leading and trailing zeros; a float64 keeps only the first few
	currency rune   // 0 if it has no sign of one
}

// maxAmount is the most bytes in an amount. Longer text is only text.
const maxAmount = 64

func (a *amount) read(kind decode.Kind, text []byte, decimal decode.Decimal) {
	a.fault = drop.BadNumber
	if len(text) > maxAmount || !mayBeAmount(text) {
		return
	}
	var plain []byte
	a.float, plain, a.fault = decode.Value{Kind: kind, Text: text}.Plain(decimal)
	if a.fault != drop.None {
		return
	}
	if isCode(plain) {
		a.fault = drop.BadNumber
		return
	}

	a.digits = a.digits[:0]
	for _, b := range plain {
		if b == 'e' || b == 'E' {
			break
		}
		if isDigit(b) && (b != '0' || len(a.digits) > 0) {
			a.digits = append(a.digits, b)
		}
	}
	a.digits = bytes.TrimRight(a.digits, "0")

	a.currency = 0
	if len(plain) < len(text) {
		for _, r := range string(text) {
			if unicode.Is(unicode.Sc, r) {
				a.currency = r
			}
		}
	}
}

// mayBeAmount is a quick test that nearly all words fail.
func mayBeAmount(text []byte) bool {
	digits := false
	for _, b := range text {
		lower := b | 0x20
		if lower >= 'a' && lower <= 'z' && lower != 'e' {
			return false
		}
		digits = digits || isDigit(b)
	}
	return digits
}

// isCode reports whether a leading zero marks a number as a code: the postcode
// 01234 is not 1234, and the hash 0e12 is not 0e34. With decimals it is a padded amount.
func isCode(plain []byte) bool {
	plain = bytes.TrimLeft(plain, "+-")
	return len(plain) > 1 && plain[0] == '0' && bytes.IndexByte(plain, '.') < 0
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// equals compares two amounts whose text differs. It returns a fault if both are
// numbers but one, such as 1,234, could be read in two ways.
func (a *amount) equals(b *amount) (bool, drop.Reason) {
	if !a.isNumber() || !b.isNumber() {
		return false, drop.None
	}
	if a.fault != drop.None || b.fault != drop.None {
		return false, drop.AmbiguousNumber
	}
	if a.currency != b.currency && a.currency != 0 && b.currency != 0 {
		return false, drop.None
	}
	return a.float == b.float && bytes.Equal(a.digits, b.digits), drop.None
}

func (a *amount) isNumber() bool { return a.fault == drop.None || a.fault == drop.AmbiguousNumber }
