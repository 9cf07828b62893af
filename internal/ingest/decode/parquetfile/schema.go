package parquetfile

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// schemaNode is one part of the schema as the file has it, wrappers included.
type schemaNode struct {
	column   *parquet.Column
	element  *format.SchemaElement // has annotations that the library's types lose
	children []*schemaNode

	// What it turned out to be, once read as a field.
	path     string // of a leaf
	entry    bool   // the repeated group of a map
	bareItem bool   // the repeated part of a list, and its item too
}

// newSchemaNode takes a column's elements from the front, and returns the rest.
func newSchemaNode(c *parquet.Column, elements []format.SchemaElement) (*schemaNode, []format.SchemaElement) {
	n := &schemaNode{column: c, element: &elements[0]}
	rest := elements[1:]
	for _, column := range c.Columns() {
		var child *schemaNode
		child, rest = newSchemaNode(column, rest)
		// A group with no leaves has no data, not even whether it is null.
		if column.Leaf() || len(child.children) > 0 {
			n.children = append(n.children, child)
		}
	}
	return n, rest
}

// appendFlatLeaves adds the leaves below n that are in no list or map.
func (n *schemaNode) appendFlatLeaves(leaves []*schemaNode) []*schemaNode {
	for _, child := range n.children {
		if child.column.Leaf() && child.column.MaxRepetitionLevel() == 0 {
			leaves = append(leaves, child)
		}
		leaves = child.appendFlatLeaves(leaves)
	}
	return leaves
}

type fieldShape uint8

const (
	leafShape fieldShape = iota
	structShape
	listShape
	mapShape
)

// rowField is one part of a row as it would be in JSON.
type rowField struct {
	name     string
	shape    fieldShape
	children []*rowField     // a struct's fields, a list's item, or a map's key and value
	columns  []*columnReader // of all the leaves at or below it
	depth    int
	defined  int // the definition level from which it is not null
	optional bool
	within   int // how many lists and maps it is in; its own entries repeat at the next level
}

// place is where a field stands in a row.
type place struct {
	path  string // with a dot after each name
	depth int
}

func (p place) member(name string) place { return place{p.path + name + ".", p.depth + 1} }
func (p place) item() place              { return place{p.path, p.depth + 1} }

func (n *schemaNode) newField(shape fieldShape, at place, children ...*rowField) *rowField {
	f := &rowField{
		shape: shape, children: children, depth: at.depth, within: n.column.MaxRepetitionLevel(),
		defined: n.column.MaxDefinitionLevel(), optional: n.column.Optional() && n.column.Depth() > 0,
	}
	for _, child := range children {
		f.columns = append(f.columns, child.columns...)
	}
	return f
}

// entries makes a list or a map of the repetitions of n. They are null only if
// the wrapper is, and the wrapper may be nil.
func (n *schemaNode) entries(wrapper *schemaNode, shape fieldShape, at place, children ...*rowField) *rowField {
	f := n.newField(shape, at, children...)
	// The levels of n are those of an entry, one above those of the list itself.
	f.defined--
	f.within--
	f.optional = wrapper != nil && wrapper.column.Optional()
	return f
}

// field reads n with its repetition: a bare repeated field is a list.
func (n *schemaNode) field(at place) *rowField {
	if n.column.Repeated() {
		return n.entries(nil, listShape, at, n.single(at.item()))
	}
	return n.single(at)
}

// single reads one occurrence of n.
func (n *schemaNode) single(at place) *rowField {
	if n.column.Leaf() {
		n.path = at.path[:len(at.path)-1]
		f := n.newField(leafShape, at)
		f.columns = []*columnReader{newColumnReader(n)}
		return f
	}
	if len(n.children) == 1 && n.children[0].column.Repeated() {
		switch inner := n.children[0]; {
		case n.isList():
			return n.list(inner, at)
		case n.isMap() && (len(inner.children) == 1 || len(inner.children) == 2):
			return n.dictionary(inner, at)
		}
	}
	return n.record(at)
}

func (n *schemaNode) record(at place) *rowField {
	fields := make([]*rowField, len(n.children))
	for i, child := range n.children {
		fields[i] = child.field(at.member(child.column.Name()))
		fields[i].name = child.column.Name()
	}
	return n.newField(structShape, at, fields...)
}

// list tells two levels from three by the format's rules for older writers.
func (n *schemaNode) list(inner *schemaNode, at place) *rowField {
	name := inner.column.Name()
	inner.bareItem = len(inner.children) != 1 || inner.children[0].column.Repeated() || name == "array" || name == n.column.Name()+"_tuple"
	if inner.bareItem {
		return inner.entries(n, listShape, at, inner.single(at.item()))
	}
	return inner.entries(n, listShape, at, inner.children[0].field(at.item()))
}

func (n *schemaNode) dictionary(inner *schemaNode, at place) *rowField {
	inner.entry = true
	key := inner.children[0].column
	// An object cannot have a struct or a list for a key, so such a map is a list of pairs.
	pairs := !key.Leaf() || key.Repeated()
	within := at
	if pairs {
		within = at.item()
	}
	var parts []*rowField
	for i, name := range []string{"key", "value"}[:len(inner.children)] {
		parts = append(parts, inner.children[i].field(within.member(name)))
		parts[i].name = name
	}
	if pairs {
		return inner.entries(n, listShape, at, inner.newField(structShape, within, parts...))
	}
	return inner.entries(n, mapShape, at, parts...)
}

func (n *schemaNode) isList() bool {
	_, is := n.element.LogicalType.Value.(*format.ListType)
	return is || n.converted(deprecated.List)
}

func (n *schemaNode) isMap() bool {
	_, is := n.element.LogicalType.Value.(*format.MapType)
	return is || n.converted(deprecated.Map) || n.converted(deprecated.MapKeyValue)
}

// isHalf reports whether a leaf is a FLOAT16, which the library takes for bytes.
func (n *schemaNode) isHalf() bool {
	_, is := n.element.LogicalType.Value.(*format.Float16Type)
	return is && n.element.Type.V == format.FixedLenByteArray && n.element.TypeLength.V == 2
}

func (n *schemaNode) converted(t deprecated.ConvertedType) bool {
	return n.element.ConvertedType.Valid && n.element.ConvertedType.V == t
}
