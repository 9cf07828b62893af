package metric

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Formulas are worked out for every row that is read, so they are kept small.
const (
	maxFormulaText  = 1000
	maxFormulaNodes = 500 // in all of a metric's, once those that they name are written out
)

// derived is a ratio or a formula.
type derived struct {
	name    string
	formula sink.Formula // which names no other derived measure
	lagged  *lagged      // what it reads from an earlier release, if anything
}

// lagged is a value of an earlier release, which a later one stores again under a name of its own.
type lagged struct {
	name, source string
	back         offset
}

// compileDerived checks the names of all the metric's values, and compiles its ratios and formulas.
func (m *Metric) compileDerived() *config.Error {
	names := map[string]*sink.Formula{} // what each stands for; nil until it is compiled
	var all []string
	shown := 0
	for i, def := range m.Definition.Measures {
		for _, out := range outputsOf(def) {
			if _, taken := names[out.Name]; taken {
				return config.Errorf("name", "two values would be called %s; rename one", out.Name).Under("measures[%d]", i)
			}
			names[out.Name] = nil
			all = append(all, out.Name)
			if !isDerived(def) {
				names[out.Name] = &sink.Formula{Name: out.Name}
			}
			if !out.Hidden {
				shown++
			}
		}
	}
	if shown == 0 && len(all) > 0 {
		return config.Errorf("measures", "all are hidden, so rows would have no value; add a ratio or a formula that reads them")
	}

	c := formulaCompiler{names: names, all: all}
	for i, def := range m.Definition.Measures {
		if !isDerived(def) {
			continue
		}
		d, err := m.compileOne(&c, def)
		if err != nil {
			return err.Under("measures[%d]", i)
		}
		names[def.Name] = &d.formula
		m.derived = append(m.derived, d)
	}
	return nil
}

func (m *Metric) compileOne(c *formulaCompiler, def config.Measure) (derived, *config.Error) {
	d := derived{name: def.Name}
	var err error
	if def.Kind == string(kindFormula) {
		if d.formula, err = c.compile(def.Formula); err != nil {
			return d, config.Errorf("formula", "%v", err)
		}
		return d, nil
	}

	of, err := c.named(def.Of)
	if err != nil {
		return d, config.Errorf("of", "%v", err)
	}
	to, err := c.named(def.To)
	if err != nil {
		return d, config.Errorf("to", "%v", err)
	}
	if def.Lag != "" {
		back, _, mistake := m.parseOffset("lag", def.Lag)
		if mistake != nil {
			return d, mistake
		}
		if to.Name != def.To {
			return d, config.Errorf("to", "with lag it must be a value that is counted, and not a ratio or a formula")
		}
		// No measure's own name can hold an @.
		d.lagged = &lagged{name: fmt.Sprint(def.To, "@", back), source: def.To, back: back}
		to.Name = d.lagged.name
	}
	d.formula = sink.Formula{Operator: "/", Operands: []sink.Formula{of, to}}
	return d, nil
}

type formulaCompiler struct {
	names map[string]*sink.Formula
	all   []string
	nodes int
}

// A formula's tokens are numbers, names, names in quotes, and single signs. A name such
// as back.7d is not one that Go's parser takes, so each is given to it as a string.
var formulaToken = regexp.MustCompile(`(\d*\.?\d+(?:[eE][-+]?\d+)?)|([A-Za-z_][\w.]*)|"[^"\\]*"|\S`)

var errFormula = errors.New(`write it with + - * /, parentheses, numbers and the names of values, as in 100 * buyers / visitors; put a name with other signs in quotes, as in "page-views"`)

func (c *formulaCompiler) compile(text string) (sink.Formula, error) {
	if len(text) > maxFormulaText {
		return sink.Formula{}, fmt.Errorf("longer than %d characters; shorten it", maxFormulaText)
	}
	var tokens []string
	for _, match := range formulaToken.FindAllStringSubmatch(text, -1) {
		if name := match[2]; name != "" {
			match[0] = strconv.Quote(name)
		}
		tokens = append(tokens, match[0])
	}
	tree, err := parser.ParseExpr(strings.Join(tokens, " "))
	if err != nil {
		return sink.Formula{}, errFormula
	}
	return c.convert(tree)
}

func (c *formulaCompiler) convert(node ast.Expr) (sink.Formula, error) {
	switch n := node.(type) {
	case *ast.ParenExpr:
		return c.convert(n.X)
	case *ast.UnaryExpr:
		if n.Op == token.SUB {
			return c.convert(&ast.BinaryExpr{X: &ast.BasicLit{Kind: token.INT, Value: "0"}, Op: n.Op, Y: n.X})
		}
	case *ast.BasicLit:
		if n.Kind == token.STRING {
			return c.named(strings.Trim(n.Value, `"`))
		}
		if number, err := strconv.ParseFloat(n.Value, 64); err == nil && !math.IsInf(number, 0) {
			return c.counted(sink.Formula{Number: number})
		}
	case *ast.BinaryExpr:
		if !slices.Contains([]token.Token{token.ADD, token.SUB, token.MUL, token.QUO}, n.Op) {
			break
		}
		left, err := c.convert(n.X)
		if err != nil {
			return left, err
		}
		right, err := c.convert(n.Y)
		return sink.Formula{Operator: n.Op.String(), Operands: []sink.Formula{left, right}}, err
	}
	return sink.Formula{}, errFormula
}

func (c *formulaCompiler) named(name string) (sink.Formula, error) {
	f, known := c.names[name]
	switch {
	case !known:
		return sink.Formula{}, fmt.Errorf("the metric has no value called %q; %s", name, config.Suggest(name, c.all))
	case f == nil:
		return sink.Formula{}, fmt.Errorf("%s is not worked out yet; a ratio or a formula can read only those that are listed before it", name)
	}
	return c.counted(*f)
}

// counted counts a formula's nodes against the limit.
func (c *formulaCompiler) counted(f sink.Formula) (sink.Formula, error) {
	c.nodes++
	if c.nodes > maxFormulaNodes {
		return f, errors.New("the metric's formulas are too long together; simplify them, or split the metric")
	}
	for _, operand := range f.Operands {
		if _, err := c.counted(operand); err != nil {
			return f, err
		}
	}
	return f, nil
}
