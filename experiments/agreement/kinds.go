package main

import "fmt"

// allGroups is the label under which DuckDB gives a total.
const allGroups = "(all)"

// Each log's events as person, time and two conditions, so that one statement serves for both.
const (
	retailEvents = `WITH e AS (SELECT CustomerID AS p, InvoiceDate AS t, date_trunc('%s', InvoiceDate) AS w,
  Quantity > 0 AS a, Quantity >= 24 AS b, Quantity < 0 AS c FROM retail)`
	cdnowEvents = `WITH e AS (SELECT customer_id AS p, date AS t, date_trunc('%s', date) AS w,
  number_of_cds = 1 AS a, dollar_value > 40 AS b, number_of_cds > 4 AS c FROM cdnow)`

	retailSteps = "steps: [{name: a, where: Quantity > 0}, {name: b, where: Quantity >= 24}, {name: c, where: Quantity < 0}]"
	cdnowSteps  = "steps: [{name: a, where: number_of_cds == 1}, {name: b, where: dollar_value > 40}, {name: c, where: number_of_cds > 4}]"
)

// These take a length of time.
const (
	funnelOfEvents = `, a AS (SELECT DISTINCT p, w, t FROM e WHERE a),
  b AS (SELECT DISTINCT a.p, a.w, a.t + INTERVAL '%s' AS until, e.t FROM a JOIN e USING (p, w) WHERE e.b AND e.t BETWEEN a.t AND a.t + INTERVAL '%[1]s'),
  c AS (SELECT b.p, b.w FROM b JOIN e USING (p, w) WHERE e.c AND e.t BETWEEN b.t AND b.until)
SELECT w AS start, count(DISTINCT p) AS people,
  (SELECT count(DISTINCT p) FROM a WHERE a.w = e.w) AS "path.a",
  (SELECT count(DISTINCT p) FROM b WHERE b.w = e.w) AS "path.b",
  (SELECT count(DISTINCT p) FROM c WHERE c.w = e.w) AS "path.c" FROM e GROUP BY w`

	returnsOfEvents = `, seen AS (SELECT p, w, bool_or(b) AS b FROM e GROUP BY ALL)
SELECT now.w AS start, count(*) AS people, count(was.p) AS "back.%[1]s", count(*) FILTER (WHERE was.b) AS "large.%[1]s",
  count(was.p) / nullif((SELECT count(*) FROM seen WHERE w = now.w - INTERVAL '%[2]s'), 0) AS rate
FROM seen AS now LEFT JOIN seen AS was ON was.p = now.p AND was.w = now.w - INTERVAL '%[2]s' GROUP BY now.w`
)

// kindsOfQuestion has what SQL cannot ask of the program, beside a statement that only DuckDB gets.
var kindsOfQuestion = []question{
	{log: retail, name: "a funnel", metric: funnel("1w", retailSteps), reference: with(retailEvents, "week", funnelOfEvents, "1 year")},
	{log: retail, name: "a funnel within a time", metric: funnel("1w", "within: 1d, "+retailSteps), reference: with(retailEvents, "week", funnelOfEvents, "1 day")},
	{log: cdnow, name: "a funnel", metric: funnel("3mo", cdnowSteps), reference: with(cdnowEvents, "quarter", funnelOfEvents, "1 year")},
	{log: cdnow, name: "a funnel within a time", metric: funnel("3mo", "within: 20d, "+cdnowSteps), reference: with(cdnowEvents, "quarter", funnelOfEvents, "20 days")},

	{log: retail, name: "retention and its rate", metric: retention("1d", "7d", "Quantity >= 24"), reference: with(retailEvents, "day", returnsOfEvents, "7d", "7 days")},
	{log: cdnow, name: "retention and its rate", metric: retention("1mo", "2mo", "dollar_value > 40"), reference: with(cdnowEvents, "month", returnsOfEvents, "2mo", "2 months")},

	{
		log: retail, name: "a sliding window",
		metric: "window: 7d\nevery: 1d\nmeasures: [{name: people, kind: people}, {name: items, kind: sum, field: Quantity}]",
		reference: `SELECT start, count(DISTINCT CustomerID) AS people, sum(Quantity) AS items
FROM generate_series(TIMESTAMP '2010-11-25', TIMESTAMP '2010-12-17', INTERVAL 1 DAY) AS s(start)
JOIN retail ON InvoiceDate >= start AND InvoiceDate < start + INTERVAL 7 DAY GROUP BY 1`,
	},
	{
		log: cdnow, name: "a sliding window",
		metric: "window: 30d\nevery: 1d\nmeasures: [{name: people, kind: people}]",
		reference: `SELECT start, count(DISTINCT customer_id) AS people
FROM generate_series(TIMESTAMP '1996-12-03', TIMESTAMP '1998-06-01', INTERVAL 1 DAY) AS s(start)
JOIN cdnow ON date >= start AND date < start + INTERVAL 30 DAY GROUP BY 1`,
	},

	{
		log: retail, name: "totals",
		metric: "window: 1w\ngroup_by: [Country]\ntotals: true\nmeasures: [{name: people, kind: people}, {name: lines, kind: count}]",
		reference: `SELECT date_trunc('week', InvoiceDate) AS start, coalesce(Country, '` + allGroups + `') AS Country,
  count(DISTINCT CustomerID) AS people, count(*) AS lines FROM retail GROUP BY 1, ROLLUP (retail.Country)`,
	},
	{
		log: cdnow, name: "totals, and a ratio of a filtered count",
		metric: "window: 1mo\nderive: {size: 'number_of_cds > 2 ? \"large\" : \"small\"'}\ngroup_by: [size]\ntotals: true\n" +
			"measures: [{name: people, kind: people}, {name: dear, kind: people, where: dollar_value > 40}, {name: share, kind: ratio, of: dear, to: people}]",
		reference: `SELECT start, coalesce(s, '` + allGroups + `') AS size, count(DISTINCT customer_id) AS people,
  count(DISTINCT customer_id) FILTER (WHERE dollar_value > 40) AS dear, dear / people AS share
FROM (SELECT *, date_trunc('month', date) AS start, if(number_of_cds > 2, 'large', 'small') AS s FROM cdnow) GROUP BY start, ROLLUP (s)`,
	},
}

func with(events, unit, statement string, times ...any) string {
	return fmt.Sprintf(events, unit) + fmt.Sprintf(statement, times...)
}

func funnel(window, settings string) string {
	return fmt.Sprintf("window: %s\nmeasures: [{name: people, kind: people}, {name: path, kind: funnel, %s}]", window, settings)
}

func retention(window, after, from string) string {
	return fmt.Sprintf(`window: %s
measures:
  - {name: people, kind: people}
  - {name: back, kind: retention, after: [%s]}
  - {name: large, kind: retention, after: [%[2]s], from: %s}
  - {name: rate, kind: ratio, of: back.%[2]s, to: people, lag: %[2]s}`, window, after, from)
}
