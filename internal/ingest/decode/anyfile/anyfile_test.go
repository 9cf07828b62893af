package anyfile

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func TestTheFirstBytesChooseTheFormatOfAFileOrAPipe(t *testing.T) {
	parquet, err := os.ReadFile("../parquetfile/testdata/snappy.parquet")
	if err != nil {
		t.Fatal(err)
	}
	files := map[decode.Format][]byte{decode.Parquet: parquet, decode.CSV: []byte("id,city\n1,a\n"), decode.JSON: []byte(`{"id":1}`)}
	for want, file := range files {
		pipe := struct{ io.Reader }{bytes.NewReader(file)}
		for _, r := range []io.Reader{bytes.NewReader(file), pipe} {
			s, err := Open(r, "", decode.Options{Paths: []string{"id"}, Required: 1})
			if err != nil {
				t.Fatalf("%s: %v", want, err)
			}
			if err := s.Next(&decode.Chunk{}); err != nil || s.Format != want {
				t.Errorf("got %s, %v; want %s", s.Format, err, want)
			}
			s.Close()
		}
	}
}

func TestTextIsRefusedWhereTheConfigurationSaysParquet(t *testing.T) {
	_, err := Open(strings.NewReader("id,city\n1,a\n"), "", decode.Options{Format: decode.Parquet})
	if err == nil || !strings.Contains(err.Error(), "not a whole Parquet file") {
		t.Errorf("got %v", err)
	}
}
