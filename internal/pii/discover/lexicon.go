package discover

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

var (
	//go:embed lists/special.txt
	specialLists string
	//go:embed lists/ordinary.txt
	ordinaryLists string
)

// lexicons holds the lists of both files by their headings. Most commands never need them.
var lexicons = sync.OnceValue(func() map[string]*lexicon {
	all := map[string]*lexicon{}
	var current *lexicon
	for line := range strings.Lines(specialLists + ordinaryLists) {
		switch line[0] {
		case '#':
		case '[':
			current = &lexicon{words: map[string]bool{}}
			all[strings.Trim(line, "[]\r\n")] = current
		default:
			for term := range strings.FieldsSeq(line) {
				current.add(term)
			}
		}
	}
	return all
})

// lexicon is one list of terms. lists/special.txt says how they are written.
type lexicon struct {
	words                     map[string]bool
	prefixes, suffixes, stems []string
}

func list(heading string) *lexicon { return lexicons()[heading] }

func (l *lexicon) add(term string) {
	letters := strings.Trim(term, "*")
	switch term {
	case letters:
		l.words[letters] = true
	case letters + "*":
		l.prefixes = append(l.prefixes, letters)
	case "*" + letters:
		l.suffixes = append(l.suffixes, letters)
	default:
		l.stems = append(l.stems, letters)
	}
}

// hasWhole reports whether a word, or its singular, is listed in full.
func (l *lexicon) hasWhole(word string) bool {
	if l.words[word] {
		return true
	}
	singular, isPlural := strings.CutSuffix(word, "s")
	if !isPlural || len(singular) < 2 {
		return false
	}
	if stem, found := strings.CutSuffix(singular, "ie"); found && l.words[stem+"y"] {
		return true
	}
	stem := strings.TrimSuffix(singular, "e")
	takesES := strings.HasSuffix(stem, "s") || strings.HasSuffix(stem, "h") || strings.HasSuffix(stem, "x")
	return l.words[singular] || takesES && l.words[stem]
}

// has reports whether a word matches any term.
func (l *lexicon) has(word string) bool {
	return l.hasWhole(word) ||
		slices.ContainsFunc(l.prefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) }) ||
		slices.ContainsFunc(l.suffixes, func(suffix string) bool { return strings.HasSuffix(word, suffix) }) ||
		slices.ContainsFunc(l.stems, func(stem string) bool { return strings.Contains(word, stem) })
}

// longestPhrase is the most words that one term runs together.
const longestPhrase = 4

// hasAny reports whether any of the words matches, alone or run together with the next few.
func (l *lexicon) hasAny(words []string) bool {
	for i, word := range words {
		if l.has(word) || l.phraseAt(words[i:]) > 0 {
			return true
		}
	}
	return false
}

// phraseAt returns how many of the first words make up a listed phrase, or 0.
func (l *lexicon) phraseAt(words []string) int {
	for n := min(len(words), longestPhrase); n > 1; n-- {
		if l.hasWhole(strings.Join(words[:n], "")) {
			return n
		}
	}
	return 0
}

// without returns the words that are neither listed nor part of a listed phrase.
func (l *lexicon) without(words []string) (rest []string) {
	for len(words) > 0 {
		n := l.phraseAt(words)
		if n == 0 && !l.has(words[0]) {
			rest = append(rest, words[0])
		}
		words = words[max(n, 1):]
	}
	return rest
}

// union returns a lexicon with the terms of several lists, made on first use.
func union(headings ...string) func() *lexicon {
	return sync.OnceValue(func() *lexicon {
		all := &lexicon{words: map[string]bool{}}
		for _, heading := range headings {
			l := list(heading)
			for word := range l.words {
				all.words[word] = true
			}
			all.prefixes = append(all.prefixes, l.prefixes...)
			all.suffixes = append(all.suffixes, l.suffixes...)
			all.stems = append(all.stems, l.stems...)
		}
		return all
	})
}

var (
	// fieldWords are those that ordinary fields' names are made of.
	fieldWords = union("labels", "places", "kinds", "things", "amounts", "measures", "bodily", "times", "names")
	// ordinaryWords adds those of ordinary values.
	ordinaryWords = union("labels", "places", "kinds", "things", "amounts", "measures", "bodily", "times", "names", "evident", "values")
)

// nameWords splits a field's name or path into words, and also parts the words
// that run two known ones together, such as unitprice and hivstatus.
func nameWords(name string) (all []string) {
	for _, word := range wordsOf(name) {
		all = append(all, partCompound(word)...)
	}
	return all
}

func partCompound(word string) []string {
	if isListed(word) {
		return []string{word}
	}
	// Most short words also occur by chance, at the edge of a longer one.
	isPart := func(part string) bool { return part == "id" || part == "is" || len(part) > 2 && isListed(part) }
	for i := 2; i <= len(word)-2; i++ {
		if isPart(word[:i]) && isPart(word[i:]) {
			return []string{word[:i], word[i:]}
		}
	}
	return []string{word}
}

func isListed(word string) bool {
	for _, l := range lexicons() {
		if l.hasWhole(word) {
			return true
		}
	}
	return false
}

// IsCommonName reports whether a key is made only of words that fields are
// commonly called, such as coupon_code. Any other key may be somebody's data.
func IsCommonName(key string) bool {
	if len(key) > maxKey || strings.Trim(strings.ToLower(key), "abcdefghijklmnopqrstuvwxyz_") != "" {
		return false
	}
	words := wordsOf(key)
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool {
		return !fieldWords().hasWhole(word) || isPersonsName(word)
	})
}
