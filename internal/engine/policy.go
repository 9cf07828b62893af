package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/window"
)

// policyRecord is what a policy's version stands for.
type policyRecord struct {
	Version int                     `json:"version"`
	Fields  map[string]config.Field `json:"fields"`
	Rest    string                  `json:"rest"` // its exports and discovery rules
}

// Policy returns the policy in force for a dataset.
func (e *Engine) Policy(dataset string) (*mask.Policy, error) {
	d, err := e.dataset(dataset)
	if err != nil {
		return nil, err
	}
	return d.policy.Load(), nil
}

// setPolicy puts a configuration's policy in force. If it is a new one, the next
// commit stores and audits that.
func (e *Engine) setPolicy(d *dataset, c *config.Config) {
	settings, was := c.Dataset(d.Name), d.policyRecord
	rest := []any{c.Discovery}
	for _, x := range settings.Exports {
		rest = append(rest, x.Name, x.Clearance, x.Where, x.Topic, x.Brokers)
	}
	text, _ := json.Marshal(rest) // of strings
	now, changed := policyRecord{was.Version, settings.Fields, string(text)}, map[string]bool{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(was.Fields)), maps.Keys(now.Fields)) {
		if !reflect.DeepEqual(was.Fields[name], now.Fields[name]) {
			changed[name] = true
		}
	}
	if len(changed) > 0 || now.Rest != was.Rest {
		now.Version++
		d.policyRecord, d.policyChange = now, &audit.Record{
			Principal: audit.Configuration, Action: "policy.change", Dataset: d.Name,
			Target: fmt.Sprint("policy v", now.Version), Fields: slices.Sorted(maps.Keys(changed)),
		}
	}
	if d.policyChange != nil && now.Rest != was.Rest {
		for _, x := range settings.Exports {
			d.policyChange.Detail += fmt.Sprintf("export %s: %s to %s at %v. ", x.Name, x.Clearance, x.Topic, x.Brokers)
		}
	}
	p := mask.NewPolicy(settings, e.store.TokenKey(), c.Discovery.Finder())
	p.Version, p.Tokeniser = now.Version, d.tokeniser
	d.policy.Store(p)
}

// Reload puts another configuration's policy in force, all at one cut. That
// configuration must have passed [metric.CompileAll].
func (e *Engine) Reload(next *config.Config) error {
	return e.commit(func(b *store.Batch) error {
		c := e.Config().WithPolicyOf(next)
		e.config.Store(c)
		for _, name := range c.DatasetNames() {
			e.setPolicy(e.datasets[name], c)
		}
		e.followPolicy(b)
		return nil
	})
}

// followPolicy brings the running metrics and exports into line with the policy.
func (e *Engine) followPolicy(b *store.Batch) {
	for _, d := range e.datasets {
		for _, v := range slices.Clone(d.live) {
			if m, err := metric.Recompile(v.Definition, d.policy.Load().Dataset, v.Terms); err != nil {
				e.Log.Warn("a metric has ended, because the policy no longer allows it", "metric", v.name(), "why", err)
				e.auditMetric(b, "metric.end", v, audit.Configuration)
				e.end(b, v)
			} else if !reflect.DeepEqual(m.Policy, v.newest().Policy) || v.newest().ExportTokens {
				v.remask(b, m, e.Now().Unix())
			}
		}
		e.reroute(d)
	}
	discarded := e.outbox.Discard(b, e.hasQueue)
	for dataset := range discarded {
		e.audit.Add(b, audit.Record{Principal: audit.Configuration, Action: "export", Dataset: dataset, Result: audit.Failed, Detail: "undelivered records were discarded"})
	}
}

func (e *Engine) hasQueue(dataset, queue string) bool {
	d := e.Config().Dataset(dataset)
	return d != nil && slices.ContainsFunc(d.Exports, func(x config.Export) bool { return x.Queue() == queue })
}

// masking is the types and masks under which a version reads the events from a time on.
type masking struct {
	From   int64                   `json:"from"`
	Fields map[string]config.Field `json:"fields"`
	// LabelTokens is false only in format 1, where a metric read the tokens that exports have.
	LabelTokens bool `json:"label_tokens,omitempty"`

	metric *metric.Metric
}

func newMasking(from int64, m *metric.Metric) masking {
	return masking{From: from, Fields: m.Policy, LabelTokens: true, metric: m}
}

func (v *version) newest() *metric.Metric { return v.Maskings[len(v.Maskings)-1].metric }

// maskedSpan returns the event time that falls under one of the version's maskings.
func (v *version) maskedSpan(i int) window.Span {
	span := window.Span{Start: v.Maskings[i].From, End: forever}
	if i+1 < len(v.Maskings) {
		span.End = v.Maskings[i+1].From
	}
	return span
}

// remask has a version read events under new masks. They can change its groups,
// so they start at a scope's boundary, by event time. Its allowances and its
// charges go on as they were.
func (v *version) remask(b *store.Batch, m *metric.Metric, now int64) {
	from := m.Scopes.At(max(now, v.Closed)).End
	if v.From > now { // it has yet to read anything that it will keep
		from = v.Closed
	}
	v.trim(b, from)
	v.Maskings = slices.DeleteFunc(v.Maskings, func(old masking) bool { return old.From >= from })
	v.Maskings = append(v.Maskings, newMasking(from, m))
	v.dropOldMaskings()
	v.save(b)
}

// dropOldMaskings leaves first the masking of the oldest open window, and reports
// whether that is another than before.
func (v *version) dropOldMaskings() (changed bool) {
	for len(v.Maskings) > 1 && v.Maskings[1].From <= v.Closed {
		v.Maskings, changed = v.Maskings[1:], true
	}
	v.job.metric = v.Maskings[0].metric
	return changed
}

// compileMaskings compiles a stored version under each of its maskings, if the
// present policy still lets it use those fields at all.
func (v *version) compileMaskings(present *config.Dataset) error {
	if _, err := metric.Recompile(v.Definition, present, v.Terms); err != nil {
		return err
	}
	for i, stored := range v.Maskings {
		m, err := Route{Definition: v.Definition, Terms: v.Terms, Fields: stored.Fields, LabelTokens: stored.LabelTokens}.Compile(present)
		if err != nil {
			return err
		}
		v.Maskings[i].metric = m
	}
	return nil
}

// checkPolicy refuses a metric that was compiled just before the policy changed.
func (d *dataset) checkPolicy(m *metric.Metric) error {
	for _, name := range m.Fields {
		if !reflect.DeepEqual(m.Dataset.Fields[name], d.policy.Load().Dataset.Fields[name]) {
			return config.Errorf("", "the policy for the field %q has just changed; send this again", name)
		}
	}
	return nil
}
