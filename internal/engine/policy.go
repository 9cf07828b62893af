package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/encode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// policyRecord is what a policy's version stands for.
type policyRecord struct {
	Version int                     `json:"version"`
	Fields  map[string]config.Field `json:"fields"`
	Rest    string                  `json:"rest"` // its exports and discovery rules
}

// Policy returns the policy in force.
func (d *Dataset) Policy() *mask.Policy { return d.policy.Load() }

// setPolicy puts a configuration's policy in force. If it is a new one, the next
// commit stores and audits that.
func (d *Dataset) setPolicy(c *config.Config) {
	settings := c.Dataset(d.Name)
	was := d.policyRecord
	now := policyRecord{was.Version, settings.Fields, restOf(c, settings)}

	changed := changedFields(was.Fields, now.Fields)
	if len(changed) > 0 || now.Rest != was.Rest {
		now.Version++
		d.policyRecord = now
		d.policyChange = &audit.Record{
			Principal: audit.Configuration,
			Action:    "policy.change",
			Dataset:   d.Name,
			Target:    fmt.Sprint("policy v", now.Version),
			Fields:    changed,
		}
	}
	if now.Rest != was.Rest {
		for _, x := range settings.Exports {
			d.policyChange.Detail += fmt.Sprintf("export %s: %s to %s at %v. ", x.Name, x.Clearance, x.Topic, x.Brokers)
		}
	}

	p := mask.NewPolicy(settings, d.engine.Store.TokenKey(), c.Discovery.Finder())
	p.Version = now.Version
	p.Tokeniser = d.tokeniser
	d.policy.Store(p)
}

// auditPolicy stores and audits a new policy, if there is one.
func (d *Dataset) auditPolicy(b *store.Batch) {
	if d.policyChange != nil {
		b.Put(policyKey+d.Name, d.policyRecord)
		d.engine.Audit.Add(b, *d.policyChange)
		d.policyChange = nil
	}
}

func restOf(c *config.Config, d *config.Dataset) string {
	rest := []any{c.Discovery}
	for _, x := range d.Exports {
		rest = append(rest, x.Name, x.Clearance, x.Where, x.Topic, x.Brokers)
	}
	text, _ := json.Marshal(rest) // of strings
	return string(text)
}

// changedFields returns, in order, the fields that were added, removed or changed.
func changedFields(was, now map[string]config.Field) []string {
	changed := map[string]bool{}
	for _, fields := range []map[string]config.Field{was, now} {
		for name := range fields {
			if !reflect.DeepEqual(was[name], now[name]) {
				changed[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

// Reload puts another configuration's policy in force, all at one cut. That
// configuration must have passed [metric.CompileAll].
func (e *Engine) Reload(next *config.Config) error {
	return e.commitAll(func(b *store.Batch) error {
		c := e.Config().WithPolicyOf(next)
		e.config.Store(c)
		for _, d := range e.datasets {
			d.setPolicy(c)
		}
		e.followPolicy(b)
		return nil
	})
}

// followPolicy brings the running metrics and exports into line with the policy.
func (e *Engine) followPolicy(b *store.Batch) {
	for _, d := range e.datasets {
		d.followPolicy(b)
	}
	for dataset := range e.Outbox.Discard(b, e.hasQueue) {
		e.Audit.Add(b, audit.Record{Principal: audit.Configuration, Action: "export", Dataset: dataset, Result: audit.Failed, Detail: "undelivered records were discarded"})
	}
}

func (d *Dataset) followPolicy(b *store.Batch) {
	for _, l := range slices.Clone(d.live) {
		m, mistake := metric.Recompile(l.Definition, d.Policy().Dataset, l.Terms)
		switch {
		case mistake != nil:
			d.engine.Log.Warn("a metric has ended, because the policy no longer allows it", "metric", l.Name(), "why", mistake)
			d.engine.endByConfiguration(b, l.Version)
		case l.NeedsRemask(m):
			d.destroy(b, l, l.Remask(m, d.reached()))
			l.Save(b)
		}
	}
	d.reroute()
}

func (e *Engine) hasQueue(dataset, queue string) bool {
	d := e.Config().Dataset(dataset)
	return d != nil && slices.ContainsFunc(d.Exports, func(x config.Export) bool { return x.Queue() == queue })
}

// checkPolicy refuses a metric that was compiled just before the policy changed.
func (d *Dataset) checkPolicy(m *metric.Metric) error {
	for _, name := range m.Fields {
		if !reflect.DeepEqual(m.Dataset.Fields[name], d.Policy().Dataset.Fields[name]) {
			return config.Errorf("", "the policy for the field %q has just changed; send this again", name)
		}
	}
	return nil
}

// reroute makes new events go to the metrics that are live now, and not
// suspended, and to the exports of the policy in force.
func (d *Dataset) reroute() {
	var metrics []*metric.Metric
	for _, l := range d.live {
		if l.Suspended() {
			continue
		}
		for _, masking := range l.Maskings {
			metrics = append(metrics, masking.Metric)
		}
	}
	p := d.Policy()
	router := ingest.NewRouter(p, metrics, d.engine.Now).Sampling(d.Drift)
	if d.settings.Archive != nil {
		router = router.Archiving()
	}
	for _, x := range p.Dataset.Exports {
		if filter, err := metric.NewFilter(x.Where, p.Dataset); err == nil { // checked with the configuration
			router = router.Copying(ingest.Audience{Name: x.Name, Queue: x.Queue(), Clearance: x.Clearance, Filter: filter, Encode: encode.JSON})
		}
	}
	d.router.Store(router)
	d.lanes.Expect(len(metrics))
}
