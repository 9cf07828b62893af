package ingest

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// chunkSize is how many bytes of a stretch's rows are written, and read back, at a time.
const chunkSize = 32 << 10

// Backlog sets one metric's selected events aside on disk, sorted into stretches of event
// time, and gives them back a stretch at a time. Within a stretch they keep their order.
//
// The events are exact, so they go in a [Spool], and nothing of them outlasts the
// process. Once all have been added, different stretches may be replayed at once.
type Backlog struct {
	metric    *metric.Metric
	folder    string
	stretches []stretch // oldest first, with no gap
	spool     *Spool    // nil until a chunk is written
	err       error
}

type stretch struct {
	window.Span
	chunks    []*io.SectionReader
	unwritten []byte // the rows that follow those
}

// NewBacklog returns an empty backlog, which takes its room on the disk of a folder. It must be closed.
func NewBacklog(m *metric.Metric, stretches []window.Span, folder string) *Backlog {
	l := &Backlog{metric: m, folder: folder}
	for _, span := range stretches {
		l.stretches = append(l.stretches, stretch{Span: span})
	}
	return l
}

// Add sets aside those of the selected events that are in any stretch. A failure
// comes back from [Backlog.Replay].
func (l *Backlog) Add(b *Batch, s *Selection) {
	width := len(l.metric.Values)
	to := &stretch{}
	for i, row := range s.Rows {
		event := &b.Events[row.Event]
		if !to.Contains(event.Time) {
			at, _ := slices.BinarySearchFunc(l.stretches, event.Time, func(s stretch, t int64) int { return cmp.Compare(s.End-1, t) })
			if at == len(l.stretches) || !l.stretches[at].Contains(event.Time) {
				continue
			}
			to = &l.stretches[at]
		}
		group := b.Group(row)
		data := binary.LittleEndian.AppendUint64(to.unwritten, event.Person.Hi)
		data = binary.LittleEndian.AppendUint64(data, event.Person.Lo)
		data = binary.AppendVarint(data, event.Time-to.Start)
		data = binary.LittleEndian.AppendUint64(data, group.Digest)
		data = binary.AppendVarint(data, int64(len(group.Key)))
		data = append(data, group.Key...)
		for _, value := range s.Values[i*width : (i+1)*width] {
			data = binary.AppendVarint(data, value)
		}
		to.unwritten = data
		if len(data) >= chunkSize {
			l.write(to)
		}
	}
}

// write moves a stretch's unwritten rows to the disk.
func (l *Backlog) write(s *stretch) {
	if l.spool == nil && l.err == nil {
		l.spool, l.err = NewSpool(l.folder)
	}
	if l.err == nil {
		var chunk *io.SectionReader
		chunk, l.err = l.spool.put(s.unwritten)
		s.chunks = append(s.chunks, chunk)
	}
	s.unwritten = s.unwritten[:0]
}

// Replay gives a stage the events of one stretch, by its place among those of [NewBacklog],
// and then forgets them. The batches have the metric's selection alone.
func (l *Backlog) Replay(number int, stage Stage) error {
	if l.err != nil {
		return l.err
	}
	s := l.stretches[number]
	l.stretches[number] = stretch{Span: s.Span}
	batch := &Batch{Selections: []Selection{{Metric: l.metric}}}
	var buf []byte
	for _, chunk := range s.chunks {
		buf = slices.Grow(buf[:0], int(chunk.Size()))[:chunk.Size()]
		if _, err := io.ReadFull(chunk, buf); err != nil {
			return err
		}
		if err := s.read(buf, batch); err != nil {
			return err
		}
		stage(batch)
	}
	if err := s.read(s.unwritten, batch); err != nil {
		return err
	}
	stage(batch)
	return nil
}

// read fills a batch with some of the stretch's rows.
func (s stretch) read(data []byte, into *Batch) error {
	into.Reset()
	rows := wire.Reader{Buf: data}
	selection := &into.Selections[0]
	for rows.More() {
		var event Event
		event.Person.Hi = rows.Uint64()
		event.Person.Lo = rows.Uint64()
		event.Time = s.Start + rows.Varint()
		digest := rows.Uint64()
		key := rows.Bytes(rows.Varint())
		for range selection.Metric.Values {
			selection.Values = append(selection.Values, rows.Varint())
		}
		selection.Rows = append(selection.Rows, Row{Event: int32(len(into.Events)), Group: int32(len(into.groups))})
		into.Events = append(into.Events, event)
		into.addGroup(digest, append(into.keys, key...))
	}
	return rows.Err
}

// Close frees the disk.
func (l *Backlog) Close() error {
	if l.spool == nil {
		return nil
	}
	return l.spool.Close()
}
