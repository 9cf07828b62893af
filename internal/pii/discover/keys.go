package discover

import (
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// keyKind reports whether a key is data by the look of it, and of what kind if
// it is personal. At the top it takes more to say so, since columns have names
// such as Grace Period.
func (p *Profile) keyKind(key string, top bool) (kind pii.Kind, isData bool) {
	if spans := p.finder.Find([]byte(key)); spans != nil {
		return spans[0].Kind, true
	}
	switch s := shapeOf(key); {
	case s.has(plainName), !top && s.has(knownName) && s.has(fullName) && !s.has(handle) && hintOf(key, "").kind == "":
		return pii.Name, true
	case s.has(street) && (!top || key[0] <= '9') && hintOf(key, "").kind == "":
		return pii.Address, true
	case s.has(point):
		return pii.Coordinates, true
	default:
		return "", len(key) > maxKey || s.has(date) || s.has(digest) || s.has(digitsOnly) && len(key) > 4
	}
}

// split divides an object's children into fields, and one node for all those
// whose keys are data. A user name has no shape, so this goes by the company
// that a key keeps.
func (n *node) split(name string) (fields []*node, hidden *node) {
	var rare, sightings int
	isRare := func(child *node) bool { return child.seen*20 <= n.objects }
	alike := true  // every child has the same form
	nested := true // every child is an object
	for _, child := range n.children {
		sightings += child.seen
		if isRare(child) {
			rare++
		}
		alike = alike && child.form() == n.children[0].form()
		nested = nested && child.objects > 0
	}
	mostKeysAreData := n.hidden != nil && n.hidden.seen >= sightings
	crowded := alike && len(n.children) >= maxKeys
	isMap := name != "" && (mostKeysAreData || crowded) || namesMapOfPeople(name, nested)

	strange := n.strangeKeys(name == "")
	hidden = merge(nil, n.hidden)
	for _, child := range n.children {
		if isMap || strange[child] || alike && rare >= 20 && isRare(child) {
			hidden = merge(hidden, child)
		} else {
			fields = append(fields, child)
		}
	}
	return fields, hidden
}

// namesMapOfPeople reports whether an object's name says that its keys are people:
// orders_by_user, or users if each key holds an object.
func namesMapOfPeople(name string, nested bool) bool {
	words := wordsOf(name)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	if nested && strings.HasSuffix(last, "s") && isPerson(last) {
		return true
	}
	keyedBy := len(words) > 1 && slices.Contains([]string{"by", "per"}, words[len(words)-2])
	return keyedBy && (isPerson(last) || hintOf(last, "").kind != "")
}

// strangeKeys returns the children whose keys may be people's names: several keys
// that mean nothing as a field's name, and that come and go or are known as names.
func (n *node) strangeKeys(top bool) map[*node]bool {
	if n.hasSchema {
		return nil
	}
	strange := map[*node]bool{}
	var named, passing int
	for _, child := range n.children {
		isNamed := slices.ContainsFunc(wordsOf(child.key), isPersonsName)
		isPassing := child.seen*2 <= n.objects
		// At the top, a key that many records have is a column, whatever it is called.
		isColumn := top && child.seen*3 > n.objects
		if isColumn || !isNamed && isMeaningful(child.key) {
			continue
		}
		strange[child] = true
		if isNamed || shapeOf(child.key).has(fullName) {
			named++
		}
		if isPassing {
			passing++
		}
	}
	isMost := len(strange)*2 > len(n.children)
	// Fields with foreign names mostly hold text, and a map holds one sort of thing under every key.
	isUniform := !top && len(strange) >= 2 && !slices.ContainsFunc(n.children, func(child *node) bool {
		isPlainText := child.form() == decode.Text && len(child.values.whole) == 0
		return !strange[child] || isPlainText || child.form() != n.children[0].form()
	})
	if isUniform || named >= 2 || isMost && named == 1 || passing >= 3 && (isMost || top) {
		return strange
	}
	return nil
}

// isMeaningful reports whether a key has a word that fields are called, or is a label such as q7.
func isMeaningful(key string) bool {
	words := nameWords(key)
	return len(strings.Join(words, "")) <= 2 || hintOf(key, "").kind != "" || specialByName(key) != "" ||
		slices.ContainsFunc(words, func(word string) bool { return isListed(word) || isPerson(word) })
}

// form is the broad type of a node's values.
func (n *node) form() decode.Kind {
	switch {
	case n.objects > 0:
		return decode.Object
	case n.elements != nil:
		return decode.Array
	case n.values.mostly(numeric):
		return decode.Number
	}
	return decode.Text
}

// merge adds a copy of from to a node, which may be nil.
func merge(to, from *node) *node {
	if from == nil {
		return to
	}
	if to == nil {
		to = &node{key: from.key}
	}
	to.seen += from.seen
	to.objects += from.objects
	to.values.merge(&from.values)
	to.elements = merge(to.elements, from.elements)
	to.hidden = merge(to.hidden, from.hidden)
	for kind, n := range from.keyKinds {
		count(&to.keyKinds, kind, n)
	}
	for _, child := range from.children {
		if known := to.byKey[child.key]; known != nil {
			merge(known, child)
		} else {
			to.adopt(merge(nil, child))
		}
	}
	return to
}

// HeaderIsData reports whether the names of a CSV file's first rows are really
// another row. They are then somebody's data, and must not be printed.
func (p *Profile) HeaderIsData(rows []decode.Node) bool {
	if len(rows) == 0 {
		return false
	}
	header := rows[0].Children
	repeated := 0 // columns whose name is also one of their values
	labelled := slices.ContainsFunc(header, func(c decode.Node) bool {
		return !strings.ContainsAny(c.Name, "0123456789") && Named(c.Name, IDWords+" "+AmountWords+" user customer date time name")
	})
	for i, column := range header {
		name := strings.TrimSpace(column.Name)
		if kind, _ := p.keyKind(name, true); kind != "" && kind != pii.Address {
			return true
		}
		shared := valueShapes(name, i, labelled)
		var filled, alike, same int
		for _, row := range rows {
			if i >= len(row.Children) || decode.IsNull(row.Children[i].Text) {
				continue
			}
			text := strings.TrimSpace(string(row.Children[i].Text))
			filled++
			if shared != 0 && shapeOf(text)&shared != 0 {
				alike++
			}
			if text == name && slices.ContainsFunc(row.Children, func(c decode.Node) bool { return string(c.Text) != c.Name }) {
				same = 1
			}
		}
		repeated += same
		if alike*2 > filled {
			return true
		}
	}
	return repeated*2 >= len(header)
}

// valueShapes returns the shapes of a column's name that would make it a value,
// if those below it had them too. A labelled header has some name that is plainly one.
func valueShapes(name string, column int, labelled bool) shapes {
	s := shapeOf(name)
	n, err := strconv.Atoi(name)
	switch {
	case hintOf(name, "").kind != "":
		return 0
	case s.has(numeric) && !s.has(date) && (labelled || err == nil && (n == column || n >= 1900 && n < 2100)):
		return 0 // columns can be numbered, or be years
	case s.has(knownName) && strings.ContainsFunc(name, isUnspaced):
		return 0 // many Chinese words start with a surname
	case s.has(knownName):
		return s & (1<<knownName | 1<<fullName)
	}
	return s & (1<<date | 1<<digest | 1<<street | 1<<numeric)
}
