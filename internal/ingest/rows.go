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

// idFollows stands where the length of a row's key would, if the row has an event's id first.
const idFollows = -1

// AppendRow appends all that a metric takes of one event, for another process
// to read with [Batch.SetRows].
func (b *Batch) AppendRow(dst []byte, s *Selection, i int) []byte {
	row := s.Rows[i]
	key := b.Key(row)
	dst = appendEvent(dst, b.Events[row.Event])
	if len(b.Origins) > 0 && b.Origins[row.Event].ID != 0 {
		dst = binary.AppendVarint(dst, idFollows)
		dst = binary.LittleEndian.AppendUint64(dst, b.Origins[row.Event].ownID())
	}
	dst = binary.AppendVarint(dst, int64(len(key)))
	dst = append(dst, key...)
	width := len(s.Metric.Values)
	for _, v := range s.Values[i*width : (i+1)*width] {
		dst = binary.AppendVarint(dst, v)
	}
	return dst
}

// ownID tells an event from the others of its record too. Rows travel apart, so each is remembered by itself.
func (o Origin) ownID() uint64 {
	return o.ID + 2*uint64(o.Element) // it stays odd, and so is never 0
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
		var origin Origin
		length := r.Varint()
		if length == idFollows {
			origin.ID = r.Uint64()
			length = r.Varint()
		}
		b.Origins = append(b.Origins, origin)
		key := r.Bytes(length)
		b.groups = append(b.groups, group{digest: t.Group(key), start: len(b.keys), end: len(b.keys) + len(key)})
		b.keys = append(b.keys, key...)
		for range m.Values {
			s.Values = append(s.Values, r.Varint())
		}
	}
	return r.Err
}
