package parquetfile

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// outputNode is one part of the schema that a rewrite writes. The library's own
// groups will not do, since they sort their fields by name.
type outputNode struct {
	*parquet.Column // in the input
	name            string
	as              parquet.Type
	fields          []parquet.Field
	change          func(decode.Value) decode.Value
	half            bool // it is a FLOAT16, and stays one
	altered         bool // it, or something below it, is changed or dropped
}

func (o *outputNode) Name() string              { return o.name }
func (o *outputNode) Type() parquet.Type        { return o.as }
func (o *outputNode) Fields() []parquet.Field   { return o.fields }
func (*outputNode) Encoding() encoding.Encoding { return &parquet.Plain }
func (*outputNode) Compression() compress.Codec { return nil }

// newOutputNode applies the rules to n, and returns nil if nothing is left of it.
func newOutputNode(n *schemaNode, rule func(path string) ColumnRule) *outputNode {
	o := &outputNode{Column: n.column, name: n.column.Name(), as: typeAsWritten(n)}
	if n.column.Leaf() {
		r := rule(n.path)
		if r.Drop {
			return nil
		}
		o.half = n.isHalf() && r.Change == nil
		if r.Change != nil {
			o.as = parquet.String().Type()
			o.change = r.Change
			o.altered = true
		}
		return o
	}
	for _, child := range n.children {
		kept := newOutputNode(child, rule)
		o.altered = o.altered || kept == nil || kept.altered
		if kept != nil {
			o.fields = append(o.fields, kept)
		}
	}
	if len(o.fields) == 0 || n.entry && len(o.fields) < len(n.children) {
		return nil
	}
	if n.bareItem && len(o.fields) == 1 && len(n.children) > 1 {
		o.name = "array" // under another name, readers would take it for a wrapper
	}
	if _, variant := n.element.LogicalType.Value.(*format.VariantType); variant && o.altered {
		o.as = parquet.Group{}.Type() // its parts no longer decode as one
	}
	return o
}

func (o *outputNode) appendLeaves(leaves []*outputNode) []*outputNode {
	if o.Leaf() {
		return append(leaves, o)
	}
	for _, field := range o.fields {
		leaves = field.(*outputNode).appendLeaves(leaves)
	}
	return leaves
}

// writtenType has the input's own annotations, where the library would add to
// them or lose them.
type writtenType struct {
	parquet.Type
	element *format.SchemaElement
}

func typeAsWritten(n *schemaNode) parquet.Type {
	if _, null := n.element.LogicalType.Value.(*format.NullType); null {
		return writtenType{parquet.Int32Type, n.element} // the library writes its own with no physical type
	}
	return writtenType{n.column.Type(), n.element}
}

func (t writtenType) LogicalType() *format.LogicalType {
	// The library writes a decimal's scale only if it has a logical type.
	if t.element.LogicalType.Value == nil && t.element.ConvertedType.V == deprecated.Decimal {
		return t.Type.LogicalType()
	}
	return &t.element.LogicalType
}

func (t writtenType) ConvertedType() *deprecated.ConvertedType {
	if !t.element.ConvertedType.Valid {
		return nil
	}
	return &t.element.ConvertedType.V
}
