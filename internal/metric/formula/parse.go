package formula

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
	"golang.org/x/text/unicode/norm"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// Limits on one formula, which keep compiling quick.
const (
	MaxSource = 4096 // bytes
	maxNodes  = 5000 // compiled, with those of its derived names
	// expr's trees share nodes, in a ?: b and in a < b < c, so a short formula can
	// be vast once it is written out, as it is for a message.
	maxWrittenOut = 4 * maxNodes
)

var (
	errTooLong  = fmt.Errorf("longer than %d characters; shorten it", MaxSource)
	errTooLarge = errors.New("too long once its derived names are written out; simplify it")
)

// node is a piece of a formula that has been parsed, and whose syntax is allowed.
type node struct {
	kind nodeKind
	text string  // the name, the operator, the function or what is in quotes
	args []*node // of a choice: the condition, then both branches

	constant *part    // of a literal
	whole    *big.Int // of a literal that is a whole number
	holdsNUL bool     // of a literal that is text
	isColumn bool     // of a name that means a field, even where a derived name hides that

	size   int      // in nodes, when it is written out
	source ast.Node // nil for a name that no formula spelt
}

type nodeKind uint8

const (
	nameNode nodeKind = iota
	literalNode
	nilNode
	listNode
	unaryNode
	binaryNode
	choiceNode
	callNode
)

func (n *node) String() string {
	if n.kind == nameNode {
		return n.text
	}
	return n.source.String()
}

// tree is a parsed formula.
type tree struct {
	root  *node
	names []string // all that it mentions

	source []rune // expr's locations count runes
	nodes  map[ast.Node]*node
}

func parse(source string) (*tree, error) {
	if len(source) > MaxSource {
		return nil, errTooLong
	}
	parsed, err := parser.Parse(withoutLargeIntegers(source))
	if e, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf(`%s at character %d; write it like quantity > 0 && country == "FR", and a name with spaces as field("Unit Price")`,
			strings.TrimSpace(e.Message), e.Column+1)
	}
	if err != nil {
		return nil, err
	}
	t := &tree{source: []rune(source), nodes: map[ast.Node]*node{}}
	t.root, err = t.convert(parsed.Node)
	return t, err
}

// withoutLargeIntegers overwrites with zeros each integer that is beyond an int64,
// which expr's parser refuses. Everything keeps its place, so the digits can be
// read from the source.
func withoutLargeIntegers(source string) string {
	tokens, err := lexer.Lex(file.NewSource(source))
	if err != nil {
		return source // the parser will say what is wrong
	}
	runes := []rune(source)
	for _, token := range tokens {
		if token.Kind != lexer.Number {
			continue
		}
		if whole, ok := integerOf(token.Value); ok && !whole.IsInt64() {
			copy(runes[token.From:token.To], []rune(strings.Repeat("0", token.To-token.From)))
		}
	}
	return string(runes)
}

// convert turns one of expr's nodes into one of this package's.
func (t *tree) convert(source ast.Node) (*node, error) {
	if n := t.nodes[source]; n != nil {
		return n, nil
	}
	n, args, err := t.head(source)
	if err != nil {
		return nil, err
	}
	n.source = source
	n.size = 1
	for _, arg := range args {
		converted, err := t.convert(arg)
		if err != nil {
			return nil, err
		}
		n.args = append(n.args, converted)
		n.size += converted.size
	}
	if n.size > maxWrittenOut {
		return nil, errTooLarge
	}
	n.fold()
	t.nodes[source] = n
	return n, nil
}

// head returns a node without its arguments, and those as expr has them.
func (t *tree) head(source ast.Node) (*node, []ast.Node, error) {
	if name, ok := nameOf(source); ok {
		t.names = append(t.names, name)
		return &node{kind: nameNode, text: name}, nil, nil
	}
	if name, ok := quotedIn("column", source); ok {
		return &node{kind: nameNode, text: name, isColumn: true}, nil, nil
	}
	at := source.Location()
	switch n := source.(type) {
	case *ast.IntegerNode, *ast.FloatNode:
		if float, ok := n.(*ast.FloatNode); ok && float.Value != math.Trunc(float.Value) {
			// It has no digits to keep, and some fractions are slow to read again.
			return &node{kind: literalNode, constant: constantNumber(decode.Exact{Float: float.Value})}, nil, nil
		}
		literal, err := numberNode(string(t.source[at.From:at.To]))
		return literal, nil, err
	case *ast.StringNode:
		composed := norm.NFC.Bytes([]byte(n.Value)) // as fields are
		return &node{kind: literalNode, text: n.Value, constant: textLiteral(composed), holdsNUL: strings.ContainsRune(n.Value, 0)}, nil, nil
	case *ast.BoolNode:
		return &node{kind: literalNode, constant: flagPart(stepWork, func(*Event) bool { return n.Value })}, nil, nil
	case *ast.NilNode:
		return &node{kind: nilNode}, nil, nil
	case *ast.ArrayNode:
		return &node{kind: listNode}, n.Nodes, nil
	case *ast.UnaryNode:
		return &node{kind: unaryNode, text: n.Operator}, []ast.Node{n.Node}, nil
	case *ast.BinaryNode:
		return &node{kind: binaryNode, text: n.Operator}, []ast.Node{n.Left, n.Right}, nil
	case *ast.ConditionalNode:
		return &node{kind: choiceNode}, []ast.Node{n.Cond, n.Exp1, n.Exp2}, nil
	case *ast.BuiltinNode:
		return &node{kind: callNode, text: n.Name}, n.Arguments, checkCall(n.Name, len(n.Arguments))
	case *ast.CallNode:
		if callee, ok := nameOf(n.Callee); ok {
			return &node{kind: callNode, text: callee}, n.Arguments, checkCall(callee, len(n.Arguments))
		}
	}
	return nil, nil, notAllowed(fmt.Sprintf("what stands at character %d", at.From+1))
}

