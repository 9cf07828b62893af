// Package pii finds personal values and secrets in free text.
//
// It runs on the ingest path, so the built-in search is one pass over the words
// of the text. It takes linear time, and allocates only for what it finds
// and for a URL's escapes. The spans that it returns are in order, never overlap,
// and depend on nothing but the text and the operator's rules.
package pii

import (
	"cmp"
	"regexp"
	"slices"
)

// Kind is a sort of personal data.
type Kind string

// The kinds that have a shape, and so can be found in free text.
const (
	Email  Kind = "email"
	Phone  Kind = "phone"
	Card   Kind = "card"
	IBAN   Kind = "iban"
	SSN    Kind = "ssn"
	CNID   Kind = "cn_id"
	IP     Kind = "ip"
	MAC    Kind = "mac"
	Secret Kind = "secret"
)

// The kinds that only a whole field reveals.
const (
	NationalID  Kind = "national_id" // any other, such as a passport's number
	DeviceID    Kind = "device_id"
	Coordinates Kind = "coordinates"
	BirthDate   Kind = "birth_date"
	Name        Kind = "name"
	Username    Kind = "username"
	Address     Kind = "address"
)

// The special categories. They identify nobody, but can harm whoever they are known of.
const (
	Health    Kind = "health"
	Religion  Kind = "religion"
	Ethnicity Kind = "ethnicity"
	Politics  Kind = "politics"
	Union     Kind = "union"
	SexLife   Kind = "sex_life"
)

// SpecialKinds returns the special categories.
func SpecialKinds() []Kind { return []Kind{Health, Religion, Ethnicity, Politics, Union, SexLife} }

// IsSpecial reports whether k is a special category.
func (k Kind) IsSpecial() bool { return slices.Contains(SpecialKinds(), k) }

// Kinds returns the built-in kinds.
func Kinds() []Kind {
	identifying := []Kind{Email, Phone, Card, IBAN, SSN, CNID, NationalID, IP, MAC, DeviceID, Coordinates, BirthDate, Name, Username, Address, Secret}
	return append(identifying, SpecialKinds()...)
}

// Span is one value in a text, by its byte offsets.
type Span struct {
	Kind       Kind
	Start, End int
}

// Rule is an operator's own kind of value.
type Rule struct {
	Kind    Kind
	Pattern *regexp.Regexp
}

// Finder searches text, and is safe for concurrent use. A nil Finder has the
// built-in rules only.
type Finder struct{ rules []Rule }

// NewFinder returns a finder with these rules beside the built-in ones.
func NewFinder(rules []Rule) *Finder { return &Finder{slices.Clone(rules)} }

// Find returns the values in a text, in order. Values that overlap become one
// span, of the first one's kind, so that no part of either is left behind.
func (f *Finder) Find(text []byte) []Span {
	s := scanner{text: text}
	if f != nil { // first, so that an operator's kind wins a tie
		for _, rule := range f.rules {
			for _, at := range rule.Pattern.FindAllIndex(text, -1) {
				if at[0] < at[1] {
					s.add(rule.Kind, at[0], at[1])
				}
			}
		}
	}
	s.scan()
	s.scanEscaped()
	return merge(s.spans)
}

// Scrub appends text to dst, with each value replaced by its kind, such as
// [email]. The two must not share memory.
func (f *Finder) Scrub(dst, text []byte) []byte {
	done := 0
	for _, span := range f.Find(text) {
		dst = append(dst, text[done:span.Start]...)
		dst = append(dst, '[')
		dst = append(dst, span.Kind...)
		dst = append(dst, ']')
		done = span.End
	}
	return append(dst, text[done:]...)
}

// merge sorts spans, the longer first where two start together, and joins those that overlap.
func merge(spans []Span) []Span {
	if len(spans) < 2 {
		return spans
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	merged := spans[:1]
	for _, span := range spans[1:] {
		if last := &merged[len(merged)-1]; span.Start < last.End {
			last.End = max(last.End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}
