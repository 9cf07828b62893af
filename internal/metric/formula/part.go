package formula

import (
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// part is a compiled piece of a formula. The function of its type is set, and
// that of a literal needs no event.
type part struct {
	typ     Type
	number  func(*Event) decode.Exact
	text    func(*Event) []byte // which the caller must not change
	flag    func(*Event) bool
	untyped func(*Event) *Field

	// Every part that the function calls must be listed here. Work counts these,
	// and only the fields that they lead to are read.
	operands []*part // each called at most once
	branches []*part // of which at most one is called, once
	work     float64 // its own worst case in nanoseconds, without theirs
	shared   bool    // it runs at most once for an event, however often it is called

	field int   // that it reads, or else the one to name in a fault, or NoField
	views Views // that it reads of that field

	textTraits
}

func newPart(t Type, work float64, operands []*part) *part {
	p := &part{typ: t, work: work, operands: operands, field: NoField}
	for _, operand := range operands {
		if p.field == NoField {
			p.field = operand.field
		}
	}
	return p
}

func numberPart(work float64, f func(*Event) decode.Exact, operands ...*part) *part {
	p := newPart(Number, work, operands)
	p.number = f
	return p
}

func flagPart(work float64, f func(*Event) bool, operands ...*part) *part {
	p := newPart(Flag, work, operands)
	p.flag = f
	return p
}

func textPart(work float64, longest int, f func(*Event) []byte, operands ...*part) *part {
	p := newPart(Text, work, operands)
	p.text = f
	p.longest = longest
	return p
}

// anyLength is the greatest length of a field's text, which has no limit of its own.
const anyLength = math.MaxInt32

func not(p *part) *part {
	return flagPart(stepWork, func(e *Event) bool { return !p.flag(e) }, p)
}

func and(a, b *part) *part {
	return flagPart(stepWork, func(e *Event) bool { return a.flag(e) && b.flag(e) }, a, b)
}

func or(a, b *part) *part {
	return flagPart(stepWork, func(e *Event) bool { return a.flag(e) || b.flag(e) }, a, b)
}

// choose returns the part that gives one of two others, which are of one type.
func choose(condition, yes, no *part) *part {
	p := newPart(yes.typ, stepWork, []*part{condition})
	p.branches = []*part{yes, no}
	p.field = yes.field
	if p.field == NoField {
		p.field = no.field
	}
	switch p.typ {
	case Number:
		p.number = pick(condition.flag, yes.number, no.number)
	case Flag:
		p.flag = pick(condition.flag, yes.flag, no.flag)
	case untyped:
		p.untyped = pick(condition.flag, yes.untyped, no.untyped)
	default:
		p.text = pick(condition.flag, yes.text, no.text)
		p.longest = max(yes.longest, no.longest)
		p.padding = max(yes.padding, no.padding)
		p.rebuild = func(c *Compiler, f form) *part { return choose(condition, c.inForm(f, yes), c.inForm(f, no)) }
	}
	return p
}

func pick[T any](condition func(*Event) bool, yes, no func(*Event) T) func(*Event) T {
	return func(e *Event) T {
		if condition(e) {
			return yes(e)
		}
		return no(e)
	}
}

// share returns a part that gives what p does, and runs p at most once for an event.
func (c *Compiler) share(p *part) *part {
	if p.shared || len(p.operands) == 0 { // a field or a literal is as quick as a memo
		return p
	}
	id := c.memos
	c.memos++

	shared := newPart(p.typ, memoWork, []*part{p})
	shared.shared = true
	switch p.typ {
	case Number:
		shared.number = func(e *Event) decode.Exact { return e.recall(id, p).number }
	case Flag:
		shared.flag = func(e *Event) bool { return e.recall(id, p).flag }
	case untyped:
		shared.untyped = func(e *Event) *Field { return e.recall(id, p).untyped }
	default:
		shared.text = func(e *Event) []byte { return e.recall(id, p).text }
		shared.longest = p.longest
		shared.padding = p.padding
		shared.rebuild = func(c *Compiler, f form) *part { return c.share(c.inForm(f, p)) }
	}
	return shared
}
