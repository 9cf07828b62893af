package formula

import (
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

func TestTheEventsTimeIsReadByTheDatasetsClocks(t *testing.T) {
	// In Paris this is just after midnight on a Monday, and in a new year.
	record{"time": "2023-12-31T23:05:00Z"}.check(t, nil, map[string]any{
		`year()`: 2024.0, `month()`: 1.0, `day()`: 1.0, `weekday()`: 1.0, `hour()`: 0.0, `minute()`: 5.0, `epoch()`: 1704063900.0,
	})
	// The clocks go back between these two, on a Sunday.
	for _, when := range []string{"2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"} {
		record{"time": when}.check(t, nil, map[string]any{`hour()`: 2.0, `weekday()`: 7.0})
	}
	record{"time": "1969-12-31T12:00:00Z"}.check(t, nil, map[string]any{`hour()`: 13.0, `weekday()`: 3.0})
	record{}.check(t, nil, map[string]any{`hour() < 12`: drop.NoTime, `epoch() ?? 0`: drop.NoTime})
}

func TestAURLHasAHostAndAPath(t *testing.T) {
	long := strings.Repeat("a", 2*testMaxText)
	for url, want := range map[string][2]any{
		"https://Shop.Example.com/Docs/a?x=/y#z":  {"shop.example.com", "/Docs/a"},
		"https://ann:p@ss@example.com:8080":       {"example.com", "/"},
		"http://[2001:db8::1]:80/a@b":             {"2001:db8::1", "/a@b"},
		"example.com/docs#a?b":                    {"example.com", "/docs"},
		"//cdn.example.com/a//b":                  {"cdn.example.com", "/a//b"},
		"/go?to=https://example.com/":             {"", "/go"},
		"/a://b":                                  {"", "/a://b"},
		"":                                        {"", ""},
		"https://example.com/a?" + long:           {"example.com", "/a"},
		"https://example.com/" + long:             {drop.BadValue, drop.BadValue},
		"/a" + strings.Repeat("\u2003", 20) + "?": {"", drop.BadValue},
	} {
		record{"url": url}.check(t, nil, map[string]any{`host(url)`: want[0], `path(url)`: want[1]})
	}
	record{"url": "//Example.com/Docs"}.check(t, nil, map[string]any{
		`upper(host(url))`: "EXAMPLE.COM", `lower(path(url))`: "/docs", `prefix(path(url), 2)`: "/D", `len(host(url))`: 11.0,
	})
}

func TestAPrefixCountsCharactersAndMakesACanonicalLabel(t *testing.T) {
	r := record{"city": "Köln am Rhein", "long": strings.Repeat("é", 3*testMaxText)}
	r.check(t, nil, map[string]any{`prefix(city, 2)`: "Kö", `upper(prefix(city, 2))`: "KÖ", `prefix(city, 99)`: "Köln am Rhein", `prefix(long, 1)`: "é"})

	c := r.compiler(map[string]string{"x": `prefix(city, 5)`})
	label, err := c.Label("x")
	if err != nil {
		t.Fatal(err)
	}
	if got := string(label.Text(r.event(c))); got != "Köln" {
		t.Errorf("the label is %q", got)
	}
}

func TestANumberFallsInOneBucket(t *testing.T) {
	sample.check(t, nil, map[string]any{
		`bucket(quantity, 10)`: 10.0, `bucket(limit, 10)`: 0.0, `bucket(-limit, 10)`: -10.0, `bucket(price, 0.25)`: 2.5,
		`bucket(0.3, 0.1)`: 0.3, `bucket(0.7, 0.1)`: 0.7, `bucket(0.29999, 0.1)`: 0.2, `bucket(empty, 10)`: drop.NoValue,
		`bucket(limit, [10, 50])`: "[-inf,10)", `bucket(quantity, [10, 50])`: "[10,50)", `bucket(50, [-0.5, 50])`: "[50,inf)",
		`bucket(empty, [10])`: "", `bucket(city, [10])`: drop.BadNumber, `bucket(0 / 0, [10])`: drop.BadNumber,
	})
}

func TestAnyValueCanBeMissing(t *testing.T) {
	sample.check(t, map[string]string{"twice": "empty * 2", "country": `upper(country)`}, map[string]any{
		`(empty * 2) ?? 7`: 7.0, `(quantity * 2) ?? 7`: 20.0, `twice ?? twice ?? 1`: 1.0, `twice == nil`: true,
		`(empty > 0) ?? false`: false, `(quantity > 0) ?? false`: true, `lower(empty) ?? "none"`: "none", `lower(city) != nil`: true,
		`paid ? nil : 1`: drop.NoValue, `paid ? 1 : nil`: 1.0, `paid ? nil : "a"`: "", `(paid ? nil : limit) == empty`: true,
		// Only a missing value is forgiven, and only where it is asked about.
		`(city * 2) ?? 0`: drop.BadNumber, `empty + ((empty * 2) ?? 0)`: drop.NoValue,
		`country + column("country")`: "FRfr",
	})
}

func TestAWrongCallSaysWhatWouldWork(t *testing.T) {
	for source, want := range map[string]string{
		`hour(quantity)`:         "write hour()",
		`prefix(city, quantity)`: "from 1 to 256",
		`prefix(city, 257)`:      "from 1 to 256",
		`bucket(price, 0)`:       "a width above 0",
		`bucket(price, limit)`:   "a width above 0",
		`bucket(price, [2, 1])`:  "rising edges",
		`bucket(price, [])`:      "rising edges",
		`column("email")`:        "email has no class",
		`quantity < nil`:         "not allowed",
	} {
		if _, err := sample.evaluate(source, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
