package ingest

import (
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// watchArrays makes a router that is still being made fill each batch's InArrays.
//
// It watches every field that a metric could read, whether or not one does, so
// a sender can be shown the result and learn nothing of the metrics.
func (r *Router) watchArrays() {
	var watched metric.Selector
	for _, field := range metric.UsableFields(r.dataset) {
		_, expected := r.dataset.ArrayIn(field.Name) // such a field is listed for masks, and no metric may read it
		if !expected && strings.ContainsAny(field.Name, ".[") {
			watched.Fields = append(watched.Fields, field.Name)
		}
	}
	r.watchedSlots = r.slotsFor(&watched)
}

// noteArrays counts the watched fields of the newest event that lead into arrays.
func (w *Worker) noteArrays(b *Batch, at drop.Place) {
	for _, slot := range w.watchedSlots {
		if w.event.values[slot].Kind == decode.InArray {
			b.InArrays.Add(drop.Key{Reason: drop.IntoArray, Field: w.paths[slot]}, at)
		}
	}
}
