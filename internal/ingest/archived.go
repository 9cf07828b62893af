package ingest

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/drop"
	"github.com/noisefloor-dp/noisefloor/internal/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/wire"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Block is events as the archive keeps them: person tokens, times, and the
// masked values of the fields that metrics may use.
type Block struct {
	Header []byte // its Layout, as JSON
	Rows   []byte
}

// Layout says what the values of a block's rows are.
type Layout struct {
	Decimal decode.Decimal `json:"decimal,omitempty"`
	Columns []Column       `json:"columns"`
}

// Column is a field, and the mask that its values have been through.
type Column struct {
	Name string      `json:"name"`
	Mask config.Mask `json:"mask,omitzero"`
}

// Encode returns the layout as a block's header.
func (l Layout) Encode() []byte {
	header, _ := json.Marshal(l) // of strings and whole numbers
	return header
}

// Layout reads the block's header.
func (b Block) Layout() (l Layout, err error) {
	if json.Unmarshal(b.Header, &l) != nil {
		return l, wire.ErrDamaged
	}
	return l, nil
}

// Each calls use for each row, once values, which has room for each column, is filled.
func (b Block) Each(values []decode.Value, use func(Event)) error {
	r := wire.Reader{Buf: b.Rows}
	for r.More() {
		e := Event{window.Person{Hi: r.Uint64(), Lo: r.Uint64()}, r.Varint()}
		for i := range values {
			head := r.Varint()
			values[i] = decode.Value{Kind: decode.Kind(head & 7), Text: r.Bytes(head >> 3)}
		}
		if r.Err == nil {
			use(e)
		}
	}
	return r.Err
}

// AppendRow appends a row of a block.
func AppendRow(dst []byte, e Event, values []decode.Value) []byte {
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, e.Person.Hi), e.Person.Lo)
	dst = binary.AppendVarint(dst, e.Time)
	for _, v := range values {
		dst = append(binary.AppendVarint(dst, int64(len(v.Text))<<3|int64(v.Kind)), v.Text...)
	}
	return dst
}

// Archiving returns a router that also fills each batch's Archived.
func (r Router) Archiving() *Router {
	kept := metric.Selector{Policy: map[string]config.Field{}}
	r.columns = []Column{}
	for _, f := range metric.UsableFields(r.dataset) {
		field := r.dataset.Fields[f.Name]
		kept.Fields, kept.Policy[f.Name] = append(kept.Fields, f.Name), config.Field{Type: field.Type, Mask: field.Mask}
		r.columns = append(r.columns, Column{f.Name, field.Mask})
	}
	r.columnSlots = r.slotsFor(&kept)
	return &r
}

// archive adds the newest event to the batch's block.
func (w *Worker) archive(b *Batch) {
	w.row = w.row[:0]
	for _, slot := range w.columnSlots {
		w.row = append(w.row, w.event.values[slot])
	}
	b.Archived.Header = w.header
	b.Archived.Rows = AppendRow(b.Archived.Rows, b.Events[len(b.Events)-1], w.row)
	b.RowEnds = append(b.RowEnds, len(b.Archived.Rows))
}

// replay is how a worker reads the blocks that have one header.
type replay struct {
	header  []byte
	stored  []decode.Value
	sources []source
}

// source fills a slot from a column.
type source struct {
	slot, column int
	mask         mask.Masker
}

// prepare matches the fields that are wanted to a block's columns. A value that
// was kept in the clear takes the mask that it has been given since. One that
// was kept under another mask is missing, unless the field now has none.
func (w *Worker) prepare(block Block) error {
	if w.replay.header != nil && slices.Equal(w.replay.header, block.Header) {
		return nil
	}
	layout, err := block.Layout()
	if err != nil {
		return err
	}
	w.replay = replay{header: slices.Clone(block.Header), stored: make([]decode.Value, len(layout.Columns))}
	w.event.decimal = layout.Decimal
	clear(w.event.values)
	for slot := w.firstUsed; slot < len(w.paths); slot++ {
		wanted := w.fields[slot].Mask
		switch i := slices.IndexFunc(layout.Columns, func(c Column) bool { return c.Name == w.paths[slot] }); {
		case i < 0:
		case layout.Columns[i].Mask.Kind == "":
			w.replay.sources = append(w.replay.sources, source{slot, i, w.policy.Masker(w.paths[slot], wanted)})
		case layout.Columns[i].Mask.Equal(wanted) || wanted.Kind == "":
			w.replay.sources = append(w.replay.sources, source{slot, i, nil})
		}
	}
	return nil
}

// eachArchived calls use for each event of a block, once its values are in place.
func (w *Worker) eachArchived(block Block, use func(Event)) error {
	if err := w.prepare(block); err != nil {
		return err
	}
	return block.Each(w.replay.stored, func(e Event) {
		for _, s := range w.replay.sources {
			if w.event.values[s.slot] = w.replay.stored[s.column]; s.mask != nil {
				w.event.values[s.slot] = s.mask(w.event.values[s.slot], e.Time)
			}
		}
		use(e)
	})
}

// Reroute routes the events of another router's batch, from its archived block.
func (r *Router) Reroute(b *Batch) *Batch {
	again := r.NewBatch()
	_ = r.NewWorker(nil, "", "").replayBlock(b.Archived, again) // it was written a moment ago
	return again
}

// replayBlock adds a block's events to a batch.
func (w *Worker) replayBlock(block Block, b *Batch) error {
	return w.eachArchived(block, func(e Event) {
		if w.within.Contains(e.Time) {
			b.Events = append(b.Events, e)
			w.offer(b, drop.Place{})
		}
	})
}

// Matching calls found for each event of a block that the first audience's filter
// keeps, or cannot read.
func (w *Worker) Matching(block Block, found func(Event)) error {
	a, e := &w.audiences[0], &w.event
	return w.eachArchived(block, func(event Event) {
		if e.slots, e.fault = a.slots, drop.None; a.Filter.Where(e) || e.fault != drop.None {
			found(event)
		}
	})
}
