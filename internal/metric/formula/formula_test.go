package formula

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// record is fields' names and their text. One called code is declared as text,
// and one called price as a number.
type record map[string]string

var sample = record{
	"quantity": "10", "limit": "9", "price": "2.50", "code": "007", "country": "fr", "city": "Köln",
	"paid": "true", "empty": "", "Unit Price": "4", "geo.zone": "EU", "count": "3",
}

const testMaxText = 4096

var paris, _ = time.LoadLocation("Europe/Paris")

func (r record) compiler(derived map[string]string) *Compiler {
	field := func(name string) (Type, error) {
		if _, listed := r[name]; !listed {
			return Unknown, fmt.Errorf("%s has no class", name)
		}
		return map[string]Type{"code": Text, "price": Number}[name], nil
	}
	return NewCompiler(Names{Derived: derived, Field: field, Zone: paris}, testMaxText)
}

// event returns the record as a compiler's formulas see it.
func (r record) event(c *Compiler) *Event {
	e := &Event{Fields: make([]Field, len(c.Fields()))}
	if when, err := time.Parse(time.RFC3339, r["time"]); err == nil {
		e.Time = when.Unix()
	} else {
		e.Untimed = drop.NoTime
	}
	var slots []int
	for i, views := range c.Views() {
		value := decode.Value{Kind: decode.Text, Text: []byte(r[c.Fields()[i]])}
		e.Fields[i].Read(value, decode.DecimalUnset, views)
		slots = append(slots, i)
	}
	e.Begin(slots)
	return e
}

// compile compiles a formula to its own type.
func (r record) compile(source string, derived map[string]string) (*Compiler, *part, error) {
	c := r.compiler(derived)
	tree, err := parse(source)
	if err != nil {
		return nil, nil, err
	}
	p, err := c.compile(newScope(), tree.root, Unknown)
	c.roots = append(c.roots, p)
	return c, p, err
}

// evaluate returns a formula's value, or the reason for which it drops the record.
func (r record) evaluate(source string, derived map[string]string) (any, error) {
	c, p, err := r.compile(source, derived)
	if err != nil {
		return nil, err
	}
	e := r.event(c)
	var value any
	switch p.typ {
	case Number:
		value = p.number(e).Float
	case Text:
		value = string(p.text(e))
	default:
		value = p.flag(e)
	}
	if e.Fault.Reason != drop.None {
		return e.Fault.Reason, nil
	}
	return value, nil
}

// check compares each formula's value with the wanted one.
func (r record) check(t *testing.T, derived map[string]string, cases map[string]any) {
	t.Helper()
	for source, want := range cases {
		if got, err := r.evaluate(source, derived); got != want {
			t.Errorf("%.200s: got %#v, %v; want %#v", source, got, err, want)
		}
	}
}

