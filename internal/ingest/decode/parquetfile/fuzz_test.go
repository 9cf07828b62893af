package parquetfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

func FuzzAnyParquetFileIsReadInOrderOrRefused(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.parquet")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bytes.NewReader(data)
		s, err := Open(r, r, decode.Options{Paths: []string{"id", "a.b"}, Whole: true, MaxBytes: 1 << 20})
		if err != nil {
			return
		}
		defer s.Close()
		parser := s.NewParser()
		var chunk decode.Chunk
		var line int64
		for s.Next(&chunk) == nil {
			for _, record := range chunk.Records {
				if record.Line < line {
					t.Fatalf("row %d comes after row %d", record.Line, line)
				}
				line = record.Line
				if record.Fault != drop.None {
					continue
				}
				// An event that metrics count can also be masked and exported.
				projected := parser.Project(record.Data, make([]decode.Value, 2))
				if _, whole := parser.Whole(record.Data); projected == drop.None && whole != drop.None {
					t.Fatalf("row %d: projected, it is %v, and whole, %v", line, projected, whole)
				}
			}
		}
	})
}
