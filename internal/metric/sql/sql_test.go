// Each test binary that parses SQL pays for starting the parser, so all such tests
// are in this package, those of the service included.

package sql_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/metric/sql"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

var shop = Must(config.Parse("/noisefloor.yaml", []byte(`
datasets:
  - name: shop
    person: userId
    time: {field: ts, zone: Europe/Paris}
    budget: {period: 1d, epsilon: 10, delta: 1e-5, accounting: zcdp}
    fields:
      country: public
      url: public
      paid: public
      a: public
      b: public
      Twin: public
      TWIN: public
      geo.city: public
      Unit Price: internal
      price: {class: internal, type: number}
      code: {class: internal, type: string}
      email: {class: sensitive, mask: partial}
      name: sensitive
      card: confidential
`)))

// asked is when the queries are asked: 10:30 on Tuesday 31 March, in Paris.
var asked = time.Date(2026, 3, 31, 8, 30, 0, 0, time.UTC)

func translate(statement string) (sql.Query, *config.Error) {
	return sql.TranslateQuery(config.Metric{Name: "q", SQL: statement}, metric.Schema(shop, metric.AnyDataset), asked)
}

// compile compiles a statement, in daily windows if it has none.
func compile(statement string) (*metric.Metric, *config.Error) {
	q, err := translate(statement)
	if err != nil {
		return nil, err
	}
	if q.Definition.Window == "" {
		q.Definition.Window = "1d"
	}
	return metric.Compile(q.Definition, &shop.Datasets[0])
}

// A configuration's statements are translated at each start, so a change here gives their metrics new versions.
func TestAStatementBecomesAnOrdinaryDefinition(t *testing.T) {
	for statement, want := range map[string]string{
		`SELECT date_trunc('hour', ts), country, count(DISTINCT userId) AS buyers, sum(price) AS revenue FROM shop WHERE price > 0 GROUP BY 1, 2`: `
window: 1h
where: (price > 0) ?? false
group_by: [country]
measures: [{name: buyers, kind: people}, {name: revenue, kind: sum, field: price}]`,

		`select count(*), COUNT(1), count(userid), count(code), count(distinct person), avg("Unit Price"), median(price) from SHOP s`: `
measures:
  - {name: count, kind: count}
  - {name: count_2, kind: formula, formula: count}
  - {name: count_3, kind: formula, formula: count}
  - {name: count_4, kind: count, where: code != nil}
  - {name: people, kind: people}
  - {name: avg, kind: mean, field: Unit Price}
  - {name: median_price, kind: quantile, field: price}`,

		`SELECT count(DISTINCT userId) FILTER (WHERE country = 'FR')::float / NULLIF(count(DISTINCT userId), 0) AS rate,
			100.0 * count(DISTINCT CASE WHEN country = 'FR' THEN userId END) / count(DISTINCT userId) AS percent,
			count(DISTINCT userId) AS "all-people" FROM shop`: `
measures:
  - {name: rate, kind: formula, formula: people / "all-people"}
  - {name: percent, kind: formula, formula: 100 * people / "all-people"}
  - {name: all-people, kind: people}
  - {name: people, kind: people, where: country == "FR", hidden: true}`,

		`SELECT sum(price * 2) / count(*) AS each, var_samp(price) AS spread, percentile_disc(0.1) WITHIN GROUP (ORDER BY price * 2 DESC) AS p90 FROM shop`: `
derive: {amount: price * 2}
measures:
  - {name: each, kind: ratio, of: sum, to: count}
  - {name: spread, kind: formula, formula: var_pop * (1 + 1 / (count_2 - 1))}
  - {name: p90, kind: quantile, field: amount, q: 0.9}
  - {name: sum, kind: sum, field: amount, hidden: true}
  - {name: count, kind: count, hidden: true}
  - {name: var_pop, kind: variance, field: price, hidden: true}
  - {name: count_2, kind: count, where: price != nil, hidden: true}`,

		`SELECT upper(country) AS country, floor(price) AS price, extract(hour FROM ts), sum(price) AS total FROM shop
			WHERE country LIKE 'f%' GROUP BY 1, 2, extract(hour FROM ts), shop.geo->>'city', "Twin"`: `
where: column("country") != nil and column("country") startsWith "f"
derive: {country: upper(column("country")), price: floor(column("price")), hour: hour(), amount: column("price")}
group_by: [country, price, hour, geo.city, Twin]
measures: [{name: total, kind: sum, field: amount}]`,

		`SELECT date_bin('15 minutes', ts, '2026-01-01') AS t, country AS c, count(*) AS n FROM shop GROUP BY t, c
			HAVING sum(price) > n AND country IS NOT NULL ORDER BY t DESC, avg(price), 2 NULLS FIRST, count(*) LIMIT 5 OFFSET 2`: `
window: 15m
derive: {c: country}
group_by: [c]
measures:
  - {name: n, kind: count}
  - {name: sum_price, kind: sum, field: price, hidden: true}
  - {name: avg_price, kind: mean, field: price, hidden: true}
having: ((sum_price > n) ?? false) and c != nil
order_by: [start desc, avg_price, c nulls first, n]
limit: 5
offset: 2`,
	} {
		q, err := translate(statement)
		if err == nil {
			_, err = compile(statement)
		}
		if err != nil {
			t.Errorf("%s: %v", statement, err)
			continue
		}
		q.Definition.SQL = ""
		typed := Must(config.ParseMetric("want.yaml", []byte("name: q\ndataset: shop"+want)))
		Equal(t, statement, string(Must(yaml.Marshal(q.Definition))), string(Must(yaml.Marshal(typed))))
	}
}

