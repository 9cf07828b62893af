package engine

import (
	"fmt"
	"strings"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Audit returns the audit log.
func (e *Engine) Audit() *audit.Log { return e.audit }

// about starts the record of something done with a metric. A definition can
// quote values, so only the names of its fields are kept.
func about(m *metric.Metric, action, by string) audit.Record {
	r := audit.Record{Principal: by, Action: action, Dataset: m.Dataset.Name, Target: m.Name(), Fields: m.Fields}
	for _, f := range m.Policy {
		r.Masked = r.Masked || f.Mask.Kind != ""
	}
	return r
}

func (e *Engine) auditMetric(b *store.Batch, action string, v *version, by string) {
	r := audit.Record{Principal: by, Action: action, Dataset: v.Definition.Dataset, Target: v.name()}
	if v.job != nil {
		r = about(v.newest(), action, by)
	}
	r.Detail = fmt.Sprint("version ", v.Number)
	e.audit.Add(b, r)
}

func (e *Engine) auditCharge(b *store.Batch, m *metric.Metric, by string, cost budget.Cost, scopes int) {
	r := about(m, "charge", by)
	r.Count, r.Detail = int64(scopes), cost.String()
	e.audit.Add(b, r)
}

// auditRefusal notes that the budget or a limit has refused a metric.
func (e *Engine) auditRefusal(m *metric.Metric, action, by string) {
	r := about(m, action, by)
	r.Result = audit.Refused
	e.audit.Tally(r)
}

// auditChanges records what has changed in a dataset's policy, budget or breaker
// since it was last called.
func (e *Engine) auditChanges(b *store.Batch, d *dataset, by string) {
	if d.policyChange != nil {
		b.Put(policyKey+d.Name, d.policyRecord)
		e.audit.Add(b, *d.policyChange)
		d.policyChange = nil
	}
	if limit := d.ledger.Limit(); limit != d.auditedLimit {
		detail := fmt.Sprintf("%v for each period; lifetime epsilon %v", limit.Period, limit.Lifetime.Epsilon)
		e.audit.Add(b, audit.Record{Principal: by, Action: "budget.change", Dataset: d.Name, Detail: detail})
		d.auditedLimit = limit
		d.save(b)
	}
	if s := d.ledger.Status(d.periodAt(e.Now().Unix())); s != d.auditedBreaker {
		detail := strings.TrimSuffix(fmt.Sprintf("%s %d%%", s.Cause, s.Past), " 0%")
		if s.ForDelta {
			detail += " (delta)"
		}
		e.audit.Add(b, audit.Record{Principal: by, Action: "breaker." + string(s.State), Dataset: d.Name, Detail: detail})
		d.auditedBreaker = s
	}
}

// Read returns the audit record of a read of a metric's results. It takes no lock,
// so that a reader never waits for a checkpoint.
func (e *Engine) Read(name, dataset, by string) audit.Record {
	if d := e.datasets[dataset]; d != nil {
		if m := d.router.Load().Metric(name); m != nil {
			return about(m, "results.read", by)
		}
	}
	return audit.Record{Principal: by, Action: "results.read", Dataset: dataset, Target: name}
}
