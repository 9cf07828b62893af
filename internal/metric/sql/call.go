package sql

import (
	"slices"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
)

const functionNames = "abs, ceil, floor, round, trunc, mod, power, sqrt, greatest, least, bucket, " +
	"lower, upper, trim, length, left, concat, starts_with, host, path, extract, date_part, date_trunc and date_bin"

// These give SQL's functions of one value the names that they have in formulas.
var (
	numberFunctions = map[string]string{"abs": "abs", "ceil": "ceil", "ceiling": "ceil", "floor": "floor", "round": "round", "trunc": "int"}
	textFunctions   = map[string]string{"lower": "lower", "upper": "upper", "btrim": "trim", "host": "host", "path": "path"}
)

// call translates a function that is no aggregate.
func (s *scope) call(n *node) (value, error) {
	name := n.function()
	args := n.list("args")
	if _, isTime, err := s.bucketOf(n); isTime || err != nil {
		return null, firstOf(err, s.misplacedTime(n))
	}
	switch {
	case n.child("over") != nil:
		return null, n.refuse(noWindowFunctions)
	case isAggregate(n):
		return null, n.refuse("an aggregate cannot stand here; put it in SELECT, HAVING or ORDER BY, and not inside another")
	case n.child("agg_filter") != nil || n.list("agg_order") != nil || n.flag("agg_distinct") || n.flag("agg_star"):
		return null, n.refuse("%s is not an aggregate that can be released; use %s", name, aggregateNames)

	case len(args) == 1 && numberFunctions[name] != "":
		v, err := s.typed(args[0], formula.Number)
		return numberOf(call(numberFunctions[name], v.code), v), err
	case len(args) == 1 && name == "sqrt":
		v, err := s.typed(args[0], formula.Number)
		return numberOf(infix(v.code, "**", atom("0.5")), v), err
	case len(args) == 2 && name == "round":
		return s.round(args[0], args[1])
	case len(args) == 2 && name == "mod":
		return s.arithmetic(args[0], "%", args[1])
	case len(args) == 2 && (name == "power" || name == "pow"):
		return s.arithmetic(args[0], "^", args[1])
	case len(args) == 2 && name == "bucket":
		return s.bucket(args[0], args[1])

	case len(args) == 1 && textFunctions[name] != "":
		v, err := s.typed(args[0], formula.Text)
		return textOf(call(textFunctions[name], v.code), v), err
	case len(args) == 1 && (name == "length" || name == "char_length"):
		v, err := s.typed(args[0], formula.Text)
		return choose(formula.Number, v.null.yes, null, numberOf(call("len", v.code))), err
	case len(args) == 2 && name == "left":
		return s.prefix(args[0], args[1])
	case len(args) == 3 && (name == "substring" || name == "substr"):
		if from, _ := args[1].integer(); from != 1 {
			return null, args[1].refuse("only the start of a text can be taken, as in left(postcode, 3); to test the rest, use LIKE")
		}
		return s.prefix(args[0], args[2])
	case len(args) == 2 && name == "starts_with":
		texts, _, err := s.all(formula.Text, args...)
		if err != nil {
			return null, err
		}
		return flagOf(strict(formula.Text, twoValued(infix(texts[0].code, "startsWith", texts[1].code)), texts...)), nil
	case len(args) > 0 && name == "concat":
		return s.concat(args)

	case len(args) == 2 && (name == "extract" || name == "date_part"):
		return s.extract(args[0], args[1])
	}
	return null, n.refuse("there is no function %s of %d values; the functions are %s, and the aggregates are %s", name, len(args), functionNames, aggregateNames)
}

func firstOf(err, otherwise error) error {
	if err != nil {
		return err
	}
	return otherwise
}

// mostDecimals is as many as a float64 keeps.
const mostDecimals = 15

func decimalsOf(n *node) (int, error) {
	decimals, ok := n.integer()
	if !ok || decimals < -mostDecimals || decimals > mostDecimals {
		return 0, n.refuse("the number of decimal places must be a constant from -%d to %[1]d", mostDecimals)
	}
	return decimals, nil
}

