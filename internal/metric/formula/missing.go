package formula

import (
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// A missing number or flag is the fault NoValue, which so passes through every
// operator until ?? or == nil catches it. Missing text is the empty text.

// missing returns the part that nil stands for, as a branch of a choice.
func missing(t Type) *part {
	switch t {
	case Number:
		return numberPart(stepWork, func(e *Event) decode.Exact {
			e.Fail(drop.NoValue, NoField)
			return decode.Exact{Float: math.NaN()}
		})
	case Flag:
		return flagPart(stepWork, func(e *Event) bool {
			e.Fail(drop.NoValue, NoField)
			return false
		})
	case untyped:
		empty := &Field{amount: amount{fault: drop.BadNumber}}
		p := newPart(untyped, stepWork, nil)
		p.untyped = func(*Event) *Field { return empty }
		return p
	}
	return textLiteral(nil)
}

// isField reports whether a node is a field as it stands.
func (c *Compiler) isField(s *scope, n *node) bool {
	return n.kind == nameNode && c.derivedIn(s, n) == nil
}

// present compiles the test of whether a node has a value.
func (c *Compiler) present(s *scope, n *node) (*part, error) {
	if c.isField(s, n) {
		field, err := c.field(n.text)
		if err != nil {
			return nil, err
		}
		return presentField(field), nil
	}
	p, err := c.compile(s, n, Unknown)
	if err != nil {
		return nil, err
	}
	return hasValue(p), nil
}

// hasValue returns the test of whether p gives a value. Any other fault stands.
func hasValue(p *part) *part {
	return flagPart(memoWork, func(e *Event) bool {
		earlier := e.Fault
		e.Fault = Fault{}
		has := true
		switch p.typ {
		case Number:
			p.number(e)
		case Flag:
			p.flag(e)
		case untyped:
			has = len(p.untyped(e).text) > 0
		default:
			has = len(p.text(e)) > 0
		}
		own := e.Fault
		e.Fault = earlier
		if own.Reason == drop.NoValue {
			return false
		}
		e.failIf(own.Reason, own.Field)
		return has
	}, p)
}

// orElse compiles ??.
func (c *Compiler) orElse(s *scope, left, right *node, want Type) (*part, error) {
	if c.isField(s, left) {
		present, err := c.present(s, left)
		if err != nil {
			return nil, err
		}
		return c.branches(s, present, left, right, want)
	}
	a, b, err := c.alternatives(s, left, right, want)
	if err != nil {
		return nil, err
	}
	a = c.share(a)
	return choose(hasValue(a), a, b), nil
}
