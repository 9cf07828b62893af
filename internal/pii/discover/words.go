package discover

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Lists for [Named].
const (
	PersonWords = "user customer cust person client member account visitor patient subscriber buyer shopper player student employee rider passenger guest uid distinct anonymous kunde"
	IDWords     = "id uid uuid key no number code ref"
	AmountWords = "amount revenue total value price cost spend fare duration quantity qty"
)

// Named reports whether any word of a field's name is in a space-separated
// list, or is such a word followed by id.
func Named(name, list string) bool {
	known := strings.Fields(list)
	return slices.ContainsFunc(wordsOf(name), func(word string) bool {
		return slices.Contains(known, word) || slices.Contains(known, strings.TrimSuffix(word, "id"))
	})
}

var people = setOf(PersonWords + ` people contact owner author sender recipient receiver holder cardholder payer payee beneficiary
	applicant candidate driver manager agent staff doctor teacher parent mother father spouse friend follower attendee participant
	reviewer assignee seller tenant billing shipping profile cliente kunden usuario utilisateur benutzer`)

func isPerson(word string) bool {
	return word != "distinct" && (people()[word] || people()[strings.TrimSuffix(word, "s")])
}

// setOf puts off building a set of words, which most commands never need.
func setOf(list string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(list) {
			set[word] = true
		}
		return set
	})
}

// wordsOf splits a name such as clientIPAddress_2 into folded words, without its digits.
func wordsOf(name string) (all []string) {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) }) {
		runes := []rune(part)
		start := 0
		for i := 1; i < len(runes); i++ {
			// The last of several capitals starts a word, unless as in IPs or IPv4.
			startsWord := unicode.IsUpper(runes[i]) && (unicode.IsLower(runes[i-1]) || i+2 < len(runes) && unicode.IsLower(runes[i+1]))
			if startsWord || isUnspaced(runes[i]) != isUnspaced(runes[i-1]) {
				all = append(all, fold(string(runes[start:i])))
				start = i
			}
		}
		all = append(all, fold(string(runes[start:])))
	}
	return all
}

// isUnspaced reports whether r is of a script whose names do not part their words.
func isUnspaced(r rune) bool { return r >= 0x2e80 }

// fold drops case, and the accents of Latin letters.
func fold(word string) string {
	word = strings.ToLower(word)
	if !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf && r < 0x370 }) {
		return word
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return r
	}, norm.NFD.String(word))
}
