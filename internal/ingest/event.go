package ingest

import (
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/metric/formula"
)

// event gives formulas the masked fields of one record.
type event struct {
	formula.Event
	values  []decode.Value // one for each of the router's paths
	decimal decode.Decimal

	forMetrics []reading // all that any metric may ask of an event
	term       string    // the label or value that is being worked out, to name in a drop
}

// reading is the views that are wanted of the value in one slot.
type reading struct {
	slot  int
	views formula.Views
}

// plan works out what a router's metrics need of each event.
func (e *event) plan(r *Router) {
	e.Fields = make([]formula.Field, len(r.paths))
	for slot, field := range r.fields {
		e.Fields[slot].IsNumber = field.Type == config.TypeNumber
	}

	wanted := make([]formula.Views, len(r.paths))
	for _, rt := range r.routes {
		for i, slot := range rt.slots {
			wanted[slot] |= rt.Views[i]
		}
	}
	for slot, views := range wanted {
		if views != 0 {
			e.forMetrics = append(e.forMetrics, reading{slot, views})
		}
	}
}

// read converts the newest record's values. It does so before any formula runs,
// and whether or not one will come to ask: a value that is long or awkward then
// costs the same whatever an analyst's conditions make of the event.
func (e *event) read(readings []reading) {
	for _, r := range readings {
		e.Fields[r.slot].Read(e.values[r.slot], e.decimal, r.views)
	}
}

// filter returns what an audience's filter makes of the newest record. That
// means nothing if the event has then failed.
func (e *event) filter(a *audience) bool {
	for i, slot := range a.slots {
		e.Fields[slot].Read(e.values[slot], e.decimal, a.Filter.Views[i])
	}
	e.begin(a.slots)
	return a.Filter.Where == nil || a.Filter.Where(&e.Event)
}

// begin turns to the formulas of a selector whose fields are in the given slots.
func (e *event) begin(slots []int) {
	e.Begin(slots)
	e.term = ""
}

func (e *event) failed() bool { return e.Fault.Reason != drop.None }

// dropKey says why a selector could not use the event.
func (e *event) dropKey(s *metric.Selector, lostBy string) drop.Key {
	key := drop.Key{Reason: e.Fault.Reason, Field: e.term, Metric: lostBy}
	if e.Fault.Field != formula.NoField {
		key.Field = s.Fields[e.Fault.Field]
	}
	return key
}