func (s *scope) round(number, places *node) (value, error) {
	decimals, err := decimalsOf(places)
	if err != nil {
		return null, err
	}
	v, err := s.typed(number, formula.Number)
	scale := atom("1e" + strconv.Itoa(max(decimals, -decimals)))
	if decimals < 0 {
		return numberOf(infix(call("round", infix(v.code, "/", scale)), "*", scale), v), err
	}
	return numberOf(infix(call("round", infix(v.code, "*", scale)), "/", scale), v), err
}

func (s *scope) bucket(number, size *node) (value, error) {
	v, err := s.typed(number, formula.Number)
	if err != nil {
		return null, err
	}
	if width, ok := size.number(); ok {
		return numberOf(call("bucket", v.code, numberCode(width)), v), s.checkBuckets(numberCode(width), size)
	}
	var edges []code
	for _, element := range size.list("elements") {
		if edge, ok := element.number(); ok {
			edges = append(edges, numberCode(edge))
		}
	}
	if len(edges) == 0 || len(edges) != len(size.list("elements")) {
		return null, size.refuse("bucket needs a constant width, as in bucket(price, 10), or edges, as in bucket(price, ARRAY[10, 50, 100])")
	}
	return textOf(call("bucket", v.code, list(edges)), v), s.checkBuckets(list(edges), size)
}

func (s *scope) checkBuckets(size code, n *node) error {
	return s.check(infix(call("bucket", atom("x"), size), "!=", nothing), n)
}

func (s *scope) prefix(text, count *node) (value, error) {
	characters, _ := count.integer()
	if characters < 1 || characters > formula.MaxPrefix {
		return null, count.refuse("the number of characters must be a constant from 1 to %d", formula.MaxPrefix)
	}
	v, err := s.typed(text, formula.Text)
	return textOf(call("prefix", v.code, atom(strconv.Itoa(characters))), v), err
}

// concat passes over NULL, which in a formula is the empty text already.
func (s *scope) concat(args []*node) (value, error) {
	texts, _, err := s.all(formula.Text, args...)
	texts = slices.DeleteFunc(texts, value.isNull)
	if len(texts) == 0 {
		return textConstant(""), err
	}
	return value{typ: formula.Text, code: joined(texts), null: isFalse}, nil
}

// The types of casts, as the parser spells them.
var (
	wholeTypes    = []string{"int2", "int4", "int8"}
	fractionTypes = []string{"float4", "float8", "numeric", "double"}
	textTypes     = []string{"text", "varchar"}
)

// scaleOf returns the s of a cast to numeric(p, s), or nil.
func scaleOf(cast *node) *node {
	switch sizes := cast.child("typeName").list("typmods"); {
	case cast.castType() != "numeric" || len(sizes) == 0:
		return nil
	case len(sizes) == 1:
		return &node{kind: "A_Const", at: cast.at, attributes: map[string]any{"ival": &node{}}}
	default:
		return sizes[1]
	}
}

func (s *scope) cast(n *node) (value, error) {
	if _, isTime, err := s.bucketOf(n); isTime || err != nil {
		return null, firstOf(err, s.misplacedTime(n))
	}
	arg := n.child("arg")
	v, err := s.value(arg)
	if err != nil {
		return null, err
	}
	switch to := n.castType(); {
	case slices.Contains(wholeTypes, to) && v.typ == formula.Flag:
		return choose(formula.Number, v.truth.yes, numberConstant("1"), choose(formula.Number, v.truth.no, numberConstant("0"), null)), nil
	case slices.Contains(wholeTypes, to):
		v, err = v.as(formula.Number, arg)
		return numberOf(call("round", v.code), v), err
	case scaleOf(n) != nil:
		return s.round(arg, scaleOf(n))
	case slices.Contains(fractionTypes, to):
		v, err = v.as(formula.Number, arg)
		return numberOf(v.firm(), v), err
	case slices.Contains(textTypes, to) && n.child("typeName").list("typmods") == nil:
		if v.typ == formula.Unknown {
			return textOf(call("trim", v.code), v), nil // which changes no field, but makes it text
		}
		return v.as(formula.Text, arg)
	case to == "bool":
		return v.as(formula.Flag, arg)
	}
	return null, mistakeAt(n.start(), "a cast can be to int, bigint, float, numeric, text or boolean. Only %s is a time; "+
		"compare any other date as text, as in shipped >= '2026-03-01'", s.timeColumn())
}
