package engine

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Increments is what a shard's people have added to some cells of one scope. It
// is exact, and as secret as allowances are.
type Increments struct {
	Table string
	Part  []byte // the scope, and for each cell: its window's start, its group, and the sum of its increments
}

// combined adds up one window's increments on a shard, until they are sent.
type combined struct {
	index  map[string]int // in totals
	totals []int64
}

func (c *combined) add(group []byte, increment []int64) {
	at, ok := c.index[string(group)]
	if !ok {
		c.index[string(group)], c.totals = len(c.totals), append(c.totals, increment...)
		return
	}
	for i, v := range increment {
		c.totals[at+i] += v
	}
}

// sendCombined emits the increments since it was last called.
func (j *job) sendCombined(emit func(scope window.Span, part []byte)) {
	writers := map[*scope]*wire.Writer{}
	for start, w := range j.windows {
		if writers[w.scope] == nil {
			writers[w.scope] = &wire.Writer{Emit: func(cells []byte) {
				emit(w.scope.Span, append(binary.AppendVarint(binary.AppendVarint(nil, w.scope.Start), w.scope.End), cells...))
			}}
		}
		out := writers[w.scope]
		for group, at := range w.combined.index {
			out.Buf = binary.AppendVarint(out.Buf, start)
			out.Buf = append(binary.AppendVarint(out.Buf, int64(len(group))), group...)
			for _, v := range w.combined.totals[at : at+len(j.increment)] {
				out.Buf = binary.AppendVarint(out.Buf, v)
			}
			out.Cut()
		}
		j.forgetWindow(start)
	}
	for _, out := range writers {
		out.Flush()
	}
}

// eachCombined reads what sendCombined emitted, a cell at a time, into
// j.increment. It reports whether all of it fits the metric.
func (j *job) eachCombined(part []byte, each func(w window.Span, group []byte)) bool {
	r := wire.Reader{Buf: part}
	span, scope := window.Span{}, window.Span{Start: r.Varint(), End: r.Varint()}
	if j.metric.Scopes.At(scope.Start) != scope { // as when a worker has other rules for the zone
		return false
	}
	for r.More() {
		start, group := r.Varint(), r.Bytes(r.Varint())
		for i := range j.increment {
			j.increment[i] = r.Varint()
		}
		if !span.Contains(start) {
			span = j.metric.Windows.At(start)
		}
		if r.Err != nil || span.Start != start || !scope.Contains(start) {
			return false
		}
		each(span, group)
	}
	return true
}

// addCombined adds increments to the windows that share time with open.
func (j *job) addCombined(part []byte, open window.Span) {
	j.eachCombined(part, func(w window.Span, group []byte) {
		if shared := overlap(w, open); shared.Start >= shared.End {
			return
		}
		if j.last.Span != w {
			j.last = j.windowAt(w.Start)
		}
		j.last.add(group, j.increment)
	})
}

// Combine takes increments from the shards, with the position that follows them.
// The next commit stores both. Those of a table that has ended are passed over.
//
// It returns the tables whose increments do not fit their metric. If there are
// any it has taken nothing; lose those, and call it again.
func (e *Engine) Combine(dataset string, all []Increments, position json.RawMessage) (unfit []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	d := e.datasets[dataset]
	for _, in := range all {
		if v, _ := d.owner(in.Table); v != nil && !v.job.eachCombined(in.Part, func(window.Span, []byte) {}) {
			unfit = append(unfit, in.Table)
		}
	}
	if unfit != nil {
		return unfit
	}
	for _, in := range all {
		if v, l := d.owner(in.Table); v != nil {
			v.job.addCombined(in.Part, overlap(l.Span, v.open()))
			v.changed = true
		}
	}
	e.added++
	d.position, d.positionMoved = position, true
	return nil
}

// owner returns the live version that has a table.
func (d *dataset) owner(table string) (*version, life) {
	for _, v := range d.live {
		for _, l := range v.lives() {
			if l.Name == table {
				return v, l
			}
		}
	}
	return nil, life{}
}

// Lose gives up the open windows of the versions that have some tables, because
// a shard's allowances or increments are gone. If tables is nil, it is all of them.
func (e *Engine) Lose(dataset string, tables []string, why string) error {
	d := e.datasets[dataset]
	return e.commit(func(b *store.Batch) error {
		for _, v := range d.live {
			if tables == nil || slices.ContainsFunc(v.lives(), func(l life) bool { return slices.Contains(tables, l.Name) }) {
				what := e.lose(b, v, v.Closed)
				e.Log.Error(what, "why", why)
				e.audit.Add(b, audit.Record{Principal: audit.System, Action: "recover", Dataset: dataset, Target: v.name(), Detail: "Found: " + why + ". " + what})
			}
		}
		return nil
	})
}
