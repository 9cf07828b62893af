package formula

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// textTraits is what is known of a part's text before any event.
type textTraits struct {
	longest int // in bytes
	padding int // the most bytes of space at its ends; a field has none

	// rebuild returns the part in a form, by putting its operands in that form. It
	// is nil if that cannot be done. See [Compiler.inForm].
	rebuild func(*Compiler, form) *part
	cased   bool // it is the result of lower or upper
	inForms [formCount]*part
}

func textLiteral(text []byte) *part {
	p := textPart(stepWork, len(text), func(*Event) []byte { return text })
	p.padding = len(text) - len(bytes.TrimSpace(text))
	p.rebuild = func(_ *Compiler, f form) *part { return textLiteral(f.appendTo(nil, text)) }
	return p
}

// limited returns a part that fails where p's text is too long to work through.
// A cut would give a wrong answer, and nobody would know.
func (c *Compiler) limited(p *part) *part {
	limit := c.maxText
	if p.longest <= limit {
		return p
	}
	limited := textPart(stepWork, limit, func(e *Event) []byte {
		text := p.text(e)
		if len(text) > limit {
			e.Fail(drop.BadValue, p.field)
			return nil
		}
		return text
	}, p)
	limited.padding = min(p.padding, limit)
	return limited
}

func (c *Compiler) textOperator(operator string, a, b *part) *part {
	switch operator {
	case "+":
		return c.join(a, b, false)
	case "contains":
		return c.contains(a, b)
	case "startsWith":
		return c.testText(bytes.HasPrefix, a, b)
	default:
		return c.testText(bytes.HasSuffix, a, b)
	}
}

// testText compiles a test that reads no further than the shorter of two texts
// goes. So beside a literal, a field may have any length.
func (c *Compiler) testText(test func(x, y []byte) bool, a, b *part) *part {
	limit := c.maxText
	shorter := min(a.longest, b.longest)
	if shorter <= limit {
		return flagPart(comparisonWork(shorter), func(e *Event) bool { return test(a.text(e), b.text(e)) }, a, b)
	}
	return flagPart(comparisonWork(limit), func(e *Event) bool {
		x := a.text(e)
		y := b.text(e)
		if min(len(x), len(y)) > limit {
			e.Fail(drop.BadValue, a.field)
			return false
		}
		return test(x, y)
	}, a, b)
}

// join compiles +. For a label, both operands are composed, and the result must be.
func (c *Compiler) join(a, b *part, forLabel bool) *part {
	limit := c.maxText
	longest := int(min(int64(a.longest)+int64(b.longest), int64(limit)))
	p := textPart(joinWork+copyByteWork*float64(longest), longest, nil, a, b)
	p.text = func(e *Event) []byte {
		x := a.text(e)
		y := b.text(e)
		if len(x)+len(y) > limit || forLabel && len(x) > 0 && !startsCharacter(y) {
			e.Fail(drop.BadValue, p.field)
			return nil
		}
		start := len(e.scratch)
		e.scratch = append(e.scratch, x...)
		e.scratch = append(e.scratch, y...)
		return e.scratch[start:]
	}
	p.padding = min(a.padding+b.padding, longest)
	p.rebuild = func(c *Compiler, f form) *part { return c.join(c.inForm(f, a), c.inForm(f, b), f == composed) }
	return p
}

// startsCharacter reports whether text stays as it is after any other. One that
// starts with a bare accent would have to be composed again, at a cost that no
// analyst's limit has room for.
func startsCharacter(text []byte) bool {
	return len(text) == 0 || text[0] < utf8.RuneSelf || norm.NFC.Properties(text).BoundaryBefore()
}

func (c *Compiler) textFunction(name string, p *part) *part {
	switch name {
	case "lower":
		return c.inForm(lowered, p)
	case "upper":
		return c.inForm(raised, p)
	case "trim":
		return trim(p)
	case "host":
		return c.host(p)
	case "path":
		return c.urlPiece(pathOf, p)
	default:
		return c.length(p)
	}
}

func trim(p *part) *part {
	if p.padding == 0 {
		return p
	}
	work := trimWork + trimByteWork*float64(p.padding)
	trimmed := textPart(work, p.longest, func(e *Event) []byte { return bytes.TrimSpace(p.text(e)) }, p)
	trimmed.rebuild = func(c *Compiler, f form) *part { return trim(c.inForm(f, p)) }
	return trimmed
}

func (c *Compiler) length(p *part) *part {
	if p.views == asText {
		return lengthField(p.field)
	}
	p = c.limited(p)
	return numberPart(stepWork+countByteWork*float64(p.longest), func(e *Event) decode.Exact {
		count := 0
		for text := p.text(e); len(text) > 0; count++ {
			_, size := utf8.DecodeRune(text)
			text = text[size:]
		}
		return decode.Exact{Float: float64(count)}
	}, p)
}

// textLabel returns a part that gives p's text as Canonical would.
func (c *Compiler) textLabel(p *part) *part {
	p = trim(c.inForm(composed, p))
	if !c.literalHoldsNUL { // no field's text holds one
		return p
	}
	p = c.limited(p)
	return textPart(comparisonWork(p.longest), p.longest, func(e *Event) []byte {
		text := p.text(e)
		if bytes.IndexByte(text, 0) >= 0 {
			e.Fail(drop.BadValue, NoField)
		}
		return text
	}, p)
}
