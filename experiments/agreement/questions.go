package main

// question is one case: a statement that both programs get, or a definition beside a statement for DuckDB.
//
// Columns are matched by name, in the case in which the program gives them. The bucket of time
// is called start. A group may be hidden only if a column called people says that it is very
// small. Rows must be in the same order if a line starts with ORDER BY.
type question struct {
	name string
	log  *publicLog

	sql       string
	metric    string // in YAML, with no dataset, share or noise
	reference string // for DuckDB, if that is not sql

	usualError float64 // if its values are coarser than most, as a quantile's are
}

var questions = []question{
	{name: "counts over the whole range", log: retail, sql: `
SELECT count(*) AS lines, count(DISTINCT CustomerID) AS people FROM retail`},
	{name: "daily revenue", log: retail, sql: `
SELECT date_trunc('day', InvoiceDate) AS start, count(DISTINCT CustomerID) AS people, sum(Quantity * UnitPrice) AS revenue
FROM retail WHERE Quantity > 0 GROUP BY 1`},
	{name: "a group by name", log: retail, sql: `
SELECT Country, count(DISTINCT customerid) AS people FROM retail GROUP BY country`},
	{name: "a cast to a date, and a range", log: retail, sql: `
SELECT InvoiceDate::date AS start, count(DISTINCT CustomerID) AS people, count(*) AS lines
FROM retail WHERE InvoiceDate >= '2010-12-06' AND InvoiceDate < DATE '2010-12-06' + INTERVAL '5 days' GROUP BY start`},
	{name: "a range that cuts days", log: retail, sql: `
SELECT count(*) AS lines, count(DISTINCT CustomerID) AS people
FROM retail WHERE InvoiceDate BETWEEN '2010-12-02 12:03:00' AND '2010-12-07 10:15:00'`},
	{name: "date_bin", log: retail, sql: `
SELECT date_bin('6 hours', InvoiceDate, TIMESTAMP '2010-12-01') AS start, count(DISTINCT CustomerID) AS people FROM retail GROUP BY 1`},
	{name: "weeks", log: retail, sql: `
SELECT date_trunc('week', InvoiceDate) AS start, count(DISTINCT CustomerID) AS people, count(*) AS lines
FROM retail GROUP BY date_trunc('week', InvoiceDate)`},
	{name: "the hour of the day", log: retail, sql: `
SELECT extract(hour FROM InvoiceDate) AS hour, count(DISTINCT CustomerID) AS people FROM retail GROUP BY 1
ORDER BY 1 DESC`},
	{name: "the day of the week", log: retail, sql: `
SELECT extract(dow FROM InvoiceDate) AS dow, date_part('isodow', InvoiceDate) AS isodow, count(*) AS lines FROM retail GROUP BY 1, 2`},
	{name: "filters and a rate", log: retail, sql: `
SELECT count(DISTINCT CustomerID) AS people, count(DISTINCT CustomerID) FILTER (WHERE Quantity < 0) AS returners,
  100.0 * count(DISTINCT CustomerID) FILTER (WHERE Quantity < 0) / count(DISTINCT CustomerID) AS percent
FROM retail`},
	{name: "people inside CASE", log: retail, sql: `
SELECT count(DISTINCT CASE WHEN UnitPrice > 10 THEN CustomerID END)::double precision / NULLIF(count(DISTINCT CustomerID), 0) AS share FROM retail`},
	{name: "a group by CASE", log: retail, sql: `
SELECT CASE WHEN UnitPrice < 1 THEN 'low' WHEN UnitPrice < 5 THEN 'middle' ELSE 'high' END AS band, count(*) AS lines
FROM retail GROUP BY band`},
	{name: "CASE with a subject and no ELSE", log: retail, sql: `
SELECT CASE Country WHEN 'France' THEN 'FR' WHEN 'Germany' THEN 'DE' END AS code, count(DISTINCT CustomerID) AS people
FROM retail GROUP BY 1
ORDER BY code DESC NULLS FIRST`},
	{name: "IN and NOT IN", log: retail, sql: `
SELECT count(*) FILTER (WHERE Quantity IN (1, 2, 12)) AS few, count(*) FILTER (WHERE Country NOT IN ('United Kingdom', 'EIRE')) AS abroad
FROM retail`},
	{name: "LIKE", log: retail, sql: `
SELECT count(*) FILTER (WHERE Description LIKE '%HEART%') AS inside, count(*) FILTER (WHERE Description LIKE 'RED %') AS first,
  count(*) FILTER (WHERE Description LIKE '%BAG') AS last, count(*) FILTER (WHERE StockCode LIKE '2_7%1') AS mixed,
  count(*) FILTER (WHERE InvoiceNo NOT LIKE 'C%') AS kept
FROM retail`},
	{name: "ILIKE", log: retail, sql: `
SELECT count(DISTINCT CustomerID) AS people, count(*) AS lines FROM retail WHERE Description ILIKE '%christmas%' OR Description ILIKE 'set%of _ %'`},
	{name: "BETWEEN", log: retail, sql: `
SELECT count(*) AS lines, sum(Quantity) AS items FROM retail WHERE Quantity BETWEEN 2 AND 12 AND UnitPrice NOT BETWEEN 1.25 AND 2.1`},
	{name: "NULL under NOT, AND and OR", log: retail, sql: `
SELECT count(*) FILTER (WHERE NOT (NULLIF(Quantity, 1) > 5)) AS negated,
  count(*) FILTER (WHERE NULLIF(Quantity, 1) > 5 OR UnitPrice > 3) AS either,
  count(*) FILTER (WHERE NOT (NULLIF(Quantity, 1) > 5 AND UnitPrice > 3)) AS neither,
  count(*) FILTER (WHERE (NULLIF(Quantity, 1) > 5) IS NOT FALSE) AS perhaps
FROM retail`},
	{name: "NULL in text and in lists", log: retail, sql: `
SELECT count(*) FILTER (WHERE NULLIF(Country, 'United Kingdom') <> 'France') AS others,
  count(*) FILTER (WHERE NULLIF(Country, 'United Kingdom') IS DISTINCT FROM 'France') AS distinct_from,
  count(*) FILTER (WHERE Quantity NOT IN (1, NULL)) AS none, count(*) FILTER (WHERE Quantity IN (1, NULL)) AS ones,
  count(*) FILTER (WHERE COALESCE(NULLIF(Country, 'France'), '') <> 'EIRE') AS filled
FROM retail`},
	{name: "aggregates pass over NULL", log: retail, sql: `
SELECT count(NULLIF(Quantity, 1)) AS counted, avg(CASE WHEN Quantity BETWEEN 1 AND 24 THEN Quantity END) AS average,
  sum(COALESCE(CASE WHEN Quantity BETWEEN 1 AND 6 THEN Quantity END, 2)) AS filled
FROM retail`},
	{name: "a condition as a group", log: retail, sql: `
SELECT NULLIF(Quantity, 1) > 5 AS many, count(*) AS lines FROM retail GROUP BY 1`},
	{name: "an alias that hides its column", log: retail, sql: `
SELECT upper(Country) AS country, count(DISTINCT CustomerID) AS people FROM retail WHERE retail.Country <> 'France' GROUP BY 1`},
	{name: "pieces of text", log: retail, sql: `
SELECT left(StockCode, 1) || '-' || lower(left(Country, 2)) AS code, count(DISTINCT CustomerID) AS people
FROM retail WHERE length(StockCode) = 5 GROUP BY 1`},
	{name: "ORDER BY and LIMIT over all windows", log: retail, sql: `
SELECT date_trunc('day', InvoiceDate) AS start, Country, count(DISTINCT CustomerID) AS people FROM retail GROUP BY 1, 2
ORDER BY people DESC, start LIMIT 7`},
	{name: "HAVING", log: retail, sql: `
SELECT StockCode, count(DISTINCT CustomerID) AS people FROM retail WHERE StockCode LIKE '2208%'
GROUP BY 1 HAVING count(DISTINCT CustomerID) > 20.5 AND StockCode <> '22083'
ORDER BY StockCode`},
	{name: "a time outside the range", log: retail, sql: `
SELECT count(*) FILTER (WHERE InvoiceDate < '2010-12-10') AS early, count(*) FILTER (WHERE InvoiceDate::date = '2010-12-14') AS one_day
FROM retail WHERE extract(hour FROM InvoiceDate) >= 12`},

	{name: "monthly sales", log: cdnow, sql: `
SELECT date_trunc('month', date) AS start, count(DISTINCT customer_id) AS people, count(*) AS orders, sum(dollar_value) AS revenue
FROM cdnow GROUP BY 1`},
	{name: "daily people", log: cdnow, sql: `
SELECT date_trunc('day', date) AS start, count(DISTINCT customer_id) AS people FROM cdnow WHERE date < '1997-04-01' GROUP BY 1`},
	{name: "quarters and averages", log: cdnow, sql: `
SELECT date_trunc('quarter', date) AS start, avg(dollar_value) AS basket, avg(number_of_cds) AS cds FROM cdnow GROUP BY 1`},
	{name: "years", log: cdnow, sql: `
SELECT date_trunc('year', date) AS start, count(DISTINCT customer_id) AS people FROM cdnow GROUP BY 1`},
	{name: "parts of a date", log: cdnow, sql: `
SELECT extract(year FROM date) AS year, extract(quarter FROM date) AS quarter, count(DISTINCT customer_id) AS people FROM cdnow GROUP BY year, quarter`},
	{name: "variances", log: cdnow, sql: `
SELECT var_pop(dollar_value) AS population, var_samp(dollar_value) AS sample, variance(number_of_cds) AS cds FROM cdnow WHERE dollar_value < 200`},
	{name: "percentiles", log: cdnow, usualError: 0.05, sql: `
SELECT date_trunc('quarter', date) AS start, percentile_cont(0.5) WITHIN GROUP (ORDER BY dollar_value) AS middle,
  percentile_disc(0.9) WITHIN GROUP (ORDER BY dollar_value) AS p90, percentile_cont(0.25) WITHIN GROUP (ORDER BY dollar_value DESC) AS p75
FROM cdnow GROUP BY 1`},
	{name: "arithmetic between aggregates", log: cdnow, sql: `
SELECT date_trunc('month', date) AS start, sum(dollar_value) / count(DISTINCT customer_id) AS each,
  count(*) - count(DISTINCT customer_id) AS repeats
FROM cdnow GROUP BY 1`},
	{name: "a cast and rounding", log: cdnow, sql: `
SELECT date_trunc('month', date) AS start, round(CAST(sum(number_of_cds) AS numeric) / count(*), 2) AS size FROM cdnow GROUP BY 1`},
	{name: "sums of conditions", log: cdnow, sql: `
SELECT sum(CASE WHEN number_of_cds > 1 THEN 1 ELSE 0 END) AS several, sum((dollar_value > 50)::int) AS dear,
  avg((number_of_cds = 1)::int) AS single
FROM cdnow`},
	{name: "functions of numbers", log: cdnow, sql: `
SELECT sum(least(dollar_value, 50)) AS capped, sum(greatest(number_of_cds, 2)) AS raised, avg(dollar_value / number_of_cds) AS price,
  sum(abs(round(dollar_value) - 30)) AS distance, count(*) FILTER (WHERE number_of_cds % 2 = 0) AS even
FROM cdnow`},
	{name: "a histogram by an expression", log: cdnow, sql: `
SELECT floor(dollar_value / 25) * 25 AS band, count(DISTINCT customer_id) AS people FROM cdnow GROUP BY floor(dollar_value / 25) * 25`},
	{name: "HAVING and ORDER BY on hidden values", log: cdnow, sql: `
SELECT number_of_cds, count(DISTINCT customer_id) AS people FROM cdnow GROUP BY 1 HAVING count(*) > 1000
ORDER BY avg(dollar_value) DESC LIMIT 4 OFFSET 1`},
	{name: "the best months", log: cdnow, sql: `
SELECT date_trunc('month', c.date) AS start, sum(c.dollar_value) AS revenue FROM cdnow AS c GROUP BY 1
ORDER BY revenue DESC LIMIT 4`},

	{name: "buckets, as a definition", log: cdnow, metric: `
window: 1y
derive: {band: 'bucket(dollar_value, 50)', weekend: weekday() >= 6}
group_by: [band, weekend]
measures: [{name: people, kind: people}]`, reference: `
SELECT date_trunc('year', date) AS start, floor(dollar_value / 50) * 50 AS band, isodow(date) >= 6 AS weekend,
  count(DISTINCT customer_id) AS people
FROM cdnow GROUP BY ALL`},
}
