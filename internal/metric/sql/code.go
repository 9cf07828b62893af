package sql

import (
	"strings"
)

// code is the text of a formula, and how tightly it holds together.
type code struct {
	text    string
	binding binding
	terms   []code // of an and or an or
}

type binding int

const (
	bindsChoice binding = iota // and ??, which formulas do not let mix with other operators
	bindsOr
	bindsAnd
	bindsComparison
	bindsSum
	bindsProduct
	bindsSign
	bindsAtom
)

func atom(text string) code { return code{text: text, binding: bindsAtom} }

var (
	always  = atom("true")
	never   = atom("false")
	nothing = atom("nil")
)

func (c code) is(other code) bool { return c.text == other.text }

// within returns the text, in brackets unless it binds at least so tightly.
func (c code) within(least binding) string {
	if c.binding < least {
		return "(" + c.text + ")"
	}
	return c.text
}

func numberCode(number string) code {
	if strings.HasPrefix(number, "-") {
		return code{text: number, binding: bindsSign}
	}
	return atom(number)
}

func negative(c code) code { return code{text: "-" + c.within(bindsAtom), binding: bindsSign} }

func call(function string, args ...code) code { return atom(function + "(" + commas(args) + ")") }

func list(items []code) code { return atom("[" + commas(items) + "]") }

func commas(items []code) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.text
	}
	return strings.Join(texts, ", ")
}

func infix(a code, operator string, b code) code {
	own := bindsComparison
	left := bindsSum
	right := bindsSum
	switch operator {
	case "+", "-":
		own = bindsSum
		right = bindsProduct
	case "*", "/", "%":
		own = bindsProduct
		left = bindsProduct
		right = bindsSign
	case "**":
		own = bindsSign
		left = bindsAtom
		right = bindsAtom
	case "??":
		own = bindsChoice
		left = bindsAtom
		right = bindsAtom
	}
	return code{text: a.within(left) + " " + operator + " " + b.within(right), binding: own}
}

func choice(condition, yes, no code) code {
	switch {
	case condition.is(always), yes.is(no):
		return yes
	case condition.is(never):
		return no
	case yes.is(always) && no.is(never):
		return condition
	}
	otherwise := no.text
	if !strings.Contains(no.text, " ? ") { // a chain of choices needs no brackets
		otherwise = no.within(bindsOr)
	}
	return code{text: condition.within(bindsOr) + " ? " + yes.within(bindsOr) + " : " + otherwise, binding: bindsChoice}
}

func not(c code) code {
	switch {
	case c.is(always):
		return never
	case c.is(never):
		return always
	}
	return code{text: "!" + c.within(bindsAtom), binding: bindsSign}
}

func and(terms ...code) code { return connect(terms, " and ", bindsAnd, always, never) }
func or(terms ...code) code  { return connect(terms, " or ", bindsOr, never, always) }

// connect joins terms, and leaves out those that are repeated or make no difference.
func connect(terms []code, word string, own binding, neutral, decisive code) code {
	var kept []code
	var texts []string
	seen := map[string]bool{}
	for _, term := range terms {
		parts := []code{term}
		if term.binding == own {
			parts = term.terms
		}
		for _, part := range parts {
			if part.is(decisive) {
				return decisive
			}
			if !part.is(neutral) && !seen[part.text] {
				seen[part.text] = true
				kept = append(kept, part)
				texts = append(texts, part.within(bindsComparison))
			}
		}
	}
	switch len(kept) {
	case 0:
		return neutral
	case 1:
		return kept[0]
	}
	return code{text: strings.Join(texts, word), binding: own, terms: kept}
}