func notAllowed(what string) error {
	return fmt.Errorf("%s is not allowed; use fields, numbers, quoted text, operators and the functions %s", what, functionNames)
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
		return quotedIn("field", n)
	}
	return "", false
}

// Spell returns a name as a formula must write it.
func Spell(name string) string {
	if t, err := parse(name); err == nil && t.root.kind == nameNode && t.root.text == name {
		return name
	}
	return "field(" + strconv.Quote(name) + ")"
}

// quotedIn returns the text in a call such as field("a b").
func quotedIn(function string, node ast.Node) (string, bool) {
	call, ok := node.(*ast.CallNode)
	if !ok || len(call.Arguments) != 1 {
		return "", false
	}
	callee, isName := call.Callee.(*ast.IdentifierNode)
	quoted, isQuoted := call.Arguments[0].(*ast.StringNode)
	if !isName || !isQuoted || callee.Value != function {
		return "", false
	}
	return quoted.Value, true
}

// integerOf reads an integer as expr writes it. A leading 0 alone does not make it octal.
func integerOf(literal string) (*big.Int, bool) {
	literal = strings.ReplaceAll(literal, "_", "")
	base := 10
	if strings.ContainsAny(literal, "xXoObB") {
		base = 0 // as its prefix says
	}
	return new(big.Int).SetString(literal, base)
}

// numberNode returns the node of a number in a formula.
func numberNode(literal string) (*node, error) {
	whole, isWhole := integerOf(literal)
	text := []byte(strings.ReplaceAll(literal, "_", ""))
	if isWhole {
		text = whole.Append(nil, 10)
	} else if digits, ok := decode.WholeNumber(text); ok { // such as 1e6
		whole, _ = new(big.Int).SetString(string(digits), 10)
	}
	constant, ok := numberLiteral(text)
	if !ok {
		return nil, errors.New("a number can have at most 308 digits; put a longer one in quotes, to compare it as text")
	}
	return &node{kind: literalNode, constant: constant, whole: whole}, nil
}

// fold makes a literal of a negative number, and of arithmetic on whole numbers,
// which keeps 2**63 - 1 exact.
func (n *node) fold() {
	if n.kind == unaryNode && n.text == "-" && n.args[0].isLiteral(Number) {
		operand := n.args[0]
		n.kind = literalNode
		n.constant = constantNumber(operand.constant.number(nil).Negated())
		if operand.whole != nil {
			n.whole = new(big.Int).Neg(operand.whole)
		}
		return
	}
	if n.kind != binaryNode || n.args[0].whole == nil || n.args[1].whole == nil {
		return
	}
	whole := wholeArithmetic(n.text, n.args[0].whole, n.args[1].whole)
	if whole == nil {
		return
	}
	if constant, ok := numberLiteral(whole.Append(nil, 10)); ok {
		n.kind = literalNode
		n.constant = constant
		n.whole = whole
	}
}

// wholeArithmetic returns nil if the result might not be whole, or would be vast.
func wholeArithmetic(operator string, a, b *big.Int) *big.Int {
	switch operator {
	case "+":
		return new(big.Int).Add(a, b)
	case "-":
		return new(big.Int).Sub(a, b)
	case "*":
		return new(big.Int).Mul(a, b)
	case "**", "^":
		const mostBits = 2048 // far beyond any float64
		if b.Sign() >= 0 && b.BitLen() <= 11 && int(b.Int64())*a.BitLen() <= mostBits {
			return new(big.Int).Exp(a, b, nil)
		}
	}
	return nil
}

func (n *node) isLiteral(t Type) bool { return n.kind == literalNode && n.constant.typ == t }
