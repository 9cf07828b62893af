package decode

// pathNode is one key on the way to the values that a projection takes. A path
// such as a.b matches the key b inside a, and also a key that is spelt "a.b".
type pathNode struct {
	key      string
	slots    []int // of the paths that end here
	beyond   []int // of the paths that go on from here, by a key or an index
	children []pathNode
	metIn    uint64 // the number of the last record that had this key
}

func newPathTree(paths []string) pathNode {
	var root pathNode
	for slot, path := range paths {
		root.insert(path, slot, 0)
	}
	return root
}

// Keys that hold dots are looked for this many levels down, which keeps the
// tree small whatever the path.
const dottedLevels = 3

func (n *pathNode) insert(path string, slot, level int) {
	leaf := n.childOrNew(path)
	leaf.slots = append(leaf.slots, slot)
	for i := range len(path) {
		if path[i] != '.' && path[i] != '[' {
			continue
		}
		parent := n.childOrNew(path[:i])
		parent.beyond = append(parent.beyond, slot)
		if path[i] == '[' {
			continue
		}
		parent.insert(path[i+1:], slot, level+1)
		if level >= dottedLevels {
			return
		}
	}
}

func (n *pathNode) childOrNew(key string) *pathNode {
	if c := n.child([]byte(key)); c != nil {
		return c
	}
	n.children = append(n.children, pathNode{key: key})
	return &n.children[len(n.children)-1]
}

// child returns the node under a key, or nil. n may be nil.
func (n *pathNode) child(key []byte) *pathNode {
	if n == nil {
		return nil
	}
	for i := range n.children {
		if n.children[i].key == string(key) {
			return &n.children[i]
		}
	}
	return nil
}

func (n *pathNode) set(out []Value, kind Kind, text []byte) {
	for _, slot := range n.slots {
		out[slot].Kind = kind
		out[slot].Text = text
	}
	if kind == Array {
		n.stopAtArray(out)
	}
}

// stopAtArray marks the paths that would go on into the array at this key. A key
// that spells out the whole path, such as "items.0.sku", outranks that.
func (n *pathNode) stopAtArray(out []Value) {
	for _, slot := range n.beyond {
		if out[slot].Kind == Missing {
			out[slot].Kind = InArray
		}
	}
}

// take projects an object that is already decoded.
func (n *pathNode) take(object Node, out []Value) {
	for _, field := range object.Children {
		for _, name := range append([]string{field.Name}, field.Aliases...) {
			if c := n.child([]byte(name)); c != nil {
				c.set(out, field.Kind, field.Text)
				if field.Kind == Object {
					c.take(field, out)
				}
			}
		}
	}
}
