package pii

import "strings"

// issuers holds the ranges of a card's first four digits, and of its length.
var issuers = [...]struct{ from, to, shortest, longest int }{
	{4000, 4999, 13, 13}, {4000, 4999, 16, 16}, {4000, 4999, 19, 19}, // Visa
	{5100, 5599, 16, 16}, {2221, 2720, 16, 16}, // Mastercard
	{3400, 3499, 15, 15}, {3700, 3799, 15, 15}, // American Express
	{3000, 3059, 14, 16}, {3095, 3095, 14, 16}, {3600, 3699, 14, 16}, {3800, 3999, 14, 16}, // Diners Club
	{3500, 3599, 16, 19}, {1800, 1800, 15, 15}, {2131, 2131, 15, 15}, // JCB
	{6000, 6999, 16, 19}, {8100, 8199, 16, 19}, // Discover, UnionPay, RuPay
	{2200, 2205, 16, 19}, {5000, 5099, 16, 19}, {9792, 9792, 16, 16}, // Mir, Dankort, Verve, Troy
	// Maestro
	{5018, 5018, 12, 19}, {5020, 5020, 12, 19}, {5038, 5038, 12, 19}, {5600, 5899, 12, 19},
	{6304, 6304, 12, 19}, {6390, 6390, 12, 19}, {6759, 6763, 12, 19}, {604, 604, 12, 19},
}

func (s *scanner) isCard(r *run) bool {
	if r.size(0) < 4 || !isIssued(s.value(r.start(), r.start()+4), r.digits()) {
		return false
	}
	if r.n > 1 && !r.isGroupedAsCard() {
		return false
	}
	// Two checksums, both counted from the right: a card's (Luhn) and a barcode's (GTIN).
	var luhn, barcode, place int
	for i := r.end() - 1; i >= r.start(); i-- {
		if !s.is(i, digit) {
			continue
		}
		d := int(s.text[i] - '0')
		place++
		if place%2 == 0 {
			luhn += d*2%10 + d/5 // the sum of the digits of 2d
			barcode += 3 * d
		} else {
			luhn += d
			barcode += d
		}
	}
	if luhn%10 != 0 {
		return false
	}
	if r.digits() > 14 {
		return true
	}
	// Short cards are rare, and one in ten barcodes and order numbers passes Luhn.
	cue := s.cueBefore(r.start())
	if cue&(otherCue|phoneCue) != 0 || s.at(r.start()-1) == '+' {
		return false
	}
	isBarcode := r.digits() == 13 && barcode%10 == 0
	return cue == cardCue || !isBarcode
}

// isGroupedAsCard judges a run of several groups.
func (r *run) isGroupedAsCard() bool {
	if r.size(0) > 8 || r.size(1) < 3 {
		return false
	}
	separator := r.separator()
	return separator == ' ' || separator == '-' || separator == '.' && r.sized(4, 4, 4, 4)
}

func isIssued(prefix, length int) bool {
	for _, r := range &issuers {
		if prefix >= r.from && prefix <= r.to && length >= r.shortest && length <= r.longest {
			return true
		}
	}
	return false
}

// ibanLengths holds each country of the IBAN registry, and its length.
const ibanLengths = "ad24 ae23 al28 at20 az28 ba20 be16 bg22 bh22 bi27 br29 by28 ch21 cr22 cy28 cz24 de22 dj27 dk18 do28 " +
	"ee20 eg29 es24 fi18 fk18 fo18 fr27 gb22 ge22 gi23 gl18 gr27 gt28 hn28 hr21 hu28 ie22 il23 iq23 is26 it27 jo30 " +
	"kw30 kz20 lb28 lc32 li21 lt20 lu20 lv21 ly25 mc27 md24 me22 mk19 mn20 mr27 mt31 mu30 ni28 nl18 no15 om23 pk24 " +
	"pl28 ps29 pt25 qa29 ro24 rs22 ru33 sa24 sc31 sd18 se24 si19 sk24 sm27 so23 st25 sv28 tl23 tn24 tr26 ua29 va22 " +
	"vg24 xk20 ye30"

// iban finds an IBAN at the two letters and the digit at start.
func (s *scanner) iban(start int) bool {
	if !s.is(start+3, digit) {
		return false
	}
	at := strings.Index(ibanLengths, string([]byte{lower(s.at(start)), lower(s.at(start + 1))}))
	if at < 0 {
		return false
	}
	length := int(ibanLengths[at+2]-'0')*10 + int(ibanLengths[at+3]-'0')
	// The check of ISO 13616: with its first four characters moved to the end, and
	// its letters read as 10 to 35, an IBAN leaves 1 when divided by 97.
	remainder := 0
	fold := func(c byte) {
		if classes[c] == digit {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(lower(c)-'a') + 10) % 97
		}
	}
	i := start + 4
	for range length - 4 {
		if s.at(i) == ' ' || s.at(i) == '-' {
			i++
		} else if s.has(i, "\u00a0") {
			i += 2
		}
		if !s.is(i, alnum) {
			return false
		}
		fold(s.text[i])
		i++
	}
	for _, c := range s.text[start : start+4] {
		fold(c)
	}
	if remainder != 1 || s.is(i, alnum) {
		return false
	}
	s.found(IBAN, start, i)
	return true
}
