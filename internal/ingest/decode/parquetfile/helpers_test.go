package parquetfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// read returns what became of each record, as "line: a|b" or "line: reason".
func read(r io.Reader, o decode.Options) ([]string, error) {
	s, err := Open(r, r, o)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var out []string
	var chunk decode.Chunk
	parser := s.NewParser()
	for {
		if err := s.Next(&chunk); errors.Is(err, io.EOF) {
			return out, nil
		} else if err != nil {
			return out, err
		}
		for _, record := range chunk.Records {
			result := record.Fault.Code()
			if record.Fault == drop.None {
				result = project(parser, record.Data, len(o.Paths))
			}
			out = append(out, fmt.Sprintf("%d: %s", record.Line, result))
		}
	}
}

// project returns a record's values between bars, or why it is dropped.
func project(p decode.Parser, record []byte, paths int) string {
	values := make([]decode.Value, paths)
	if reason := p.Project(record, values); reason != drop.None {
		return reason.Code()
	}
	return show(values)
}

func show(values []decode.Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = string(v.Text) + map[decode.Kind]string{decode.Missing: "∅", decode.Object: "{}", decode.Array: "[]", decode.InArray: "[…]"}[v.Kind]
	}
	return strings.Join(texts, "|")
}

func require(paths ...string) decode.Options {
	return decode.Options{Paths: paths, Required: len(paths)}
}

func wantRecords(t *testing.T, input string, o decode.Options, want ...string) {
	t.Helper()
	got, err := read(strings.NewReader(input), o)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%.200q\n got %.80q, %v\nwant %.80q", input, got, err, want)
	}
}

func wantFailure(t *testing.T, input string, o decode.Options, want string) {
	t.Helper()
	if _, err := read(strings.NewReader(input), o); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200q: got error %v, want one with %q", input, err, want)
	}
}
