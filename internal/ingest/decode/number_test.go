package decode

import (
	"math"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

func TestANumberIsReadOnlyIfItCanMeanOneThing(t *testing.T) {
	for mark, cases := range map[Decimal]map[string]string{
		DecimalUnset: {
			"12.5": "12.5", " +1e3 ": "1000", ".5": "0.5", "1.234": "1.234", "1e308": "1e+308", "１２．５": "12.5",
			"12,5": "12.5", "0,125": "0.125", "1,234.5": "1234.5", "1.234,5": "1234.5", "1,234,567": "1234567",
			"1.234.567": "1234567", "1\u00a0234,5": "1234.5", "1'234.5": "1234.5", "12,34,567": "1234567",
			"$1,234.50": "1234.5", "12,50 €": "12.5", "-$ 5": "-5", "$-5": "-5", "(£5.00)": "-5", "−5": "-5", "5.25-": "-5.25",
			"5,-": "5", "1.234,- €": "1234", "1'234.-": "1234",

			"1,234": "ambiguous_number", "-12,345": "ambiguous_number",
			"": "no_value", " NA ": "no_value", "null": "no_value", `\N`: "no_value",

			"NaN": "bad_number", "Inf": "bad_number", "-Infinity": "bad_number", "1e309": "bad_number", "0x10": "bad_number",
			"1_000": "bad_number", "12%": "bad_number", "1€50": "bad_number", ",-": "bad_number", "1,2,3": "bad_number",
			"1 2": "bad_number", "-": "bad_number", "(-5)": "bad_number", "#DIV/0!": "bad_number", "2024-03-13": "bad_number",
		},
		DecimalPoint:       {"1,234": "1234", "1.234": "1.234", "12,5": "bad_number", "1.234,5": "bad_number"},
		DecimalComma:       {"1,234": "1.234", "1.234": "1234", "12.5": "bad_number", "1,234.5": "bad_number"},
		decimalLikelyComma: {"1,234": "1.234", "1.234": "ambiguous_number", "12.5": "12.5", "1.234,5": "1234.5"},
	} {
		for text, want := range cases {
			if got := float(Value{Text, []byte(text)}, mark); got != want {
				t.Errorf("%q with the mark %q: got %s, want %s", text, mark, got, want)
			}
		}
	}
}

func TestTypedValuesIgnoreTheDecimalMark(t *testing.T) {
	for want, v := range map[string]Value{
		"1.234": {Number, []byte("1.234")}, "1": {Bool, []byte("true")}, "0": {Bool, []byte("false")},
		"no_value": {}, "bad_number": {Kind: Array},
	} {
		if got := float(v, DecimalComma); got != want {
			t.Errorf("%+v: got %s, want %s", v, got, want)
		}
	}
}

func float(v Value, mark Decimal) string {
	f, reason := v.Float(mark)
	if reason != drop.None {
		return reason.Code()
	}
	return string(AppendNumber(nil, f))
}

func TestNegativeZeroIsSpeltAsZero(t *testing.T) {
	if got := string(AppendNumber(nil, math.Copysign(0, -1))); got != "0" {
		t.Errorf("got %s", got)
	}
}

func TestAWholeNumberKeepsEveryDigit(t *testing.T) {
	for text, want := range map[string]string{
		"017850": "17850", "17850.00": "17850", "1.785E+4": "17850", "0.5e1": "5", "000": "0", "9007199254740993.0": "9007199254740993",
		"17850.5": "", "1e-1": "", "1e999": "", "12a": "", "1.0.0": "", "": "",
	} {
		if got, ok := WholeNumber([]byte(text)); string(got) != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", text, got, ok, want)
		}
	}
}

func TestInfinityIsTextSinceJSONHasNoNumberForIt(t *testing.T) {
	text, kind := AppendFloat(nil, math.Inf(-1), 64)
	if kind != Text || float(Value{kind, text}, DecimalUnset) != "bad_number" {
		t.Errorf("got %s, of kind %d", text, kind)
	}
}
