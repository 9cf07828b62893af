package sql

import (
	"slices"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
)

// maxCode is the most bytes in any piece of a formula. NULL's rules repeat operands, so
// nesting can double the length at each level. Not every piece is used, so this is
// above what a whole formula may have.
const maxCode = 4 * formula.MaxSource

// scope is where an expression stands: over one event, or over one released row.
type scope struct {
	*translator
	// released translates what a row has, and reports false for anything else. It is nil over events.
	released func(*node) (value, bool, error)
	known    map[*node]outcome // so that no node is translated twice
}

// outcome is what came of translating a node.
type outcome struct {
	value value
	err   error
}

// maxSteps bounds the work of translating one statement. Each use of an expression takes
// a step, and one more for each byte of its formulas, since its user may copy them.
const maxSteps = 2 << 20

var errTooManySteps = mistakeAt(-1, "this statement takes too much work to translate; nest it less deeply, or use shorter lists")

// value translates an expression.
func (s *scope) value(n *node) (value, error) {
	if s.steps > maxSteps {
		return null, errTooManySteps
	}
	o, ok := s.known[n]
	if !ok {
		o.value, o.err = s.translate(n)
		s.known[n] = o
	}
	v := o.value
	s.steps += 1 + len(v.code.text) + len(v.null.yes.text) + len(v.null.no.text) + len(v.truth.yes.text) + len(v.truth.no.text)
	if o.err != nil {
		return null, o.err
	}
	if max(len(v.code.text), len(v.null.yes.text), len(v.null.no.text)) > 3*maxCode || max(len(v.truth.yes.text), len(v.truth.no.text)) > maxCode {
		return null, tooLong(n)
	}
	return v, nil
}

func tooLong(n *node) error {
	return mistakeAt(n.start(), "as a formula this is longer than %d characters; simplify it, or use a shorter list", formula.MaxSource)
}

// fit returns the text of a whole formula, which was translated from n.
func fit(c code, n *node) (string, error) {
	if len(c.text) > formula.MaxSource {
		return "", tooLong(n)
	}
	return c.text, nil
}

// check has a condition compiled, so that a mistake in one of its constants can be laid at n.
// One compiler does all of a statement's, since that limits the effort spent on patterns.
func (t *translator) check(condition code, n *node) error {
	if t.checker == nil {
		anyField := func(string) (formula.Type, error) { return formula.Unknown, nil }
		t.checker = formula.NewCompiler(formula.Names{Field: anyField}, formula.MaxSource)
	}
	if _, err := t.checker.Filter(condition.text); err != nil {
		return n.refuse("%.200v", err)
	}
	return nil
}

func (s *scope) typed(n *node, want formula.Type) (value, error) {
	v, err := s.value(n)
	if err != nil {
		return null, err
	}
	return v.as(want, n)
}

func (s *scope) test(n *node) (test, error) {
	v, err := s.typed(n, formula.Flag)
	return v.truth, err
}

// all translates some nodes to a type or, if that is Unknown, to the one that they share.
func (s *scope) all(want formula.Type, nodes ...*node) ([]value, formula.Type, error) {
	values := make([]value, len(nodes))
	for i, n := range nodes {
		var err error
		if values[i], err = s.typed(n, want); err != nil {
			return nil, want, err
		}
	}
	common, err := unify(values, nodes)
	return values, common, err
}

func (s *scope) translate(n *node) (value, error) {
	if s.released != nil {
		if v, ok, err := s.released(n); ok || err != nil {
			return v, err
		}
	}
	if name, ok := spelling(n); ok {
		return s.column(n, name)
	}
	switch n.kind {
	case "A_Const":
		return constant(n)
	case "A_Expr":
		return s.operation(n)
	case "BoolExpr", "NullTest", "BooleanTest":
		t, err := s.logic(n)
		return flagOf(t), err
	case "CaseExpr":
		return s.caseOf(n)
	case "CoalesceExpr":
		return s.coalesce(n.list("args"))
	case "MinMaxExpr":
		return s.extreme(n)
	case "TypeCast":
		return s.cast(n)
	case "FuncCall":
		return s.call(n)
	case "ColumnRef":
		return null, n.refuse("* would show single events, and only totals are released; select groups and aggregates, as in %s", example)
	case "ParamRef":
		return null, n.refuse("parameters are not supported; write the value in its place")
	}
	return null, n.refuse("this is not supported; an expression can have columns, constants, operators, CASE, COALESCE, NULLIF, casts and the functions %s", functionNames)
}

