package sharded

import (
	"encoding/binary"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Erasure tells each shard to erase some people, once, and then to count who is left.
// It does not list them, so it can stay in Kafka.
//
// The count is for the rule of k. A cell knows only whether it has had enough people,
// and one shard cannot say how many the others have in it.
type Erasure struct {
	ID      string `json:"id"`
	Time    int64  `json:"time"`
	Recount string `json:"recount"` // a new one is asked for if answers may have been missed
}

// ErasureStep says what a part of a shard's answer to an [Erasure] holds.
type ErasureStep string

// The steps, in the order in which a shard sends them.
const (
	Dropped   ErasureStep = "dropped"   // how many cells the people's events were waiting in
	Undos     ErasureStep = "undos"     // what takes their increments back
	Heads     ErasureStep = "heads"     // the recount's id, and how many people some cells have
	Recounted ErasureStep = "recounted" // the recount's id alone, after all its parts; it has no table
)

// People is a list of people's tokens, as it is stored and given to workers.
type People []byte

// Append adds a person.
func (list People) Append(p window.Person) People {
	list = binary.LittleEndian.AppendUint64(list, p.Hi)
	return binary.LittleEndian.AppendUint64(list, p.Lo)
}

// Of returns those who belong to one of so many shards.
func (list People) Of(shard, shards int) (people []window.Person) {
	for r := (wire.Reader{Buf: list}); r.More(); {
		p := window.Person{Hi: r.Uint64(), Lo: r.Uint64()}
		if Of(p, shards) == shard {
			people = append(people, p)
		}
	}
	return people
}

// Of returns a person's shard. The token alone picks it, so all of their events meet one allowance.
func Of(p window.Person, shards int) int { return int(p.Lo % uint64(shards)) }

// Erase takes people out of every table, and blocks them until each open scope
// ends. It does nothing if the shard has had this erasure. metrics holds each route's.
func (s *Shard) Erase(e Erasure, people []window.Person, metrics map[string]*metric.Metric, out Output) {
	if s.Erased == e.ID {
		return
	}
	s.Erased = e.ID
	s.send(out) // the releaser must have a cell before it can take anyone out of it
	for _, t := range s.Tables {
		if t.Lost || len(people) == 0 {
			continue
		}
		t.startFrom(metrics)
		if t.allowances != nil {
			t.erase(people, e.Time, out)
		}
	}
}

func (t *heldTable) erase(people []window.Person, now int64, out Output) {
	if t.Open.Contains(now) { // so that they are blocked in it, even if it has no event yet
		t.allowances.Open(now)
	}
	for _, ids := range t.ids {
		ids.Erase(people)
	}
	if t.metric.Plan.Waits() {
		cells := t.allowances.EraseWaiting(people, t.Closed)
		t.allowances.RewriteKept(t.places(out))
		t.sendStep(out, Dropped, binary.AppendVarint(nil, int64(cells)))
		return
	}

	w := wire.Writer{Emit: func(part []byte) { t.sendStep(out, Undos, part) }}
	for _, u := range t.allowances.Erase(people) {
		w.Buf = binary.LittleEndian.AppendUint64(w.Buf, uint64(u.Cell))
		w.Buf = binary.AppendVarint(w.Buf, u.Step.Start)
		w.Buf = binary.AppendVarint(w.Buf, u.Step.End)
		w.Buf = binary.AppendVarint(w.Buf, int64(len(u.Increment)))
		for _, v := range u.Increment {
			w.Buf = binary.AppendVarint(w.Buf, v)
		}
		w.Cut()
	}
	w.Flush()
}

// sendStep seals a part under the key of the table's oldest open scope, which is the first to be destroyed.
func (t *heldTable) sendStep(out Output, step ErasureStep, part []byte) {
	out.Send(t.metric.Scopes.At(t.Open.Start), Increments{Table: t.Name, Part: part, Step: step})
}

// NeedsRecount reports whether a metric's cells count people as increments come. Waiting
// events have reached no cell yet, and a running total keeps a count for each step.
func NeedsRecount(m *metric.Metric) bool { return !m.Plan.Waits() && m.Steps == 0 }

// Recount sends how many people the shard has in each cell, unless it has answered this recount.
func (s *Shard) Recount(e Erasure, out Output) {
	if s.Recounted == e.Recount {
		return
	}
	s.Recounted = e.Recount
	s.send(out) // the releaser adds to these counts whatever comes after them
	for _, t := range s.Tables {
		if t.allowances == nil || !NeedsRecount(t.metric) {
			continue
		}
		w := wire.Writer{Emit: func(cells []byte) { t.sendStep(out, Heads, append([]byte(e.Recount), cells...)) }}
		for cell, heads := range t.allowances.Heads() {
			w.Buf = binary.LittleEndian.AppendUint64(w.Buf, uint64(cell))
			w.Buf = binary.AppendVarint(w.Buf, heads)
			w.Cut()
		}
		w.Flush()
	}
	out.Send(window.Span{}, Increments{Part: []byte(e.Recount), Step: Recounted})
}

// CellsDropped reads a part of the step [Dropped].
func (in Increments) CellsDropped() int {
	cells, _ := binary.Varint(in.Part)
	return int(cells)
}

// ReadUndos reads a part of the step [Undos]. None says who is left.
func (in Increments) ReadUndos() (undos []bound.Undo) {
	for r := (wire.Reader{Buf: in.Part}); r.More(); {
		u := bound.Undo{Cell: window.Cell(r.Uint64()), Step: window.Span{Start: r.Varint(), End: r.Varint()}}
		for n := r.Varint(); n > 0 && r.Err == nil; n-- {
			u.Increment = append(u.Increment, r.Varint())
		}
		undos = append(undos, u)
	}
	return undos
}

// AddHeads adds a part of the step [Heads] to some counts, if it answers the recount with this id.
func (in Increments) AddHeads(recount string, heads map[window.Cell]int64) {
	r := wire.Reader{Buf: in.Part}
	if string(r.Bytes(int64(len(recount)))) != recount {
		return
	}
	for r.More() {
		cell := window.Cell(r.Uint64())
		heads[cell] += r.Varint()
	}
}
