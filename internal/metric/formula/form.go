package formula

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// form is a change to the whole of a text.
type form uint8

const (
	lowered  form = iota
	raised        // to upper case
	composed      // Unicode's NFC, for a label; nothing is done to text after this

	formCount
)

// inForm returns a part that gives p's text in a form.
//
// Changing case and composing are slow for each byte, so they are pushed down to
// where the text comes from: lower(a + "B") is compiled as lower(a) + "b". A literal
// is changed here, and a field as it is read, which leaves a formula nothing to do.
// A field has a view for one change of case, so only a second is done on the spot.
func (c *Compiler) inForm(f form, p *part) *part {
	if p.inForms[f] != nil {
		return p.inForms[f]
	}
	var changed *part
	if p.rebuild == nil || p.cased && f != composed {
		changed = c.changeOnTheSpot(f, p)
	} else {
		changed = p.rebuild(c, f)
	}
	if f != composed {
		changed.cased = true
		changed.inForms[f] = changed // the same change again makes none
	}
	p.inForms[f] = changed
	return changed
}

func (c *Compiler) changeOnTheSpot(f form, p *part) *part {
	const growth = 3 // the most by which either makes text longer

	p = c.limited(p)
	byteWork := float64(caseByteWork)
	if f == composed {
		byteWork = composeByteWork
	}
	changed := textPart(joinWork+byteWork*float64(p.longest), growth*p.longest, func(e *Event) []byte {
		text := p.text(e)
		start := len(e.scratch)
		e.scratch = f.appendTo(e.scratch, text)
		return e.scratch[start:]
	}, p)
	changed.padding = p.padding
	return changed
}

func (f form) appendTo(dst, text []byte) []byte {
	if f == composed {
		return append(dst, norm.NFC.Bytes(text)...)
	}
	return f.appendCased(dst, text)
}

// appendCased is bytes.ToLower or bytes.ToUpper, without their allocation for each event.
func (f form) appendCased(dst, text []byte) []byte {
	firstToChange := byte('A')
	toCase := unicode.LowerCase
	if f == raised {
		firstToChange = 'a'
		toCase = unicode.UpperCase
	}
	for i := 0; i < len(text); {
		if b := text[i]; b < utf8.RuneSelf {
			if b-firstToChange < 26 {
				b ^= 'a' - 'A'
			}
			dst = append(dst, b)
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		dst = utf8.AppendRune(dst, unicode.To(toCase, r))
		i += size
	}
	return dst
}
