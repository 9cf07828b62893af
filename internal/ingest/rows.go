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
	event, key, width := b.Events[s.Rows[i].Event], b.Key(s.Rows[i]), len(s.Metric.Values)
	dst = appendEvent(dst, event)
	dst = append(binary.AppendVarint(dst, int64(len(key))), key...)
	for _, v := range s.Values[i*width : (i+1)*width] {
		dst = binary.AppendVarint(dst, v)
	}
	return dst
}

// SetRows makes the batch one selection, of rows that were appended for a metric.
func (b *Batch) SetRows(m *metric.Metric, rows []byte, t mask.Tokeniser) error {
	if b.Reset(); len(b.Selections) != 1 {
		b.Selections = make([]Selection, 1)
	}
	s, r := &b.Selections[0], wire.Reader{Buf: rows}
	for s.Metric = m; r.More(); {
		n := int32(len(b.Events))
		b.Events = append(b.Events, readEvent(&r))
		key := r.Bytes(r.Varint())
		b.groups = append(b.groups, group{t.Group(key), len(b.keys), len(b.keys) + len(key)})
		b.keys, s.Rows = append(b.keys, key...), append(s.Rows, Row{n, n})
		for range m.Values {
			s.Values = append(s.Values, r.Varint())
		}
	}
	return r.Err
}
