package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hamba/avro/v2"
)

// The library has no other way to allow a field or a symbol such as "user-id".
func init() { avro.SkipNameValidation = true }

// ParseAvro parses a writer's schema, which is the last of some texts. The
// others are those that it refers to.
//
// It looks only at what decides how a message is read. Registries and Java's
// Avro accept much that the library's own parser refuses: odd names, defaults of
// the wrong type, a field's order in capitals, a name used before it is defined.
// None of that changes a message's bytes, and refusing it would lose every event.
func ParseAvro(texts ...string) (avro.Schema, error) {
	types := avroTypes{byName: map[string]*namedType{}, byAlias: map[string]*namedType{}}
	var root any
	for _, text := range texts {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber() // a default need not fit a float
		root = nil
		if err := decoder.Decode(&root); err != nil {
			return nil, err
		}
		types.collect(root, "")
	}
	return types.build(root, "")
}

// avroTypes holds the records, enums and fixed types of one schema by their full names.
type avroTypes struct {
	byName, byAlias map[string]*namedType
	built           int
}

type namedType struct {
	definition map[string]any
	namespace  string
	schema     avro.NamedSchema // nil until it is first used
}

// collect notes each named type in a part of a schema. As in a registry, the
// first definition of a name stands.
func (t *avroTypes) collect(part any, namespace string) {
	switch part := part.(type) {
	case []any:
		for _, each := range part {
			t.collect(each, namespace)
		}
	case map[string]any:
		if definesName(part) {
			var name string
			name, namespace = definedName(part, namespace)
			if t.byName[name] != nil {
				return
			}
			t.byName[name] = &namedType{definition: part, namespace: namespace}
			for _, alias := range namesIn(part["aliases"]) {
				full, _ := qualify(alias, namespace)
				t.byAlias[full] = t.byName[name]
			}
		}
		switch part["type"] {
		case "record", "error":
			fields, _ := part["fields"].([]any)
			for _, field := range fields {
				field, _ := field.(map[string]any)
				t.collect(field["type"], namespace)
			}
		case "array":
			t.collect(part["items"], namespace)
		case "map":
			t.collect(part["values"], namespace)
		default:
			t.collect(part["type"], namespace)
		}
	}
}

func definesName(object map[string]any) bool {
	kind, _ := object["type"].(string)
	return kind == "record" || kind == "error" || kind == "enum" || kind == "fixed"
}

// definedName returns the full name of a type, and the namespace of those inside it.
func definedName(definition map[string]any, enclosing string) (full, namespace string) {
	name, _ := definition["name"].(string)
	own, given := definition["namespace"].(string)
	if given { // even if it is empty, which means no namespace
		return qualify(name, own)
	}
	return qualify(name, enclosing)
}

// qualify returns a name with its namespace, and that namespace. Every full
// name has a dot, even in no namespace.
func qualify(name, enclosing string) (full, namespace string) {
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		return name, name[:dot]
	}
	return enclosing + "." + name, enclosing
}

// namesIn returns the strings of a JSON array that are not empty.
func namesIn(list any) (names []string) {
	items, _ := list.([]any)
	for _, item := range items {
		if name, _ := item.(string); name != "" {
			names = append(names, name)
		}
	}
	return names
}

var avroPrimitives = []avro.Type{avro.Boolean, avro.Int, avro.Long, avro.Float, avro.Double, avro.Bytes, avro.String}

func (t *avroTypes) build(part any, namespace string) (avro.Schema, error) {
	switch part := part.(type) {
	case string:
		return t.buildByName(part, nil, namespace)
	case map[string]any:
		return t.buildObject(part, namespace)
	case []any:
		branches := make([]avro.Schema, len(part))
		for i := range part {
			branch, err := t.build(part[i], namespace)
			if err != nil {
				return nil, err
			}
			branches[i] = branch
		}
		return avro.NewUnionSchema(branches)
	default:
		return nil, errors.New("a type is missing, or is not a name, an object or a union")
	}
}

func (t *avroTypes) buildObject(object map[string]any, namespace string) (avro.Schema, error) {
	if definesName(object) {
		name, _ := definedName(object, namespace)
		return t.buildByName(name, nil, namespace)
	}
	kind, isName := object["type"].(string)
	switch {
	case !isName:
		return t.build(object["type"], namespace)
	case kind == "array":
		items, err := t.build(object["items"], namespace)
		return avro.NewArraySchema(items), err
	case kind == "map":
		values, err := t.build(object["values"], namespace)
		return avro.NewMapSchema(values), err
	default:
		return t.buildByName(kind, object, namespace)
	}
}

