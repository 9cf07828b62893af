package discover

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/language"
)

// A value longer than this is free text, and no label.
const (
	longestLabel = 64 // bytes
	mostWords    = 7
)

// meanings counts what a field's different values say. Each counts once however
// often it occurs, since one rare value can be the one that harms somebody.
type meanings struct {
	values int // all but those that stand for no answer

	evident   int // harmless under any name, such as Firefox
	countries int // codes, such as FR
	ordinary  int // harmless under a known name, such as pending

	// Those that no label should be.
	prose    int // free text, or a structure such as JSON
	personal int // a full name, a street address, or a link to somebody's page
	nameLike int // capitalised words, of which one is a common name
	coded    int // with a run of digits or hex that could be an id

	specials specials
}

var (
	personalLink = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)[/:](?:u|in|users?|people|profiles?|members?|customers?|patients?|authors?|home)[/:].|/~|@`)
	})
	idRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d{5}|\d[-. ]\d{3}[-. ]\d|(?i:(?:\d+[a-z]+){3})`) })
)

// add takes a value that has not been seen before.
func (m *meanings) add(text string, s shapes) {
	if len(text) > maxKey {
		m.values++
		m.prose++
		return
	}
	words := wordsOf(text)
	if list("blanks").hasWhole(strings.Join(words, "")) || strings.Trim(text, "-?.") == "" {
		return
	}
	m.values++
	if !s.has(numeric) {
		m.specials.add(text, words)
	}

	switch {
	case isEvident(words):
		m.evident++
		m.ordinary++
	case s.has(flag), isHTTPStatus(text), len(words) > 0 && len(ordinaryWords().without(words)) == 0:
		m.ordinary++
	case s.has(knownName) && s.has(fullName):
		m.nameLike++
	}
	if isCountryCode(text) {
		m.countries++
	}
	if len(text) > longestLabel || len(words) > mostWords || strings.ContainsAny(text, "{[<=\n") {
		m.prose++
	}
	if s.has(street) || holdsFullName(words) || personalLink().MatchString(text) {
		m.personal++
	}
	if idRun().MatchString(text) {
		m.coded++
	}
}

func (m *meanings) merge(from *meanings) {
	m.values += from.values
	m.evident += from.evident
	m.countries += from.countries
	m.ordinary += from.ordinary
	m.prose += from.prose
	m.personal += from.personal
	m.nameLike += from.nameLike
	m.coded += from.coded
	m.specials.merge(&from.specials)
}

// share returns a count as a part of the different values.
func (m *meanings) share(n int) float64 { return float64(n) / float64(max(m.values, 1)) }

// areEvident reports whether the values show by themselves that they are harmless.
func (m *meanings) areEvident() bool {
	// By chance, one pair of capitals in three is a country's code, so a few are needed.
	return m.share(m.evident) >= 0.9 || m.countries >= 3 && m.share(m.countries) >= 0.9
}

// isEvident allows a language or a domain beside the listed words, as in en.wikipedia.org.
func isEvident(words []string) bool {
	rest := list("evident").without(words)
	return len(rest) < len(words) && !slices.ContainsFunc(rest, func(word string) bool {
		_, err := language.ParseBase(word)
		isLanguage := len(word) == 2 && err == nil
		return !isLanguage && !slices.Contains([]string{"www", "com", "org", "net"}, word)
	})
}

func isCountryCode(text string) bool {
	if len(text) != 2 || text != strings.ToUpper(text) {
		return false
	}
	region, err := language.ParseRegion(text)
	return err == nil && region.IsCountry()
}

func isHTTPStatus(text string) bool {
	return len(text) == 3 && text[0] >= '2' && text[0] <= '5' && text[1] >= '0' && text[1] <= '2' && text[2] >= '0' && text[2] <= '9'
}

func holdsFullName(words []string) bool {
	for i := 1; i < len(words); i++ {
		if isPersonsName(words[i-1]) && isPersonsName(words[i]) {
			return true
		}
	}
	return false
}
