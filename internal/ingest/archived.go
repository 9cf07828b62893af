package ingest

import (
	"encoding/binary"
	"encoding/json"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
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
	// Erased marks a block of erased people's events. Their tokens hold for this period alone.
	Erased bool `json:"erased,omitempty"`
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
		e := readEvent(&r)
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

// AppendRow appends a row of a block: the event, and then each value's head and
// text. A head has the value's kind in its low three bits, and its length above them.
func AppendRow(dst []byte, e Event, values []decode.Value) []byte {
	dst = appendEvent(dst, e)
	for _, v := range values {
		head := int64(len(v.Text))<<3 | int64(v.Kind)
		dst = binary.AppendVarint(dst, head)
		dst = append(dst, v.Text...)
	}
	return dst
}

// Archiving returns a router that also fills each batch's Archived.
func (r Router) Archiving() *Router {
	kept := metric.Selector{Policy: map[string]config.Field{}}
	r.columns = []Column{}
	for _, f := range metric.UsableFields(r.dataset) {
		field := r.dataset.Fields[f.Name]
		kept.Fields = append(kept.Fields, f.Name)
		kept.Policy[f.Name] = config.Field{Type: field.Type, Mask: field.Mask}
		r.columns = append(r.columns, Column{f.Name, field.Mask})
	}
	r.firstKept = len(r.paths)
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