// valueOf returns what an expression gives for an event with some fields, as a label.
func valueOf(t *testing.T, expression, fields string) string {
	t.Helper()
	m, err := compile("SELECT " + expression + " AS x, count(*) FROM shop GROUP BY 1")
	if err != nil {
		return err.Error()
	}
	b := ShopBatch(m, fmt.Sprintf(`{"userId":"u","ts":"2026-03-01T22:45:00Z",%s}`+"\n", fields))
	if len(b.Selections[0].Rows) == 0 {
		return "dropped"
	}
	if label := string(b.Key(b.Selections[0].Rows[0])); label != "" {
		return label
	}
	return "NULL"
}

func TestLogicHasThreeValues(t *testing.T) {
	// With false below NULL below true, AND is the lesser of two, and OR the greater.
	names := []string{"false", "NULL", "true"}
	numbers := []string{"0", "null", "1"}
	for a := range 3 {
		for b := range 3 {
			equal := 1
			if a != 1 && b != 1 {
				equal = 2 - max(a-b, b-a)
			}
			for expression, want := range map[string]string{
				"a > 0 AND b > 0":               names[min(a, b)],
				"a > 0 OR b > 0":                names[max(a, b)],
				"NOT (a > 0 AND NOT b > 0)":     names[max(2-a, b)],
				"NOT (a OR b)":                  names[2-max(a, b)],
				"a = b":                         names[equal],
				"(a > 0) <> (b > 0)":            names[2-equal],
				"a IS DISTINCT FROM b":          fmt.Sprint(a != b),
				"(a > 0 OR b > 0) IS NULL":      fmt.Sprint(max(a, b) == 1),
				"(a > 0 AND b > 0) IS NOT TRUE": fmt.Sprint(min(a, b) != 2),
			} {
				fields := fmt.Sprintf(`"a":%s,"b":%s`, numbers[a], numbers[b])
				Equal(t, expression+" for "+fields, valueOf(t, expression, fields), want)
			}
		}
	}
}

