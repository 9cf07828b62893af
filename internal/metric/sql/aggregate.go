package sql

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
)

const aggregateNames = "count, sum, avg, variance, var_samp, var_pop, median, percentile_cont and percentile_disc"

// aggregates gives the kind of measure that each aggregate becomes.
var aggregates = map[string]string{
	"count": "count", "approx_count_distinct": "people", "sum": "sum", "avg": "mean",
	"variance": "variance", "var_samp": "variance", "var_pop": "variance",
	"median": "quantile", "percentile_cont": "quantile", "percentile_disc": "quantile",
}

const (
	noExtremes   = "the least or the greatest value is one person's, so it cannot be released; use percentile_cont(0.95) WITHIN GROUP (ORDER BY x)"
	noDeviations = "a standard deviation is not supported; use variance(x), and take the root of that and of its interval's ends"
	noLists      = "this would show single events, and only totals are released; group by the column instead"
)

var refusedAggregates = map[string]string{
	"min": noExtremes, "max": noExtremes,
	"stddev": noDeviations, "stddev_samp": noDeviations, "stddev_pop": noDeviations,
	"array_agg": noLists, "string_agg": noLists, "json_agg": noLists, "any_value": noLists, "mode": noLists,
}

func isAggregate(n *node) bool {
	return aggregates[n.function()] != "" || refusedAggregates[n.function()] != ""
}

// isSampleVariance reports whether an aggregate needs a count beside its own measure.
func isSampleVariance(n *node) bool { return n.function() == "variance" || n.function() == "var_samp" }

// values gives a measure to each item that has an aggregate. Those that are one aggregate come
// first, so that a formula reads them by their own names and nothing is counted twice.
func (t *translator) values(statement *node) error {
	var formulas []*item
	for _, it := range t.items {
		if !it.any(isAggregate) {
			continue
		}
		if it.alias != "" && config.CheckName("", it.alias) != nil {
			return mistakeAt(it.start(), "a value's name can have only letters, digits, dots, dashes and underscores; call this one something like total_revenue")
		}
		if n, _, _ := unwrap(it.node); !isAggregate(n) || isSampleVariance(n) {
			formulas = append(formulas, it)
		} else if err := t.show(it); err != nil {
			return err
		}
	}
	for _, it := range formulas {
		if err := t.show(it); err != nil {
			return err
		}
	}
	if len(t.measures) == 0 {
		return statement.refuse("only totals are released, so SELECT needs an aggregate, as in %s", example)
	}
	return nil
}

// show gives an item a measure that is in every row.
func (t *translator) show(it *item) error {
	n, places, err := unwrap(it.node)
	if err != nil {
		return err
	}
	m, err := t.measureOf(n)
	if err != nil {
		return err
	}
	name := it.alias
	if name == "" {
		name = t.newName(t.suggestValueName(n, m))
	}

	// No formula has read a hidden measure that an item also is, since those items come first.
	if earlier := t.find(m); earlier != nil && m.Formula == "" && m.Of == "" {
		m = config.Measure{Kind: "formula", Formula: valueName(earlier.Name).text}
	}
	m.Name = name
	it.measure = &m
	t.measures = append(t.measures, it.measure)
	if places != nil {
		if t.decimals == nil {
			t.decimals = map[string]int{}
		}
		t.decimals[name] = *places
	}
	return nil
}

// find returns the measure that differs from m by no more than its name and being hidden, or nil.
func (t *translator) find(m config.Measure) *config.Measure {
	for _, other := range t.measures {
		m.Name = other.Name
		m.Hidden = other.Hidden
		if reflect.DeepEqual(m, *other) {
			return other
		}
	}
	return nil
}

// need returns the name of a measure, and adds it as a hidden one if there is none like it.
func (t *translator) need(m config.Measure, wantedName string) string {
	if earlier := t.find(m); earlier != nil {
		return earlier.Name
	}
	m.Name = t.newName(wantedName)
	m.Hidden = true
	t.measures = append(t.measures, &m)
	return m.Name
}

// needValue is need for an aggregate, or for arithmetic on aggregates.
func (t *translator) needValue(n *node) (string, error) {
	m, err := t.measureOf(n)
	if err != nil {
		return "", err
	}
	return t.need(m, t.suggestValueName(n, m)), nil
}

