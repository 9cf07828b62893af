package ingest

import (
	"bytes"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/repeat"
	"github.com/noisefloor-dp/noisefloor/window"
)

// eventID returns a keyed digest of the newest record's id, or 0 if it has none.
// A placeholder such as "undefined" is none, or it would make repeats of different events.
func (w *Worker) eventID() uint64 {
	if w.dataset.EventID == "" {
		return 0
	}
	value := w.event.values[w.firstUsed-1]
	if mask.PersonID(value) == nil {
		return 0
	}
	// It is taken as it was written: ids such as 1.10 and 1.1 are different ones.
	return w.tokeniser.Group(bytes.TrimSpace(value.Text)) | 1
}

// LeaveOutRepeats takes from the metrics and the archive each record whose person
// has had its id before. tableOf returns the ids of an event's period, or nil if none are kept.
//
// The batch's Events stay whole. What a sender is told follows from those, and so
// does not show what anyone has sent before.
func (b *Batch) LeaveOutRepeats(tableOf func(Event) *repeat.Table) {
	var gone []bool // for each event, once any is
	isRepeat := false
	for i, source := range b.Origins {
		if source.Element == 0 { // the other elements go with their record's first
			isRepeat = false
			if source.ID != 0 {
				table := tableOf(b.Events[i])
				isRepeat = table != nil && table.Seen(b.Events[i].Person, source.ID)
			}
			if isRepeat {
				b.repeats++
			}
		}
		if isRepeat && gone == nil {
			gone = make([]bool, len(b.Events))
		}
		if isRepeat {
			gone[i] = true
		}
	}
	if gone != nil {
		b.Drops.AddMany(drop.Key{Reason: drop.Repeated}, b.repeats)
		b.leaveOut(gone)
	}
}

// LeaveOut takes some events from the metrics and the archive.
func (b *Batch) LeaveOut(unwanted func(Event) bool) {
	if !slices.ContainsFunc(b.Events, unwanted) {
		return
	}
	gone := make([]bool, len(b.Events))
	for i, event := range b.Events {
		gone[i] = unwanted(event)
	}
	b.leaveOut(gone)
}

// leaveOut takes some events from the selections, however those are kept, and from the archived block.
func (b *Batch) leaveOut(gone []bool) {
	b.deselect(func(event int32) bool { return gone[event] })
	if reselect := b.reselect; reselect != nil {
		b.reselect = func(use Stage) error {
			rest := gone
			return reselect(func(chunk *Batch) {
				chunk.deselect(func(event int32) bool { return rest[event] })
				rest = rest[len(chunk.Events):]
				use(chunk)
			})
		}
	}

	// An event that is gone keeps its place in RowEnds, with a row of no length.
	rows := b.Archived.Rows[:0]
	start := 0
	for i, end := range b.RowEnds {
		if !gone[i] {
			rows = append(rows, b.Archived.Rows[start:end]...)
		}
		b.RowEnds[i] = len(rows)
		start = end
	}
	b.Archived.Rows = rows
}

// withoutRepeats puts before some stages one that leaves out the repeats within one input.
func (r *Router) withoutRepeats(stages []Stage) []Stage {
	if r.dataset.EventID == "" {
		return stages
	}
	periods := r.dataset.PeriodsOrDays()
	tables := map[int64]*repeat.Table{}
	var period window.Span
	tableOf := func(e Event) *repeat.Table {
		if !period.Contains(e.Time) {
			period = periods.At(e.Time)
		}
		if tables[period.Start] == nil {
			tables[period.Start] = &repeat.Table{}
		}
		return tables[period.Start]
	}
	return slices.Insert(stages, 0, func(b *Batch) { b.LeaveOutRepeats(tableOf) })
}
