package formula

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
)

const functionNames = "abs, ceil, floor, round, int, float, min, max, len, lower, upper and trim"

var (
	ofNumber = map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "round": math.Round, "int": math.Trunc,
		"float": func(x float64) float64 { return x },
	}
	ofTwoNumbers = map[string]func(a, b float64) float64{"min": math.Min, "max": math.Max}
	ofText       = map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper, "trim": strings.TrimSpace}
)

func (c *compiler) call(name string, args []ast.Node) (Formula, error) {
	if fn, ok := ofTwoNumbers[name]; ok && len(args) == 2 {
		a, b, err := c.both(args[0], args[1], Number)
		return number(func(e Event) float64 { return fn(a.Number(e), b.Number(e)) }), err
	}
	if fn, ok := ofNumber[name]; ok && len(args) == 1 {
		a, err := c.compile(args[0], Number)
		return number(func(e Event) float64 { return fn(a.Number(e)) }), err
	}
	if fn, ok := ofText[name]; ok && len(args) == 1 {
		a, err := c.compile(args[0], Text)
		return text(func(e Event) string { return fn(a.Text(e)) }), err
	}
	if name == "len" && len(args) == 1 {
		a, err := c.compile(args[0], Text)
		return number(func(e Event) float64 { return float64(utf8.RuneCountInString(a.Text(e))) }), err
	}
	switch {
	case ofTwoNumbers[name] != nil:
		return Formula{}, fmt.Errorf("%s takes two values", name)
	case ofNumber[name] != nil || ofText[name] != nil || name == "len":
		return Formula{}, fmt.Errorf("%s takes one value", name)
	}
	return Formula{}, fmt.Errorf("there is no function %s; the functions are %s", name, functionNames)
}
