package discover

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// mostCodes is the most values that a field named as an id can have, and still be labels.
const mostCodes = 50

// ordinary returns the policy for a field in which nothing personal was found.
//
// That is no proof of safety: few values can be faiths, and numbers can be badges
// or blood tests. So a field is clear only on evidence of what it does hold, from
// its name or its values, or if the operator has vouched for it.
func (c column) ordinary() Field {
	f := c.identifier()
	if f.Class == "" {
		f = c.harmless()
	}
	f.Confidence = 0.9 - 0.4/math.Sqrt(float64(c.filled+1))
	return f
}

// inDoubt is the policy for a field that only a person can judge.
func inDoubt(reason string) Field {
	return Field{Class: config.Sensitive, Reason: reason, Unlisted: true}
}

func tokenised(reason string) Field {
	return Field{Class: config.Sensitive, Mask: config.MaskToken, Reason: reason}
}

// identifier returns the policy for a field that can single a person out, and else nothing.
func (c column) identifier() Field {
	switch {
	case Named(c.path, PersonWords) && Named(c.name, IDWords) && !Named(c.name, "code of"), Named(c.name, "userid customerid uid"):
		return tokenised("a person's id")
	case c.share(birthday) >= 0.5 && c.years[1]-c.years[0] >= 25 && !c.isThing() && !Named(c.name, "release published created founded start end"):
		return inDoubt("dates over many years, which may be of birth")
	case c.mostly(serial) && c.bytes%c.filled == 0 && !c.isCategory() && !c.isThing():
		return tokenised("long numbers of one length, which may be ids")
	}
	return Field{}
}

func (c column) harmless() Field {
	name := readName(c.path)
	isNumber := c.mostly(numeric) || c.declared == decode.Number
	isID := Named(c.name, IDWords) && !name.isCount()
	switch {
	case c.filled == 0 && c.declared != decode.Bool && c.declared != decode.Number:
		return inDoubt("no values to go by")
	case name.has("private") && !c.vouched:
		return inDoubt("its name is about a person's private life")
	case len(c.meanings.specials.sure) > 0 && !c.vouched:
		return inDoubt("some values may be of a special category")
	case isNumber && Named(c.name, "version ver firmware") && c.shapes[numeric] == c.filled: // 2.10 is not 2.1
		return Field{Class: config.Internal, Reason: "versions"}
	case c.isTime(name) && (!isNumber || Named(c.name, "date day dt datum")):
		return Field{Class: config.Internal, Reason: "times"}
	case isNumber && !isID && c.isAmount(name):
		return Field{Class: config.Internal, Type: config.TypeNumber, Reason: "numbers"}
	case isNumber && !isID && c.isLabel(name):
		return Field{Class: config.Internal, Type: config.TypeNumber, Reason: "numbered labels", TakenOnTrust: true}
	case c.isLabel(name) && (!isID || len(c.distinct) <= mostCodes):
		return Field{Class: config.Public, Reason: "ordinary labels", TakenOnTrust: !c.meanings.areEvident()}
	case c.mostly(digest), isID && (!c.isCategory() || len(c.distinct) > mostCodes):
		return tokenised("an id")
	case isNumber:
		return inDoubt("numbers that may be ids, codes or measurements of a person")
	case c.isCategory():
		return inDoubt("few different values, but of no kind that is known to be harmless")
	}
	return inDoubt("many different values")
}

// isTime asks that every value be a time, since no type would hide those that are not.
func (c column) isTime(name fieldName) bool {
	return c.filled > 0 && c.shapes[date] == c.filled && c.meanings.prose+c.meanings.personal == 0 && (c.vouched || name.isKnown)
}

// isAmount judges a field of numbers.
func (c column) isAmount(name fieldName) bool {
	if c.vouched || list("amounts").has(name.last()) {
		return true
	}
	if name.isKnown && list("times").has(name.last()) {
		return true // such as seconds since 1970
	}
	// Amounts vary in length, and ids do not.
	isOneLength := c.bytes >= 4*c.filled && c.bytes%c.filled == 0 && len(c.distinct) > 1
	looksLikeID := c.mostly(digitsOnly) && (isOneLength || c.share(dialled) >= 0.5)
	switch {
	case looksLikeID && !name.has("amounts") && name.last() != "year":
		return false
	case name.has("bodily"):
		return name.isKnown && name.has("things")
	}
	return list("amounts").hasAny(nameWords(c.name)) || name.isKnown && (name.has("amounts") || name.has("measures"))
}

// isLabel reports whether a field holds a few values that harm nobody.
func (c column) isLabel(name fieldName) bool {
	m := &c.meanings
	if c.vouched {
		return c.isCategory() || c.mostly(flag)
	}
	head := name.head()
	isPlace := list("places").has(head)
	switch {
	case m.prose > 0, m.personal > 0, m.nameLike > 0 && !isPlace && !name.has("things"):
		return false
	case m.share(m.specials.suspect) >= 0.1 && !isPlace:
		return false
	case m.coded > 0 && !Named(head, "sku product version firmware"):
		return false
	case list("free text").has(name.last()), isPerson(name.last()) && !c.mostly(flag) && m.evident < m.values:
		return false
	}

	isNamed := isPlace || list("labels").has(head) || name.isKnown && list("kinds").has(head) && name.has("things") && len(name.words) > 1
	// A patient's product is a drug, and their department an illness, so the values must speak.
	if c.amongPatients && !isPlace {
		isNamed = false
	}
	switch {
	case c.mostly(flag) || c.declared == decode.Bool:
		// A yes or a no means what the name means, and "status" or "group" could mean anything.
		return m.ordinary == m.values && name.isKnown && len(list("kinds").without(name.words)) > 0 || isNamed
	case isNamed:
		return c.isCategory() || m.areEvident()
	case !c.isCategory():
		return false
	}
	return m.areEvident() || name.isKnown && m.share(m.ordinary) >= 0.6
}

// fieldName is the words of a field's whole path, since a total can be that of a questionnaire.
type fieldName struct {
	words   []string
	isKnown bool // every word is an ordinary one
}

func readName(path string) fieldName {
	words := nameWords(path)
	// One letter, as in c7, says nothing.
	saysSomething := slices.ContainsFunc(words, func(word string) bool { return len(word) > 1 })
	unknown := ordinaryWords().without(list("harmless phrases").without(words))
	return fieldName{words: words, isKnown: saysSomething && len(unknown) == 0}
}

func (n fieldName) has(heading string) bool { return list(heading).hasAny(n.words) }

func (n fieldName) last() string {
	if len(n.words) == 0 {
		return ""
	}
	return n.words[len(n.words)-1]
}

// head returns the word that says what the field is: country in ship_country_code,
// but manager in store_manager.
func (n fieldName) head() string {
	words := n.words
	for len(words) > 1 && slices.Contains([]string{"name", "code", "id", "no", "iso", "slug"}, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if length := len(words); length > 1 && list("labels").hasWhole(words[length-2]+words[length-1]) {
		return words[length-2] + words[length-1] // job_title
	}
	return fieldName{words: words}.last()
}

// isCount tells number_of_items from item_number.
func (n fieldName) isCount() bool { return slices.Contains(n.words, "of") && n.has("measures") }
