package engine

import (
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/encode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/outbox"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
)

// Router returns the router for a dataset's live metrics. Take it anew for each batch.
func (e *Engine) Router(dataset string) (*ingest.Router, error) {
	d, err := e.dataset(dataset)
	if err != nil {
		return nil, err
	}
	return d.router.Load(), nil
}

// reroute makes new events go to the metrics that are live now, and not
// suspended, and to the exports of the policy in force.
func (e *Engine) reroute(d *dataset) {
	var metrics []*metric.Metric
	for _, v := range d.live {
		for i := 0; v.From != forever && i < len(v.Maskings); i++ {
			metrics = append(metrics, v.Maskings[i].metric)
		}
	}
	p := d.policy.Load()
	router := ingest.NewRouter(p, metrics, e.Now).Sampling(d.drift)
	if d.Archive != nil {
		router = router.Archiving()
	}
	for _, x := range p.Dataset.Exports {
		if filter, err := metric.NewFilter(x.Where, p.Dataset); err == nil { // checked with the configuration
			router = router.Copying(ingest.Audience{Name: x.Name, Queue: x.Queue(), Clearance: x.Clearance, Filter: filter, Encode: encode.JSON})
		}
	}
	d.router.Store(router)
}

// Drift returns the watch over a dataset's live events.
func (e *Engine) Drift(dataset string) *drift.Watch { return e.datasets[dataset].drift }

// Outbox returns the records that exports have yet to deliver.
func (e *Engine) Outbox() *outbox.Outbox { return e.outbox }

// Opener returns the private key to which a dataset's events can be encrypted.
func (e *Engine) Opener(dataset string) (*envelope.Opener, error) {
	if _, err := e.dataset(dataset); err != nil {
		return nil, err
	}
	return envelope.NewOpener(e.store.TokenKey(), dataset)
}
