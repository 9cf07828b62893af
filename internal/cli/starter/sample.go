// Package starter looks at a sample of events and writes a first configuration
// for an operator to check. Its guesses end up in that file, where they can be
// seen; the engine itself never guesses across rows.
package starter

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
)

// Limits on how much is looked at.
const (
	sampleRows  = 100_000
	sampleBytes = 64 << 20
	maxColumns  = 500
)

// sample is the first rows of a file, by column.
type sample struct {
	stream  *decode.Stream
	rows    int
	whole   bool // the file had no more
	columns []*column
	byPath  map[string]*column
	found   []discover.Field
}

type column struct {
	path   string
	values []decode.Value // one for each row
	filled int

	discover.Field
}

var errEncoding = errors.New("the text is not UTF-8; name its encoding, such as --encoding windows-1252")

func readSample(stream *decode.Stream) (*sample, error) {
	s := &sample{stream: stream, byPath: map[string]*column{}}
	parser := stream.NewParser()
	size := 0
	profile := discover.NewProfile(config.Discovery{})
	profile.Expect(stream.Format)
	var first []decode.Node
	for !s.whole && s.rows < sampleRows && size < sampleBytes {
		var chunk decode.Chunk // a new one each time, since the values point into it
		err := stream.Next(&chunk)
		s.whole = errors.Is(err, io.EOF)
		if err != nil && !s.whole {
			return nil, err
		}
		for _, record := range chunk.Records {
			if record.Fault != drop.None {
				continue
			}
			size += len(record.Data)
			if stream.Format == decode.CSV && !utf8.Valid(record.Data) {
				return nil, errEncoding
			}
			if node, reason := parser.Whole(record.Data); reason == drop.None {
				s.add("", node)
				profile.Add(node)
				s.rows++
				if s.rows <= discover.HeaderRows {
					first = append(first, node)
				}
			}
		}
	}
	if s.rows == 0 {
		return nil, errors.New("no row could be read; noisefloor reads CSV with a header, JSON Lines, JSON arrays, Parquet and access logs")
	}
	if stream.Format == decode.CSV && profile.HeaderIsData(first) {
		return nil, errors.New("the first row looks like an event, and not a header; add a line above it that names the columns")
	}
	s.found = profile.Fields()
	for _, f := range s.found {
		if c := s.byPath[f.Path]; c != nil {
			c.Field = f
		}
	}
	// A column that discovery does not name is under a key that is somebody's data.
	s.columns = slices.DeleteFunc(s.columns, func(c *column) bool { return c.filled == 0 || c.Class == "" })
	for _, c := range s.columns {
		c.padTo(s.rows)
	}
	return s, nil
}

// padTo gives a column a missing value for each row that lacked it.
func (c *column) padTo(rows int) {
	c.values = append(c.values, make([]decode.Value, rows-len(c.values))...)
}

// add puts an object's values in the next row. Where two have one path, the first stays.
func (s *sample) add(prefix string, object decode.Node) {
	for _, field := range object.Children {
		path := prefix + field.Name
		switch {
		case field.Kind == decode.Object:
			s.add(path+".", field)
			continue
		case field.Kind == decode.Array || field.Name == "":
			continue
		case s.byPath[path] == nil && len(s.columns) < maxColumns && s.stream.CanProject(path):
			s.byPath[path] = &column{path: path}
			s.columns = append(s.columns, s.byPath[path])
		}
		if c := s.byPath[path]; c != nil && len(c.values) <= s.rows && !decode.IsNull(field.Text) {
			c.padTo(s.rows)
			c.values = append(c.values, field.Value)
			c.filled++
		}
	}
}

func (s *sample) find(path string) *column {
	for _, c := range s.columns {
		if decode.SameColumn(c.path, path) {
			return c
		}
	}
	return nil
}

// mostly reports whether at least 95% of a column's values pass a test.
func (c *column) mostly(test func(decode.Value) bool) bool {
	failed := 0
	for _, v := range c.values {
		if v.Kind != decode.Missing && !test(v) {
			failed++
			if failed*20 > c.filled {
				return false
			}
		}
	}
	return true
}

func (c *column) distinct() int {
	seen := map[string]bool{}
	for _, v := range c.values {
		if v.Kind != decode.Missing {
			seen[strings.TrimSpace(string(v.Text))] = true
		}
	}
	return len(seen)
}

func (c *column) named(list string) bool { return discover.Named(c.path, list) }