// listMeasures puts the measures in the definition: those of SELECT in its order, and then the hidden.
func (t *translator) listMeasures() {
	for _, it := range t.items {
		if it.measure != nil {
			t.out.Measures = append(t.out.Measures, *it.measure)
		}
	}
	for _, m := range t.measures {
		if m.Hidden {
			t.out.Measures = append(t.out.Measures, *m)
		}
	}
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w{0,39}$`)

func (t *translator) suggestValueName(n *node, m config.Measure) string {
	name := cmp.Or(n.function(), "value")
	_, isDerived := t.out.Derive[m.Field]
	switch {
	case m.Kind == "people" || m.Kind == "ratio":
		return m.Kind
	case !isDerived && plainName.MatchString(m.Field):
		return name + "_" + m.Field
	}
	return name
}

// valueName returns a value's name as a measure's formula spells it.
func valueName(name string) code {
	if plainName.MatchString(name) {
		return atom(name)
	}
	return atom(strconv.Quote(name))
}

// unwrap takes off what stands around a released value and changes at most its
// rounding. It returns the decimal places that are asked for, if any are.
func unwrap(n *node) (inner *node, places *int, err error) {
	args := n.list("args")
	var own *int
	var scale *node
	switch {
	case n.function() == "round" && len(args) == 2:
		inner = args[0]
		scale = args[1]
	case n.function() == "round" && len(args) == 1:
		inner = args[0]
		own = new(0)
	case slices.Contains(wholeTypes, n.castType()):
		inner = n.child("arg")
		own = new(0)
	case slices.Contains(fractionTypes, n.castType()):
		inner = n.child("arg")
		scale = scaleOf(n)
	case n.is("CoalesceExpr") && len(args) == 2 && isZero(args[1]) && isTotal(args[0]): // a total of no events is 0 already
		inner = args[0]
	default:
		return n, nil, nil
	}
	if scale != nil {
		decimals, err := decimalsOf(scale)
		if err != nil {
			return n, nil, err
		}
		own = &decimals
	}
	inner, places, err = unwrap(inner)
	if own != nil && (places == nil || *own < *places) {
		places = own
	}
	return inner, places, err
}

func isTotal(n *node) bool { return n.function() == "sum" || n.function() == "count" }

func isZero(n *node) bool {
	number, _ := n.number()
	return number == "0"
}

// measureOf returns the measure, with no name, of an aggregate or of arithmetic on aggregates.
func (t *translator) measureOf(n *node) (config.Measure, error) {
	if isAggregate(n) && !isSampleVariance(n) {
		return t.aggregate(n)
	}
	c, err := t.released(n)
	if err != nil {
		return config.Measure{}, err
	}
	if names := ratio.FindStringSubmatch(c.text); names != nil {
		return config.Measure{Kind: "ratio", Of: names[1], To: names[2]}, nil
	}
	return config.Measure{Kind: "formula", Formula: c.text}, nil
}

var ratio = regexp.MustCompile(`^([A-Za-z_]\w*) / ([A-Za-z_]\w*)$`)

// released translates arithmetic on aggregates into a measure's formula.
func (t *translator) released(outer *node) (code, error) {
	n, places, err := unwrap(outer)
	if number, ok := n.number(); ok && places == nil {
		return numberCode(number), nil
	}
	left := n.child("lexpr")
	right := n.child("rexpr")
	switch operator := n.operator(); {
	case err != nil:
		return nothing, err
	case places != nil && (n.function() != "count" || *places < 0) && outer.castType() != "numeric":
		return nothing, mistakeAt(outer.start(), "a noisy value can be rounded only at the end; put round(...) around the whole column, and cast with ::numeric or ::float")
	case isSampleVariance(n):
		return t.sampleVariance(n)
	case isAggregate(n):
		name, err := t.needValue(n)
		return valueName(name), err
	case operator == "-" && left == nil:
		c, err := t.released(right)
		return negative(c), err
	case left != nil && slices.Contains([]string{"+", "-", "*", "/"}, operator):
		// A quotient has no value anyway where its divisor may be 0.
		if divisor, _, _ := unwrap(right); operator == "/" && divisor.text("kind") == "AEXPR_NULLIF" && isZero(divisor.child("rexpr")) {
			right = divisor.child("lexpr")
		}
		a, err := t.released(left)
		if err != nil {
			return a, err
		}
		b, err := t.released(right)
		return infix(a, operator, b), err
	}
	return nothing, mistakeAt(n.start(), "aggregates can be combined only with each other and with numbers, by + - * /, since each result needs an interval. "+
		"Put CASE and functions inside the aggregate. A division by what may be 0 has no value, so it needs no guard")
}

// sampleVariance corrects the variance of the values themselves by n / (n - 1).
func (t *translator) sampleVariance(n *node) (code, error) {
	variance, err := t.aggregate(n)
	if err != nil {
		return nothing, err
	}
	v, _ := t.events.typed(n.list("args")[0], formula.Number) // it has just been translated
	condition, _ := t.filterOf(n)
	where, err := filter(and(condition, v.null.no), n)

	population := valueName(t.need(variance, "var_pop"))
	count := valueName(t.need(config.Measure{Kind: "count", Where: where}, "count"))
	one := atom("1")
	// Written so, the count's noise enters once.
	return infix(population, "*", infix(one, "+", infix(one, "/", infix(count, "-", one)))), err
}

func (t *translator) filterOf(n *node) (code, error) {
	if n.child("agg_filter") == nil {
		return always, nil
	}
	test, err := t.events.test(n.child("agg_filter"))
	return test.yes, err
}

// aggregate returns an aggregate's measure, with no name.
func (t *translator) aggregate(n *node) (m config.Measure, err error) {
	name := n.function()
	args := n.list("args")
	m.Kind = aggregates[name]
	isPercentile := m.Kind == "quantile" && name != "median"
	switch {
	case m.Kind == "":
		return m, n.refuse("%s", refusedAggregates[name])
	case n.child("over") != nil:
		return m, n.refuse(noWindowFunctions)
	case isPercentile && (len(args) != 1 || !n.flag("agg_within_group") || len(n.list("agg_order")) != 1):
		return m, n.refuse("write it as %s(0.95) WITHIN GROUP (ORDER BY x)", name)
	case !isPercentile && n.list("agg_order") != nil, len(args) != 1 && (name != "count" || !n.flag("agg_star")):
		return m, n.refuse("%s takes one value, as in %[1]s(x)", name)
	case n.flag("agg_distinct") && name != "count":
		return m, n.refuse("DISTINCT is supported only in count(DISTINCT %s)", t.personColumn())
	}
	condition, err := t.filterOf(n)
	if err != nil {
		return m, err
	}

	counted := always
	switch {
	case n.flag("agg_star"):
	case n.flag("agg_distinct") || m.Kind == "people":
		m.Kind = "people"
		counted, err = t.whenPerson(args[0])
	case m.Kind == "count":
		var isNull test
		isNull, err = t.events.isNull(args[0])
		counted = isNull.no
	case isPercentile:
		order := n.list("agg_order")[0]
		if m.Q, err = fraction(args[0], order); err == nil {
			m.Field, err = t.number(order.child("node"))
		}
	default:
		m.Field, err = t.number(args[0])
	}
	if err != nil {
		return m, err
	}
	m.Where, err = filter(and(condition, counted), n)
	return m, err
}

// whenPerson returns when the argument of count(DISTINCT ...) is the person. It must otherwise be NULL.
func (t *translator) whenPerson(n *node) (code, error) {
	switch {
	case t.isPerson(n):
		return always, nil
	case n.flag("isnull"):
		return never, nil
	case !n.is("CaseExpr"):
		return never, mistakeAt(n.start(), "only people can be counted once each, with count(DISTINCT %s); to see the values of another column, group by it", t.personColumn())
	}
	conditions, err := t.events.conditions(n)
	if err != nil {
		return never, err
	}
	when := never
	for i, branch := range slices.Backward(results(n)) {
		own, err := t.whenPerson(branch)
		if err != nil {
			return never, err
		}
		if i < len(conditions) {
			own = choice(conditions[i], own, when)
		}
		when = own
		if len(when.text) > maxCode {
			return never, tooLong(n)
		}
	}
	return when, nil
}

// fraction returns a percentile's q, or nil for the median.
func fraction(n, order *node) (*float64, error) {
	number, _ := n.number()
	q, _ := strconv.ParseFloat(number, 64)
	if !(q > 0 && q < 1) || order.text("sortby_dir") == "SORTBY_USING" {
		return nil, n.refuse("this must be a constant above 0 and below 1, such as 0.95")
	}
	if order.text("sortby_dir") == "SORTBY_DESC" {
		q, _ = strconv.ParseFloat(strconv.FormatFloat(1-q, 'g', mostDecimals, 64), 64)
	}
	if q == 0.5 {
		return nil, nil
	}
	return &q, nil
}

// number returns the field or the derived name that gives an aggregate's argument.
func (t *translator) number(n *node) (string, error) {
	v, err := t.events.typed(n, formula.Number)
	switch {
	case err != nil:
		return "", err
	case v.isNull():
		return "", mistakeAt(n.start(), "this is always NULL, so there is nothing to add up")
	case v.field != "" && !t.hiddenFields[v.field]:
		return v.field, nil
	}
	for _, name := range slices.Sorted(maps.Keys(t.out.Derive)) {
		if t.out.Derive[name] == v.code.text {
			return name, nil
		}
	}
	name := t.newName("amount")
	return name, t.derive(name, v.code, n)
}
