package sink

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
)

// Formula is arithmetic on the other numbers of a row. It reads only what has been
// released, so it costs no budget.
type Formula struct {
	Operator string    `json:"op,omitempty"`       // +, -, * or /; empty for a Name or a Number
	Operands []Formula `json:"operands,omitempty"` // two, if it has an Operator
	Name     string    `json:"name,omitempty"`     // of a measure that has no formula itself
	Number   float64   `json:"number,omitempty"`
}

// Reads returns the measures that the formula names, each once.
func (f Formula) Reads() (names []string) {
	if f.Name != "" {
		return []string{f.Name}
	}
	for _, operand := range f.Operands {
		names = append(names, operand.Reads()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// value works the formula out, with an interval that allows for the noise of all that
// it reads. It has none if the row lacks any of that, or if a divisor may be 0.
func (f Formula) value(row map[string]Value) (v Value, defined bool) {
	u, defined := f.evaluate(row, f.Reads())
	if !defined {
		return Value{}, false
	}
	off := u.deviation()
	// Digits are kept for a width of at least this, so that 1/3 of exact counts ends somewhere.
	scale := max((off.high-off.low)/6, math.Abs(u.value)*1e-7)
	v = Value{tails.Round(u.value, scale), tails.RoundDown(u.value+off.low, scale), tails.RoundUp(u.value+off.high, scale)}
	v.Low = min(v.Low, v.Value)
	v.High = max(v.High, v.Value)
	return v, !math.IsNaN(v.High-v.Low) && !math.IsInf(v.High-v.Low, 0)
}

// uncertain is a number, and how far the truth may lie from it (affine arithmetic).
//
// Each measure's noise is followed apart. So independent noises add up as the root
// of their squares, and a measure that is named twice moves together with itself.
type uncertain struct {
	value float64
	noise []float64 // how far it moves if each measure is off by its whole margin
	rest  reach     // all else, which adds up at its worst
}

// reach is how far below and above a number something may lie.
type reach struct{ low, high float64 }

func (r reach) plus(other reach) reach { return reach{r.low + other.low, r.high + other.high} }

func (r reach) times(other reach) reach {
	corners := [...]float64{r.low * other.low, r.low * other.high, r.high * other.low, r.high * other.high}
	return reach{slices.Min(corners[:]), slices.Max(corners[:])}
}

func (u uncertain) deviation() reach {
	var margin float64
	for _, noise := range u.noise {
		margin = math.Hypot(margin, noise)
	}
	return u.rest.plus(reach{-margin, margin})
}

// weigh returns x times a, plus y times b.
func weigh(x float64, a uncertain, y float64, b uncertain) uncertain {
	sum := uncertain{
		value: x*a.value + y*b.value,
		noise: make([]float64, len(a.noise)),
		rest:  a.rest.times(reach{x, x}).plus(b.rest.times(reach{y, y})),
	}
	for i := range sum.noise {
		sum.noise[i] = x*a.noise[i] + y*b.noise[i]
	}
	return sum
}

func (f Formula) evaluate(row map[string]Value, names []string) (u uncertain, defined bool) {
	if f.Operator == "" {
		u = uncertain{value: f.Number, noise: make([]float64, len(names))}
		if f.Name == "" {
			return u, true
		}
		v, defined := row[f.Name]
		// What an interval has on one side alone is a bias, such as what a bound cut off.
		margin := max(min(v.Value-v.Low, v.High-v.Value), 0)
		u.value = v.Value
		u.noise[slices.Index(names, f.Name)] = margin
		u.rest = reach{v.Low - v.Value + margin, v.High - v.Value - margin}
		return u, defined
	}

	a, aDefined := f.Operands[0].evaluate(row, names)
	b, bDefined := f.Operands[1].evaluate(row, names)
	switch {
	case !aDefined || !bDefined:
		return u, false
	case f.Operator == "+":
		return weigh(1, a, 1, b), true
	case f.Operator == "-":
		return weigh(1, a, -1, b), true
	case f.Operator == "*":
		u = weigh(b.value, a, a.value, b)
		u.value = a.value * b.value
		u.rest = u.rest.plus(a.deviation().times(b.deviation()))
		return u, true
	default:
		return divide(a, b)
	}
}

// divide uses that the true quotient is off by (a - quotient·b) over the true b.
func divide(a, b uncertain) (u uncertain, defined bool) {
	divisor := b.deviation().plus(reach{b.value, b.value})
	if !(divisor.low > 0 || divisor.high < 0) {
		return u, false
	}
	quotient := a.value / b.value
	u = weigh(1/b.value, a, -quotient/b.value, b)
	u.value = quotient
	// That has divided by b's value, in place of the truth.
	correction := reach{b.value/divisor.high - 1, b.value/divisor.low - 1}
	u.rest = u.rest.plus(u.deviation().times(correction))
	return u, true
}
