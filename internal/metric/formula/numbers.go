package formula

import (
	"math"
	"math/bits"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// numberLiteral returns false if the number is too large for a float64.
func numberLiteral(text []byte) (*part, bool) {
	n, reason := decode.Value{Kind: decode.Number, Text: text}.Exact(decode.DecimalPoint)
	return constantNumber(n), reason == drop.None
}

func constantNumber(n decode.Exact) *part {
	return numberPart(stepWork, func(*Event) decode.Exact { return n })
}

func negate(p *part) *part {
	return numberPart(stepWork, func(e *Event) decode.Exact { return p.number(e).Negated() }, p)
}

// arithmetic is that of float64, so it keeps no digits beyond those.
func arithmetic(operator string, a, b *part) *part {
	var work float64
	var apply func(x, y float64) float64
	switch operator {
	case "%":
		return numberPart(remainderWork, func(e *Event) decode.Exact {
			return decode.Exact{Float: remainder(a.number(e), b.number(e).Float)}
		}, a, b)
	case "+":
		work = stepWork
		apply = func(x, y float64) float64 { return x + y }
	case "-":
		work = stepWork
		apply = func(x, y float64) float64 { return x - y }
	case "*":
		work = productWork
		apply = func(x, y float64) float64 { return x * y }
	case "/":
		work = productWork
		apply = func(x, y float64) float64 { return x / y }
	default:
		work = powerWork
		apply = math.Pow // its loop takes at most one turn for each of 63 bits
	}
	return numberPart(work, func(e *Event) decode.Exact {
		return decode.Exact{Float: apply(a.number(e).Float, b.number(e).Float)}
	}, a, b)
}

// remainder is exact for a large id too, so that id % 10 is its last digit.
func remainder(x decode.Exact, y float64) float64 {
	y = math.Abs(y)
	if x.Digits == "" || y < 1 || y >= 1<<53 || y != math.Trunc(y) {
		return mod(x.Float, y)
	}
	divisor := uint64(y)
	var rest uint64
	for digits := x.Digits; digits != ""; {
		count := min(len(digits), 19) // as many as fit in a uint64
		var chunk uint64
		scale := uint64(1)
		for _, digit := range []byte(digits[:count]) {
			chunk = 10*chunk + uint64(digit-'0')
			scale *= 10
		}
		high, low := bits.Mul64(rest, scale)
		low, carry := bits.Add64(low, chunk, 0)
		_, rest = bits.Div64(high+carry, low, divisor)
		digits = digits[count:]
	}
	return math.Copysign(float64(rest), x.Float)
}

// mod gives what math.Mod does. That takes a turn for each bit by which the
// exponents differ, up to two thousand, and this takes one for every 63.
func mod(x, y float64) float64 {
	if y == 0 || math.IsInf(x, 0) || math.IsNaN(x) || math.IsNaN(y) {
		return math.NaN()
	}
	if math.Abs(x) < math.Abs(y) {
		return x
	}
	dividend, xExponent := integerParts(x)
	divisor, yExponent := integerParts(y)
	rest := dividend % divisor
	for gap := xExponent - yExponent; gap > 0; gap -= 63 {
		shift := min(gap, 63)
		_, rest = bits.Div64(rest>>(64-shift), rest<<shift, divisor)
	}
	return math.Copysign(math.Ldexp(float64(rest), yExponent), x)
}

// integerParts splits the magnitude of x into 53 bits and a power of two.
func integerParts(x float64) (mantissa uint64, exponent int) {
	fraction, exponent := math.Frexp(math.Abs(x))
	return uint64(fraction * (1 << 53)), exponent - 53
}

var roundings = map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor, "round": math.Round, "int": math.Trunc}

// numberFunction keeps the digits of a large whole number, which none of these functions changes.
func numberFunction(name string, p *part) *part {
	if name == "float" {
		return p
	}
	apply := roundings[name]
	if name == "abs" {
		apply = math.Abs
	}
	return numberPart(stepWork, func(e *Event) decode.Exact {
		n := p.number(e)
		n.Float = apply(n.Float)
		return n
	}, p)
}

// extreme compiles min or max.
func extreme(name string, a, b *part) *part {
	wantsLess := name == "min"
	ofFloats := math.Max
	if wantsLess {
		ofFloats = math.Min
	}
	return numberPart(numberComparisonWork, func(e *Event) decode.Exact {
		x := a.number(e)
		y := b.number(e)
		switch {
		case x.Digits == "" && y.Digits == "" || math.IsNaN(x.Float) || math.IsNaN(y.Float):
			return decode.Exact{Float: ofFloats(x.Float, y.Float)}
		case x.Less(y) == wantsLess:
			return x
		}
		return y
	}, a, b)
}
