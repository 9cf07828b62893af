package formula

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Views is a set of ways to read a field. There are only these few, so reading a
// field costs what its value decides, and no formula can multiply that.
type Views uint16

const (
	asNumber Views = 1 << iota
	asPresence
	asText
	asFlag
	asLength
	asAmount
	asLower
	asUpper
	asLowerLabel // a change of case can leave text that composes further
	asUpperLabel

	// ofText is the views that are worked out from the text.
	ofText = ^(asNumber | asPresence)
)

// Field is one value of an event, in the views that were last read of it.
type Field struct {
	IsNumber bool // its declared type is number

	present bool
	inArray bool // its path leads into an array, so it is neither there nor missing

	number      decode.Exact
	numberFault drop.Reason

	text      []byte // canonical
	textFault drop.Reason
	length    int // in characters
	lower     casing
	upper     casing
	printed   []byte // room for the text of a number

	flag      bool
	flagFault drop.Reason

	amount amount
}

// casing is a field's text in one case.
type casing struct {
	text  []byte
	label []byte // composed again
}

// Read converts a value, whose bytes must stay as they are while formulas run.
// A view that the value does not have is a fault only once a formula asks for it.
func (f *Field) Read(v decode.Value, decimal decode.Decimal, views Views) {
	if views&asNumber != 0 {
		f.number, f.numberFault = readNumber(v, decimal)
	}
	if views&asPresence != 0 {
		f.present = f.holdsValue(v)
		f.inArray = v.Kind == decode.InArray
	}
	if views&ofText == 0 {
		return
	}
	f.readText(v)
	if views&asFlag != 0 {
		f.readFlag()
	}
	if views&asLength != 0 {
		f.length = utf8.RuneCount(f.text)
	}
	if views&asAmount != 0 {
		f.amount.read(v.Kind, f.text, decimal)
	}
	if views&(asLower|asLowerLabel) != 0 {
		f.lower.read(f.text, lowered, views&asLowerLabel != 0)
	}
	if views&(asUpper|asUpperLabel) != 0 {
		f.upper.read(f.text, raised, views&asUpperLabel != 0)
	}
}

func readNumber(v decode.Value, decimal decode.Decimal) (decode.Exact, drop.Reason) {
	n, reason := v.Exact(decimal)
	switch {
	case reason == drop.None:
		return n, drop.None
	case bytes.EqualFold(v.Text, []byte("true")): // in CSV as in JSON
		return decode.Exact{Float: 1}, drop.None
	case bytes.EqualFold(v.Text, []byte("false")):
		return decode.Exact{}, drop.None
	}
	return decode.Exact{Float: math.NaN()}, reason
}

func (f *Field) holdsValue(v decode.Value) bool {
	if v.Kind != decode.Text {
		return v.Kind != decode.Missing
	}
	// NA is a missing number, but as text it may be Namibia.
	text := bytes.TrimSpace(v.Text)
	return len(text) > 0 && (!f.IsNumber || !decode.IsNull(text))
}

func (f *Field) readText(v decode.Value) {
	f.text = nil
	f.textFault = drop.None
	switch v.Kind {
	case decode.Object, decode.Array:
		f.textFault = drop.BadValue
	case decode.InArray:
		f.textFault = drop.IntoArray
	case decode.Number:
		f.text, f.textFault = f.spell(v)
	default:
		text, ok := Canonical(v.Text)
		if !ok {
			f.textFault = drop.BadValue
		}
		f.text = text
	}
}

// spell gives a JSON number one spelling, so that 200 and 200.0 are one group.
func (f *Field) spell(v decode.Value) ([]byte, drop.Reason) {
	magnitude, negative := bytes.CutPrefix(v.Text, []byte("-"))
	digits, whole := decode.WholeNumber(magnitude)
	switch {
	case whole && (!negative || string(digits) == "0"):
		return digits, drop.None
	case whole:
		f.printed = append(f.printed[:0], '-')
		f.printed = append(f.printed, digits...)
		return f.printed, drop.None
	}
	number, reason := v.Float(decode.DecimalPoint)
	f.printed = decode.AppendNumber(f.printed[:0], number)
	return f.printed, reason
}

