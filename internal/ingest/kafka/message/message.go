// Package message finds the event in a Kafka message, whichever way it was written.
//
// What a message becomes depends on its own bytes, the schema that it names and
// the configuration, and never on another message.
package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hamba/avro/v2"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/encode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/connect"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/protobuf"
)

// frameHead is a zero byte and a schema's id, which start a message in a registry's framing.
const frameHead = 5

// Text is one of the texts of a schema, with the name that others refer to it by.
type Text struct {
	Name, Text string
}

// Schema is a writer's schema: Avro, Protobuf, or else a JSON Schema.
type Schema struct {
	Avro     avro.Schema
	protobuf *protobuf.Schema

	types      *connect.Type
	hasLogical bool // its messages have values to convert
}

// ParseSchema parses a schema of a kind that a registry names. It is the last of
// the texts, and the others are those that it refers to.
func ParseSchema(kind string, texts ...Text) (s *Schema, err error) {
	s = &Schema{}
	own := texts[len(texts)-1].Text
	switch kind {
	case "", "AVRO":
		var all []string
		for _, t := range texts {
			all = append(all, t.Text)
		}
		if s.Avro, err = decode.ParseAvro(all...); err != nil {
			return nil, fmt.Errorf("it is not Avro: %w", err)
		}
		s.types = connect.FromAvro(s.Avro)
	case "PROTOBUF":
		imports := map[string]string{}
		for _, t := range texts[:len(texts)-1] {
			imports[t.Name] = t.Text
		}
		if s.protobuf, err = protobuf.Parse(own, imports); err != nil {
			return nil, fmt.Errorf("it is not Protobuf: %w", err)
		}
	case "JSON":
		s.types = connect.FromJSONSchema(own)
	default:
		return nil, fmt.Errorf("its type is %q, and only Avro, Protobuf and JSON Schema are read", kind)
	}
	// In Avro, each of Connect's own types is also one of Avro's.
	s.hasLogical = s.types.Uses(connect.Debezium) || s.Avro == nil && s.types.Uses(connect.Connect)
	return s, nil
}

// Reader reads the messages of one dataset. It is not safe for concurrent use.
type Reader struct {
	schemas  map[int]*Schema
	avro     decode.AvroSchemas
	parser   decode.Parser
	debezium *changes // nil unless the messages are Debezium's
	ids      []string // the paths of the person and of the event's id
}

// NewReader returns a reader that knows no schema.
func NewReader(d *config.Dataset) *Reader {
	r := &Reader{schemas: map[int]*Schema{}, avro: decode.AvroSchemas{}, debezium: newChanges(d)}
	r.parser = r.NewParser(nil)
	r.ids = append(slices.Clone(d.Person), d.EventID)
	return r
}

// Learn adds the schema with an id. No parser may be at work meanwhile.
func (r *Reader) Learn(id int, s *Schema) {
	r.schemas[id] = s
	if s.Avro != nil {
		r.avro[id] = s.Avro
	}
}

// Knows reports whether it has the schema with an id.
func (r *Reader) Knows(id int) bool { return r.schemas[id] != nil }

// NewParser returns a parser for what [Reader.Event] returns.
func (r *Reader) NewParser(paths []string) decode.Parser {
	return decode.NewMessageParser(paths, r.avro)
}

// Event returns a message's event, or why it has none. Plain JSON and Avro are
// returned as they are, and everything else as JSON.
func (r *Reader) Event(message []byte) ([]byte, drop.Reason) {
	schema := &unframed
	if id, framed := decode.AvroID(message); framed {
		schema = r.schemas[id]
	}
	switch {
	case schema == nil:
		return nil, drop.UnknownSchema
	case schema != &unframed && schema.Avro == nil:
		message = message[frameHead:]
		// The parser would take a second frame for Avro, whose schema has perhaps been learned for another message.
		if _, framed := decode.AvroID(message); framed && schema.protobuf == nil {
			return nil, drop.Malformed
		}
	}
	if r.debezium == nil && schema.protobuf == nil && !schema.hasLogical {
		return message, drop.None
	}
	event, reason := r.rewrite(message, schema)
	if reason != drop.None {
		return nil, reason
	}
	if schema.protobuf != nil {
		for _, path := range r.ids {
			clearZero(&event, path)
		}
	}
	text := encode.JSON(make([]byte, 0, 256), event)
	if len(text) > decode.MaxRecord {
		return nil, drop.TooLarge
	}
	return text, drop.None
}

// clearZero takes out the number 0, or no bytes, at a dotted path. Protobuf gives those
// for an id which was never set, and they would make one person, or one event, of them all.
func clearZero(n *decode.Node, path string) {
	name, rest, goesOn := strings.Cut(path, ".")
	for i := range n.Children {
		child := &n.Children[i]
		switch {
		case child.Name != name:
		case goesOn:
			clearZero(child, rest)
		case child.Kind == decode.Number && string(child.Text) == "0", string(child.Text) == protobuf.NoBytes:
			child.Value = decode.Value{}
		}
	}
}

// unframed stands for the schema of a message that names none.
var unframed Schema

func (r *Reader) rewrite(message []byte, schema *Schema) (whole decode.Node, reason drop.Reason) {
	switch {
	case len(message) > decode.MaxRecord:
		reason = drop.TooLarge
	case schema.protobuf != nil:
		whole, reason = schema.protobuf.Read(message)
	default:
		whole, reason = r.parser.Whole(message)
	}
	if reason != drop.None {
		return whole, reason
	}
	reading := connect.Reading{Binary: schema.Avro != nil || schema.protobuf != nil, Debezium: r.debezium != nil}
	if r.debezium != nil {
		return r.debezium.event(whole, schema.types, reading)
	}
	reading.Convert(&whole, schema.types)
	return whole, drop.None
}
