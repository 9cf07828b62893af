package formula

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/expr-lang/expr/ast"
)

var (
	arithmetic = map[string]func(a, b float64) float64{
		"+":  func(a, b float64) float64 { return a + b },
		"-":  func(a, b float64) float64 { return a - b },
		"*":  func(a, b float64) float64 { return a * b },
		"/":  func(a, b float64) float64 { return a / b },
		"%":  math.Mod,
		"**": math.Pow,
		"^":  math.Pow,
	}
	textTests = map[string]func(a, b string) bool{
		"contains":   strings.Contains,
		"startsWith": strings.HasPrefix,
		"endsWith":   strings.HasSuffix,
	}
)

func (c *compiler) unary(n *ast.UnaryNode) (Formula, error) {
	if n.Operator == "!" || n.Operator == "not" {
		f, err := c.compile(n.Node, Flag)
		return flag(func(e Event) bool { return !f.Flag(e) }), err
	}
	f, err := c.compile(n.Node, Number)
	if n.Operator == "+" {
		return f, err
	}
	return number(func(e Event) float64 { return -f.Number(e) }), err
}

func (c *compiler) both(left, right ast.Node, want Type) (a, b Formula, err error) {
	if a, err = c.compile(left, want); err != nil {
		return a, b, err
	}
	b, err = c.compile(right, a.Type)
	return a, b, err
}

func (c *compiler) binary(n *ast.BinaryNode, want Type) (Formula, error) {
	switch n.Operator {
	case "&&", "and":
		a, b, err := c.both(n.Left, n.Right, Flag)
		return flag(func(e Event) bool { return a.Flag(e) && b.Flag(e) }), err
	case "||", "or":
		a, b, err := c.both(n.Left, n.Right, Flag)
		return flag(func(e Event) bool { return a.Flag(e) || b.Flag(e) }), err
	case "==", "!=", "<", "<=", ">", ">=":
		return c.compare(n)
	case "in":
		return c.in(n)
	case "matches":
		return c.matches(n)
	case "??":
		has, err := c.has(n.Left)
		if err != nil {
			return Formula{}, err
		}
		return c.choose(has, n.Left, n.Right, want)
	case "+":
		if c.common(Number, n.Left, n.Right) == Text {
			a, b, err := c.both(n.Left, n.Right, Text)
			return text(func(e Event) string { return joinText(a.Text(e), b.Text(e)) }), err
		}
	}
	if op, ok := arithmetic[n.Operator]; ok {
		a, b, err := c.both(n.Left, n.Right, Number)
		return number(func(e Event) float64 { return op(a.Number(e), b.Number(e)) }), err
	}
	if test, ok := textTests[n.Operator]; ok {
		a, b, err := c.both(n.Left, n.Right, Text)
		return flag(func(e Event) bool { return test(a.Text(e), b.Text(e)) }), err
	}
	return Formula{}, fmt.Errorf("the operator %s is not allowed; use comparisons such as x >= 1 && x <= 5", n.Operator)
}

// joinText stops growing once the text is far too long to be a label.
func joinText(a, b string) string {
	if len(a) > maxSource {
		return a
	}
	return a + b[:min(len(b), maxSource+1-len(a))]
}

func (c *compiler) compare(n *ast.BinaryNode) (Formula, error) {
	equality := n.Operator == "==" || n.Operator == "!="
	if _, isNil := n.Right.(*ast.NilNode); isNil && equality {
		has, err := c.has(n.Left)
		return flag(func(e Event) bool { return has(e) == (n.Operator == "!=") }), err
	}
	fallback := Number
	if equality {
		fallback = Text
	}
	a, b, err := c.both(n.Left, n.Right, c.common(fallback, n.Left, n.Right))
	switch {
	case a.Type == Number:
		return ordered(n.Operator, a.Number, b.Number), err
	case a.Type == Flag && equality:
		return flag(func(e Event) bool { return (a.Flag(e) == b.Flag(e)) == (n.Operator == "==") }), err
	case a.Type == Flag:
		err = fmt.Errorf("true and false have no order; use == in place of %s", n.Operator)
	}
	return ordered(n.Operator, a.Text, b.Text), err
}

func ordered[T cmp.Ordered](operator string, a, b func(Event) T) Formula {
	switch operator {
	case "==":
		return flag(func(e Event) bool { return a(e) == b(e) })
	case "!=":
		return flag(func(e Event) bool { return a(e) != b(e) })
	case "<":
		return flag(func(e Event) bool { return a(e) < b(e) })
	case "<=":
		return flag(func(e Event) bool { return a(e) <= b(e) })
	case ">":
		return flag(func(e Event) bool { return a(e) > b(e) })
	default:
		return flag(func(e Event) bool { return a(e) >= b(e) })
	}
}

func (c *compiler) in(n *ast.BinaryNode) (Formula, error) {
	list, ok := n.Right.(*ast.ArrayNode)
	if !ok || len(list.Nodes) == 0 {
		return Formula{}, errors.New(`in needs a list, such as country in ["FR", "ES"]`)
	}
	var tests []func(Event) bool
	for _, item := range list.Nodes {
		equal, err := c.compare(&ast.BinaryNode{Operator: "==", Left: n.Left, Right: item})
		if err != nil {
			return equal, err
		}
		tests = append(tests, equal.Flag)
	}
	return flag(func(e Event) bool {
		for _, test := range tests {
			if test(e) {
				return true
			}
		}
		return false
	}), nil
}

func (c *compiler) matches(n *ast.BinaryNode) (Formula, error) {
	pattern, ok := n.Right.(*ast.StringNode)
	if !ok {
		return Formula{}, errors.New(`matches needs a pattern in quotes, such as page matches "^/docs/"`)
	}
	re, err := regexp.Compile(pattern.Value)
	if err != nil {
		return Formula{}, err
	}
	// Matching takes the pattern's size times the text's. An analyst who could make
	// one event slow could see it in the time that a release takes.
	parsed, _ := syntax.Parse(pattern.Value, syntax.Perl) // it has just compiled
	program, _ := syntax.Compile(parsed.Simplify())
	if c.nodes += stepCost * len(program.Inst); c.nodes > maxNodes {
		return Formula{}, errors.New("the patterns are too large; simplify them")
	}
	f, err := c.compile(n.Left, Text)
	return flag(func(e Event) bool {
		text := f.Text(e)
		return re.MatchString(text[:min(len(text), maxSource)])
	}), err
}

func (c *compiler) has(node ast.Node) (func(Event) bool, error) {
	name, ok := nameOf(node)
	if _, derived := c.derived(name); !ok || derived {
		return nil, errors.New("only a field can be missing; put one before ?? or == nil")
	}
	field, _, err := c.Field(name)
	return func(e Event) bool { return e.Has(field) }, err
}

func (c *compiler) choose(cond func(Event) bool, yes, no ast.Node, want Type) (Formula, error) {
	a, b, err := c.both(yes, no, c.common(want, yes, no))
	return Formula{a.Type, pick(cond, a.Number, b.Number), pick(cond, a.Text, b.Text), pick(cond, a.Flag, b.Flag)}, err
}

func pick[T any](cond func(Event) bool, yes, no func(Event) T) func(Event) T {
	return func(e Event) T {
		if cond(e) {
			return yes(e)
		}
		return no(e)
	}
}
