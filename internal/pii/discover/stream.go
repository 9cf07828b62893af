package discover

import (
	"errors"
	"fmt"
	"io"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// HeaderRows is how many rows are enough for [Profile.HeaderIsData].
const HeaderRows = 100

// Reading is how much of a file a profile took.
type Reading struct {
	Rows, Unreadable int
	More             bool // it stopped at the limit
	NoHeader         bool // the columns were given numbers for names
}

// AddStream adds a file's first rows, or all of them if the limit is 0.
func (p *Profile) AddStream(stream *decode.Stream, limit int) (r Reading, err error) {
	p.Expect(stream.Format)
	parser := stream.NewParser()
	var chunk decode.Chunk
	checked := stream.Format != decode.CSV // only CSV has a header to check
	for err == nil {
		err = stream.Next(&chunk)
		if err != nil && !errors.Is(err, io.EOF) {
			return r, err
		}
		if !checked {
			first := firstRows(parser, chunk.Records)
			r.NoHeader = p.HeaderIsData(first)
			checked = len(first) > 0
		}
		for _, record := range chunk.Records {
			if limit > 0 && r.Rows == limit {
				r.More = true
				return r, nil
			}
			row, ok := whole(parser, record)
			if !ok {
				r.Unreadable++
				continue
			}
			for i := 0; r.NoHeader && i < len(row.Children); i++ {
				row.Children[i].Name = fmt.Sprint("column ", i+1)
			}
			p.Add(row)
			r.Rows++
		}
	}
	return r, nil
}

func firstRows(parser decode.Parser, records []decode.Record) (rows []decode.Node) {
	for _, record := range records {
		if row, ok := whole(parser, record); ok {
			rows = append(rows, row)
			if len(rows) == HeaderRows {
				break
			}
		}
	}
	return rows
}

func whole(parser decode.Parser, record decode.Record) (decode.Node, bool) {
	if record.Fault != drop.None {
		return decode.Node{}, false
	}
	row, reason := parser.Whole(record.Data)
	return row, reason == drop.None
}
