package formula

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// event is fields' names and values. One called code is declared as text, and
// one called price as a number.
type event [][2]string

var sample = event{
	{"quantity", "10"}, {"limit", "9"}, {"price", "2.50"}, {"code", "007"}, {"country", "fr"}, {"city", "Köln"},
	{"paid", "true"}, {"empty", ""}, {"Unit Price", "4"}, {"geo.zone", "EU"}, {"count", "3"},
}

func (e event) Has(i int) bool    { return e[i][1] != "" }
func (e event) Text(i int) string { return e[i][1] }
func (e event) Flag(i int) bool   { return e[i][1] == "true" }

func (e event) Number(i int) float64 {
	f, err := strconv.ParseFloat(e[i][1], 64)
	if err != nil {
		panic(e[i][0] + " was read as a number")
	}
	return f
}

func (e event) field(name string) (int, Type, error) {
	i := slices.IndexFunc(e, func(f [2]string) bool { return f[0] == name })
	if i < 0 {
		return 0, Unknown, fmt.Errorf("%s has no class", name)
	}
	return i, map[string]Type{"code": Text, "price": Number}[name], nil
}

func evaluate(source string, derived map[string]string) (any, error) {
	f, err := Compile(source, Unknown, Names{Derived: derived, Field: sample.field})
	switch {
	case err != nil:
		return nil, err
	case f.Type == Number:
		return f.Number(sample), nil
	case f.Type == Text:
		return f.Text(sample), nil
	}
	return f.Flag(sample), nil
}

func TestFormulasGiveTheirValues(t *testing.T) {
	derived := map[string]string{"revenue": "quantity * price", "country": "upper(country)", "q": "quantity", "l": "limit", "long": strconv.Quote(strings.Repeat("x", 4000))}
	for source, want := range map[string]any{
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

		`len(long + long + long)`: 4097.0,

		`revenue > 20`: true, `country`: "FR", `q > 5`: true, `q > l`: true, `q + l`: 19.0, `q == "10"`: true,
	} {
		if got, err := evaluate(source, derived); got != want {
			t.Errorf("%s: got %#v, %v; want %#v", source, got, err, want)
		}
	}
}

func TestAFormulaThatCannotBeUsedSaysWhy(t *testing.T) {
	derived := map[string]string{"a": "b + 1", "b": "a + 1", "d40": "quantity", "e40": "quantity"}
	for i := range 40 { // each would double the work
		derived[fmt.Sprint("d", i)] = fmt.Sprintf("d%d * d%[1]d", i+1)
		derived[fmt.Sprint("e", i)] = fmt.Sprintf("paid ? e%d : e%[1]d", i+1)
	}
	for source, want := range map[string]string{
		`quantity = 1`:                     "at character 10",
		`Unit Price > 1`:                   `field("Unit Price")`,
		`email == "x"`:                     "email has no class",
		`true || email == nil`:             "email has no class",
		`$env["email"]`:                    "email has no class",
		`a`:                                "a has no class",
		`code * 2`:                         "code is text, but a number is needed",
		`price contains "5"`:               "price is a number, but text is needed",
		`paid > true`:                      "no order",
		`city in "Köln"`:                   "needs a list",
		`city matches country`:             "needs a pattern in quotes",
		`city matches "[ab]{1000}c"`:       "patterns are too large",
		`city matches "("`:                 "missing closing )",
		`(quantity * 2) ?? 0`:              "only a field can be missing",
		`now()`:                            "there is no function now",
		`round(price, 2)`:                  "round takes one value",
		`city != null`:                     "write nil in place of null",
		`paid == True`:                     "write true in place of True",
		`all(1..1000000, # > 0)`:           "there is no function all",
		`1..5`:                             "not allowed",
		`let x = 1; x`:                     "not allowed",
		`d0`:                               "too long once its derived names are written out",
		`e0 > limit`:                       "too long once its derived names are written out",
		strings.Repeat("1 + ", 1024) + "1": "longer than 4096",
	} {
		if _, err := evaluate(source, derived); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", source, err, want)
		}
	}
}
