package decode

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Exact is a number that keeps every digit of a large whole number, such as an
// id. Beyond 2^53, many whole numbers share one float64.
//
// An Exact with only its Float set stands for the shortest decimal that rounds
// to that Float, which is how [AppendNumber] prints it.
type Exact struct {
	Float float64 // the nearest
	// Digits has no sign. It is set for a whole number of magnitude 2^53 or more
	// that was read from text, and is then at most 309 bytes.
	Digits string
	// side is 1 or -1 if the magnitude is above or below that of Float's shortest decimal.
	side int
}

// Exact reads a value as [Value.Float] does, and keeps a large whole number's digits.
func (v Value) Exact(decimal Decimal) (Exact, drop.Reason) {
	f, text, reason := v.Plain(decimal)
	if math.Abs(f) < 1<<53 {
		return Exact{Float: f}, reason
	}
	digits, whole := WholeNumber(bytes.TrimLeft(text, "+-"))
	if !whole {
		return Exact{Float: f}, drop.None
	}
	var room [40]byte
	shortest := strconv.AppendFloat(room[:0], math.Abs(f), 'f', -1, 64)
	side := cmp.Or(cmp.Compare(len(digits), len(shortest)), bytes.Compare(digits, shortest))
	return Exact{Float: f, Digits: string(digits), side: side}, drop.None
}

// Negated returns the number with the other sign.
func (n Exact) Negated() Exact {
	n.Float = -n.Float
	return n
}

// Key returns a value that is == for two numbers only if they are equal.
func (n Exact) Key() Exact {
	if n.side == 0 {
		return Exact{Float: n.Float}
	}
	return n
}

// Less reports whether n is below other. Nothing is below or above NaN.
func (n Exact) Less(other Exact) bool {
	if n.Float != other.Float {
		return n.Float < other.Float // rounding keeps the order
	}
	larger := cmp.Compare(n.side, other.side)
	if larger == 0 && n.side != 0 {
		larger = cmp.Or(cmp.Compare(len(n.Digits), len(other.Digits)), cmp.Compare(n.Digits, other.Digits))
	}
	if n.Float < 0 {
		return larger > 0
	}
	return larger < 0
}

// Append appends the one spelling of the number.
func (n Exact) Append(dst []byte) []byte {
	if n.side == 0 {
		return AppendNumber(dst, n.Float)
	}
	if n.Float < 0 {
		dst = append(dst, '-')
	}
	return append(dst, n.Digits...)
}