func TestExpressionsGiveWhatSQLDoes(t *testing.T) {
	// The fields price, code and b are missing.
	const event = `"country":"Côte d'Ivoire","a":"7","paid":"yes","url":"https://Example.com/a_b/50%?q","email":"ann@example.com","Unit Price":"NA"`
	for expression, want := range map[string]string{
		"a / 2": "3.5", "a / 0": "NULL", "a % (a - 7)": "NULL", "-a ^ 2": "49", "2 - (a - 1) * -2": "14", "a + price": "NULL", "a = '7'": "true",
		"round(a / 3.0, 2)": "2.33", "(a / 2.0)::int": "4", "(a / 3)::numeric(5, 1)": "2.3", "round(a, -1)": "10", "paid::boolean::int": "1",
		"greatest(price, a, 3)": "7", "least(price, b)": "NULL", "bucket(a, 5)": "5", "bucket(a, ARRAY[1, 10])": "[1,10)", "bucket(price, ARRAY[1]) IS NULL": "true",

		"COALESCE(price, b, a)": "7", `COALESCE("Unit Price", 1)`: "1", "COALESCE(code, 'none')": "none", "COALESCE(code, '') = ''": "true",
		"COALESCE(price > 0, paid)": "true", "NULLIF(a, 7)": "NULL", "NULLIF(a, 8)": "7", "NULLIF(country, 'x') IS NULL": "false",
		"CASE WHEN price > 0 THEN 'a' WHEN a > 0 THEN 'b' END": "b", "CASE WHEN price > 0 THEN 1 END IS NULL": "true",
		"CASE a WHEN 1 THEN 'x' WHEN 7 THEN '' END IS NULL": "false", "CASE WHEN paid THEN b ELSE a END": "NULL",

		"a IN (1, 7)": "true", "a NOT IN (1, NULL)": "NULL", "a IN (7, NULL)": "true", "price NOT IN (1, 2)": "NULL", "code NOT IN ('x', 'y')": "NULL",
		"a = ANY (ARRAY[7])": "true", "a BETWEEN 7 AND 8": "true", "a NOT BETWEEN 8 AND price": "true", "a BETWEEN 1 AND price": "NULL",
		"code <> 'x'": "NULL", "NOT code = 'x'": "NULL", "code < 'x'": "NULL", "country = 'Côte d''Ivoire'": "true",

		"url LIKE 'https:%'": "true", "url LIKE '%example%'": "false", "url ILIKE '%EXAMPLE%'": "true", "country LIKE 'C_te%'": "true", "country LIKE 'C_'": "false",
		`url LIKE '%a\_b/50\%%'`: "true", `url LIKE '%a!_c%' ESCAPE '!'`: "false", "url LIKE 'h%.*%'": "false", "url LIKE '%'": "true", "code NOT LIKE '%'": "NULL",
		"url ~ '^https?:'": "true", "url !~* 'EXAMPLE'": "false", "starts_with(url, 'http')": "true",

		"host(url) || path(url)": "example.com/a_b/50%", "a || a": "77", "a || code": "NULL", "concat(code, a, '-')": "7-", "length(code)": "NULL",
		"upper(left(country, 2))": "CÔ", "substring(country FROM 1 FOR 1)": "C", "length(country)": "13", `a || E'"\\\n' || 'x'`: "7\"\\\nx",

		"extract(hour FROM ts)": "23", "extract(dow FROM ts)": "0", "date_part('isodow', ts::date)": "7", "extract(quarter FROM ts)": "1",
		"ts < '2026-03-01 23:45'": "false", "ts <= '2026-03-01 23:45'": "true", "ts::date IN ('2026-03-01', '2026-03-05')": "true", "date(ts) <> '2026-03-01'": "false",

		"email = 'ann@example.com'": "false", // it is read by its mask
		"country > 1":               "dropped",
	} {
		Equal(t, expression, valueOf(t, expression, event), want)
	}
}

func TestARangeOfTimeInWhereIsTheQuerys(t *testing.T) {
	for where, want := range map[string]string{
		"ts >= '2026-03-01' AND (price > 0 AND ts < DATE '2026-03-08')":                      "03-01 00:00:00 to 03-08 00:00:00",
		"ts > '2026-03-01 09:00' AND '2026-03-01T09:00:00Z' >= ts":                           "03-01 09:00:01 to 03-01 10:00:01",
		"ts::date BETWEEN '2026-03-01' AND '2026-03-07'":                                     "03-01 00:00:00 to 03-08 00:00:00",
		"date_trunc('week', ts) >= '2026-03-03' AND date_trunc('month', ts) <= '2026-03-15'": "03-09 00:00:00 to 04-01 00:00:00",
		"date(ts) = current_date - 1":                                                        "03-30 00:00:00 to 03-31 00:00:00",
		"ts >= now() - interval '1 month' AND ts < now() - INTERVAL '2' HOUR":                "02-28 10:30:00 to 03-31 08:30:00",
		// The clocks went forward on the 29th.
		"ts >= now() - interval '3 days' AND ts < date_trunc('month', now()) + '1 mon 90 min'": "03-28 10:30:00 to 04-01 01:30:00",
	} {
		q, err := translate("SELECT count(*) FROM shop WHERE " + where)
		if err != nil {
			t.Errorf("%s: %v", where, err)
			continue
		}
		local := func(at int64) string {
			return time.Unix(at, 0).In(shop.Datasets[0].Time.Zone.Location).Format("01-02 15:04:05")
		}
		Equal(t, where, local(q.Range.Start)+" to "+local(q.Range.End), want)
		Equal(t, "whether a formula reads the time", strings.Contains(q.Definition.Where, "epoch"), false)
	}
}

