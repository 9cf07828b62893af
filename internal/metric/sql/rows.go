package sql

import (
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
)

// having translates a condition on released rows. An aggregate that only it names is a
// hidden measure, and is paid for and noised like any other.
func (t *translator) having(statement *node) error {
	clause := statement.child("havingClause")
	if clause == nil {
		return nil
	}
	rows := &scope{translator: t, released: t.inRow, known: map[*node]outcome{}}
	test, err := rows.test(clause)
	if err != nil {
		return err
	}
	t.out.Having, err = filter(test.yes, clause)
	return err
}

// inRow translates a node that is one of a released row's values or labels.
func (t *translator) inRow(n *node) (v value, ok bool, err error) {
	if isAggregate(n) {
		name, err := t.needValue(n)
		return rowValue(name, formula.Number), true, err
	}
	if n.any(isAggregate) {
		return null, false, nil
	}
	if _, isTime, _ := t.bucketOf(n); isTime {
		return null, false, mistakeAt(n.start(), "HAVING cannot read the time; put this condition in WHERE")
	}
	// What cannot be translated over events may yet be an alias, or hold one.
	g, _, err := t.groupOf(n)
	it := t.itemCalled(n)
	switch _, isName := spelling(n); {
	case g != nil:
		return g.inRow(), true, nil
	case it != nil && it.group != nil:
		return it.group.inRow(), true, nil
	case it != nil && it.measure != nil:
		return rowValue(it.measure.Name, formula.Number), true, nil
	case isName:
		return null, false, firstOf(err, notGrouped(n))
	}
	return null, false, nil
}

func rowValue(name string, typ formula.Type) value {
	return fieldValue(atom(formula.Spell(name)), name, typ)
}

func (g *group) inRow() value {
	if g.typ != formula.Flag {
		return rowValue(g.name, g.typ)
	}
	v, _ := rowValue(g.name, formula.Unknown).as(formula.Flag, g.node) // which a value of no type can always be
	return v
}

func (t *translator) orderBy(statement *node) error {
	for _, order := range statement.list("sortClause") {
		key, err := t.orderKey(order.child("node"))
		if err != nil {
			return err
		}
		switch order.text("sortby_dir") {
		case "SORTBY_DESC":
			key += " desc"
		case "SORTBY_USING":
			return order.refuse("USING is not supported; write ASC or DESC")
		}
		if order.text("sortby_nulls") == "SORTBY_NULLS_FIRST" {
			key += " nulls first"
		}
		t.out.OrderBy = append(t.out.OrderBy, key)
	}
	return nil
}

// orderKey returns the name of what an entry of ORDER BY sorts by.
func (t *translator) orderKey(n *node) (string, error) {
	it, err := t.itemAt(n)
	if it == nil && err == nil { // here an alias comes before a column
		it = t.itemCalled(n)
	}
	switch {
	case it != nil || err != nil:
	case n.any(isAggregate):
		inner, _, err := unwrap(n)
		if err != nil {
			return "", err
		}
		return t.needValue(inner)
	default:
		it = &item{}
		it.group, it.isTime, err = t.groupOf(n)
	}

	switch {
	case err != nil:
		return "", err
	case it.group != nil:
		return it.group.name, nil
	case it.measure != nil:
		return it.measure.Name, nil
	case !it.isTime:
		return "", notGrouped(n)
	}
	for _, other := range t.items {
		if other.name() == "start" && !other.isTime {
			return "", mistakeAt(other.start(), "start is the name of a row's time, which ORDER BY needs; give this another with AS")
		}
	}
	return "start", nil
}

func (t *translator) limit(statement *node) error {
	if n := statement.child("limitCount"); n != nil && !n.flag("isnull") {
		count, _ := n.integer()
		if count < 1 || statement.text("limitOption") == "LIMIT_OPTION_WITH_TIES" {
			return n.refuse("write LIMIT with a whole number from 1 up, as in LIMIT 10")
		}
		t.out.Limit = &count
	}
	if n := statement.child("limitOffset"); n != nil {
		skipped, ok := n.integer()
		if !ok || skipped < 0 {
			return n.refuse("write OFFSET with a whole number from 0 up, as in OFFSET 10")
		}
		t.out.Offset = skipped
	}
	return nil
}
