// Package formula compiles a metric's where and derive expressions.
//
// The syntax is expr's, cut down to what ends at once and depends on one event
// alone: no loops, no clock and no randomness. A field takes its type from how
// it is used, so quantity > 0 reads it as a number.
package formula

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"golang.org/x/text/unicode/norm"
)

// Type is what an expression gives.
type Type uint8

// The types.
const (
	Unknown Type = iota
	Number
	Text
	Flag
)

func (t Type) String() string { return [...]string{"a value", "a number", "text", "true or false"}[t] }

// Event gives a formula the fields of one event. If one cannot be read as
// asked, the event notes that and the formula's result is not used.
type Event interface {
	Has(field int) bool
	Number(field int) float64
	Text(field int) string
	Flag(field int) bool
}

// Formula is a compiled expression. The function of its Type is set.
type Formula struct {
	Type   Type
	Number func(Event) float64
	Text   func(Event) string
	Flag   func(Event) bool
}

// Names is what the names in a formula can refer to.
type Names struct {
	Derived map[string]string
	// Field returns a field's index and its declared type, or why it may not be used.
	Field func(name string) (int, Type, error)
}

const (
	maxSource = 4096
	maxNodes  = 5000 // with every derived name written out
	stepCost  = 8    // in nodes, of each step of a pattern
)

type compiler struct {
	Names
	nodes  int
	types  map[ast.Node]Type
	within []string // the derived names being compiled
}

// Compile compiles source to the wanted type. If that is Unknown, a lone field
// of no declared type is text.
func Compile(source string, want Type, names Names) (Formula, error) {
	return (&compiler{Names: names, types: map[ast.Node]Type{}}).source(source, want)
}

func parse(source string) (ast.Node, error) {
	if len(source) > maxSource {
		return nil, fmt.Errorf("longer than %d characters; shorten it", maxSource)
	}
	tree, err := parser.Parse(source)
	if e, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf(`%s at character %d; write it like quantity > 0 && country == "FR", and a name with spaces as field("Unit Price")`,
			strings.TrimSpace(e.Message), e.Column+1)
	}
	if err != nil {
		return nil, err
	}
	return tree.Node, nil
}

func (c *compiler) source(source string, want Type) (Formula, error) {
	node, err := parse(source)
	if err != nil {
		return Formula{}, err
	}
	return c.compile(node, want)
}

func (c *compiler) compile(node ast.Node, want Type) (Formula, error) {
	if c.nodes++; c.nodes > maxNodes {
		return Formula{}, errors.New("too long once its derived names are written out; simplify it")
	}
	f, err := c.build(node, want)
	if err == nil && want != Unknown && f.Type != want {
		err = fmt.Errorf("%s is %v, but %v is needed here", node, f.Type, want)
		if f.Type == Text || want == Text {
			err = fmt.Errorf("%w; a field with a mask is text, such as \"60-69\", and so is one of type: string", err)
		}
	}
	return f, err
}

func (c *compiler) build(node ast.Node, want Type) (Formula, error) {
	if name, ok := nameOf(node); ok {
		return c.name(name, want)
	}
	switch n := node.(type) {
	case *ast.IntegerNode:
		return number(func(Event) float64 { return float64(n.Value) }), nil
	case *ast.FloatNode:
		return number(func(Event) float64 { return n.Value }), nil
	case *ast.StringNode:
		composed := norm.NFC.String(n.Value) // as fields are
		return text(func(Event) string { return composed }), nil
	case *ast.BoolNode:
		return flag(func(Event) bool { return n.Value }), nil
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n, want)
	case *ast.ConditionalNode:
		cond, err := c.compile(n.Cond, Flag)
		if err != nil {
			return cond, err
		}
		return c.choose(cond.Flag, n.Exp1, n.Exp2, want)
	case *ast.BuiltinNode:
		return c.call(n.Name, n.Arguments)
	case *ast.CallNode:
		return c.call(n.Callee.String(), n.Arguments)
	}
	return Formula{}, fmt.Errorf("%s is not allowed; use fields, numbers, quoted text, operators and the functions %s", node, functionNames)
}

// nameOf returns the name that a node spells: a, a.b.c or field("a b").
func nameOf(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, true
	case *ast.ChainNode:
		return nameOf(n.Node)
	case *ast.MemberNode:
		parent, ok := nameOf(n.Node)
		if key, isKey := n.Property.(*ast.StringNode); ok && isKey {
			return strings.TrimPrefix(parent+"."+key.Value, "$env."), true
		}
	case *ast.CallNode:
		if n.Callee.String() == "field" && len(n.Arguments) == 1 {
			if s, ok := n.Arguments[0].(*ast.StringNode); ok {
				return s.Value, true
			}
		}
	}
	return "", false
}

// derived returns the formula that a name stands for. Inside its own formula a
// name is the field, so that country: upper(country) works.
func (c *compiler) derived(name string) (string, bool) {
	source, ok := c.Derived[name]
	return source, ok && !slices.Contains(c.within, name)
}

// borrowed is other languages' words, which would pass for fields.
var borrowed = map[string]string{"null": "nil", "none": "nil", "true": "true", "false": "false"}

func (c *compiler) name(name string, want Type) (Formula, error) {
	if source, ok := c.derived(name); ok {
		c.within = append(c.within, name)
		defer func() { c.within = c.within[:len(c.within)-1] }()
		return c.source(source, want)
	}
	field, declared, err := c.Field(name)
	if word, ok := borrowed[strings.ToLower(name)]; ok && err != nil {
		err = fmt.Errorf("write %s in place of %s", word, name)
	}
	if declared != Unknown && want != Flag {
		want = declared
	}
	switch want {
	case Number:
		return number(func(e Event) float64 { return e.Number(field) }), err
	case Flag:
		return flag(func(e Event) bool { return e.Flag(field) }), err
	default:
		return text(func(e Event) string { return e.Text(field) }), err
	}
}

// common returns the type of the first node that has one of its own.
func (c *compiler) common(fallback Type, nodes ...ast.Node) Type {
	for _, node := range nodes {
		if t := c.own(node); t != Unknown {
			return t
		}
	}
	return fallback
}

// own returns the type that a node has wherever it stands, or Unknown.
func (c *compiler) own(node ast.Node) Type {
	t, known := c.types[node]
	if known {
		return t
	}
	// Errors are left for when the node is compiled in earnest.
	if name, ok := nameOf(node); ok {
		t = c.ownOfName(name)
	} else if n, ok := node.(*ast.ConditionalNode); ok {
		t = c.common(Unknown, n.Exp1, n.Exp2)
	} else if n, ok := node.(*ast.BinaryNode); ok && n.Operator == "??" {
		t = c.common(Unknown, n.Left, n.Right)
	} else {
		f, _ := c.compile(node, Unknown)
		t = f.Type
	}
	c.types[node] = t
	return t
}

// ownOfName looks through a derived name, so that another name for a field of
// no declared type still takes its type from how it is used.
func (c *compiler) ownOfName(name string) Type {
	source, ok := c.derived(name)
	if !ok {
		_, t, _ := c.Field(name)
		return t
	}
	if c.nodes++; c.nodes > maxNodes {
		return Unknown
	}
	node, err := parse(source)
	if err != nil {
		return Unknown
	}
	c.within = append(c.within, name)
	defer func() { c.within = c.within[:len(c.within)-1] }()
	return c.own(node)
}

func number(f func(Event) float64) Formula { return Formula{Type: Number, Number: f} }
func text(f func(Event) string) Formula    { return Formula{Type: Text, Text: f} }
func flag(f func(Event) bool) Formula      { return Formula{Type: Flag, Flag: f} }