// In each statement ^^ marks the place that the message must point at.
func TestARefusalPointsAtThePlaceAndSaysWhatWouldWork(t *testing.T) {
	for marked, want := range map[string]string{
		"SELECT count(*) FROM shop WHERE a = ^^FR":                                        "put it in single quotes",
		"SELECT count(*) FROM shop WHERE a IN ('DE', ^^FR)":                               "put it in single quotes",
		"SELECT ^^* FROM shop":                                                            "select groups and aggregates",
		"SELECT count(*) FROM shop ^^JOIN other USING (a)":                                "add the other table's columns",
		"SELECT count(*) FROM shop, ^^other":                                              "a join is not supported",
		"SELECT count(*) FROM (^^SELECT * FROM shop) s":                                   "use FILTER",
		"SELECT count(*) FROM shop WHERE a IN (^^SELECT 1)":                               "a subquery is not supported",
		"SELECT count(*) FROM shop UNION ^^SELECT 1":                                      "cannot be combined",
		"^^WITH x AS (SELECT 1) SELECT count(*) FROM x":                                   "write one SELECT",
		"/* tidy */ ^^DELETE FROM shop":                                                   "only SELECT",
		"SELECT count(*) FROM shop; ^^SELECT 1":                                           "only one statement",
		"SELECT 'é',\n  count(*) FROM ^^WHERE":                                            "syntax error",
		"SELECT count(*) FROM ^^shops":                                                    `did you mean "shop"`,
		"SELECT sum(^^prise) FROM shop":                                                   `did you mean "price"`,
		"SELECT count(^^twin) FROM shop":                                                  "in double quotes",
		"SELECT count(*) FROM shop WHERE ^^card IS NULL":                                  "is confidential",
		"SELECT count(*) FROM shop GROUP BY ^^name":                                       "only its masked value",
		"SELECT count(*) FROM shop GROUP BY 1 + ^^userId":                                 "can only be counted",
		"SELECT count(*) FROM shop HAVING ^^userId = 'u'":                                 "can only be counted",
		"SELECT sum(^^email) FROM shop":                                                   "has a mask",
		"SELECT count(DISTINCT ^^country) FROM shop":                                      "count(DISTINCT userId)",
		"SELECT ^^country, count(*) FROM shop":                                            "add it to GROUP BY",
		"SELECT ^^lower(country) AS country, count(*) FROM shop GROUP BY country":         "by its position",
		"SELECT count(*) FROM shop HAVING ^^price > 1":                                    "add it to GROUP BY",
		"SELECT count(*) FROM shop ORDER BY ^^price":                                      "add it to GROUP BY",
		"^^SELECT country FROM shop GROUP BY 1":                                           "needs an aggregate",
		"^^SELECT DISTINCT country FROM shop":                                             "use GROUP BY",
		"^^SELECT count(*) FROM shop FOR UPDATE":                                          "can have only",
		"SELECT ^^max(price) FROM shop":                                                   "percentile_cont",
		"SELECT ^^sum(DISTINCT price) FROM shop":                                          "only in count",
		"SELECT sum(^^count(*)) FROM shop":                                                "not inside another",
		"SELECT ^^count(*) OVER () FROM shop":                                             "cumulative: true",
		"SELECT ^^abs(sum(price)) FROM shop":                                              "+ - * /",
		"SELECT ^^round(avg(price)) * 2 FROM shop":                                        "only at the end",
		"SELECT percentile_cont(^^1) WITHIN GROUP (ORDER BY price) FROM shop":             "below 1",
		`SELECT ^^count(*) AS "All orders" FROM shop`:                                     "underscores",
		"SELECT count(*) AS n, ^^sum(price) AS n FROM shop":                               "rename one",
		"SELECT count(*) FROM shop GROUP BY ^^ROLLUP (country)":                           "totals: true",
		"SELECT count(*) FROM shop GROUP BY ^^2":                                          "it has 1",
		"SELECT count(*) FROM shop GROUP BY ^^ts":                                         "date_trunc('day', ts)",
		"SELECT count(*) FROM shop GROUP BY ts::date, ^^date_trunc('hour', ts)":           "only one bucket",
		"SELECT count(*) FROM shop GROUP BY ^^date_trunc('day', code)":                    "ts",
		"SELECT count(*) FROM shop GROUP BY date_bin('1 hour', ts, ^^'2026-01-01 00:30')": "use '2026-01-01 00:00:00'",
		"SELECT count(*) FROM shop GROUP BY date(ts AT TIME ZONE ^^'UTC')":                "Europe/Paris",
		"SELECT count(*) FROM shop WHERE ts > ^^'yesterday'":                              "such as 2026-03-01",
		"SELECT count(*) FROM shop WHERE ts > now() AND ^^ts < '2026-01-01'":              "no time in the range",
		"SELECT count(*) FROM shop WHERE url LIKE ^^country":                              "a constant in quotes",
		"SELECT count(*) FROM shop WHERE url ~ ^^'('":                                     "missing closing )",
		"SELECT count(*) FROM shop WHERE code = ^^7":                                      "in single quotes",
		"SELECT count(*) FROM shop WHERE ^^pg_sleep(10) IS NULL":                          "there is no function pg_sleep",
		"SELECT count(*) FROM shop WHERE bucket(price, ^^0) > 1":                          "above 0",
		"SELECT count(*) FROM shop LIMIT ^^0":                                             "from 1 up",
	} {
		before, after, _ := strings.Cut(marked, "^^")
		lines := strings.Split(before, "\n")
		_, err := compile(before + after)
		if err == nil {
			t.Errorf("%s is not refused", marked)
			continue
		}
		Contains(t, marked+"\n"+err.Error(), fmt.Sprintf("sql: line %d, column %d, ", len(lines), len([]rune(lines[len(lines)-1]))+1))
		Contains(t, err, want)
	}
}