func TestFormulasGiveTheirValues(t *testing.T) {
	derived := map[string]string{"revenue": "quantity * price", "country": "upper(country)", "q": "quantity", "l": "limit"}
	sample.check(t, derived, map[string]any{
		`quantity * price - 1`: 24.0, `-quantity / 4 + +1`: -1.5, `quantity % 4 + 2 ** 3 + 2 ^ 2`: 14.0, `quantity + limit`: 19.0,
		`floor(price) + ceil(price) + round(price) + int(-price) + abs(-1)`: 7.0, `min(quantity, 3) * max(price, 1)`: 7.5, `len(city)`: 4.0,

		`quantity`: "10", `price`: 2.5, `code + "/" + city`: "007/Köln", `lower(trim(" A "))`: "a",
		`field("Unit Price") * count`: 12.0, `geo.zone + "/" + geo["zone"]`: "EU/EU",

		`quantity > limit`: true, `0 < quantity <= 10`: true, `price == 2.5`: true, `code == "7"`: false, `code < "1"`: true,
		`paid && !(quantity >= 11)`: true, `not paid or limit != 9`: false, `paid == true`: true, "city == 'Ko\u0308ln'": true,
		`limit in [8, 9]`: true, `city not in ["Köln"]`: false, `city matches "^K.ln$"`: true,
		`city contains "öl" and city startsWith "K" and city endsWith "n"`: true,

		`empty == nil`: true, `empty != nil && empty > 0`: false, `empty ?? 5`: 5.0, `empty ?? city`: "Köln", `paid ? 1 : empty`: 1.0,
		`(empty ?? quantity) > limit`: true, `(paid ? quantity : limit) + limit`: 19.0,

		`limit in ["x", 8, -1, 9.0]`: true, `city in ["a", "b", country, "Köln"]`: true, `empty in [nil, 1]`: true,
		`city in ["Köln", 1]`: true, `city in [1, "Köln"]`: drop.BadNumber, `paid in [false]`: false, `-limit in [-9, 0]`: true,

		`upper(city + " " + (paid ? "ä" : country))`: "KÖLN Ä", `lower(upper(city) + "X")`: "kölnx", `upper(lower(city))`: "KÖLN",
		`len(city + code)`: 7.0, `trim(" " + empty + " a ")`: "a", `0x10 + 1_000 + 010 + .5`: 1026.5,

		`revenue > 20`: true, `country`: "FR", `q > 5`: true, `q > l`: true, `q + l`: 19.0, `q == "10"`: true,
	})
}

func TestAFormulaThatCannotBeUsedSaysWhy(t *testing.T) {
	derived := map[string]string{"a": "b + 1", "b": "a + 1"}
	for _, name := range []string{"x", "y", "z"} {
		derived[name] = strings.Repeat("-limit*", 580) + "1"
	}
	doubling := strings.Repeat("(", 100) + "paid" + strings.Repeat(" ?: paid)", 100) // 2^100 nodes, written out
	for source, want := range map[string]string{
		`quantity = 1`:               "at character 10",
		`Unit Price > 1`:             `field("Unit Price")`,
		`email == "x"`:               "email has no class",
		`true || email == nil`:       "email has no class",
		`$env["email"]`:              "email has no class",
		`a`:                          "a has no class",
		`code * 2`:                   "code is text, but a number is needed",
		`price contains "5"`:         "price is a number, but text is needed",
		`paid > true`:                "no order",
		`city in "Köln"`:             "needs a list",
		`city matches country`:       "needs a pattern in quotes",
		`city matches "[ab]{1000}c"`: "patterns are too large",
		`city matches "("`:           "missing closing )",
		`now()`:                      "there is no function now",
		`round(price, 2)`:            "round takes one value",
		`city != null`:               "write nil in place of null",
		`paid == True`:               "write true in place of True",
		`all(1..1000000, # > 0)`:     "there is no function all",
		`1..5`:                       "not allowed",
		`let x = 1; x`:               "not allowed",
		`x * y * z`:                  "too long once its derived names are written out",
		strings.Repeat("9", 400):     "at most 308 digits",
		`{a: ` + doubling + `}`:      "what stands at character 1 is not allowed",
		`[` + doubling + `]`:         "too long",
		`city matches "(?i)[` + strings.Repeat("B-𞥂", 600) + `]"`: "patterns are too large",
		strings.Repeat("1 + ", 1024) + "1":                        "longer than 4096",
	} {
		if _, err := sample.evaluate(source, derived); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %.200v, want %q", source, err, want)
		}
	}
}

func TestDerivedNamesInARingEachMeanTheFieldInsideThemselves(t *testing.T) {
	derived := map[string]string{"quantity": "limit + 100", "limit": "quantity * 2"}
	sample.check(t, derived, map[string]any{`quantity`: 120.0, `limit`: 218.0, `quantity + limit`: 338.0, `limit + quantity`: 338.0})
}

func TestEveryUseOfADerivedNameGetsItsFault(t *testing.T) {
	c := sample.compiler(map[string]string{"twice": "empty * 2"})
	number, err := c.Number("twice")
	if err != nil {
		t.Fatal(err)
	}
	e := sample.event(c)
	for range 2 {
		number(e)
		if e.Fault != (Fault{drop.NoValue, 0}) {
			t.Errorf("got the fault %v", e.Fault)
		}
		e.Fault = Fault{} // as a measure forgives it
	}
}

