package sharded

import (
	"encoding/binary"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Increments is what a shard's people have added to some cells of one scope. It
// is exact, and as secret as allowances are.
type Increments struct {
	Table string
	Part  []byte // the scope, and for each cell: its window's start, its group, and the sum of its increments

	Step  ErasureStep // if it is not empty, Part is as that says
	Shard int32       // that sent it; only the releaser sets this
}

// encoder is a receiver that writes increments as parts, each within one scope.
type encoder struct {
	scopes  window.Grid
	emit    func(scope window.Span, part []byte)
	writers map[window.Span]*wire.Writer // by scope

	lastWindow window.Span
	lastWriter *wire.Writer
}

func (e *encoder) Add(w window.Span, group []byte, increment []int64) {
	if w != e.lastWindow {
		e.lastWindow = w
		e.lastWriter = e.writerFor(e.scopes.At(w.Start))
	}
	out := e.lastWriter
	out.Buf = binary.AppendVarint(out.Buf, w.Start)
	out.Buf = binary.AppendVarint(out.Buf, int64(len(group)))
	out.Buf = append(out.Buf, group...)
	for _, v := range increment {
		out.Buf = binary.AppendVarint(out.Buf, v)
	}
	out.Cut()
}

func (e *encoder) writerFor(scope window.Span) *wire.Writer {
	if e.writers[scope] == nil {
		e.writers[scope] = &wire.Writer{Emit: func(cells []byte) {
			part := binary.AppendVarint(nil, scope.Start)
			part = binary.AppendVarint(part, scope.End)
			e.emit(scope, append(part, cells...))
		}}
	}
	return e.writers[scope]
}

// encode emits some combined increments, and leaves them empty.
func encode(m *metric.Metric, c *bound.Combined, emit func(scope window.Span, part []byte)) {
	e := &encoder{scopes: m.Scopes, emit: emit, writers: map[window.Span]*wire.Writer{}}
	c.MoveTo(e)
	for _, out := range e.writers {
		out.Flush()
	}
}

// Each calls use for each cell, and reports whether all of them fit the metric.
// use must keep neither the group nor the increment.
func (in Increments) Each(m *metric.Metric, use func(w window.Span, group []byte, increment []int64)) (fits bool) {
	r := wire.Reader{Buf: in.Part}
	scope := window.Span{Start: r.Varint(), End: r.Varint()}
	if m.Scopes.At(scope.Start) != scope { // as when a worker has other rules for the zone
		return false
	}
	var w window.Span
	increment := make([]int64, m.Width())
	for r.More() {
		start := r.Varint()
		group := r.Bytes(r.Varint())
		for i := range increment {
			increment[i] = r.Varint()
		}
		if !w.Contains(start) {
			w = m.Windows.At(start)
		}
		if r.Err != nil || w.Start != start || !scope.Contains(start) {
			return false
		}
		use(w, group, increment)
	}
	return true
}