func TestAStandingMetricHasWindowsAndNoRange(t *testing.T) {
	const daily = "SELECT count(*) FROM shop GROUP BY ts::date"
	for _, c := range []struct {
		def  config.Metric
		want string
	}{
		{config.Metric{SQL: "SELECT count(*) FROM shop"}, "set window beside sql"},
		{config.Metric{SQL: "SELECT count(*) FROM shop WHERE ts > '2026-01-01'", Window: "1d"}, "backfill_from"},
		{config.Metric{SQL: "SELECT count(*) FILTER (WHERE ts > now()) FROM shop", Window: "1d"}, "cannot read the clock"},
		{config.Metric{SQL: daily, Window: "1h"}, "window: the SQL statement decides this"},
		{config.Metric{SQL: daily, Where: "price > 0"}, "where: the SQL statement decides this"},
	} {
		_, err := metric.CompileIn(shop, c.def)
		Contains(t, err, c.want)
	}
}

func TestAStatementThatIsTooLargeIsRefusedAndHarmsNothing(t *testing.T) {
	nested := func(open, inner, shut string, depth int) string {
		return strings.Repeat(open, depth) + inner + strings.Repeat(shut, depth)
	}
	const count = "SELECT count(*) FROM shop WHERE "
	for statement, want := range map[string]string{
		count + strings.Repeat(" ", 1<<20):                   "longer than 16 KiB",
		count + "a = 1\x00 AND b = 1":                        "no NUL",
		count + "a = '\xff'":                                 "UTF-8",
		count + "a > 1" + strings.Repeat("+1", 8000):         "at most 1000 keywords",
		count + "a > " + nested("(", "1", ")", 8000):         "at most 1000 keywords",
		count + "a > 1" + strings.Repeat("+1", 990):          "nested more than 100 deep",
		count + "a > " + nested("+-", "a", "", 495):          "nested more than 100 deep",
		count + nested("NOT ", "paid", "", 990):              "nested more than 100 deep",
		count + "a IN (1" + strings.Repeat(",1", 8000) + ")": "longer than 4096",
		// Each of these would double at every level.
		count + "a > " + nested("NULLIF(", "a", ", 1)", 60):                                                "longer than 4096",
		count + "a > " + nested("1 / (", "a", ")", 60):                                                     "longer than 4096",
		count + nested("(", "paid", " = paid)", 60):                                                        "longer than 4096",
		count + "a > greatest(a" + strings.Repeat(", a", 900) + ")":                                        "longer than 4096",
		count + nested("(WITH x AS (UPDATE t SET (a, b, c, d) = ", "(TABLE t)", ") TABLE x)", 30):          "only SELECT",
		count + nested("(WITH x AS (TABLE t LIMIT 1.) UPDATE t SET (a, b, c, d) = ", "(TABLE t)", ")", 30): "only SELECT",
		count + "a IN (NULL" + strings.Repeat(",1", 8000) + ")":                                            "longer than 4096",
		"-- nothing": "it is empty",
	} {
		_, err := compile(statement)
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 400 {
			t.Errorf("%.80s: got %.500v, want %q", statement, err, want)
		}
	}
	Equal(t, "a value afterwards", valueOf(t, "a + 1", `"a":1`), "2")
}

