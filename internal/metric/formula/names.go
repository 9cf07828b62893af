package formula

import (
	"fmt"
	"strings"
)

// derivedName is a name that stands for a formula.
type derivedName struct {
	tree *tree
	err  error // from parsing it, kept for when it is used

	bit     uint64 // its place in a set of derived names
	reaches uint64 // the derived names that it mentions, at any remove
}

func parseDerived(sources map[string]string) map[string]*derivedName {
	derived := map[string]*derivedName{}
	for name, source := range sources {
		d := &derivedName{bit: 1 << len(derived)}
		d.tree, d.err = parse(source)
		derived[name] = d
	}
	for _, d := range derived {
		if d.err != nil {
			continue
		}
		for _, name := range d.tree.names {
			if mentioned := derived[name]; mentioned != nil {
				d.reaches |= mentioned.bit
			}
		}
	}
	for _, through := range derived { // Warshall's algorithm
		for _, d := range derived {
			if d.reaches&through.bit != 0 {
				d.reaches |= through.reaches
			}
		}
	}
	return derived
}

// scope is one formula in one setting, with what is known of it so far.
//
// Inside its own formula a derived name is the field, so that country:
// upper(country) works. A formula's meaning can thus depend on the way to it, but
// only where derived names mention each other in a ring. Otherwise each has one scope.
type scope struct {
	within   uint64 // the derived names that mean fields here
	types    map[*node]Type
	compiled [typeCount]*part // the whole formula, for each type that has been wanted of it
}

type scopeKey struct {
	name   *derivedName
	within uint64
}

func newScope() *scope { return &scope{types: map[*node]Type{}} }

// derivedIn returns what a name stands for in a scope, or nil if it is a field.
func (c *Compiler) derivedIn(s *scope, name *node) *derivedName {
	d := c.derived[name.text]
	if d == nil || name.isColumn || s.within&d.bit != 0 {
		return nil
	}
	return d
}

// enter returns the scope of a derived name's formula.
func (c *Compiler) enter(outer *scope, d *derivedName) *scope {
	key := scopeKey{d, outer.within&d.reaches | d.bit}
	inner := c.scopes[key]
	if inner == nil {
		inner = newScope()
		inner.within = key.within
		c.scopes[key] = inner
	}
	return inner
}

func (c *Compiler) name(s *scope, name *node, want Type) (*part, error) {
	if d := c.derivedIn(s, name); d != nil {
		return c.derive(c.enter(s, d), d, want)
	}
	field, err := c.field(name.text)
	if err != nil {
		return nil, err
	}
	if declared := c.fieldTypes[field]; declared != Unknown && want != Flag {
		want = declared
	}
	switch want {
	case Number:
		return numberField(field), nil
	case Flag:
		return flagField(field), nil
	case untyped:
		return untypedField(field), nil
	default:
		return textField(field, asText), nil
	}
}

func (c *Compiler) derive(s *scope, d *derivedName, want Type) (*part, error) {
	if d.err != nil {
		return nil, d.err
	}
	if p := s.compiled[want]; p != nil {
		return p, nil
	}
	p, err := c.compile(s, d.tree.root, want)
	if err != nil {
		return nil, err
	}
	// Wanting no type in particular and wanting the one that came are the same.
	if s.compiled[p.typ] == nil {
		s.compiled[p.typ] = c.share(p)
	}
	s.compiled[want] = s.compiled[p.typ]
	return s.compiled[want], nil
}

// UnlistedError is what [Names.Field] returns for a name that is no field at all.
type UnlistedError struct {
	Name    string
	Problem string
}

func (e *UnlistedError) Error() string { return e.Problem }

// borrowed is other languages' words, which would pass for fields.
var borrowed = map[string]string{"null": "nil", "none": "nil", "true": "true", "false": "false"}

// field returns a field's number, and gives it one if it has none.
func (c *Compiler) field(name string) (int, error) {
	if field, known := c.fieldIndex[name]; known {
		return field, nil
	}
	declared, err := c.names.Field(name)
	if word, ok := borrowed[strings.ToLower(name)]; ok && err != nil {
		err = fmt.Errorf("write %s in place of %s", word, name)
	}
	if err != nil {
		return 0, err
	}
	c.fieldIndex[name] = len(c.fields)
	c.fields = append(c.fields, name)
	c.fieldTypes = append(c.fieldTypes, declared)
	return c.fieldIndex[name], nil
}
