// Package discover says which fields of a stream hold personal data, from their
// names and their values together. It keeps counts and never a value, and what
// it reports is advice for an operator: the engine acts only on the policy.
package discover

import (
	"regexp"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// Limits on a profile's memory. Keys beyond them are counted together, as [AnyKey].
const (
	maxNodes = 5000
	maxKeys  = 1000 // of one object
	maxKey   = 200  // bytes
)

// AnyKey stands in a path for keys that are data, and so cannot be printed.
const AnyKey = "*"

// Profile is what has been seen of a stream's fields. It is not safe for
// concurrent use.
type Profile struct {
	finder    *pii.Finder
	rules     []rule
	overrides map[string]string

	root  node
	nodes int
	full  bool
	isLog bool // some records are requests to a web server
}

type rule struct {
	config.Rule
	name *regexp.Regexp
}

// node is one place in the records: a value, an object, an array, or each in turn.
type node struct {
	key     string
	seen    int
	objects int // how often it was one
	values  tally
	// A header or a schema gives its keys, so they need not mean anything to be fields.
	hasSchema bool

	children []*node // in the order first seen
	byKey    map[string]*node
	elements *node

	hidden   *node            // what lies under keys that are data
	keyKinds map[pii.Kind]int // of those keys
}

// NewProfile returns an empty profile. The settings must have been checked, as
// those of a loaded configuration are.
func NewProfile(d config.Discovery) *Profile {
	p := &Profile{finder: d.Finder(), overrides: d.Overrides}
	for _, r := range d.Rules {
		p.rules = append(p.rules, rule{r, r.NamePattern()})
	}
	return p
}

// Add counts one record, and keeps none of its memory.
func (p *Profile) Add(record decode.Node) { p.add(&p.root, record) }

// Expect says what format the records are in.
func (p *Profile) Expect(format decode.Format) {
	p.root.hasSchema = p.root.hasSchema || format.HasColumns()
	p.isLog = p.isLog || format.IsLog()
}

// Full reports whether there were more fields than a profile holds.
func (p *Profile) Full() bool { return p.full }

func (p *Profile) add(n *node, value decode.Node) {
	if n == nil {
		return
	}
	n.seen++
	switch value.Kind {
	case decode.Object:
		n.objects++
		for _, child := range value.Children {
			p.add(p.child(n, child.Name), child)
		}
	case decode.Array:
		elements := p.ensure(&n.elements)
		for _, child := range value.Children {
			p.add(elements, child)
		}
	default:
		n.values.add(value.Value, p.finder)
	}
}

// ensure fills an empty place with a node, if there is room for one.
func (p *Profile) ensure(place **node) *node {
	if *place == nil {
		if p.nodes == maxNodes {
			p.full = true
			return nil
		}
		p.nodes++
		*place = &node{}
	}
	return *place
}

// child returns the node that counts a key's values, or nil if the profile is full.
func (p *Profile) child(n *node, key string) *node {
	child := n.byKey[key]
	if child != nil {
		return child
	}
	kind, isData := p.keyKind(key, n == &p.root)
	if kind != "" {
		count(&n.keyKinds, kind, 1)
	}
	crowded := len(n.children) == maxKeys
	if crowded && n == &p.root {
		p.full = true
	}
	if isData || crowded {
		return p.ensure(&n.hidden)
	}
	p.ensure(&child)
	if child != nil {
		child.key = strings.Clone(key)
		n.adopt(child)
	}
	return child
}

func (n *node) adopt(child *node) {
	if n.byKey == nil {
		n.byKey = map[string]*node{}
	}
	n.children = append(n.children, child)
	n.byKey[child.key] = child
}

func count(counts *map[pii.Kind]int, kind pii.Kind, n int) {
	if *counts == nil {
		*counts = map[pii.Kind]int{}
	}
	(*counts)[kind] += n
}
