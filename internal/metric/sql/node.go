package sql

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxDepth keeps translating quick. A chain such as a + b + c is as deep as it is long.
const maxDepth = 100

// node is a piece of PostgreSQL's tree, whose kinds and attributes have the names that
// its header parsenodes.h gives them. A nil node is an attribute that is left out.
type node struct {
	kind       string // such as A_Expr; empty where its parent's attribute fixes that
	at         int    // in the source, in bytes
	attributes map[string]any
}

// newNode converts an object of the parser's JSON. Each attribute becomes a *node, a
// []*node or a plain value. A node with no place of its own takes its parent's.
func newNode(object map[string]any, at, depth int) (*node, error) {
	n := &node{at: at, attributes: map[string]any{}}
	for key, inner := range object {
		if wrapped, ok := inner.(map[string]any); ok && len(object) == 1 && unicode.IsUpper(rune(key[0])) {
			n.kind = key
			object = wrapped
		}
	}
	if location, ok := object["location"].(float64); ok && location >= 0 {
		n.at = int(location)
	}
	if depth > maxDepth {
		return nil, mistakeAt(n.at, "this is nested more than %d deep; simplify it", maxDepth)
	}
	for key, attribute := range object {
		var err error
		switch attribute := attribute.(type) {
		case map[string]any:
			n.attributes[key], err = newNode(attribute, n.at, depth+1)
		case []any:
			n.attributes[key], err = newNodes(attribute, n.at, depth+1)
		default:
			n.attributes[key] = attribute
		}
		if err != nil {
			return nil, err
		}
	}
	return n, nil
}

func newNodes(objects []any, at, depth int) (nodes []*node, err error) {
	for _, item := range objects {
		object, _ := item.(map[string]any)
		n, err := newNode(object, at, depth)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

func attribute[T any](n *node, name string) (value T) {
	if n != nil {
		value, _ = n.attributes[name].(T)
	}
	return value
}

func (n *node) child(name string) *node  { return attribute[*node](n, name) }
func (n *node) list(name string) []*node { return attribute[[]*node](n, name) }
func (n *node) text(name string) string  { return attribute[string](n, name) }
func (n *node) flag(name string) bool    { return attribute[bool](n, name) }
func (n *node) is(kind string) bool      { return n != nil && n.kind == kind }

func (n *node) refuse(format string, args ...any) error { return mistakeAt(n.at, format, args...) }

// name returns a dotted name, such as a function's, without the schema of what is built in.
func (n *node) name(attribute string) string {
	var parts []string
	for _, part := range n.list(attribute) {
		parts = append(parts, part.text("sval"))
	}
	return strings.TrimPrefix(strings.Join(parts, "."), "pg_catalog.")
}

// function returns the name of the function that a node calls, or "".
func (n *node) function() string { return n.name("funcname") }

// operator returns the sign of an ordinary operator, or "".
func (n *node) operator() string {
	if n.text("kind") != "AEXPR_OP" {
		return ""
	}
	return n.name("name")
}

// castType returns the type that a node is a cast to, or "".
func (n *node) castType() string {
	if !n.is("TypeCast") || n.child("typeName").list("arrayBounds") != nil {
		return ""
	}
	return n.child("typeName").name("names")
}

// quoted returns the text of a constant in quotes.
func (n *node) quoted() (string, bool) {
	return n.child("sval").text("sval"), n.is("A_Const") && n.child("sval") != nil
}

// integer returns a constant that is a whole number of 32 bits.
func (n *node) integer() (int, bool) {
	return int(attribute[float64](n.child("ival"), "ival")), n.is("A_Const") && n.child("ival") != nil
}

// number returns a constant number as a formula would spell it, with all its digits.
func (n *node) number() (string, bool) {
	if whole, ok := n.integer(); ok {
		return strconv.Itoa(whole), true
	}
	return spellNumber(n.child("fval").text("fval"))
}

// spellNumber reports false unless a text is a decimal number that a float64 can hold.
func spellNumber(text string) (string, bool) {
	text = strings.ReplaceAll(strings.TrimSpace(text), "_", "")
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || strings.Trim(text, "0123456789+-.eE") != "" || strings.ContainsAny(text, "xX"):
		return "", false
	case strings.ContainsAny(text, "+.eE"):
		return strconv.FormatFloat(x, 'g', -1, 64), true
	}
	return text, true
}

// any reports whether a test holds for the node, or for any under it.
func (n *node) any(test func(*node) bool) bool {
	if test(n) {
		return true
	}
	for name := range n.attributes {
		if child := n.child(name); child != nil && child.any(test) {
			return true
		}
		if slices.ContainsFunc(n.list(name), func(item *node) bool { return item.any(test) }) {
			return true
		}
	}
	return false
}

// start returns where an expression begins. An operator's own place is that of its sign.
func (n *node) start() int {
	first := n.at
	n.any(func(under *node) bool {
		first = min(first, under.at)
		return false
	})
	return first
}
