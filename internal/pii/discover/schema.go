package discover

import (
	"slices"

	"github.com/hamba/avro/v2"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// AddSchema adds the fields that an Avro schema names, with no values.
func (p *Profile) AddSchema(s avro.Schema) { p.declare(&p.root, s, nil) }

// declare follows a record that holds itself only once. Within is those that it is inside.
func (p *Profile) declare(n *node, schema avro.Schema, within []avro.Schema) {
	if n == nil || p.full {
		return
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		p.declare(n, s.Schema(), within)
	case *avro.UnionSchema:
		for _, one := range s.Types() {
			p.declare(n, one, within)
		}
	case *avro.RecordSchema:
		n.hasSchema = true
		n.objects++
		if !slices.Contains(within, schema) {
			for _, field := range s.Fields() {
				child := p.child(n, field.Name())
				if child != nil {
					child.seen++
				}
				p.declare(child, field.Type(), append(within, schema))
			}
		}
	case *avro.ArraySchema:
		p.declare(p.ensure(&n.elements), s.Items(), within)
	case *avro.MapSchema:
		n.objects++
		p.declare(p.ensure(&n.hidden), s.Values(), within)
	case *avro.EnumSchema:
		n.values.declared = decode.Bool
		for _, symbol := range s.Symbols() {
			n.values.meanings.add(symbol, shapeOf(symbol))
		}
	default:
		switch schema.Type() {
		case avro.Null:
		case avro.Boolean:
			n.values.declared = decode.Bool
		case avro.Int, avro.Long, avro.Float, avro.Double:
			n.values.declared = decode.Number
		default:
			n.values.declared = decode.Text
		}
	}
}