// buildByName returns a primitive or a named type. attributes may be nil.
func (t *avroTypes) buildByName(name string, attributes map[string]any, namespace string) (avro.Schema, error) {
	kind := avro.Type(name)
	if kind == avro.Null {
		return avro.NewNullSchema(), nil
	}
	if slices.Contains(avroPrimitives, kind) {
		return avro.NewPrimitiveSchema(kind, decimalOf(attributes, math.MaxInt32), withLogicalType(attributes)), nil
	}
	full, _ := qualify(name, namespace)
	// Java's Avro also looks for a short name among the types with no namespace.
	for _, named := range []*namedType{t.byName[full], t.byName["."+name], t.byAlias[full]} {
		if named == nil {
			continue
		}
		if named.schema != nil {
			return avro.NewRefSchema(named.schema), nil
		}
		err := t.buildNamed(named)
		return named.schema, err
	}
	return nil, fmt.Errorf("the type %q is not defined", name)
}

func (t *avroTypes) buildNamed(named *namedType) (err error) {
	// A type's name is not in its messages, so the library gets one that it cannot object to.
	t.built++
	name := "type" + strconv.Itoa(t.built)
	definition := named.definition
	switch definition["type"] {
	case "enum":
		named.schema, err = buildEnum(name, definition)
	case "fixed":
		size := wholeAttribute(definition, "size", -1)
		named.schema, err = avro.NewFixedSchema(name, "", size, decimalOf(definition, size), withLogicalType(definition))
	default:
		err = t.buildRecord(name, named)
	}
	return err
}

func buildEnum(name string, definition map[string]any) (*avro.EnumSchema, error) {
	listed, isList := definition["symbols"].([]any)
	symbols := namesIn(listed)
	if !isList || len(symbols) != len(listed) {
		return nil, errors.New("an enum's symbols are not a list of names")
	}
	if len(symbols) == 0 {
		// The library wants one. No writer can have used it, but a union may list the enum.
		symbols = []string{"none"}
	}
	return avro.NewEnumSchema(name, "", symbols)
}

func (t *avroTypes) buildRecord(name string, named *namedType) (err error) {
	listed, isList := named.definition["fields"].([]any)
	if !isList {
		return errors.New("a record has no list of fields")
	}
	// The record must exist before its fields do, since they may refer to it.
	fields := make([]*avro.Field, len(listed))
	named.schema, err = avro.NewRecordSchema(name, "", fields, withLogicalType(named.definition))
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for i := range listed {
		field, _ := listed[i].(map[string]any)
		fieldName, _ := field["name"].(string)
		if taken[fieldName] {
			return fmt.Errorf("a record has two fields named %q", fieldName)
		}
		taken[fieldName] = true
		schema, err := t.build(field["type"], named.namespace)
		if err != nil {
			return err
		}
		fields[i], err = avro.NewField(fieldName, schema, avro.WithAliases(namesIn(field["aliases"])))
		if err != nil {
			return err
		}
	}
	return nil
}

func withLogicalType(attributes map[string]any) avro.SchemaOption {
	return avro.WithProps(map[string]any{"logicalType": attributes["logicalType"], "connect.name": attributes["connect.name"]})
}

// decimalOf returns nil unless a type of at most size bytes is a valid decimal.
// Avro reads an invalid one as plain bytes.
func decimalOf(attributes map[string]any, size int) avro.LogicalSchema {
	precision := wholeAttribute(attributes, "precision", 0)
	scale := wholeAttribute(attributes, "scale", 0)
	fits := precision > 0 && float64(precision) <= 8*float64(size)*math.Log10(2)
	if attributes["logicalType"] != "decimal" || !fits || scale < 0 || scale > precision {
		return nil
	}
	return avro.NewDecimalLogicalSchema(precision, scale)
}

func wholeAttribute(attributes map[string]any, name string, otherwise int) int {
	number, _ := attributes[name].(json.Number)
	n, err := strconv.Atoi(number.String())
	if err != nil {
		return otherwise
	}
	return n
}