func TestAQuotedNumberNeedsATypedColumn(t *testing.T) {
	for _, test := range []string{"a > '10'", "'10' <= a", "a BETWEEN '1' AND '2'", "a = '2.10'", "a IN ('x', '07')"} {
		Contains(t, valueOf(t, test, `"a":"7"`), "drop the quotes, or cast to text")
	}
	for _, test := range []string{"a < 10", "a::text > '10'", "a = '7'", "a::text <> '7.0'"} {
		Contains(t, valueOf(t, test, `"a":"7"`), "true")
	}
}

func TestHavingTrimsWhatItComparesWithALabel(t *testing.T) {
	for _, test := range []string{"= 'RED '", "IN ('RED ', 'x')"} {
		q, err := translate("SELECT count(*) FROM shop GROUP BY left(a, 4) HAVING left(a, 4) " + test)
		if err != nil {
			t.Fatal(err)
		}
		Contains(t, q.Definition.Having, `"RED"`)
	}
}

func TestTranslationHasABudgetOfSteps(t *testing.T) {
	_, err := translate("SELECT count(*) FROM shop WHERE '" + strings.Repeat("x", 3500) + "' || a IN (b" + strings.Repeat(",b", 900) + ")")
	Contains(t, err, "too much work")
}

func TestLimitPassesOverWindowsThatShowNothing(t *testing.T) {
	m, err := compile("SELECT date_trunc('hour', ts) AS t, count(*) AS n FROM shop GROUP BY 1 ORDER BY t DESC LIMIT 1")
	if err != nil {
		t.Fatal(err)
	}
	shown := sink.Release{Start: At("9h"), Status: sink.Released, Measures: []sink.Measure{{Name: "n"}}, Cells: []sink.Cell{{Estimates: []sink.Estimate{{Value: 7}}}}}
	Equal(t, "the rows", Brief(m.Pick.Rows([]sink.Release{shown, {Start: At("10h"), Status: sink.Suppressed}})), "09:00 n=7")
}

func TestAFieldThatIsCalledPersonIsNotThePerson(t *testing.T) {
	dataset := shop.Datasets[0]
	dataset.Fields = map[string]config.Field{"person": {Class: config.Public}}
	schema := metric.Schema(&config.Config{Datasets: []config.Dataset{dataset}}, metric.AnyDataset)
	_, err := sql.TranslateQuery(config.Metric{Name: "q", SQL: "SELECT count(DISTINCT person) FROM shop"}, schema, asked)
	Contains(t, err, "DISTINCT")
}

func FuzzTranslate(f *testing.F) {
	f.Add("SELECT date_bin('1 hour', ts, '2026-01-01'), lower(country) AS c, round(sum(price) / NULLIF(count(*), 0), 2) FROM shop GROUP BY 1, c HAVING c <> '' ORDER BY 3 DESC LIMIT 3")
	f.Add("SELECT variance(CASE WHEN a IN (1, NULL) THEN COALESCE(price, b) END) FILTER (WHERE url ILIKE '%a_' ESCAPE '!' OR ts::date = current_date - 1) FROM shop s")
	f.Add("SELECT extract(dow FROM ts), a || b, NOT paid, count(DISTINCT person) FROM shop WHERE ts BETWEEN '2026-01-01' AND now() GROUP BY 1, 2, 3")
	// Starting the parser takes longer than the fuzzer allows one input.
	if _, err := translate("SELECT count(*) FROM shop"); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, statement string) {
		if _, err := compile(statement); err != nil && strings.Contains(err.Error(), "the SQL parser has failed") {
			t.Fatal(err)
		}
	})
}
