package sql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
)

// comparisons gives each of SQL's comparisons as a formula writes it and its opposite,
// and as SQL writes it with its sides swapped.
var comparisons = map[string]struct{ same, opposite, swapped string }{
	"=":  {"==", "!=", "="},
	"<>": {"!=", "==", "<>"},
	"<":  {"<", ">=", ">"},
	"<=": {"<=", ">", ">="},
	">":  {">", "<=", "<"},
	">=": {">=", "<", "<="},
}

// comparison translates an operator that gives true or false.
func (s *scope) comparison(n *node) (t test, err error) {
	left := n.child("lexpr")
	right := n.child("rexpr")
	operator := n.name("name")
	_, compares := comparisons[operator]
	isNegated := false

	switch kind := n.text("kind"); {
	case kind == "AEXPR_OP" && compares:
		return s.compare(left, operator, right)
	case kind == "AEXPR_OP" && slices.Contains([]string{"~", "~*", "!~", "!~*"}, operator):
		t, err = s.matches(left, right, strings.HasSuffix(operator, "*"))
		isNegated = operator[0] == '!'
	case kind == "AEXPR_LIKE" || kind == "AEXPR_ILIKE":
		t, err = s.like(left, right, kind == "AEXPR_ILIKE")
		isNegated = operator[0] == '!'
	case kind == "AEXPR_IN":
		t, err = s.in(left, right.list("items"))
		isNegated = operator == "<>"
	case kind == "AEXPR_OP_ANY" && operator == "=" && right.list("elements") != nil:
		t, err = s.in(left, right.list("elements"))
	case kind == "AEXPR_BETWEEN" || kind == "AEXPR_NOT_BETWEEN":
		t, err = s.between(left, right.list("items"))
		isNegated = kind == "AEXPR_NOT_BETWEEN"
	case kind == "AEXPR_DISTINCT" || kind == "AEXPR_NOT_DISTINCT":
		t, err = s.same(left, right)
		isNegated = kind == "AEXPR_DISTINCT"
	default:
		return t, n.refuse("this operator is not supported; use + - * / %% ^ ||, a comparison, IN, BETWEEN, LIKE, ILIKE, ~ or IS DISTINCT FROM")
	}
	if isNegated {
		t = t.not()
	}
	return t, err
}

// strict returns the test that is NULL if any of its operands is.
func strict(typ formula.Type, t test, operands ...value) test {
	known := always
	for _, operand := range operands {
		known = and(known, operand.null.no)
	}
	if typ == formula.Number && !known.is(always) && !known.is(never) { // this names each operand only once
		return test{infix(t.yes, "??", never), infix(t.no, "??", never)}
	}
	return test{and(known, t.yes), and(known, t.no)}
}

func (s *scope) compare(left *node, operator string, right *node) (test, error) {
	if span, ok, err := s.timeSpan(left, operator, right); s.released == nil && (ok || err != nil) {
		if operator == "<>" {
			return during(span).not(), err
		}
		return during(span), err
	}
	operands, typ, err := s.all(formula.Unknown, left, right)
	isEquality := operator == "=" || operator == "<>"
	if err == nil && typ == formula.Unknown && !isEquality {
		operands, typ, err = s.all(formula.Number, left, right)
	}
	switch {
	case err != nil:
		return isUnknown, s.suggestQuotes(err, right)
	case typ == formula.Flag && !isEquality:
		return isUnknown, mistakeAt(left.start(), "true and false have no order here; use = or <>")
	}
	a, err := s.against(right, left, operands[0], isEquality)
	if err != nil {
		return isUnknown, err
	}
	b, err := s.against(left, right, operands[1], isEquality)
	if err != nil {
		return isUnknown, err
	}
	if typ == formula.Flag {
		equal := a.truth.and(b.truth).or(a.truth.not().and(b.truth.not()))
		if operator == "<>" {
			return equal.not(), nil
		}
		return equal, nil
	}

	signs := comparisons[operator]
	plain := test{infix(a.code, signs.same, b.code), infix(a.code, signs.opposite, b.code)}
	t := strict(typ, plain, a, b)
	// NULL text is empty, so it never equals a constant that is not.
	if text, _ := right.quoted(); typ == formula.Text && text != "" && operator == "=" && !a.isNull() {
		t.yes = plain.yes
	}
	return t, nil
}

// canonicalNumber matches a number in its shortest decimal spelling.
var canonicalNumber = regexp.MustCompile(`^(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])$`)

// against returns v, the value at n, as it is to be compared with the subject. It refuses a
// number in quotes where the subject has no type, if text and numbers would compare differently.
func (s *scope) against(subject, n *node, v value, isEquality bool) (value, error) {
	text, isQuoted := n.quoted()
	if !isQuoted || v.typ != formula.Text {
		return v, nil
	}
	other, err := s.value(subject)
	if err != nil {
		return null, err
	}
	_, isNumber := spellNumber(text)
	isUntyped := other.typ == formula.Unknown && !other.isNull()
	if isUntyped && isNumber && (!isEquality || !canonicalNumber.MatchString(text)) {
		return null, mistakeAt(n.start(), "the column has no type, so this could be a number or text; drop the quotes, or cast to text")
	}
	if isEquality && s.released != nil && other.field != "" { // a row's labels are trimmed
		return textConstant(strings.TrimSpace(text)), nil
	}
	return v, nil
}

func (s *scope) between(subject *node, ends []*node) (test, error) {
	from, err := s.compare(subject, ">=", ends[0])
	if err != nil {
		return from, err
	}
	to, err := s.compare(subject, "<=", ends[1])
	return from.and(to), err
}