// A metric's fingerprint lists its fields in this order, and stored releases carry that.
func TestFieldsKeepTheirOrder(t *testing.T) {
	for source, want := range map[string][]string{
		`city == (paid ? quantity * 2 : limit)`:    {"city", "quantity", "paid", "limit"},
		`(paid ? city : country) in [code, empty]`: {"city", "country", "code", "paid", "empty"},
		`(empty ?? price) > limit + count`:         {"empty", "price", "limit", "count"},
	} {
		c, _, _ := sample.compile(source, nil)
		if !slices.Equal(c.Fields(), want) {
			t.Errorf("%s: got %q", source, c.Fields())
		}
	}
}

func TestLongTextGivesTheRightAnswerOrADrop(t *testing.T) {
	r := record{
		"fits": strings.Repeat("a", testMaxText-1) + "Z",
		"long": "/docs/" + strings.Repeat("é", 100_000) + "Z",
		"also": "/docs/" + strings.Repeat("é", 100_000) + "Y",
	}
	r.check(t, nil, map[string]any{
		`fits contains "Z"`: true, `fits matches "Z$"`: true, `len(fits + "")`: 4096.0, `lower(fits) contains "az"`: true,
		`fits == long`: false, `fits > long`: drop.BadNumber, `lower(fits) > long`: true,

		`long == "x"`: false, `long in ["x", "y"]`: false, `long startsWith "/docs/"`: true, `lower(long) endsWith "éz"`: true,
		`long matches "^/docs/"`: true, `long matches "^/docs/$"`: false, `len(long)`: 100_007.0, `long != nil`: true,

		`long contains "Z"`: drop.BadValue, `long matches "Z$"`: drop.BadValue, `fits + "x"`: drop.BadValue,
		`long == also`: drop.BadValue, `long startsWith also`: drop.BadValue, `upper(lower(long))`: drop.BadValue,
	})
}

func TestEveryByteOfALongLabelCounts(t *testing.T) {
	const label = "abcdefghijklmnopq"
	for i := range len(label) + 1 {
		if _, ok := Canonical([]byte(label[:i] + "\x00" + label[i:])); ok {
			t.Errorf("a NUL after %d bytes is let through", i)
		}
		if got, _ := Canonical([]byte(label[:i] + "o\u0308" + label[i:])); string(got) != label[:i]+"ö"+label[i:] {
			t.Errorf("a mark after %d bytes gives %q", i, got)
		}
	}
	for _, spaced := range []string{" " + label, label + "\t"} {
		if got, _ := Canonical([]byte(spaced)); string(got) != label {
			t.Errorf("%q gives %q", spaced, got)
		}
	}
}

