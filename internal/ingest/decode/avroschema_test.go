package decode

import (
	"strings"
	"testing"
)

func TestSchemasThatRegistriesAcceptAreRead(t *testing.T) {
	const id = `{"name":"id","type":"long"}`
	field := func(schema string) string { return record(id + `,{"name":"v","type":` + schema + `}`) }
	geo := `{"type":"record","name":"Geo","fields":[{"name":"x","type":"int"}]}`
	for name, c := range map[string]struct {
		texts  []string
		values []any // after the id
		path   string
		want   string
	}{
		"a hyphen in a namespace":    {[]string{`{"type":"record","name":"Value","namespace":"db-1.2shop..","fields":[` + id + `]}`}, nil, "id", "7"},
		"a hyphen in a name":         {[]string{`{"type":"record","name":"page-view","aliases":["a b",""],"fields":[` + id + `]}`}, nil, "id", "7"},
		"an odd field":               {[]string{record(id + `,{"name":"größe-1","aliases":["$x",""],"type":"int"}`)}, []any{3}, "größe-1", "3"},
		"an odd symbol":              {[]string{field(`{"type":"enum","name":"E","symbols":["en-GB","1x"],"default":"other"}`)}, []any{1}, "v", "1x"},
		"an enum with no symbols":    {[]string{field(`["null",{"type":"enum","name":"E","symbols":[]}]`)}, []any{0}, "v", "∅"},
		"another branch's default":   {[]string{record(id + `,{"name":"v","type":["string","null"],"default":null}`)}, []any{0, "a"}, "v", "a"},
		"defaults of no branch":      {[]string{record(`{"name":"id","type":"long","default":"x"},{"name":"v","type":"int","default":1e999}`)}, []any{3}, "v", "3"},
		"an order in capitals":       {[]string{record(`{"name":"id","type":"long","order":"ASCENDING","doc":["a"]}`)}, nil, "id", "7"},
		"properties like attributes": {[]string{record(`{"name":"id","type":{"type":"long","Type":1,"logicalType":{}},"Doc":1,"Aliases":2}`)}, nil, "id", "7"},
		"a type with no namespace":   {[]string{geo, `{"type":"record","name":"a.Order","fields":[` + id + `,{"name":"v","type":"Geo"}]}`}, []any{3}, "v.x", "3"},
		"an empty namespace": {[]string{`{"type":"record","name":"a.Geo","fields":[` + id + `,{"name":"u","type":
			{"type":"record","name":"Geo","namespace":"","fields":[{"name":"x","type":"int"}]}},{"name":"v","type":".Geo"}]}`}, []any{2, 3}, "v.x", "3"},
		"one name in two namespaces": {[]string{geo, `{"type":"enum","name":"a.Geo","symbols":["near"]}`,
			`{"type":"record","name":"Order","namespace":"a","fields":[` + id + `,{"name":"v","type":"Geo"}]}`}, []any{0}, "v", "near"},
		"a name before its definition": {[]string{record(id + `,{"name":"v","type":"Geo"},{"name":"u","type":` + geo + `}`)}, []any{3, 4}, "v.x", "3"},
		"a type that is defined twice": {[]string{geo, field(`[` + geo + `]`)}, []any{0, 3}, "v.x", "3"},
		"a record called map":          {[]string{field(`[{"type":"map","values":"int"},{"type":"record","name":"map","fields":[{"name":"x","type":"int"}]}]`)}, []any{1, 3}, "v.x", "3"},
		"a union of references":        {[]string{geo, record(id), `["Order","Geo"]`}, nil, "id", "7"},
		"an invalid decimal":           {[]string{field(`{"type":"bytes","logicalType":"decimal","precision":1,"scale":2}`)}, []any{"\x01"}, "v", "0x01"},
		"a fixed decimal":              {[]string{field(`{"type":"fixed","name":"D","size":1,"logicalType":"decimal","precision":2,"scale":1}`)}, []any{[]byte{15}}, "v", "1.5"},
	} {
		values := append([]any{7}, c.values...)
		if strings.HasPrefix(c.texts[len(c.texts)-1], "[") {
			values = append([]any{0}, values...) // the branch
		}
		p := NewMessageParser([]string{c.path}, schemas(t, map[int][]string{1: c.texts}))
		if got := project(p, message(1, values...), 1); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestASchemaThatLeavesItsLayoutInDoubtIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`syntax = "proto3";`:                                          "invalid character",
		`{"type":"object","properties":{}}`:                           `"object" is not defined`,
		`{"type":"record","name":"A"}`:                                "no list of fields",
		`{"type":"array"}`:                                            "a type is missing",
		`{"type":"fixed","name":"F"}`:                                 "size",
		`{"type":"enum","symbols":["a",1]}`:                           "symbols",
		`{"type":{"type":[{"type":{}}]}}`:                             "a type is missing",
		record(`7`):                                                   "a type is missing",
		record(`{"name":"a","type":"Absent"}`):                        `"Absent" is not defined`,
		record(`{"name":"a","type":"int"},{"name":"a","type":"int"}`): `two fields named "a"`,
	} {
		if _, err := ParseAvro(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
