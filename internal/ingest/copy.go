package ingest

import (
	"encoding/binary"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Audience gets a masked copy of each record that can be read, whether or not
// that has a person and a time.
type Audience struct {
	Name, Queue string
	Clearance   config.Class
	Filter      *metric.Selector
	Encode      func(dst []byte, record decode.Node) []byte
}

type audience struct {
	Audience
	slots []int
}

// Copies is the records of a batch that one audience gets.
type Copies struct {
	Queue   string
	Policy  int // the version that masked them
	Records int64
	Data    []byte // the records, as [Copies.Add] writes them
}

// Copy is one masked record.
type Copy struct {
	Person []byte // their token, which may be empty
	Record []byte
	From   drop.Place // where its source had it
}

// placeFollows stands where the length of the person's token would, if a record's place comes first.
const placeFollows = -1

// All yields the records.
func (c Copies) All() iter.Seq[Copy] {
	return func(yield func(Copy) bool) {
		r := wire.Reader{Buf: c.Data}
		for r.More() {
			var next Copy
			length := r.Varint()
			if length == placeFollows {
				next.From.Source = string(r.Bytes(r.Varint()))
				next.From.Line = r.Varint()
				length = r.Varint()
			}
			next.Person = r.Bytes(length)
			next.Record = r.Bytes(r.Varint())
			if !yield(next) {
				return
			}
		}
	}
}

// Add adds a record: its place if it has one, and then the person's token and the record, each after its length.
func (c *Copies) Add(next Copy) {
	if next.From.Source != "" {
		c.Data = binary.AppendVarint(c.Data, placeFollows)
		c.Data = append(binary.AppendVarint(c.Data, int64(len(next.From.Source))), next.From.Source...)
		c.Data = binary.AppendVarint(c.Data, next.From.Line)
	}
	c.Data = append(binary.AppendVarint(c.Data, int64(len(next.Person))), next.Person...)
	c.Data = append(binary.AppendVarint(c.Data, int64(len(next.Record))), next.Record...)
	c.Records++
}

// Copying returns a router that also copies records for an audience.
func (r Router) Copying(a Audience) *Router {
	r.audiences = append(slices.Clip(r.audiences), audience{a, r.slotsFor(a.Filter)})
	return &r
}

// copy adds the newest record, masked as a whole, to the copies of audience i.
func (w *Worker) copy(i int, data []byte, t int64, b *Batch, at drop.Place) {
	a := &w.audiences[i]
	if !w.passes(a, b, at) {
		return
	}
	record, _ := w.parser.Whole(data) // it has been parsed once already
	w.views[i].Apply(&record, t)
	w.scratch = a.Encode(w.scratch[:0], record)
	if !utf8.Valid(w.scratch) {
		b.Drops.Add(drop.Key{Reason: drop.BadEncoding, Metric: "export " + a.Name}, at)
		return
	}
	slot, _ := w.person()
	b.Copies[i].Add(Copy{w.policy.PersonToken(w.event.values[slot]), w.scratch, at})
}

// passes applies an audience's filter. A record that it cannot read stays out.
func (w *Worker) passes(a *audience, b *Batch, at drop.Place) bool {
	keep := w.event.filter(a)
	if w.event.failed() {
		b.Drops.Add(w.event.dropKey(a.Filter, "export "+a.Name), at)
		return false
	}
	return keep
}

// Row takes the values at the router's paths from a file that is masked column
// by column. It returns the row's time, and whether the first audience gets it.
func (w *Worker) Row(values []decode.Value, b *Batch, at drop.Place) (t int64, keep bool) {
	copy(w.event.values, values)
	t, untimed := w.mask()
	b.Records++
	if untimed != drop.None && untimed != drop.NoTime { // a column of times keeps its type, so this one cannot be redacted
		b.Drops.Add(drop.Key{Reason: drop.BadValue, Field: w.paths[1]}, at)
		return t, false
	}
	return t, w.passes(&w.audiences[0], b, at)
}
