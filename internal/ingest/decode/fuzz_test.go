package decode_test

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// agree checks that an event which metrics count can also be masked and exported.
func agree(t *testing.T, p decode.Parser, record []byte, paths int) {
	projected := p.Project(record, make([]decode.Value, paths))
	if _, whole := p.Whole(record); projected == drop.None && whole != drop.None {
		t.Fatalf("%q: projected, it is %v, and whole, %v", record, projected, whole)
	}
}

func readAnything(t *testing.T, data []byte) {
	s, err := decode.Open(bytes.NewReader(data), "", decode.Options{Paths: []string{"id", "a.b"}, Whole: true, MaxBytes: 1 << 20})
	if err != nil {
		return
	}
	defer s.Close()
	line := int64(0)
	p := s.NewParser()
	for c := (decode.Chunk{}); s.Next(&c) == nil; {
		for _, r := range c.Records {
			if r.Line < line {
				t.Fatalf("line %d comes after line %d", r.Line, line)
			}
			line = r.Line
			if r.Fault == drop.None {
				agree(t, p, r.Data, 2)
			}
		}
	}
}

func FuzzAnyFileIsReadInOrderOrRefused(f *testing.F) {
	for _, text := range []string{"Orders\n\nid;a.b\r\n1;\"x\"\"\ny\"\r\n", "id   a.b\n1    2\n", `[{"id":1},` + "\n" + `{"a":{"b":[2]}}]`, "{\"id\":1}\n{\"id\":\"\\u00e9\"}\n", "\xff\xfei\x00d\x00\n\x001\x00"} {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write([]byte(text))
		_ = w.Close()
		z, _ := zstd.NewWriter(nil)
		f.Add([]byte(text))
		f.Add(zipped.Bytes())
		f.Add(z.EncodeAll([]byte(text), nil))
	}
	f.Fuzz(readAnything)
}

func FuzzAnyAvroMessageIsReadOneWayOrDropped(f *testing.F) {
	const schema = `{"type":"record","name":"E","fields":[{"name":"id","type":["null","long","string"]},
		{"name":"a","type":{"type":"map","values":{"type":"array","items":"null"}}},{"name":"next","type":["null","E"]},
		{"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},{"name":"t","type":{"type":"long","logicalType":"timestamp-micros"}},
		{"name":"e","type":{"type":"enum","name":"K","symbols":["x","y"]}},{"name":"f","type":{"type":"fixed","name":"F","size":2}},{"name":"g","type":"double"}]}`
	parsed, err := decode.ParseAvro(schema)
	if err != nil {
		f.Fatal(err)
	}
	schemas := decode.AvroSchemas{1: parsed}
	f.Add([]byte("\x04\x02p\x02\x02b\x04\x00\x00\x00\x02\x07\x10\x02ab12345678"))
	f.Fuzz(func(t *testing.T, body []byte) {
		agree(t, decode.NewMessageParser([]string{"id", "a.b"}, schemas), append([]byte{0, 0, 0, 0, 1}, body...), 2)
	})
}
