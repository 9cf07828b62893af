package sql

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
)

// matches returns the known names that a name in a statement can mean. The parser has
// put an unquoted name in lower case, so case decides only between names that differ by it alone.
func matches(name string, known []string) (found []string) {
	if slices.Contains(known, name) {
		return []string{name}
	}
	for _, other := range known {
		if strings.EqualFold(name, other) && !slices.Contains(found, other) {
			found = append(found, other)
		}
	}
	return found
}

func ambiguous(n *node, found []string) error {
	return n.refuse("this could be %s or %s; write the one that you mean in double quotes", strconv.Quote(found[0]), strconv.Quote(found[1]))
}

func (s Schema) dataset(name string) *config.Dataset {
	return s.Datasets[slices.IndexFunc(s.Datasets, func(d *config.Dataset) bool { return d.Name == name })]
}

// from finds the dataset.
func (t *translator) from(statement *node) error {
	tables := statement.list("fromClause")
	switch {
	case len(tables) == 0:
		return mistakeAt(-1, "FROM must name a dataset, as in %s", example)
	case len(tables) > 1:
		return tables[1].refuse(noJoins)
	case !tables[0].is("RangeVar") || tables[0].text("schemaname") != "" || tables[0].child("alias").list("colnames") != nil:
		return tables[0].refuse(`FROM takes only a dataset's name, as in FROM shop or FROM "web.logs"`)
	}
	table := tables[0]
	var names []string
	for _, d := range t.schema.Datasets {
		names = append(names, d.Name)
	}
	name := table.text("relname")
	found := matches(name, names)
	switch {
	case len(found) == 0:
		return table.refuse("there is no dataset %q; %s", name, config.Suggest(name, names))
	case len(found) > 1:
		return ambiguous(table, found)
	}
	t.dataset = t.schema.dataset(found[0])
	t.out.Dataset = t.dataset.Name
	t.qualifiers = []string{name, table.child("alias").text("aliasname")}
	t.columns = slices.Concat([]string{t.personColumn(), t.timeColumn()}, t.dataset.Person[1:], slices.Sorted(maps.Keys(t.dataset.Fields)))
	return nil
}

// personColumn is the column that stands for the person. Of several fields, it is the first.
func (t *translator) personColumn() string { return t.dataset.Person[0] }

// isPerson reports whether a node stands for the person: it is their column, or a
// coalesce of all their fields in order.
func (t *translator) isPerson(n *node) bool {
	if n.is("CoalesceExpr") {
		return slices.EqualFunc(n.list("args"), t.dataset.Person, t.isColumn)
	}
	return t.isColumn(n, t.personColumn())
}

// timeColumn is the column that stands for the event's time. Of a date and a time of day, it is the date.
func (t *translator) timeColumn() string { return t.dataset.Time.Field[0] }

// spelling returns the name that a node spells, with dots between its parts: a, a.b or a->>'b'.
func spelling(n *node) (string, bool) {
	switch {
	case n.is("ColumnRef") && !isStar(n):
		return n.name("fields"), true
	case n.text("op") == "SVFOP_USER": // to PostgreSQL it is who has logged in
		return "user", true
	case n.operator() == "->" || n.operator() == "->>":
		parent, isName := spelling(n.child("lexpr"))
		key, isKey := n.child("rexpr").quoted()
		return parent + "." + key, isName && isKey
	}
	return "", false
}

func isStar(n *node) bool {
	return slices.ContainsFunc(n.list("fields"), func(part *node) bool { return part.is("A_Star") })
}

// columnsOf returns the columns that a node can be.
func (t *translator) columnsOf(n *node) []string {
	name, ok := spelling(n)
	if !ok {
		return nil
	}
	found := matches(name, t.columns)
	if qualifier, rest, ok := strings.Cut(name, "."); len(found) == 0 && ok && slices.Contains(t.qualifiers, qualifier) {
		name = rest
		found = matches(name, t.columns)
	}
	if len(found) == 0 && name == "person" {
		return []string{t.personColumn()}
	}
	return found
}

func (t *translator) isColumn(n *node, name string) bool {
	return slices.Equal(t.columnsOf(n), []string{name})
}

// suggestQuotes explains a bare word that stands where a value usually does, and is no column.
func (t *translator) suggestQuotes(err error, n *node) error {
	m, is := errors.AsType[*mistake](err)
	isUnlisted := n.is("ColumnRef") && !isStar(n) && len(t.columnsOf(n)) == 0
	if !is || !isUnlisted || m.at != n.start() {
		return err
	}
	return mistakeAt(m.at, "if this is text, put it in single quotes. Otherwise %s", m.problem)
}

// column translates a node that spells a name.
func (t *translator) column(n *node, spelt string) (value, error) {
	found := t.columnsOf(n)
	switch {
	case len(found) == 0:
		usable := slices.DeleteFunc(slices.Clone(t.columns[2:]), func(name string) bool {
			_, err := t.schema.Field(t.dataset, name)
			return err != nil
		})
		return null, mistakeAt(n.start(), "the dataset %s lists no column %q (an operator can add one under its fields); %s",
			t.dataset.Name, spelt, config.Suggest(spelt, append(usable, t.columns[:2]...)))
	case len(found) > 1:
		return null, ambiguous(n, found)
	case slices.Contains(t.dataset.Person, found[0]):
		return null, n.refuse("%s says whose event it is, so it can only be counted; write count(DISTINCT %s)", found[0], t.personColumn())
	case found[0] == t.timeColumn():
		return null, t.misplacedTime(n)
	}
	name := found[0]
	typ, err := t.schema.Field(t.dataset, name)
	if err != nil {
		return null, mistakeAt(n.start(), "%v", err)
	}
	c := atom(formula.Spell(name))
	if t.hiddenFields[name] {
		c = call("column", atom(strconv.Quote(name)))
	}
	return fieldValue(c, name, typ), nil
}
