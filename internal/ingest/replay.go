package ingest

import (
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

// replay is how a worker reads the blocks that have one header.
type replay struct {
	header []byte
	erased bool
	stored []decode.Value
	fills  []fill
}

// fill copies a column into a slot, through a mask unless that is nil.
type fill struct {
	slot, column int
	mask         mask.Masker
}

// prepare matches the fields that are wanted to a block's columns. A value that
// was kept in the clear takes the mask that it has been given since. One that
// was kept under another mask is missing, unless the field now has none. The
// archive has the tokens that exports have, which must not show as labels.
func (w *Worker) prepare(block Block) error {
	if w.replay.header != nil && slices.Equal(w.replay.header, block.Header) {
		return nil
	}
	layout, err := block.Layout()
	if err != nil {
		return err
	}
	w.replay = replay{header: slices.Clone(block.Header), erased: layout.Erased, stored: make([]decode.Value, len(layout.Columns))}
	w.event.decimal = layout.Decimal
	clear(w.event.values)
	for slot := w.firstUsed; slot < len(w.paths); slot++ {
		column := slices.IndexFunc(layout.Columns, func(c Column) bool { return c.Name == w.paths[slot] })
		if column < 0 {
			continue
		}
		if masker, usable := w.remask(slot, layout.Columns[column].Mask); usable {
			w.replay.fills = append(w.replay.fills, fill{slot, column, masker})
		}
	}
	return nil
}

// remask returns what turns a value that was kept under a mask into what a slot
// wants, or nil if it needs nothing. It reports false if nothing can.
func (w *Worker) remask(slot int, kept config.Mask) (masker mask.Masker, usable bool) {
	wanted := w.fields[slot].Mask
	switch {
	case kept.Kind == "":
		return w.policy.Masker(w.paths[slot], wanted), true
	case kept.Kind == config.MaskToken && (wanted.Equal(mask.LabelToken) || wanted.Kind == ""):
		return w.policy.Relabel, true
	default:
		return nil, kept.Equal(wanted) || wanted.Kind == ""
	}
}

// eachArchived calls use for each event of a block, once its values are in place.
func (w *Worker) eachArchived(block Block, use func(Event)) error {
	if err := w.prepare(block); err != nil {
		return err
	}
	return block.Each(w.replay.stored, func(e Event) {
		for _, s := range w.replay.fills {
			value := w.replay.stored[s.column]
			if s.mask != nil && !value.IsNested() {
				value = s.mask(value, e.Time)
			}
			w.event.values[s.slot] = value
		}
		w.event.Time = e.Time
		use(e)
	})
}

// Reroute routes the events of another router's batch, from its archived block.
func (r *Router) Reroute(b *Batch) *Batch {
	again := r.NewBatch()
	_ = r.NewWorker(nil, "", "").replayBlock(b.Archived, again) // it was written a moment ago
	return again
}

// replayBlock adds a block's events to an empty batch.
func (w *Worker) replayBlock(block Block, b *Batch) error {
	const usualRow = 32 // bytes
	w.tokeniser.begin(b, len(block.Rows)/usualRow, false)
	defer w.tokeniser.finish(b)
	return w.eachArchived(block, func(e Event) {
		b.Erased = w.replay.erased
		if w.within.Contains(e.Time) {
			b.Events = append(b.Events, e)
			w.offer(b)
		}
	})
}

// Matching calls found for each event of a block that the first audience's filter
// keeps, or cannot read.
func (w *Worker) Matching(block Block, found func(Event)) error {
	return w.eachArchived(block, func(event Event) {
		if w.event.filter(&w.audiences[0]) || w.event.failed() {
			found(event)
		}
	})
}
