package decode

import "strings"

// Projection takes the values at some paths from objects that are already decoded.
type Projection struct{ root pathNode }

// NewProjection returns a projection that reads paths as a [Parser] does.
func NewProjection(paths []string) *Projection { return &Projection{newPathTree(paths)} }

// Of fills out with an object's values. Any other node has none.
func (p *Projection) Of(object Node, out []Value) {
	clear(out)
	if object.Kind == Object {
		p.root.take(object, out)
	}
}

// At returns the node at a dotted path. Its kind is [Missing] if there is none,
// and [InArray] if the path leads into an array.
func (n Node) At(path string) Node {
	if n.Kind == Array {
		return Node{Value: Value{Kind: InArray}}
	}
	for _, child := range n.Children {
		if child.Name == path {
			return child
		}
	}
	for _, child := range n.Children {
		rest, leadsOn := strings.CutPrefix(path, child.Name+".")
		if !leadsOn {
			continue
		}
		if found := child.At(rest); found.Kind != Missing {
			return found
		}
	}
	return Node{}
}
