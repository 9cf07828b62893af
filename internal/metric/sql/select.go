package sql

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
	"github.com/noisefloor-dp/noisefloor/window"
)

// translator holds what is known of one statement.
type translator struct {
	steps int // taken so far, of maxSteps

	schema  Schema
	isQuery bool
	now     int64 // of a query

	dataset    *config.Dataset
	qualifiers []string // that may stand before a column's name
	columns    []string // the person, the time, and then the listed fields
	// hiddenFields is those whose names a group has taken, as in upper(country) AS country.
	hiddenFields map[string]bool
	events       *scope
	checker      *formula.Compiler // see check

	items  []*item
	groups []*group
	names  map[string]bool // of the groups and the values
	// measures is all that are counted or worked out, in the order in which they were met.
	measures []*config.Measure

	out      config.Metric
	span     window.Span
	decimals map[string]int
}

// item is one entry of the SELECT list.
type item struct {
	*node         // its expression
	alias  string // if it has one
	isTime bool   // it is the bucket of time

	// One of these is set, unless it is the time.
	group   *group
	measure *config.Measure
}

const noWindowFunctions = "OVER is not supported; for a running total set cumulative: true beside sql, and for a total of all groups, totals: true"

// refusedClauses is why each part of a SELECT that is not translated is refused.
var refusedClauses = map[string]string{
	"distinctClause": "SELECT DISTINCT is not supported; use GROUP BY, with an aggregate such as count(DISTINCT person)",
	"intoClause":     "INTO is not supported; the answer is printed, or returned",
	"windowClause":   noWindowFunctions,
}

var translatedClauses = []string{
	"targetList", "fromClause", "whereClause", "groupClause", "havingClause", "sortClause", "limitCount", "limitOffset", "limitOption", "op",
}

func (t *translator) statement(n *node) error {
	if !n.is("SelectStmt") || n.text("op") != "SETOP_NONE" {
		return mistakeAt(-1, "it must be one SELECT, such as %s", example)
	}
	for _, clause := range slices.Sorted(maps.Keys(n.attributes)) {
		if !slices.Contains(translatedClauses, clause) {
			return n.refuse("%s", cmp.Or(refusedClauses[clause], "a SELECT can have only FROM, WHERE, GROUP BY, HAVING, ORDER BY, LIMIT and OFFSET"))
		}
	}
	t.span = spans.Always
	t.names = map[string]bool{}
	t.events = &scope{translator: t, known: map[*node]outcome{}}

	for _, step := range []func(*node) error{t.from, t.selectList, t.where, t.groupBy, t.values, t.having, t.orderBy, t.limit} {
		if err := step(n); err != nil {
			return err
		}
	}
	t.listMeasures()
	return nil
}

// selectList notes the items and their names, before any expression is translated.
func (t *translator) selectList(statement *node) error {
	t.hiddenFields = map[string]bool{}
	for _, target := range statement.list("targetList") {
		it := &item{node: target.child("val"), alias: target.text("name")}
		t.items = append(t.items, it)
		if it.alias == "" {
			continue
		}
		if t.names[it.alias] {
			return target.refuse("two columns are called %s; rename one", it.alias)
		}
		t.names[it.alias] = true
		if !it.any(isAggregate) && !t.isColumn(it.node, it.alias) {
			t.hiddenFields[it.alias] = true
		}
	}
	return nil
}

// newName returns a name that no group, value or field has, and takes it.
func (t *translator) newName(wanted string) string {
	name := wanted
	for n := 2; t.names[name] || slices.Contains(t.columns, name); n++ {
		name = wanted + "_" + strconv.Itoa(n)
	}
	t.names[name] = true
	return name
}

// derive adds a derived name, whose formula was translated from n.
func (t *translator) derive(name string, c code, n *node) (err error) {
	if t.out.Derive == nil {
		t.out.Derive = map[string]string{}
	}
	t.out.Derive[name], err = fit(c, n)
	return err
}

func (t *translator) where(statement *node) (err error) {
	clause := statement.child("whereClause")
	var filters []code
	for _, condition := range conjuncts(clause) {
		isRange, err := t.narrow(condition)
		if err != nil {
			return err
		}
		if isRange {
			continue
		}
		test, err := t.events.test(condition)
		if err != nil {
			return err
		}
		filters = append(filters, test.yes)
	}
	t.out.Where, err = filter(and(filters...), clause)
	return err
}

// filter returns the text of a condition, which is empty if that always holds.
func filter(c code, n *node) (string, error) {
	if c.is(always) {
		return "", nil
	}
	return fit(c, n)
}

// conjuncts returns the conditions that AND joins.
func conjuncts(n *node) (all []*node) {
	if n == nil {
		return nil
	}
	if n.text("boolop") != "AND_EXPR" {
		return []*node{n}
	}
	for _, arg := range n.list("args") {
		all = append(all, conjuncts(arg)...)
	}
	return all
}

// itemAt returns the item that a position stands for, or nil if the node is no position.
func (t *translator) itemAt(n *node) (*item, error) {
	position, ok := n.integer()
	switch {
	case !ok:
		return nil, nil
	case position < 1 || position > len(t.items):
		return nil, n.refuse("SELECT has no column at this position; it has %d", len(t.items))
	}
	return t.items[position-1], nil
}

// itemCalled returns the item whose name a node spells, or nil.
func (t *translator) itemCalled(n *node) *item {
	name, ok := spelling(n)
	if !ok {
		return nil
	}
	names := make([]string, len(t.items))
	for i, it := range t.items {
		names[i] = it.name()
	}
	if found := matches(name, names); len(found) == 1 {
		return t.items[slices.Index(names, found[0])]
	}
	return nil
}

// name returns what an item is called, as far as that is known yet.
func (it *item) name() string {
	switch {
	case it.group != nil:
		return cmp.Or(it.alias, it.group.name)
	case it.measure != nil:
		return it.measure.Name
	}
	return it.alias
}