func (f *Field) readFlag() {
	f.flag = false
	f.flagFault = f.textFault
	if f.textFault != drop.None {
		return
	}
	var room [len("false")]byte
	if len(f.text) > len(room) {
		f.flagFault = drop.BadValue
		return
	}
	switch string(lowered.appendCased(room[:0], f.text)) {
	case "true", "t", "yes", "y", "1":
		f.flag = true
	case "false", "f", "no", "n", "0":
	case "":
		f.flagFault = drop.NoValue
	default:
		f.flagFault = drop.BadValue
	}
}

func (c *casing) read(text []byte, f form, asLabel bool) {
	c.text = f.appendCased(c.text[:0], text)
	if asLabel {
		c.label, _ = Canonical(c.text) // a change of case makes no NUL
	}
}

// Canonical returns the canonical form of text: trimmed, and in Unicode's composed
// form. Rows are printed from this, so that nothing shows of how the first person
// in a group happened to write its label. It refuses text that holds a NUL, which
// separates labels. The result may be a part of text.
func Canonical(text []byte) ([]byte, bool) {
	// Composing changes nothing below U+0300, the first mark, which starts with this byte.
	const firstMarkByte = 0xcc

	if isTrimmedASCII(text) {
		return text, true
	}
	var highest byte
	for _, b := range text {
		if b == 0 {
			return nil, false
		}
		highest = max(highest, b)
	}
	text = bytes.TrimSpace(text)
	if highest >= firstMarkByte {
		text = norm.NFC.Bytes(text)
	}
	return text, true
}

// isTrimmedASCII is a quick test for text that is canonical as it is. It leaves aside what is shorter than a word.
func isTrimmedASCII(text []byte) bool {
	const ones = 0x0101010101010101  // the lowest bit of each byte
	const highs = 0x8080808080808080 // the highest
	if len(text) < 8 || text[0] <= ' ' || text[len(text)-1] <= ' ' {
		return false
	}
	// Taking one from a NUL sets its highest bit, which a byte beyond ASCII has already.
	w := binary.LittleEndian.Uint64(text[len(text)-8:])
	odd := w | (w - ones)
	for ; len(text) > 8; text = text[8:] {
		w = binary.LittleEndian.Uint64(text)
		odd |= w | (w - ones)
	}
	return odd&highs == 0
}

// reading marks a part as the one that reads a field.
func reading(p *part, field int, views Views) *part {
	p.field = field
	p.views = views
	return p
}

func numberField(field int) *part {
	return reading(numberPart(stepWork, func(e *Event) decode.Exact {
		f := e.field(field)
		e.failIf(f.numberFault, field)
		return f.number
	}), field, asNumber)
}

func flagField(field int) *part {
	return reading(flagPart(stepWork, func(e *Event) bool {
		f := e.field(field)
		e.failIf(f.flagFault, field)
		return f.flag
	}), field, asFlag)
}

func presentField(field int) *part {
	return reading(flagPart(stepWork, func(e *Event) bool {
		f := e.field(field)
		if f.inArray {
			e.Fail(drop.IntoArray, field)
		}
		return f.present
	}), field, asPresence)
}

func lengthField(field int) *part {
	return reading(numberPart(stepWork, func(e *Event) decode.Exact {
		f := e.field(field)
		e.failIf(f.textFault, field)
		return decode.Exact{Float: float64(f.length)}
	}), field, asLength)
}

func untypedField(field int) *part {
	p := newPart(untyped, stepWork, nil)
	p.untyped = func(e *Event) *Field {
		f := e.field(field)
		e.failIf(f.textFault, field)
		return f
	}
	return reading(p, field, asAmount)
}

// textField returns the part that reads one of a field's views that are text.
func textField(field int, view Views) *part {
	p := textPart(stepWork, anyLength, func(e *Event) []byte {
		f := e.field(field)
		e.failIf(f.textFault, field)
		switch view {
		case asLower:
			return f.lower.text
		case asUpper:
			return f.upper.text
		case asLowerLabel:
			return f.lower.label
		case asUpperLabel:
			return f.upper.label
		default:
			return f.text
		}
	})
	p.rebuild = func(_ *Compiler, f form) *part {
		switch {
		case f == lowered:
			return textField(field, asLower)
		case f == raised:
			return textField(field, asUpper)
		case view == asLower:
			return textField(field, asLowerLabel)
		case view == asUpper:
			return textField(field, asUpperLabel)
		}
		return p // it is composed already
	}
	return reading(p, field, view)
}
