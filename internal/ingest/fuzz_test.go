package ingest_test

import (
	"bytes"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Rows of the archive and of a cluster's topic. What is read must survive being written and read again.
func FuzzStoredRowsAreRefusedOrWrittenBackTheSame(f *testing.F) {
	f.Add(ingest.AppendRow(nil, ingest.Event{Time: 9}, []decode.Value{{Kind: decode.Text, Text: []byte("page")}, {}}))
	f.Add(append(make([]byte, 16), 2, 2, 'g', 6))
	m, tokeniser := &metric.Metric{Selector: metric.Selector{Values: make([]metric.Value, 1)}}, mask.NewTokeniser([]byte("key"), "shop")
	archived := func(rows []byte) (out []byte, err error) {
		values := make([]decode.Value, 2)
		err = ingest.Block{Rows: rows}.Each(values, func(e ingest.Event) { out = ingest.AppendRow(out, e, values) })
		return out, err
	}
	rekeyed := func(rows []byte) (out []byte, err error) {
		var b ingest.Batch
		err = b.SetRows(m, rows, tokeniser)
		for i := 0; err == nil && i < len(b.Events); i++ {
			out = b.AppendRow(out, &b.Selections[0], i)
		}
		return out, err
	}
	f.Fuzz(func(t *testing.T, rows []byte) {
		for _, copied := range []func([]byte) ([]byte, error){archived, rekeyed} {
			if once, err := copied(rows); err == nil {
				if twice, err := copied(once); err != nil || !bytes.Equal(once, twice) {
					t.Fatalf("%x came back as %x: %v", once, twice, err)
				}
			}
		}
	})
}
