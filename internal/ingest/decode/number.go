package decode

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Decimal is the character that marks decimals in numbers written as text.
type Decimal string

// The decimal marks. Unset, a number is read only if it can mean one thing.
const (
	DecimalUnset Decimal = ""
	DecimalPoint Decimal = "."
	DecimalComma Decimal = ","

	decimalLikelyComma Decimal = ";" // unset, in a file delimited by semicolons
)

var (
	// 1.234 or 1,234: one mark, placed where a thousands separator could be.
	eitherWay = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	// Groups of three, or of two before the last as in India.
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}$`)
)

// Float reads a value as a finite number. It returns [drop.NoValue] for one
// that is missing.
func (v Value) Float(decimal Decimal) (float64, drop.Reason) {
	f, _, reason := v.Plain(decimal)
	return f, reason
}

// Plain is Float, and also returns the number with every digit that was written,
// but no separator or currency sign. That text may be the value's own.
func (v Value) Plain(decimal Decimal) (f float64, text []byte, reason drop.Reason) {
	if v.Kind == Number || v.Kind == Text && (decimal == DecimalUnset || decimal == DecimalPoint) {
		if f, ok := shortFloat(v.Text); ok {
			return f, v.Text, drop.None
		}
	}
	switch v.Kind {
	case Missing:
		return 0, nil, drop.NoValue
	case InArray:
		return 0, nil, drop.IntoArray
	case Number:
		f, reason = plainFloat(string(v.Text))
		return f, v.Text, reason
	case Bool:
		if v.Text[0] == 't' {
			return 1, nil, drop.None
		}
		return 0, nil, drop.None
	case Text:
		if decimal == DecimalUnset || decimal == DecimalPoint || bytes.IndexByte(v.Text, '.') < 0 {
			if f, reason := plainFloat(string(v.Text)); reason == drop.None {
				return f, v.Text, reason
			}
		}
		if len(v.Text) <= 64 {
			plain, reason := unformat(string(v.Text), decimal)
			if reason != drop.None {
				return 0, nil, reason
			}
			f, reason = plainFloat(plain)
			return f, []byte(plain), reason
		}
	}
	return 0, nil, drop.BadNumber
}

// shortFloat quickly reads the commonest numbers: a few digits, perhaps with a point.
// The digits and the power of ten are both exact in a float64, so one division rounds correctly.
func shortFloat(text []byte) (float64, bool) {
	if len(text) == 0 || len(text) > 15 || !isDigit(text[0]) {
		return 0, false
	}
	var digits int64
	decimals := -1
	for i, b := range text {
		switch {
		case isDigit(b):
			digits = 10*digits + int64(b-'0')
		case b == '.' && decimals < 0:
			decimals = len(text) - 1 - i
		default:
			return 0, false
		}
	}
	return float64(digits) / math.Pow10(max(decimals, 0)), true
}

// plainFloat is strconv.ParseFloat without NaN, infinities, hexadecimal and underscores.
func plainFloat(s string) (float64, drop.Reason) {
	for i := range len(s) {
		if b := s[i]; b > '9' && b|0x20 != 'e' || b == ',' {
			return 0, drop.BadNumber
		}
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return 0, drop.BadNumber
	}
	return f, drop.None
}

// unformat reads a number as people and spreadsheets write it, with
// separators, a currency sign, and brackets or a trailing minus for a negative.
// It returns the number as plainFloat takes it.
func unformat(s string, decimal Decimal) (string, drop.Reason) {
	if IsNull([]byte(strings.TrimSpace(s))) {
		return "", drop.NoValue
	}
	if strings.ContainsFunc(s, isWordLetter) { // spares ordinary text the work below
		return "", drop.BadNumber
	}
	s = withSignFirst(strings.Map(func(r rune) rune {
		switch {
		case r >= '！' && r <= '～': // the full-width forms of ASCII
			return r - '！' + '!'
		case r == '−':
			return '-'
		case r == '\'' || r == '’' || unicode.IsSpace(r):
			return ' '
		}
		return r
	}, s))

	mark, ok := decimalMark(s, decimal)
	if !ok {
		return "", drop.AmbiguousNumber
	}
	whole, fraction, hasFraction := strings.Cut(s, string(mark))
	if strings.ContainsAny(whole, "., ") {
		whole = strings.NewReplacer(".", ",", " ", ",").Replace(whole)
		if !grouped.MatchString(whole) {
			return "", drop.BadNumber
		}
		whole = strings.ReplaceAll(whole, ",", "")
	}
	if hasFraction {
		whole += "." + fraction
	}
	return whole, drop.None
}

// isWordLetter reports whether r is a letter of ASCII that no number holds.
func isWordLetter(r rune) bool {
	lower := r | 0x20
	return lower >= 'a' && lower <= 'z' && lower != 'e'
}

// withSignFirst takes away currency signs, and writes a negative with a leading
// minus. A currency sign between digits stays, so that 1€50 is not read as 150.
func withSignFirst(s string) string {
	bare := func(s string) string {
		return strings.TrimFunc(s, func(r rune) bool { return r == ' ' || unicode.Is(unicode.Sc, r) })
	}
	s = bare(s)
	switch {
	case len(s) < 2:
	case s[0] == '(' && s[len(s)-1] == ')':
		return "-" + bare(s[1:len(s)-1])
	case s[0] == '-' || s[0] == '+':
		return s[:1] + bare(s[1:])
	case strings.HasSuffix(s, ",-") || strings.HasSuffix(s, ".-"): // 5,- is five exactly
		return s[:len(s)-1]
	case s[len(s)-1] == '-':
		return "-" + bare(s[:len(s)-1])
	}
	return s
}

// decimalMark settles which character marks the decimals of s.
func decimalMark(s string, decimal Decimal) (mark Decimal, ok bool) {
	last := strings.LastIndexAny(s, ".,")
	switch {
	case decimal == DecimalPoint || decimal == DecimalComma:
		return decimal, true
	case last < 0:
		return DecimalPoint, true
	}
	mark = DecimalPoint
	other := DecimalComma
	if s[last] == ',' {
		mark, other = other, mark
	}
	if strings.Count(s, string(mark)) > 1 {
		return other, true
	}
	usual := DecimalPoint
	if decimal == decimalLikelyComma {
		usual = DecimalComma
	}
	return mark, mark == usual || !eitherWay.MatchString(s)
}

// IsNull reports whether text is empty, or is how a database or a statistics
// program writes a missing number or id.
func IsNull(text []byte) bool {
	if len(text) > 4 {
		return false
	}
	switch string(text) {
	case "", "null", "NULL", "Null", "None", "NA", "N/A", "n/a", "#N/A", "<NA>", `\N`:
		return true
	}
	return false
}

// AppendNumber appends the one spelling of a number.
func AppendNumber(dst []byte, f float64) []byte {
	if abs := math.Abs(f); abs >= 1e21 || abs != 0 && abs < 1e-9 {
		return strconv.AppendFloat(dst, f, 'g', -1, 64)
	}
	return strconv.AppendFloat(dst, f+0, 'f', -1, 64) // adding 0 turns -0 into 0
}

// AppendFloat appends a float of Avro or Parquet, and returns its kind. It keeps a
// float32 at its own precision, so 0.1 stays 0.1. NaN is how data frames store a
// missing number, and JSON has no number for infinity.
func AppendFloat(dst []byte, f float64, bits int) ([]byte, Kind) {
	if math.IsNaN(f) {
		return dst, Missing
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, bits)
	if math.IsInf(f, 0) {
		return dst, Text
	}
	return dst, Number
}
