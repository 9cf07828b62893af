package formula

import "fmt"

// compile compiles a node to the wanted type, or to its own if that is Unknown.
func (c *Compiler) compile(s *scope, n *node, want Type) (*part, error) {
	c.nodes++
	if c.nodes > maxNodes {
		return nil, errTooLarge
	}
	p, err := c.build(s, n, want)
	if err != nil {
		return nil, err
	}
	if want == Unknown || p.typ == want {
		return p, nil
	}
	err = fmt.Errorf("%s is %v, but %v is needed here", n, p.typ, want)
	if p.typ == Text || want == Text {
		err = fmt.Errorf("%w; a field with a mask is text, such as \"60-69\", and so is one of type: string", err)
	}
	return nil, err
}

// both compiles two nodes to one type.
func (c *Compiler) both(s *scope, left, right *node, want Type) (a, b *part, err error) {
	a, err = c.compile(s, left, want)
	if err != nil {
		return nil, nil, err
	}
	b, err = c.compile(s, right, a.typ)
	return a, b, err
}

func (c *Compiler) build(s *scope, n *node, want Type) (*part, error) {
	switch n.kind {
	case nameNode:
		return c.name(s, n, want)
	case literalNode:
		c.literalHoldsNUL = c.literalHoldsNUL || n.holdsNUL
		return n.constant, nil
	case unaryNode:
		return c.unary(s, n)
	case binaryNode:
		return c.binary(s, n, want)
	case choiceNode:
		condition, err := c.compile(s, n.args[0], Flag)
		if err != nil {
			return nil, err
		}
		return c.branches(s, condition, n.args[1], n.args[2], want)
	case callNode:
		return c.call(s, n)
	default:
		return nil, notAllowed(n.String())
	}
}

func (c *Compiler) unary(s *scope, n *node) (*part, error) {
	want := Number
	if n.text == "!" || n.text == "not" {
		want = Flag
	}
	p, err := c.compile(s, n.args[0], want)
	switch {
	case err != nil:
		return nil, err
	case want == Flag:
		return not(p), nil
	case n.text == "-":
		return negate(p), nil
	}
	return p, nil
}

func (c *Compiler) binary(s *scope, n *node, want Type) (*part, error) {
	operator := n.text
	left := n.args[0]
	right := n.args[1]
	operands := Number
	switch operator {
	case "==", "!=", "<", "<=", ">", ">=":
		return c.compare(s, operator, left, right)
	case "in":
		return c.in(s, left, right)
	case "matches":
		return c.matches(s, left, right)
	case "??":
		return c.orElse(s, left, right, want)
	case "&&", "and", "||", "or":
		operands = Flag
	case "contains", "startsWith", "endsWith":
		operands = Text
	case "+":
		common, err := c.common(s, Number, left, right)
		if err != nil {
			return nil, err
		}
		if common == Text {
			operands = Text
		}
	case "-", "*", "/", "%", "**", "^":
	default:
		return nil, fmt.Errorf("the operator %s is not allowed; use comparisons such as x >= 1 && x <= 5", operator)
	}

	a, b, err := c.both(s, left, right, operands)
	switch {
	case err != nil:
		return nil, err
	case operands == Number:
		return arithmetic(operator, a, b), nil
	case operands == Text:
		return c.textOperator(operator, a, b), nil
	case operator == "&&" || operator == "and":
		return and(a, b), nil
	}
	return or(a, b), nil
}

func (c *Compiler) branches(s *scope, condition *part, yes, no *node, want Type) (*part, error) {
	a, b, err := c.alternatives(s, yes, no, want)
	if err != nil {
		return nil, err
	}
	return choose(condition, a, b), nil
}

// alternatives compiles the two sides of a choice to one type. Either may be nil.
func (c *Compiler) alternatives(s *scope, yes, no *node, want Type) (a, b *part, err error) {
	want, err = c.common(s, want, yes, no)
	if err != nil {
		return nil, nil, err
	}
	side := func(n *node) (*part, error) {
		if n.kind == nilNode {
			return missing(want), nil
		}
		return c.compile(s, n, want)
	}
	a, err = side(yes)
	if err != nil {
		return nil, nil, err
	}
	want = a.typ
	b, err = side(no)
	return a, b, err
}

// common returns the type of the first node that has one of its own.
func (c *Compiler) common(s *scope, fallback Type, nodes ...*node) (Type, error) {
	for _, n := range nodes {
		t, err := c.own(s, n)
		if err != nil || t != Unknown {
			return t, err
		}
	}
	return fallback, nil
}

// own returns the type that a node has wherever it stands, or Unknown.
func (c *Compiler) own(s *scope, n *node) (Type, error) {
	if t, known := s.types[n]; known {
		return t, nil
	}
	var t Type
	var err error
	switch {
	case n.kind == nameNode:
		t, err = c.ownOfName(s, n)
	case n.kind == nilNode:
		t = Unknown
	case n.kind == choiceNode:
		t, err = c.common(s, Unknown, n.args[1:]...)
	case n.kind == binaryNode && n.text == "??":
		t, err = c.common(s, Unknown, n.args...)
	default:
		var p *part
		p, err = c.compile(s, n, Unknown)
		if err == nil {
			t = p.typ
		}
	}
	s.types[n] = t
	return t, err
}

// ownOfName looks through a derived name, so that another name for a field of
// no declared type still takes its type from how it is used.
func (c *Compiler) ownOfName(s *scope, name *node) (Type, error) {
	d := c.derivedIn(s, name)
	if d == nil {
		field, err := c.field(name.text)
		if err != nil {
			return Unknown, err
		}
		return c.fieldTypes[field], nil
	}
	c.nodes++
	if c.nodes > maxNodes {
		return Unknown, errTooLarge
	}
	if d.err != nil {
		return Unknown, d.err
	}
	return c.own(c.enter(s, d), d.tree.root)
}
