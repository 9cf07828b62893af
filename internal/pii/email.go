package pii

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The standard's limits, with room to spare. They keep the search linear.
const (
	maxLocal  = 128
	maxDomain = 255
)

// email finds an address around the at sign that lies from at to domain.
func (s *scanner) email(at, domain int) {
	if n := len(s.spans); n > 0 && s.spans[n-1].Kind == Secret && s.spans[n-1].End == at {
		return // a password in a URL, before its host
	}
	if end := s.domainEnd(domain); end > 0 {
		if start := s.localStart(at); start < at {
			s.add(Email, start, end)
		}
	}
}

// isSpacedLetter reports whether r is a letter of a script that puts spaces
// between words. The others, such as Chinese, run right up to an address.
func isSpacedLetter(r rune) bool {
	return r >= 0xc0 && (r < 0x800 || r >= 0x1e00 && r < 0x2000) && (unicode.IsLetter(r) || unicode.IsMark(r))
}

// localStart returns the start of the part before the at sign, or at if there is none.
func (s *scanner) localStart(at int) int {
	start := at
	last, _ := utf8.DecodeLastRune(s.text[:at])
	unspaced := last >= utf8.RuneSelf && !isSpacedLetter(last)
	for i := at; at-i < maxLocal; {
		r, size := utf8.DecodeLastRune(s.text[:i])
		i -= size
		switch {
		case unspaced && unicode.IsLetter(r), size == 1 && s.is(i, alnum) && !s.isEscape(i), isSpacedLetter(r), r == '_':
			start = i
		case !strings.ContainsRune(".+-'%", r): // these cannot come first
			return start
		}
	}
	return start
}

// domainEnd returns the end of the last label that could be a top-level domain, or 0.
func (s *scanner) domainEnd(start int) (end int) {
	label := start
	for i := start; i-start < maxDomain; {
		r, size := utf8.DecodeRune(s.text[i:])
		isLetter := s.is(i, letter) || isSpacedLetter(r)
		i += size
		switch {
		case r == '.' && i-1 > label:
			label = i
		case !isLetter && r != '-' && (r < '0' || r > '9'):
			return s.unlessImage(start, end)
		case label > start && i-label >= 2 && !s.is(label, digit) && r != '-' && (isLetter || s.has(label, "xn--")) && s.at(label+1) > '9':
			end = i
		}
	}
	return end
}

// unlessImage returns end, or 0 if the domain is the rest of a name such as logo@2x.png.
func (s *scanner) unlessImage(start, end int) int {
	if s.is(start, digit) && s.has(start+1, "x.") {
		for _, suffix := range [...]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"} {
			if s.hasFolded(end-len(suffix), suffix) {
				return 0
			}
		}
	}
	return end
}
