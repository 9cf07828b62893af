package pii

import (
	"bytes"
	"unicode/utf8"
)

// cue is what the words beside a number say that it is. It settles only the
// numbers whose shape leaves a doubt.
type cue uint8

const (
	phoneCue cue = 1 << iota // a label, such as "mobile"
	callCue                  // a word that often comes with a phone, such as "call"
	ssnCue
	cardCue
	versionCue
	otherCue // a label for a number that is nobody's, such as "invoice"
	filler   // may stand between a cue and its number
)

func cueOf(word []byte) cue {
	var folded [12]byte
	if len(word) > len(folded) {
		return 0
	}
	for i, c := range word {
		folded[i] = lower(c)
	}
	switch string(folded[:len(word)]) {
	case "phone", "phones", "telephone", "tel", "ph", "mobile", "mob", "cell", "cellphone", "fax", "landline", "hotline",
		"whatsapp", "msisdn", "phonenumber", "mobilephone", "telefon", "telefono", "telefone", "telefoon", "tlf",
		"handy", "mobil", "movil", "celular", "cellulare", "portable":
		return phoneCue
	case "call", "called", "calling", "dial", "ring", "text", "sms", "message", "messages", "reach", "reached", "contact",
		"answer", "answering", "office", "desk", "home", "work":
		return callCue
	case "ssn", "ssns", "security", "itin":
		return ssnCue
	case "card", "cc", "pan", "visa", "mastercard", "maestro", "amex":
		return cardCue
	case "version", "ver", "build", "release", "firmware", "section":
		return versionCue
	case "order", "invoice", "sku", "isbn", "ean", "upc", "gtin", "barcode", "part", "serial", "tracking", "ref",
		"reference", "ticket", "total", "amount", "offset", "bytes", "timestamp":
		return otherCue
	case "me", "us", "him", "her", "them", "my", "our", "your", "his", "their", "the", "on", "at", "to", "is", "was",
		"number", "num", "no", "nr", "back", "new", "via":
		return filler
	}
	return 0
}

// otherScripts holds the cues that are not words of ASCII letters.
var otherScripts = [...]struct {
	word string
	cue  cue
}{
	{"电话", phoneCue}, {"手机", phoneCue}, {"座机", phoneCue}, {"传真", phoneCue}, {"致电", phoneCue}, {"拨打", phoneCue},
	{"電話", phoneCue}, {"手機", phoneCue}, {"携帯", phoneCue}, {"전화", phoneCue}, {"елефон", phoneCue},
	{"éléphone", phoneCue}, {"eléfono", phoneCue}, {"él.", phoneCue}, {"订单", otherCue}, {"单号", otherCue},
}

// cueBefore returns the cue of the last word before i, fillers aside.
func (s *scanner) cueBefore(i int) cue {
	limit := max(i-48, 0)
	near := s.text[max(i-24, 0):i]
	near = near[bytes.LastIndexAny(near, "0123456789")+1:] // an earlier number has used any cue before it
	if utf8.RuneCount(near) < len(near) {
		for _, c := range otherScripts {
			if bytes.Contains(near, []byte(c.word)) {
				return c.cue
			}
		}
	}
	for {
		for i > limit && (!s.is(i-1, alnum) || s.isEscape(i-1)) {
			i--
		}
		end := i
		for i > limit && s.is(i-1, letter) && !s.isEscape(i-1) {
			i--
			if s.is(i, upper) && !s.is(i-1, upper) {
				break // a word of camelCase
			}
		}
		if c := cueOf(s.text[i:end]); c != filler {
			return c
		}
	}
}

// labelAfter reports whether a phone's label follows i, as in "555 0199 (fax)".
func (s *scanner) labelAfter(i int) bool {
	for limit := i + 2; i < limit && (s.at(i) == ' ' || s.at(i) == '-' || s.at(i) == '('); {
		i++
	}
	end := s.skip(i, letter)
	// A label before a colon, or before more words, belongs to what follows it.
	if s.at(end) == ':' || s.at(end) == '=' || s.at(end) == ' ' && s.is(end+1, alnum) {
		return false
	}
	return cueOf(s.text[i:end]) == phoneCue || s.hasFolded(i, "office") || s.hasFolded(i, "home") || s.hasFolded(i, "work")
}
