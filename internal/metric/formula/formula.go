// Package formula compiles a metric's where and derive expressions.
//
// The syntax is expr's, cut down to what ends at once and depends on one event
// alone: no loops, no randomness, and no time but the event's own. A field takes
// its type from how it is used, so quantity > 0 reads it as a number.
//
// An analyst who could make one person's event slow could learn about that person
// from the clock. So every operator has a worst case that no operand can stretch,
// and [Compiler.Work] adds them up. Three things keep that sum small:
//
//   - A field is converted once for each event, before any formula runs ([Field]).
//   - Each piece of text has a greatest length that is known when it is compiled.
//   - A derived name is worked out once for each event, however often it is used.
//
// A formula is parsed into nodes (parse.go), and each node is compiled into a part
// (compile.go, part.go): a function of the [Event], with its type and its worst case.
// work.go holds the price of each operator.
package formula

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Type is what an expression gives.
type Type uint8

// The types.
const (
	Unknown Type = iota
	Number
	Text
	Flag
	untyped // a field as it stands, for == with another that has no type either

	typeCount
)

func (t Type) String() string {
	return [...]string{"a value", "a number", "text", "true or false", "a value"}[t]
}

// MaxDerived is the most derived names that there may be.
const MaxDerived = 64

// Names is what the names in a formula can refer to.
type Names struct {
	Derived map[string]string // at most MaxDerived
	// Field returns a field's declared type, or why it may not be used.
	Field func(name string) (Type, error)
	Zone  *time.Location // in which an event's time is read
}

// Compiler compiles the formulas of one metric, which share their derived names
// and the numbering of their fields. It must not be used after an error.
type Compiler struct {
	names   Names
	maxText int

	derived map[string]*derivedName
	scopes  map[scopeKey]*scope

	fields     []string // in the order in which they were first met
	fieldTypes []Type
	fieldIndex map[string]int

	patterns      map[string]*pattern
	parsingEffort int // spent on patterns
	tableEffort   int // spent on their automata

	literalHoldsNUL bool // so a label might

	clock *part // see wallClock; nil until a formula needs it

	nodes int     // compiled for the current formula
	memos int     // given to shared parts
	roots []*part // of the formulas that will run
}

// NewCompiler returns a compiler whose formulas fail on an event that would have
// them search, join or compare more than maxText bytes of text.
func NewCompiler(names Names, maxText int) *Compiler {
	return &Compiler{
		names:      names,
		maxText:    maxText,
		derived:    parseDerived(names.Derived),
		scopes:     map[scopeKey]*scope{},
		fieldIndex: map[string]int{},
		patterns:   map[string]*pattern{},
	}
}

// Fields returns the fields that the formulas so far have named. Their order is
// part of a metric's fingerprint, so it must not change between releases.
func (c *Compiler) Fields() []string { return c.fields }

// CheckDerived returns the first derived name that is wrong, and why.
func (c *Compiler) CheckDerived() (string, error) {
	// Only the fields of names that are used may join c's, so another compiler does this.
	checker := NewCompiler(Names{Field: c.names.Field, Zone: c.names.Zone}, c.maxText)
	checker.derived = c.derived
	checker.patterns = c.patterns
	for _, name := range slices.Sorted(maps.Keys(c.derived)) {
		if _, err := checker.compileName(name, Unknown); err != nil {
			return name, err
		}
	}
	return "", nil
}

// Filter compiles a formula that gives true or false.
func (c *Compiler) Filter(source string) (func(*Event) bool, error) {
	tree, err := parse(source)
	if err != nil {
		return nil, err
	}
	c.nodes = 0
	p, err := c.compile(newScope(), tree.root, Flag)
	if err != nil {
		return nil, err
	}
	c.roots = append(c.roots, p)
	return p.flag, nil
}

// Number compiles a field or a derived name as a number.
func (c *Compiler) Number(name string) (func(*Event) float64, error) {
	p, err := c.compileName(name, Number)
	if err != nil {
		return nil, err
	}
	c.roots = append(c.roots, p)
	return func(e *Event) float64 { return p.number(e).Float }, nil
}

// Label is a field or a derived name, compiled to name a group.
type Label struct {
	Type    Type // of what it prints
	IsTyped bool // false for text that comes from fields of no declared type, and so may be numbers
	Longest int  // in bytes
	// Text returns the label as [Canonical] would. It holds until the event's next Begin.
	Text func(*Event) []byte
}

// Label compiles a name as a label. A lone field of no declared type is text.
func (c *Compiler) Label(name string) (Label, error) {
	p, err := c.compileName(name, Unknown)
	if err != nil {
		return Label{}, err
	}
	var label *part
	switch p.typ {
	case Number:
		label = numberLabel(p)
	case Flag:
		label = flagLabel(p)
	default:
		label = c.textLabel(p)
	}
	c.roots = append(c.roots, label)
	c.nodes = 0
	own, err := c.own(newScope(), &node{kind: nameNode, text: name})
	return Label{Type: p.typ, IsTyped: own != Unknown, Longest: label.longest, Text: label.text}, err
}

func (c *Compiler) compileName(name string, want Type) (*part, error) {
	if len(name) > MaxSource {
		return nil, errTooLong
	}
	c.nodes = 0
	return c.compile(newScope(), &node{kind: nameNode, text: name}, want)
}

// longestNumber is the length of the lowest whole number that a float64 can be near.
const longestNumber = 310

func numberLabel(p *part) *part {
	return textPart(printWork, longestNumber, func(e *Event) []byte {
		n := p.number(e)
		if e.Fault.Reason == drop.NoValue { // a missing number is the empty label, like missing text
			e.Fault = Fault{}
			return nil
		}
		if math.IsNaN(n.Float) || math.IsInf(n.Float, 0) {
			e.Fail(drop.BadNumber, NoField)
		}
		start := len(e.scratch)
		e.scratch = n.Append(e.scratch)
		return e.scratch[start:]
	}, p)
}

func flagLabel(p *part) *part {
	return textPart(stepWork, len("false"), func(e *Event) []byte {
		flag := p.flag(e)
		start := len(e.scratch)
		e.scratch = strconv.AppendBool(e.scratch, flag)
		return e.scratch[start:]
	}, p)
}