func constant(n *node) (value, error) {
	if text, ok := n.quoted(); ok {
		return textConstant(text), nil
	}
	if number, ok := n.number(); ok {
		return numberConstant(number), nil
	}
	switch {
	case n.flag("isnull"):
		return null, nil
	case n.child("boolval").flag("boolval"):
		return flagOf(isTrue), nil
	case n.child("boolval") != nil:
		return flagOf(isFalse), nil
	}
	return null, n.refuse("a number must be decimal, with at most 308 digits")
}

func (s *scope) logic(n *node) (test, error) {
	switch n.kind {
	case "NullTest":
		t, err := s.isNull(n.child("arg"))
		if n.text("nulltesttype") == "IS_NOT_NULL" {
			t = t.not()
		}
		return t, err
	case "BooleanTest":
		t, err := s.test(n.child("arg"))
		isKnown := twoValued(or(t.yes, t.no))
		return map[string]test{
			"IS_TRUE": twoValued(t.yes), "IS_NOT_TRUE": twoValued(t.yes).not(),
			"IS_FALSE": twoValued(t.no), "IS_NOT_FALSE": twoValued(t.no).not(),
			"IS_UNKNOWN": isKnown.not(), "IS_NOT_UNKNOWN": isKnown,
		}[n.text("booltesttype")], err
	}
	var yes, no []code
	for _, arg := range n.list("args") {
		t, err := s.test(arg)
		if err != nil {
			return t, err
		}
		yes = append(yes, t.yes)
		no = append(no, t.no)
	}
	switch n.text("boolop") {
	case "AND_EXPR":
		return test{and(yes...), or(no...)}, nil
	case "OR_EXPR":
		return test{or(yes...), and(no...)}, nil
	}
	return test{no[0], yes[0]}, nil
}

func (s *scope) isNull(n *node) (test, error) {
	// An event that lacks either is dropped before any metric sees it.
	// One of several fields for the person may well be empty, and no metric may know.
	hasFallback := len(s.dataset.Person) > 1 && s.isColumn(n, s.personColumn())
	if s.isPerson(n) && !hasFallback || s.isColumn(n, s.timeColumn()) {
		return isFalse, nil
	}
	v, err := s.value(n)
	return v.null, err
}

func (s *scope) operation(n *node) (value, error) {
	left := n.child("lexpr")
	right := n.child("rexpr")
	switch operator := n.operator(); {
	case left == nil && (operator == "-" || operator == "+"):
		v, err := s.typed(right, formula.Number)
		if operator == "+" {
			return v, err
		}
		return numberOf(negative(v.code), v), err
	case left == nil:
		return null, n.refuse("the operator %s is not supported; use - or NOT", operator)
	case slices.Contains([]string{"+", "-", "*", "/", "%", "^"}, operator):
		return s.arithmetic(left, operator, right)
	case operator == "||":
		return s.join(left, right)
	case n.text("kind") == "AEXPR_NULLIF":
		equal, err := s.compare(left, "=", right)
		if err != nil {
			return null, err
		}
		v, _ := s.value(left) // it has just been translated
		other, err := null.as(v.typ, n)
		return choose(v.typ, equal.yes, other, v), err
	}
	t, err := s.comparison(n)
	return flagOf(t), err
}

// arithmetic divides exactly, whatever its operands are, and gives NULL for a division by 0.
func (s *scope) arithmetic(left *node, operator string, right *node) (value, error) {
	operands, _, err := s.all(formula.Number, left, right)
	if err != nil {
		return null, err
	}
	a := operands[0]
	b := operands[1]
	if operator == "^" {
		operator = "**"
	}
	typed, _ := strconv.ParseFloat(b.code.text, 64) // 0 unless it is a constant
	if _, isConstant := right.number(); (operator == "/" || operator == "%") && (!isConstant || typed == 0) && !b.isNull() {
		b = choose(formula.Number, infix(b.code, "==", atom("0")), null, b)
	}
	return numberOf(infix(a.code, operator, b.code), a, b), nil
}

