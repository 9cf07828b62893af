package sql

import (
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
)

// test is a condition in three-valued logic: one formula for when it is true, and
// one for when it is false. If neither holds, it is NULL. Neither is ever missing itself.
type test struct{ yes, no code }

var (
	isTrue    = test{always, never}
	isFalse   = test{never, always}
	isUnknown = test{never, never}
)

func (t test) not() test           { return test{t.no, t.yes} }
func (t test) and(other test) test { return test{and(t.yes, other.yes), or(t.no, other.no)} }
func (t test) or(other test) test  { return t.not().and(other.not()).not() }

// twoValued returns the test that is true where a formula is, and otherwise false.
func twoValued(c code) test { return test{c, not(c)} }

// value is an expression, as formulas.
//
// A number that is NULL is missing, and formulas pass that on by themselves. Text that
// is NULL is empty, but so is an empty constant, so only null tells the two apart.
type value struct {
	typ  formula.Type // Unknown for NULL, and for a field that takes its type from its use
	code code
	null test // which is never unknown

	truth   test   // of a Flag
	field   string // if it is a field as it stands
	isLoose bool   // it is a number only by its use, so a formula alone could take it for text
}

var null = value{code: nothing, null: isTrue}

func (v value) isNull() bool    { return v.code.is(nothing) }
func (v value) canBeNull() bool { return !v.null.yes.is(never) }

func nilTest(c code) test { return test{infix(c, "==", nothing), infix(c, "!=", nothing)} }

func fieldValue(c code, name string, typ formula.Type) value {
	return value{typ: typ, code: c, null: nilTest(c), field: name}
}

func textConstant(text string) value {
	return value{typ: formula.Text, code: atom(strconv.Quote(text)), null: isFalse}
}

func numberConstant(number string) value {
	return value{typ: formula.Number, code: numberCode(number), null: isFalse}
}

// numberOf returns a number that is NULL if any of its operands is.
func numberOf(c code, operands ...value) value {
	v := value{typ: formula.Number, code: c, null: isFalse}
	for _, operand := range operands {
		if operand.isNull() {
			return null
		}
		if operand.canBeNull() {
			v.null = nilTest(c)
		}
	}
	return v
}

// textOf returns text that is NULL where its operand is. It must be empty if the operand is.
func textOf(c code, operand value) value {
	if operand.isNull() {
		return null
	}
	return value{typ: formula.Text, code: c, null: operand.null}
}

func flagOf(t test) value {
	v := value{typ: formula.Flag, truth: t, code: t.yes, null: isFalse}
	if !t.no.is(not(t.yes)) && !t.yes.is(not(t.no)) {
		v.code = choice(t.yes, always, choice(t.no, never, nothing))
		v.null = twoValued(or(t.yes, t.no)).not()
	}
	return v
}

// as converts a value, which stands at n, to a type. Only those that have none yet can
// be converted, and a number in quotes.
func (v value) as(want formula.Type, n *node) (value, error) {
	switch {
	case v.typ == want || want == formula.Unknown:
		return v, nil
	case v.isNull() && want == formula.Flag:
		return flagOf(isUnknown), nil
	case v.isNull():
		return v, nil
	case v.typ == formula.Unknown && want == formula.Flag:
		return flagOf(test{infix(v.code, "??", never), not(infix(v.code, "??", always))}), nil
	case v.typ == formula.Unknown && want == formula.Number:
		v.typ = want
		v.isLoose = true
		v.null = nilTest(v.firm()) // as a number, NA is missing too
		return v, nil
	case v.typ == formula.Unknown:
		v.typ = want
		return v, nil
	}
	if text, isQuoted := n.quoted(); isQuoted && want == formula.Number {
		if number, ok := spellNumber(text); ok {
			return numberConstant(number), nil
		}
	}
	advice := ""
	switch {
	case v.typ == formula.Text && v.field != "":
		advice = "; a column that has a mask or type: string is text, so compare it with text in quotes"
	case want == formula.Text:
		advice = "; a column that has a mask or type: string is text. Put a constant in single quotes, and turn anything else into text with CASE"
	case want == formula.Flag:
		advice = "; compare it with something"
	case v.typ == formula.Flag:
		advice = "; cast it with ::int"
	}
	return v, mistakeAt(n.start(), "this is %v, but %v is needed here%s", v.typ, want, advice)
}

// unify converts some values, which stand at the nodes, to one type. As in PostgreSQL,
// a constant in quotes decides that only if nothing else does.
func unify(values []value, nodes []*node) (formula.Type, error) {
	common := formula.Unknown
	isFirm := false
	for i, v := range values {
		if v.typ == formula.Unknown || isFirm {
			continue
		}
		_, isQuoted := nodes[i].quoted()
		common = v.typ
		isFirm = !isQuoted
	}
	for i, v := range values {
		var err error
		if values[i], err = v.as(common, nodes[i]); err != nil {
			return common, err
		}
	}
	return common, nil
}

// choose returns one of two values, which are of the given type or NULL.
func choose(typ formula.Type, condition code, yes, no value) value {
	switch {
	case condition.is(always):
		return yes
	case condition.is(never):
		return no
	case typ == formula.Flag:
		return flagOf(test{choice(condition, yes.truth.yes, no.truth.yes), choice(condition, yes.truth.no, no.truth.no)})
	}
	v := value{typ: typ, code: choice(condition, yes.firm(), no.firm())}
	v.null = test{choice(condition, yes.null.yes, no.null.yes), choice(condition, yes.null.no, no.null.no)}
	if typ == formula.Number && v.canBeNull() {
		v.null = nilTest(v.code)
	}
	return v
}

// firm returns a number's code in a form that formulas cannot take for text.
func (v value) firm() code {
	if v.isLoose {
		return call("float", v.code)
	}
	return v.code
}
