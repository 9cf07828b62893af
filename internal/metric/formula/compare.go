package formula

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

func (c *Compiler) compare(s *scope, operator string, left, right *node) (*part, error) {
	equality := operator == "==" || operator == "!="
	if right.kind == nilNode && equality {
		present, err := c.present(s, left)
		if err != nil || operator == "!=" {
			return present, err
		}
		return not(present), nil
	}

	fallback := Number
	if equality {
		fallback = untyped
	}
	want, err := c.common(s, fallback, left, right)
	if err != nil {
		return nil, suggestQuotes(err, right)
	}
	a, b, err := c.both(s, left, right, want)
	switch {
	case err != nil:
		return nil, suggestQuotes(err, right)
	case operator == "==":
		return c.equal(a, b), nil
	case operator == "!=":
		return not(c.equal(a, b)), nil
	case want == Number:
		return orderNumbers(operator, a, b), nil
	case want == Text:
		return c.orderText(operator, a, b), nil
	}
	return nil, fmt.Errorf("true and false have no order; use == in place of %s", operator)
}

// suggestQuotes explains a bare word that stands where a value usually does, and is no field.
func suggestQuotes(err error, value *node) error {
	unlisted, is := errors.AsType[*UnlistedError](err)
	if !is || value.kind != nameNode || value.isColumn || value.text != unlisted.Name {
		return err
	}
	return fmt.Errorf("if %s is text, put it in quotes: %q. Otherwise %w", value.text, value.text, err)
}

// equal compiles == between two parts of one type.
func (c *Compiler) equal(a, b *part) *part {
	switch a.typ {
	case Number:
		return flagPart(numberComparisonWork, func(e *Event) bool { return a.number(e).Key() == b.number(e).Key() }, a, b)
	case Flag:
		return flagPart(stepWork, func(e *Event) bool { return a.flag(e) == b.flag(e) }, a, b)
	case untyped:
		return c.equalUntyped(a, b)
	default:
		return c.testText(bytes.Equal, a, b)
	}
}

func (c *Compiler) equalUntyped(a, b *part) *part {
	limit := c.maxText
	return flagPart(numberComparisonWork+comparisonWork(limit), func(e *Event) bool {
		x := a.untyped(e)
		y := b.untyped(e)
		if len(x.text) > limit && len(x.text) == len(y.text) {
			e.Fail(drop.BadValue, a.field)
			return false
		}
		if bytes.Equal(x.text, y.text) {
			return true
		}
		equal, fault := x.amount.equals(&y.amount)
		if x.amount.fault != drop.None {
			e.failIf(fault, a.field)
		}
		e.failIf(fault, b.field)
		return equal
	}, a, b)
}

func orderNumbers(operator string, a, b *part) *part {
	greater := operator[0] == '>'
	orEqual := len(operator) == 2
	return flagPart(numberComparisonWork, func(e *Event) bool {
		x := a.number(e)
		y := b.number(e)
		if greater {
			x, y = y, x
		}
		if x.Float != y.Float {
			return x.Float < y.Float
		}
		if orEqual {
			return !y.Less(x)
		}
		return x.Less(y)
	}, a, b)
}

func (c *Compiler) orderText(operator string, a, b *part) *part {
	switch operator {
	case "<":
		return c.testText(func(x, y []byte) bool { return bytes.Compare(x, y) < 0 }, a, b)
	case "<=":
		return c.testText(func(x, y []byte) bool { return bytes.Compare(x, y) <= 0 }, a, b)
	case ">":
		return c.testText(func(x, y []byte) bool { return bytes.Compare(x, y) > 0 }, a, b)
	default:
		return c.testText(func(x, y []byte) bool { return bytes.Compare(x, y) >= 0 }, a, b)
	}
}

// in compiles a test against a list. It means == with each item in turn, and the
// item can decide the type. Each run of literals of one type is one look-up.
func (c *Compiler) in(s *scope, left, list *node) (*part, error) {
	if list.kind != listNode || len(list.args) == 0 {
		return nil, errors.New(`in needs a list, such as country in ["FR", "ES"]`)
	}
	var subjects [typeCount]*part
	var result *part
	for items := list.args; len(items) > 0; {
		run := items[:literalRun(items)]
		items = items[len(run):]
		test, err := c.inRun(s, left, run, &subjects)
		if err != nil {
			return nil, suggestQuotes(err, run[0])
		}
		if result != nil {
			test = or(result, test)
		}
		result = test
	}
	return result, nil
}

// literalRun returns how many of the first items can be tested at once.
func literalRun(items []*node) int {
	for _, t := range []Type{Number, Text} {
		count := 0
		for count < len(items) && items[count].isLiteral(t) {
			count++
		}
		if count > 0 {
			return count
		}
	}
	return 1
}

// inRun compiles the test of one run of a list. The subjects are left as the
// earlier runs compiled it, for each type.
func (c *Compiler) inRun(s *scope, left *node, run []*node, subjects *[typeCount]*part) (*part, error) {
	first := run[0]
	if first.kind == nilNode {
		return c.compare(s, "==", left, first)
	}
	want, err := c.common(s, untyped, left, first)
	if err != nil {
		return nil, err
	}
	if subjects[want] == nil {
		subject, err := c.compile(s, left, want)
		if err != nil {
			return nil, err
		}
		subjects[want] = c.share(subject)
	}
	item, err := c.compile(s, first, want)
	switch {
	case err != nil:
		return nil, err
	case len(run) == 1:
		return c.equal(subjects[want], item), nil
	case want == Number:
		return amongNumbers(subjects[want], run), nil
	}
	return amongTexts(subjects[want], run), nil
}

func amongNumbers(subject *part, literals []*node) *part {
	floats := map[float64]bool{}
	large := map[decode.Exact]bool{} // those that a float64 does not tell apart
	for _, literal := range literals {
		key := literal.constant.number(nil).Key()
		if key.Digits == "" {
			floats[key.Float] = true
		} else {
			large[key] = true
		}
	}
	return flagPart(setWork+hashByteWork*longestNumber, func(e *Event) bool {
		key := subject.number(e).Key()
		if key.Digits == "" {
			return floats[key.Float]
		}
		return large[key]
	}, subject)
}

func amongTexts(subject *part, literals []*node) *part {
	set := map[string]bool{}
	longest := 0
	for _, literal := range literals {
		text := literal.constant.text(nil)
		set[string(text)] = true
		longest = max(longest, len(text))
	}
	return flagPart(setWork+hashByteWork*float64(longest), func(e *Event) bool {
		text := subject.text(e)
		return len(text) <= longest && set[string(text)]
	}, subject)
}
