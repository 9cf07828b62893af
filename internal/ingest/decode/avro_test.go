package decode

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

// message frames values in Avro's binary encoding. A []byte stands as it is.
func message(id uint32, values ...any) []byte {
	b := binary.BigEndian.AppendUint32([]byte{0}, id)
	for _, v := range values {
		switch v := v.(type) {
		case int:
			b = binary.AppendVarint(b, int64(v))
		case string:
			b = append(binary.AppendVarint(b, int64(len(v))), v...)
		case []byte:
			b = append(b, v...)
		}
	}
	return b
}

func record(fields string) string {
	return `{"type":"record","name":"Order","fields":[` + fields + `]}`
}

func schemas(t *testing.T, byID map[int][]string) AvroSchemas {
	t.Helper()
	s := AvroSchemas{}
	for id, texts := range byID {
		schema, err := ParseAvro(texts...)
		if err != nil {
			t.Fatalf("%s: %v", texts, err)
		}
		s[id] = schema
	}
	return s
}

func TestEachMessageIsReadByTheSchemaThatWroteIt(t *testing.T) {
	p := NewMessageParser([]string{"id", "geo.country"}, schemas(t, map[int][]string{
		1: {record(`{"name":"id","type":"int"}`)},
		2: {
			`{"type":"record","name":"Geo","fields":[{"name":"country","type":"string"}]}`,
			record(`{"name":"geo","type":["null","Geo"]},{"name":"id","type":"long"}`),
		},
		3: {record(`{"name":"tags","type":{"type":"array","items":"string"}},{"name":"user","aliases":["id"],"type":"string"},
			{"name":"geo","type":{"type":"map","values":"string"}}`)},
		4: {record(`{"name":"id","type":"int"},{"name":"next","type":["null","Order"]}`)},
		5: {record(`{"name":"nulls","type":{"type":"array","items":"null"}}`)},
		6: {`"long"`},
	}))
	chain := func(levels int) []byte { return message(4, append(slices.Repeat([]any{7, 1}, levels-1), 7, 0)...) }
	for i, c := range []struct {
		message []byte
		want    string
	}{
		{message(1, 7), "7|∅"},
		{message(2, 1, "FR", 1<<53+1), "9007199254740993|FR"},
		{message(2, 0, 8), "8|∅"},
		{message(3, 2, "a", "b", 0, "ann", 2, "country", "DE", "country", "ES", 0), "ann|ES"},
		{[]byte(`{"id":9,"geo":{"country":"IT"}}`), "9|IT"},
		{message(99, 7), "unknown_schema"},
		{message(1), "malformed"},
		{message(2, 1, "FR"), "malformed"},
		{message(2, 1, 50, []byte("FR")), "malformed"},
		{message(2, 1, 1<<40), "malformed"},
		{message(2, 5, 8), "malformed"},
		{message(6, 7), "malformed"},
		{nil, "malformed"},
		{message(2, 1, "\xff", 8), "bad_encoding"},
		{chain(64), "7|∅"},
		{chain(65), "too_deep"},
		{message(5, 1<<60), "too_large"},
		{message(2, 1, strings.Repeat("x", MaxRecord), 8), "too_large"},
		{message(1, 7), "7|∅"},
	} {
		if got := project(p, c.message, 2); got != c.want {
			t.Errorf("message %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestAvroValuesReadAsTheyWouldInJSON(t *testing.T) {
	for _, c := range []struct {
		schema string
		value  any
		want   string
	}{
		{`{"type":"long","logicalType":"timestamp-millis"}`, 1710338700500, "2024-03-13T14:05:00.5Z"},
		{`{"type":"long","logicalType":"timestamp-nanos"}`, 1710338700000000000, "2024-03-13T14:05:00Z"},
		{`{"type":"long","logicalType":"local-timestamp-micros"}`, 1710338700000000, "2024-03-13T14:05:00"},
		{`{"type":"int","logicalType":"date"}`, 19795, "2024-03-13"},
		{`{"type":"int","logicalType":"time-millis"}`, 3_601_000, "01:00:01"},
		{`{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`, "\xfb\x2e", "-12.34"},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, []byte("0123456789abcdef"), "30313233-3435-3637-3839-616263646566"},
		{`{"type":"enum","name":"E","symbols":["gold","tin"]}`, 1, "tin"},
		{`"bytes"`, "\xff\x00", "0xff00"},
		{`"boolean"`, []byte{1}, "true"},
		{`"float"`, []byte{0xcd, 0xcc, 0xcc, 0x3d}, "0.1"},
		{`"double"`, []byte{1, 0, 0, 0, 0, 0, 0xf8, 0x7f}, "∅"}, // NaN
	} {
		p := NewMessageParser([]string{"v"}, schemas(t, map[int][]string{1: {record(`{"name":"v","type":` + c.schema + `}`)}}))
		if got := project(p, message(1, c.value), 1); got != c.want {
			t.Errorf("%s: got %q, want %q", c.schema, got, c.want)
		}
	}
}
