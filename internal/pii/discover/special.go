package discover

import (
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// The lists of special categories cannot be complete, and safety does not rest on
// them alone: a field that they miss still needs the evidence in harmless.go to be
// drafted clear. They overrule that evidence, as for a department that is Oncology.

// specialByName returns the special category that a field's path points to, if any.
func specialByName(path string) pii.Kind {
	words := tellingWords(path, nameWords(path))
	for _, kind := range pii.SpecialKinds() {
		if list(string(kind)+" names").hasAny(words) || list(string(kind)+" values").hasAny(words) {
			return kind
		}
	}
	return ""
}

// tellingWords returns a text's words less the harmless phrases, and then those
// that have digits in them, such as hba1c.
func tellingWords(text string, words []string) []string {
	words = list("harmless phrases").without(words)
	parts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, part := range append(parts, strings.Join(parts, "")) {
		if len(part) <= 6 && strings.ContainsAny(part, "0123456789") {
			words = append(words, part)
		}
	}
	return words
}

var (
	// An ICD-10 code such as E11.9, an ATC code such as N06AB06, or a blood group.
	healthCode = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:[A-Z]\d\d\.\d[0-9A-Z]{0,3}\b|[A-Z]\d\d[A-Z]{2}\d\d$|(?:A|B|AB|O) ?(?:[-+]|pos|neg)$)`)
	})
	// An ICD-10 code with no point, which is also how shops and gates are numbered.
	shortCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z]\d\d\d?$`) })
)

// specials counts how many of a field's different values point to each special category.
type specials struct {
	sure   map[pii.Kind]int
	hinted map[pii.Kind]int // by a word that has other meanings
	// Values with a word that would be telling in a field's name, as in "Political donation".
	suspect int

	shortCodes int
	initials   uint32 // of the short codes: one bit for each letter
}

func (s *specials) add(text string, words []string) {
	if shortCode().MatchString(text) {
		s.shortCodes++
		s.initials |= 1 << (text[0] - 'A')
	}
	words = tellingWords(text, words)
	for _, kind := range pii.SpecialKinds() {
		switch {
		case list(string(kind) + " values").hasAny(words):
			count(&s.sure, kind, 1)
		case list(string(kind) + " hints").hasAny(words), kind == pii.Health && healthCode().MatchString(text):
			count(&s.hinted, kind, 1)
		}
	}
	isTelling := func(kind pii.Kind) bool { return list(string(kind) + " names").hasAny(words) }
	// Every web log has its health check, and every experiment its treatment.
	isIdiom := text == "/health" || slices.Equal(words, []string{"treatment"})
	if !isIdiom && slices.ContainsFunc(pii.SpecialKinds(), isTelling) {
		s.suspect++
	}
}

func (s *specials) merge(from *specials) {
	for kind, n := range from.sure {
		count(&s.sure, kind, n)
	}
	for kind, n := range from.hinted {
		count(&s.hinted, kind, n)
	}
	s.suspect += from.suspect
	s.shortCodes += from.shortCodes
	s.initials |= from.initials
}

// specialByValues returns the special category that a good part of a field's values point to, if any.
func (c column) specialByValues() pii.Kind {
	found := c.meanings.specials
	counts := map[pii.Kind]int{}
	for _, kind := range pii.SpecialKinds() {
		counts[kind] = found.sure[kind] + found.hinted[kind]
	}
	// Shops share a letter, and diagnoses are spread over the alphabet.
	if bits.OnesCount32(found.initials) >= 3 {
		counts[pii.Health] += found.shortCodes
	}
	// Black and White are colours, and PS and PD are codes, if the name says so.
	isExplained := slices.ContainsFunc(nameWords(c.name), func(word string) bool {
		return list("places").has(word) || Named(word, "colour color farbe couleur currency")
	})
	for _, kind := range ranked(counts) {
		isSure := found.sure[kind] > 0 && counts[kind]*4 >= c.meanings.values
		isLikely := !isExplained && counts[kind] >= 2 && counts[kind]*5 >= c.meanings.values*2
		if isSure || isLikely {
			return kind
		}
	}
	return ""
}
