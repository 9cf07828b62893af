package ingest

import (
	"bytes"
	"math"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// event gives one metric's formulas the masked fields of one record, and notes
// the first that cannot be read as they ask.
type event struct {
	values  []decode.Value
	decimal decode.Decimal
	fields  []config.Field
	slots   []int
	number  []byte

	fault drop.Reason
	field int    // at fault, or -1
	name  string // of the term at fault, if field is -1
}

// fail keeps the first fault, but any other outranks a missing value, which a
// measure forgives.
func (e *event) fail(reason drop.Reason, field int) {
	if e.fault == drop.None || e.fault == drop.NoValue {
		e.fault, e.field = reason, field
	}
}

func (e *event) failNamed(reason drop.Reason, name string) {
	if e.fault == drop.None {
		e.fault, e.field, e.name = reason, -1, name
	}
}

func (e *event) checkFinite(v float64, name string) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		e.failNamed(drop.BadNumber, name)
	}
}

func (e *event) faultField(s *metric.Selector) string {
	if e.field < 0 {
		return e.name
	}
	return s.Fields[e.field]
}

func (e *event) Has(field int) bool {
	slot := e.slots[field]
	v := e.values[slot]
	if v.Kind == decode.InArray {
		e.fail(drop.IntoArray, field)
	}
	if v.Kind != decode.Text {
		return v.Kind != decode.Missing
	}
	// NA is a missing number, but as text it may be Namibia.
	text := bytes.TrimSpace(v.Text)
	return len(text) > 0 && (e.fields[slot].Type != config.TypeNumber || !decode.IsNull(text))
}

func (e *event) Number(field int) float64 {
	f, reason := e.values[e.slots[field]].Float(e.decimal)
	switch text := e.values[e.slots[field]].Text; {
	case reason == drop.None:
		return f
	case bytes.EqualFold(text, []byte("true")): // in CSV as in JSON
		return 1
	case bytes.EqualFold(text, []byte("false")):
		return 0
	}
	e.fail(reason, field)
	return math.NaN()
}

func (e *event) Text(field int) string {
	var buf [64]byte
	text, ok := metric.AppendLabel(buf[:0], e.text(field))
	if !ok {
		e.fail(drop.BadValue, field)
	}
	return string(text)
}

// text returns a field as text. A JSON number has one spelling, so 200 and
// 200.0 are one group. The result holds until the next call.
func (e *event) text(field int) []byte {
	v := &e.values[e.slots[field]]
	switch v.Kind {
	case decode.Object, decode.Array:
		e.fail(drop.BadValue, field)
	case decode.InArray:
		e.fail(drop.IntoArray, field)
	case decode.Number:
		if digits, ok := decode.WholeNumber(v.Text); ok {
			return digits
		}
		if v.Text[0] == '-' && len(v.Text) > 15 && !bytes.ContainsAny(v.Text, ".eE") {
			return v.Text // too long for a float64 to keep
		}
		e.number = decode.AppendNumber(e.number[:0], e.Number(field))
		return e.number
	}
	return v.Text
}

func (e *event) Flag(field int) bool {
	switch strings.ToLower(e.Text(field)) {
	case "true", "t", "yes", "y", "1":
		return true
	case "false", "f", "no", "n", "0":
	case "":
		e.fail(drop.NoValue, field)
	default:
		e.fail(drop.BadValue, field)
	}
	return false
}