// join translates ||.
func (s *scope) join(left, right *node) (value, error) {
	operands, _, err := s.all(formula.Text, left, right)
	if err != nil || operands[0].isNull() || operands[1].isNull() {
		return null, err
	}
	isNull := operands[0].null.or(operands[1].null)
	return value{typ: formula.Text, code: choice(isNull.yes, nothing, joined(operands)), null: isNull}, nil
}

func joined(texts []value) code {
	c := texts[0].code
	if !slices.ContainsFunc(texts[:min(2, len(texts))], func(v value) bool { return !v.canBeNull() }) {
		c = call("trim", c) // or + would take two fields of no type for numbers
	}
	for _, text := range texts[1:] {
		c = infix(c, "+", text.code)
	}
	return c
}

// conditions returns when each of a CASE's branches is taken, if none before it is.
func (s *scope) conditions(n *node) (conditions []code, err error) {
	for _, when := range n.list("args") {
		var t test
		if subject := n.child("arg"); subject != nil {
			t, err = s.compare(subject, "=", when.child("expr"))
		} else {
			t, err = s.test(when.child("expr"))
		}
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, t.yes)
	}
	return conditions, nil
}

// results returns a CASE's branches, with its ELSE last.
func results(n *node) (nodes []*node) {
	for _, when := range n.list("args") {
		nodes = append(nodes, when.child("result"))
	}
	otherwise := n.child("defresult")
	if otherwise == nil {
		otherwise = &node{kind: "A_Const", at: n.at, attributes: map[string]any{"isnull": true}}
	}
	return append(nodes, otherwise)
}

func (s *scope) caseOf(n *node) (value, error) {
	conditions, err := s.conditions(n)
	if err != nil {
		return null, err
	}
	branches, typ, err := s.all(formula.Unknown, results(n)...)
	if err != nil {
		return null, err
	}
	v := branches[len(conditions)]
	for i, condition := range slices.Backward(conditions) {
		v = choose(typ, condition, branches[i], v)
		if len(v.code.text) > 3*maxCode {
			return null, tooLong(n)
		}
	}
	return v, nil
}

func (s *scope) coalesce(args []*node) (value, error) {
	values, typ, err := s.all(formula.Unknown, args...)
	if err != nil {
		return null, err
	}
	v := values[len(values)-1]
	for _, first := range slices.Backward(values[:len(values)-1]) {
		v = orElse(typ, first, v)
		if len(v.code.text) > 3*maxCode {
			return null, tooLong(args[0])
		}
	}
	return v, nil
}

func orElse(typ formula.Type, first, second value) value {
	switch {
	case first.isNull():
		return second
	case second.isNull() || !first.canBeNull():
		return first
	case typ == formula.Number:
		return numberOf(infix(first.firm(), "??", second.code), second)
	case typ == formula.Flag:
		return choose(typ, first.null.yes, second, first)
	}
	v := value{typ: typ, code: choice(first.null.yes, second.code, first.code), null: first.null.and(second.null)}
	if first.field != "" {
		v.code = infix(first.code, "??", second.code)
	}
	return v
}

// extreme translates GREATEST and LEAST, which pass over NULL.
func (s *scope) extreme(n *node) (value, error) {
	function := "min"
	if n.text("op") == "IS_GREATEST" {
		function = "max"
	}
	values, _, err := s.all(formula.Number, n.list("args")...)
	if err != nil {
		return null, err
	}
	v := values[0]
	for _, next := range values[1:] {
		a := orElse(formula.Number, v, next)
		b := orElse(formula.Number, next, v)
		v = numberOf(call(function, a.code, b.code), a, b)
		if len(v.code.text) > maxCode {
			return null, tooLong(n)
		}
	}
	return v, nil
}