// same translates IS NOT DISTINCT FROM.
func (s *scope) same(left, right *node) (test, error) {
	equal, err := s.compare(left, "=", right)
	if err != nil {
		return equal, err
	}
	operands, _, err := s.all(formula.Unknown, left, right)
	if err != nil {
		return equal, err
	}
	return twoValued(or(equal.yes, and(operands[0].null.yes, operands[1].null.yes))), nil
}

func (s *scope) in(subject *node, items []*node) (test, error) {
	isOther := func(item *node) bool {
		return !item.is("A_Const") || item.flag("isnull") || item.child("boolval") != nil
	}
	_, isTime, _ := s.bucketOf(subject)
	if !isTime && !slices.ContainsFunc(items, isOther) { // then it is one look-up
		values, typ, err := s.all(formula.Unknown, append([]*node{subject}, items...)...)
		if err != nil {
			return isUnknown, err
		}
		var constants []code
		for i, item := range items {
			v, err := s.against(subject, item, values[i+1], true)
			if err != nil {
				return isUnknown, err
			}
			constants = append(constants, v.code)
		}
		return strict(typ, twoValued(infix(values[0].code, "in", list(constants))), values[0]), nil
	}

	if len(items) > maxWords { // even if they are all alike, so that the formula would not grow
		return isUnknown, tooLong(subject)
	}
	var yes, no []code
	for _, item := range items {
		equal, err := s.compare(subject, "=", item)
		if err != nil {
			return equal, err
		}
		yes = append(yes, equal.yes)
		no = append(no, equal.no)
	}
	found := test{or(yes...), and(no...)}
	if max(len(found.yes.text), len(found.no.text)) > maxCode {
		return isUnknown, tooLong(subject)
	}
	return found, nil
}

// matches translates ~ and ~*.
func (s *scope) matches(subject, pattern *node, ignoresCase bool) (test, error) {
	source, ok := pattern.quoted()
	if !ok {
		return isUnknown, pattern.refuse("a pattern must be a constant in quotes, as in page ~ '^/docs/'")
	}
	if ignoresCase {
		source = "(?i)" + source
	}
	source = "(?s)" + source // in PostgreSQL a dot matches a line break too
	if err := s.check(infix(atom("x"), "matches", atom(strconv.Quote(source))), pattern); err != nil {
		return isUnknown, err
	}
	return s.textTest(subject, "matches", source, false)
}

func (s *scope) textTest(subject *node, operator, constant string, inLowerCase bool) (test, error) {
	v, err := s.typed(subject, formula.Text)
	text := v.code
	if inLowerCase {
		text = call("lower", text)
	}
	return strict(formula.Text, twoValued(infix(text, operator, atom(strconv.Quote(constant)))), v), err
}

// like uses a pattern only where no plainer test will do, since those take less work.
func (s *scope) like(subject, pattern *node, ignoresCase bool) (test, error) {
	pieces, err := likePieces(pattern)
	if err != nil {
		return isUnknown, err
	}
	openStart := len(pieces) > 0 && pieces[0] == anyText
	openEnd := len(pieces) > 0 && pieces[len(pieces)-1] == anyText
	var plain, expression strings.Builder
	isPlain := true
	for i, piece := range pieces {
		switch {
		case piece == anyText && (i == 0 || i == len(pieces)-1):
		case piece == anyText:
			expression.WriteString(".*")
			isPlain = false
		case piece == anyCharacter:
			expression.WriteString(".")
			isPlain = false
		default:
			character := string(piece)
			if ignoresCase {
				character = strings.ToLower(character)
			}
			plain.WriteString(character)
			expression.WriteString(regexp.QuoteMeta(character))
		}
	}

	switch {
	case !isPlain:
		source := expression.String()
		if !openStart {
			source = "^" + source
		}
		if !openEnd {
			source += "$"
		}
		return s.textTest(subject, "matches", "(?s)"+source, ignoresCase)
	case openStart && openEnd && plain.Len() > 0:
		return s.textTest(subject, "contains", plain.String(), ignoresCase)
	case openStart:
		return s.textTest(subject, "endsWith", plain.String(), ignoresCase)
	case openEnd:
		return s.textTest(subject, "startsWith", plain.String(), ignoresCase)
	}
	return s.textTest(subject, "==", plain.String(), ignoresCase)
}

// The wildcards of LIKE, among a pattern's characters.
const (
	anyText      rune = -1
	anyCharacter rune = -2
)

func likePieces(n *node) (pieces []rune, err error) {
	pattern, isConstant := n.quoted()
	escape := `\`
	if args := n.list("args"); n.function() == "like_escape" && len(args) == 2 {
		var isQuoted bool
		pattern, isConstant = args[0].quoted()
		escape, isQuoted = args[1].quoted()
		isConstant = isConstant && isQuoted && len([]rune(escape)) <= 1
	}
	if !isConstant {
		return nil, n.refuse("LIKE needs a constant in quotes, as in page LIKE '/docs/%%', and ESCAPE one character")
	}
	isEscaped := false
	for _, r := range norm.NFC.String(pattern) { // as fields are
		switch {
		case isEscaped:
			pieces = append(pieces, r)
			isEscaped = false
		case string(r) == escape:
			isEscaped = true
		case r == '%':
			pieces = append(pieces, anyText)
		case r == '_':
			pieces = append(pieces, anyCharacter)
		default:
			pieces = append(pieces, r)
		}
	}
	if isEscaped {
		return nil, n.refuse("the pattern ends with its escape character; double that to match it")
	}
	return pieces, nil
}