func TestALabelIsCanonical(t *testing.T) {
	r := record{"city": " Ko\u0308ln ", "caron": "J\u030c", "accent": "\u0301", "empty": "", "price": "2.50"}
	for source, want := range map[string]string{
		`city + "/" + city`: "Köln/Köln", `empty + " x " + empty`: "x", `lower(caron)`: "ǰ", `lower(caron + "J\u030c")`: "ǰǰ",
		`lower(upper(caron))`: "ǰ", `"" + accent`: "\u0301", `price * 2`: "5", `empty * 2`: "", `price > 2`: "true",
		`city + "/" + accent`: "bad_value", `city + "\x00"`: "bad_value", `price / 0`: "bad_number",
	} {
		c := r.compiler(map[string]string{"x": source})
		label, err := c.Label("x")
		if err != nil {
			t.Fatal(err)
		}
		e := r.event(c)
		got := string(label.Text(e))
		if e.Fault.Reason != drop.None {
			got = e.Fault.Reason.Code()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestFieldsOfNoTypeAreEqualAsTextOrAsAmounts(t *testing.T) {
	for pair, want := range map[[2]string]any{
		{"9.5", "9.50"}: true, {"10", "10.0"}: true, {"0", "-0.00"}: true, {"1e3", "1000"}: true, {"+5", "5"}: true,
		{"9,5", "9,50"}: true, {"1,234.50", "1234.5"}: true, {"$9.50", "9.5"}: true, {"09.50", "9.5"}: true, {"(5)", "-5"}: true,
		{"7312345678901234561", "7312345678901234561.0"}: true, {"Paris", " Paris"}: true, {"", ""}: true, {"007", "007"}: true,
		{"1,234", "1,234"}: true,

		{"9.5", "95"}: false, {"5", "-5"}: false, {"007", "7"}: false, {"01234", "1234.0"}: false, {"0e12", "0e34"}: false,
		{"$5", "€5"}: false, {"true", "1"}: false, {"", "0"}: false, {"NA", "NULL"}: false, {"9.5", "free"}: false,
		{"7312345678901234561", "7312345678901234562"}: false, {"1234567890.1234567890", "1234567890.1234567891"}: false,
		{"1e-999", "0"}: false, {"1e999", "2e999"}: false, {"1,234", "free"}: false,

		{"1,234", "1234"}: drop.AmbiguousNumber,
	} {
		r := record{"a": pair[0], "b": pair[1], "code": pair[1], "none": ""}
		for _, source := range []string{`a == b`, `b == a`, `!(a != b)`, `a in [b]`, `other == a`, `(none ?? a) == (true ? b : none)`} {
			if got, err := r.evaluate(source, map[string]string{"other": "b"}); got != want {
				t.Errorf("%s on %q: got %v, %v; want %v", source, pair, got, err, want)
			}
		}
	}

	// A type, or quotes, settle it.
	r := record{"a": "9.5", "code": "9.50", "b": "007", "price": "7"}
	r.check(t, nil, map[string]any{`a == code`: false, `a == "9.50"`: false, `b == price`: true, `b == 7`: true})
}

func TestWorkCountsWhatAnEventCanMakeAFormulaDo(t *testing.T) {
	derived := map[string]string{"d40": "quantity", "slow": `city matches "a.*b"`}
	for i := range 40 { // written out, each would double the work
		derived["d"+strconv.Itoa(i)] = fmt.Sprintf("d%d + d%[1]d", i+1)
	}
	work := func(source string) float64 {
		c, _, err := sample.compile(source, derived)
		if err != nil {
			t.Fatal(err)
		}
		return float64(c.Work())
	}
	slow := work(`slow`)
	if slow < automatonByteWork*testMaxText {
		t.Errorf("a search of the longest text has a work of %v", slow)
	}

	for source, want := range map[string]struct{ least, most float64 }{
		`d0`:                          {40 * stepWork, 50 * (stepWork + 2*memoWork)},
		`slow && slow && slow`:        {slow, 1.1 * slow},
		`false && slow`:               {slow, 1.1 * slow},
		`paid ? slow : false`:         {slow, 1.1 * slow},
		`slow && code matches "a.*b"`: {1.9 * slow, 2.1 * slow},
		`paid ? city matches "a.*b" : code matches "a.*b"`: {0.9 * slow, 1.1 * slow},
		`(paid ? "ab" : "ba") matches "a.*b"`:              {0, 0.05 * slow},
		`city matches "^/docs/"`:                           {0, 0.05 * slow},
		`lower(city) == "köln"`:                            {0, 0.05 * slow},
		`city matches "a.{20}b"`:                           {20 * slow, 1000 * slow}, // too large for an automaton
		`limit in [` + strings.Repeat("1, ", 1000) + `2]`:  {0, 0.05 * slow},
	} {
		if got := work(source); got < want.least || got > want.most {
			t.Errorf("%.60s: the work is %v, and should be from %v to %v", source, got, want.least, want.most)
		}
	}
	sample.check(t, derived, map[string]any{`d0`: float64(10 << 40)})
}
