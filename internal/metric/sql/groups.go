package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
)

// group is one entry of GROUP BY, other than the bucket of time.
type group struct {
	value
	node *node
	name string
}

func notGrouped(n *node) error {
	return mistakeAt(n.start(), "this is neither an aggregate nor in GROUP BY, and single events are never shown; "+
		"add it to GROUP BY as it stands or by its position, or put it in an aggregate")
}

func (t *translator) groupBy(statement *node) error {
	for _, n := range statement.list("groupClause") {
		if n.is("GroupingSet") {
			return n.refuse("ROLLUP, CUBE and GROUPING SETS are not supported; for a row of all groups together, set totals: true beside sql")
		}
		it, err := t.itemAt(n)
		if err != nil {
			return err
		}
		if it == nil && len(t.columnsOf(n)) == 0 { // as in PostgreSQL, a column comes before an alias
			it = t.itemCalled(n)
		}
		if it != nil {
			n = it.node
		}
		if err := t.addGroup(n); err != nil {
			return err
		}
	}

	for _, it := range t.items {
		if it.any(isAggregate) {
			continue
		}
		var err error
		if it.group, it.isTime, err = t.groupOf(it.node); err != nil {
			return err
		}
		switch {
		case it.group != nil:
			it.group.name = cmp.Or(it.group.name, it.alias)
		case !it.isTime:
			return notGrouped(it.node)
		}
	}
	for _, g := range t.groups {
		if err := t.nameGroup(g); err != nil {
			return err
		}
	}
	return nil
}

func (t *translator) addGroup(n *node) error {
	buckets, isTime, err := t.bucketOf(n)
	switch {
	case err != nil:
		return err
	case t.isColumn(n, t.timeColumn()):
		return t.misplacedTime(n)
	case isTime && t.out.Window != "" && t.out.Window != buckets.Size.String():
		return mistakeAt(n.start(), "there can be only one bucket of time; keep the shorter, or use extract for the other")
	case isTime:
		t.out.Window = buckets.Size.String()
		return nil
	}
	v, err := t.events.value(n)
	switch {
	case err != nil:
		return err
	case v.isNull():
		return mistakeAt(n.start(), "this is always NULL, so it makes no groups; leave it out")
	case !slices.ContainsFunc(t.groups, func(g *group) bool { return g.code.is(v.code) }):
		t.groups = append(t.groups, &group{value: v, node: n})
	}
	return nil
}

// groupOf returns the group that an expression is, or reports that it is the bucket of time.
func (t *translator) groupOf(n *node) (g *group, isTime bool, err error) {
	buckets, isTime, err := t.bucketOf(n)
	if isTime || err != nil {
		return nil, isTime && buckets.Size.String() == t.out.Window, err
	}
	v, err := t.events.value(n)
	if i := slices.IndexFunc(t.groups, func(g *group) bool { return g.code.is(v.code) }); err == nil && i >= 0 {
		return t.groups[i], false, nil
	}
	return nil, false, err
}

// nameGroup settles a group's name, and lists it in the definition.
func (t *translator) nameGroup(g *group) error {
	switch {
	case g.name != "":
	case g.field != "" && !t.names[g.field]:
		g.name = g.field
		t.names[g.name] = true
	default:
		g.name = t.newName(cmp.Or(g.field, suggestName(g.node)))
	}
	t.out.GroupBy = append(t.out.GroupBy, g.name)
	if g.name == g.field {
		return nil
	}
	label := g.firm()
	if g.typ == formula.Flag && g.canBeNull() { // a missing flag would drop the event, where NULL is a group
		label = choice(g.truth.yes, atom(`"true"`), choice(g.truth.no, atom(`"false"`), nothing))
	}
	return t.derive(g.name, label, g.node)
}

// suggestName returns a name for a group that has no alias.
func suggestName(n *node) string {
	switch name := n.function(); {
	case name == "extract" || name == "date_part":
		part, _ := n.list("args")[0].quoted()
		return strings.ToLower(part)
	case name != "":
		return name
	}
	return "group"
}
