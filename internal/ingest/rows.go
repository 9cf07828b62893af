package ingest

import (
	"encoding/binary"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// appendEvent writes the start of a row, for the archive or for another process.
func appendEvent(dst []byte, e Event) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, e.Person.Hi)
	dst = binary.LittleEndian.AppendUint64(dst, e.Person.Lo)
	return binary.AppendVarint(dst, e.Time)
}

func readEvent(r *wire.Reader) Event {
	return Event{window.Person{Hi: r.Uint64(), Lo: r.Uint64()}, r.Varint()}
}

// AppendRow appends all that a metric takes of one event, for another process
// to read with [Batch.SetRows].
func (b *Batch) AppendRow(dst []byte, s *Selection, i int) []byte {
	row := s.Rows[i]
	key := b.Key(row)
	dst = appendEvent(dst, b.Events[row.Event])
	dst = binary.AppendVarint(dst, int64(len(key)))
	dst = append(dst, key...)
	width := len(s.Metric.Values)
	for _, v := range s.Values[i*width : (i+1)*width] {
		dst = binary.AppendVarint(dst, v)
	}
	return dst
}

// SetRows makes the batch one selection, of rows that were appended for a metric.
func (b *Batch) SetRows(m *metric.Metric, rows []byte, t mask.Tokeniser) error {
	b.Reset()
	if len(b.Selections) != 1 {
		b.Selections = make([]Selection, 1)
	}
	s := &b.Selections[0]
	s.Metric = m

	r := wire.Reader{Buf: rows}
	for r.More() {
		// Each row has an event and a group of its own, so one number serves for both.
		n := int32(len(b.Events))
		s.Rows = append(s.Rows, Row{Event: n, Group: n})
		b.Events = append(b.Events, readEvent(&r))
		key := r.Bytes(r.Varint())
		b.groups = append(b.groups, group{digest: t.Group(key), start: len(b.keys), end: len(b.keys) + len(key)})
		b.keys = append(b.keys, key...)
		for range m.Values {
			s.Values = append(s.Values, r.Varint())
		}
	}
	return r.Err
}
