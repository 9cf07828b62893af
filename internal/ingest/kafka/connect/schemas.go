package connect

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/hamba/avro/v2"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// FromWrapper returns the type that a schema gives, as Connect's JSON converter writes that beside a payload.
func FromWrapper(schema decode.Node) *Type {
	if schema.Kind != decode.Object {
		return nil
	}
	t := &Type{Name: string(schema.Child("name").Text), Items: FromWrapper(schema.Child("items"))}
	t.setScale(string(schema.Child("parameters").Child("scale").Text))
	if fields := schema.Child("fields").Children; len(fields) > 0 {
		t.Fields = make(map[string]*Type, len(fields))
		for _, field := range fields {
			t.Fields[string(field.Child("field").Text)] = FromWrapper(field)
		}
	}
	return t
}

// setScale leaves a decimal unread if it has no scale, since any guess would be a wrong number.
func (t *Type) setScale(text string) {
	scale, err := strconv.Atoi(text)
	t.Scale = scale
	if err != nil && t.Name == decimal {
		t.Name = ""
	}
}

// FromAvro returns the type that a schema gives, which [decode.ParseAvro] has parsed.
func FromAvro(schema avro.Schema) *Type { return avroTypes{}.of(schema) }

// avroTypes holds the records that have been met, which may refer to themselves.
type avroTypes map[*avro.RecordSchema]*Type

func (met avroTypes) of(schema avro.Schema) *Type {
	switch s := schema.(type) {
	case *avro.RefSchema:
		return met.of(s.Schema())
	case *avro.UnionSchema:
		if !s.Nullable() { // Connect's only other unions have branches that a value does not name
			return nil
		}
		_, branch := s.Indices()
		return met.of(s.Types()[branch])
	case *avro.ArraySchema:
		return &Type{Items: met.of(s.Items())}
	case *avro.RecordSchema:
		if met[s] == nil {
			name, _ := s.Prop("connect.name").(string)
			met[s] = &Type{Name: name, Fields: map[string]*Type{}}
			for _, field := range s.Fields() {
				met[s].Fields[field.Name()] = met.of(field.Type())
			}
		}
		return met[s]
	case *avro.PrimitiveSchema:
		name, _ := s.Prop("connect.name").(string)
		if name != decimal { // Avro has a type of its own for that, with the scale
			return &Type{Name: name}
		}
	}
	return &Type{}
}

// jsonSchema is the part of a JSON Schema that Connect's converter writes types in.
type jsonSchema struct {
	Kind        any                    `json:"type"`
	Title       string                 `json:"title"`
	Parameters  map[string]string      `json:"connect.parameters"`
	Properties  map[string]*jsonSchema `json:"properties"`
	Items       *jsonSchema            `json:"items"`
	OneOf       []*jsonSchema          `json:"oneOf"`
	Ref         string                 `json:"$ref"`
	Definitions map[string]*jsonSchema `json:"definitions"`
}

// FromJSONSchema returns the type that a JSON Schema gives. A message can be read
// without one, so any part that is not as Connect writes it is just not known.
func FromJSONSchema(text string) *Type {
	var root jsonSchema
	_ = json.Unmarshal([]byte(text), &root) // it fills in all that fits
	return jsonTypes{root.Definitions, map[*jsonSchema]*Type{}}.of(&root)
}

type jsonTypes struct {
	definitions map[string]*jsonSchema
	met         map[*jsonSchema]*Type
}

func (j jsonTypes) of(s *jsonSchema) *Type {
	if t, met := j.met[s]; met || s == nil {
		return t
	}
	j.met[s] = nil // which ends a circle of references
	switch {
	case s.Ref != "":
		j.met[s] = j.of(j.definitions[strings.TrimPrefix(s.Ref, "#/definitions/")])
	case len(s.OneOf) == 2 && s.OneOf[0] != nil && s.OneOf[0].Kind == "null":
		j.met[s] = j.of(s.OneOf[1])
	case len(s.OneOf) == 2 && s.OneOf[1] != nil && s.OneOf[1].Kind == "null":
		j.met[s] = j.of(s.OneOf[0])
	case s.Kind != nil:
		t := &Type{Name: s.Title, Fields: map[string]*Type{}}
		j.met[s] = t
		t.setScale(s.Parameters["scale"])
		t.Items = j.of(s.Items)
		for name, property := range s.Properties {
			t.Fields[name] = j.of(property)
		}
	}
	return j.met[s]
}

// Uses reports whether a type, or any inside it, is of a family such as [Debezium].
func (t *Type) Uses(family string) bool { return t.uses(family, map[*Type]bool{}) }

func (t *Type) uses(family string, met map[*Type]bool) bool {
	if t == nil || met[t] {
		return false
	}
	met[t] = true
	if strings.HasPrefix(t.Name, family) {
		return true
	}
	for _, field := range t.Fields {
		if field.uses(family, met) {
			return true
		}
	}
	return t.Items.uses(family, met)
}
