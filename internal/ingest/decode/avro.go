package decode

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hamba/avro/v2"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/logical"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

const (
	avroHead = 5 // Confluent's framing: a zero byte and the schema's id
	// maxAvroValues stops a few bytes from claiming an endless array of nulls.
	maxAvroValues = 1 << 18
)

// AvroID returns the id of the schema that wrote a record, if it is framed as Avro.
func AvroID(record []byte) (id int, ok bool) {
	if len(record) < avroHead || record[0] != 0 {
		return 0, false
	}
	return int(binary.BigEndian.Uint32(record[1:])), true
}

// AvroSchemas holds writers' schemas by their id in a registry.
type AvroSchemas map[int]avro.Schema

// messageParser reads a Kafka message: Avro if it is framed so, and else JSON.
// Each is read by the schema that wrote it, so a schema may change at any time.
type messageParser struct {
	json    jsonParser
	schemas AvroSchemas
	r       *avro.Reader
	left    int // of maxAvroValues, in the record under way
	fault   drop.Reason
}

// NewMessageParser returns a parser for Kafka messages. Add to schemas only
// while no parser is at work.
func NewMessageParser(paths []string, schemas AvroSchemas) Parser {
	return &messageParser{json: jsonParser{root: newPathTree(paths)}, schemas: schemas, r: avro.NewReader(nil, 0)}
}

func (p *messageParser) Project(record []byte, out []Value) drop.Reason {
	if _, ok := AvroID(record); !ok {
		return p.json.Project(record, out)
	}
	clear(out)
	whole, reason := p.Whole(record)
	p.json.root.take(whole, out)
	return reason
}

func (p *messageParser) Whole(record []byte) (Node, drop.Reason) {
	id, ok := AvroID(record)
	switch {
	case !ok:
		return p.json.Whole(record)
	case len(record) > MaxRecord:
		return Node{}, drop.TooLarge
	case p.schemas[id] == nil:
		return Node{}, drop.UnknownSchema
	}
	p.r.Reset(record[avroHead:])
	p.r.Error = nil
	p.left = maxAvroValues
	p.fault = drop.None
	whole := p.read(p.schemas[id], 1)
	if p.fault == drop.None && (p.r.Error != nil || whole.Kind != Object) {
		p.fault = drop.Malformed
	}
	if p.fault != drop.None {
		return Node{}, p.fault
	}
	return whole, drop.None
}

func (p *messageParser) ok() bool { return p.fault == drop.None && p.r.Error == nil }

func (p *messageParser) read(schema avro.Schema, depth int) (n Node) {
	p.left--
	if p.left < 0 {
		p.fault = drop.TooLarge
	}
	if !p.ok() {
		return n
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		return p.read(s.Schema(), depth)
	case *avro.UnionSchema:
		if i, ok := p.choice(len(s.Types())); ok {
			return p.read(s.Types()[i], depth)
		}
	case *avro.EnumSchema:
		if i, ok := p.choice(len(s.Symbols())); ok {
			n.Value = Value{Text, []byte(s.Symbols()[i])}
		}
	case *avro.RecordSchema:
		n.Kind = Object
		for _, field := range s.Fields() {
			child := p.child(&n, field.Name(), field.Type(), depth)
			child.Aliases = field.Aliases()
		}
	case *avro.MapSchema:
		n.Kind = Object
		p.blocks(func() { p.child(&n, p.r.ReadString(), s.Values(), depth) })
		n.Children = LastOfEachName(n.Children)
	case *avro.ArraySchema:
		n.Kind = Array
		p.blocks(func() { p.child(&n, "", s.Items(), depth) })
	case *avro.FixedSchema:
		b := make([]byte, min(s.Size(), MaxRecord))
		p.r.Read(b)
		p.left -= len(b) / 8
		n.Value = bytesValue(b, s.Logical())
		if s.Prop("logicalType") == "uuid" {
			n.Text = logical.AppendUUID(nil, b)
		}
	case *avro.PrimitiveSchema:
		n.Value = p.primitive(s)
	}
	return n
}

func (p *messageParser) child(parent *Node, name string, schema avro.Schema, depth int) *Node {
	if depth > MaxDepth {
		p.fault = drop.TooDeep
	}
	child := p.read(schema, depth+1)
	child.Name = name
	parent.Children = append(parent.Children, child)
	return &parent.Children[len(parent.Children)-1]
}

func (p *messageParser) choice(among int) (int64, bool) {
	i := p.r.ReadLong()
	if i < 0 || i >= int64(among) {
		p.fault = drop.Malformed
	}
	return i, p.ok()
}

func (p *messageParser) blocks(each func()) {
	for p.ok() {
		n, _ := p.r.ReadBlockHeader()
		if n == 0 {
			return
		}
		for ; n > 0 && p.ok(); n-- {
			each()
		}
	}
}

func (p *messageParser) primitive(s *avro.PrimitiveSchema) Value {
	switch s.Type() {
	case avro.Boolean:
		return Value{Bool, strconv.AppendBool(nil, p.r.ReadBool())}
	case avro.Int, avro.Long:
		return wholeValue(p.r.ReadLong(), s)
	case avro.Float:
		text, kind := AppendFloat(nil, float64(p.r.ReadFloat()), 32)
		return Value{kind, text}
	case avro.Double:
		text, kind := AppendFloat(nil, p.r.ReadDouble(), 64)
		return Value{kind, text}
	case avro.String:
		text := p.r.ReadBytes()
		if !utf8.Valid(text) {
			p.fault = drop.BadEncoding
		}
		return Value{Text, text}
	case avro.Bytes:
		return bytesValue(p.r.ReadBytes(), s.Logical())
	default:
		return Value{}
	}
}

func wholeValue(n int64, s *avro.PrimitiveSchema) Value {
	name, _ := s.Prop("logicalType").(string) // where [ParseAvro] puts it
	unit := time.Millisecond
	if strings.HasSuffix(name, "-micros") {
		unit = time.Microsecond
	} else if strings.HasSuffix(name, "-nanos") {
		unit = time.Nanosecond
	}
	switch {
	case name == "date":
		return Value{Text, logical.AppendDate(nil, n)}
	case strings.HasPrefix(name, "time-"):
		return Value{Text, logical.AppendTimeOfDay(nil, n, unit)}
	case strings.Contains(name, "timestamp-"):
		return Value{Text, logical.AppendTimestamp(nil, n, unit, !strings.HasPrefix(name, "local-"))}
	}
	return Value{Number, strconv.AppendInt(nil, n, 10)}
}

func bytesValue(b []byte, schema avro.LogicalSchema) Value {
	if decimal, ok := schema.(*avro.DecimalLogicalSchema); ok && len(b) <= 64 {
		return Value{Number, logical.AppendDecimal(nil, logical.SignedBytes(b), decimal.Scale())}
	}
	return Value{Text, fmt.Appendf(nil, "0x%x", b)}
}
