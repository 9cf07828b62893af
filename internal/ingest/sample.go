package ingest

import (
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

// A Sampler looks at a few whole records, before they are masked. It has no say
// in what becomes of them.
type Sampler interface {
	// Wanted returns how many of so many records to show it now.
	Wanted(records int) int
	See(policy *mask.Policy, record decode.Node)
}

// Sampling returns a router that also shows records to a sampler.
func (r Router) Sampling(s Sampler) *Router {
	r.sampler = s
	return &r
}

// sample shows the sampler evenly spaced records, from the newest back.
func (w *Worker) sample(records []decode.Record) {
	if w.sampler == nil {
		return
	}
	wanted := w.sampler.Wanted(len(records))
	for i := range wanted {
		record := &records[len(records)-1-i*len(records)/wanted]
		if record.Fault != drop.None {
			continue
		}
		if whole, reason := w.parser.Whole(record.Data); reason == drop.None {
			w.sampler.See(w.policy, whole)
		}
	}
}
