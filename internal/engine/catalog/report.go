package catalog

import (
	"cmp"
	"fmt"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Report describes the version to a reader, with its cost as a part of the present budget.
func (v *Version) Report(now int64, present config.Budget) report.Version {
	r := report.Version{Metric: v.Definition, Number: v.Number, Owner: v.Owner.String(), State: report.Ended, Registered: v.Registered}
	r.Epsilon = v.Definition.Epsilon
	if r.Epsilon == 0 {
		r.Share = new(metric.ShareAsked(v.Definition))
		r.Epsilon = v.Terms.EpsilonUnder(present)
	}
	if v.Succeeded() {
		r.Until = new(time.Unix(v.Until, 0).UTC())
	}
	if !v.runs {
		return r
	}
	r.State = string(v.State(now))
	r.OpenFrom = new(time.Unix(v.Closed, 0).UTC())
	r.NextDue = new(v.Due().UTC())
	r.Plan = new(v.Metric().Under(present).Explain(v.PeriodCost))
	return r
}

// Due returns when the version's first open window is due to close.
func (v *Version) Due() time.Time {
	return time.Unix(v.NextWindow().End, 0).Add(v.Grace())
}

// Grace returns how long the version's windows wait after their end.
func (v *Version) Grace() time.Duration { return *cmp.Or(v.newGrace, &v.Metric().Grace) }

// Redescribe takes a definition that releases what the version's does.
func (v *Version) Redescribe(m *metric.Metric) {
	v.Definition = m.Definition
	v.newGrace = &m.Grace
}

// AuditRecord starts the record of something done with a metric. A definition
// can quote values, so only the names of its fields are kept.
func AuditRecord(m *metric.Metric, action, by string) audit.Record {
	r := audit.Record{Principal: by, Action: action, Dataset: m.Dataset.Name, Target: m.Name(), Fields: m.Fields}
	for _, f := range m.Policy {
		r.Masked = r.Masked || f.Mask.Kind != ""
	}
	return r
}

// AuditRecord returns the record of something done with the version.
func (v *Version) AuditRecord(action, by string) audit.Record {
	r := audit.Record{Principal: by, Action: action, Dataset: v.dataset, Target: v.name}
	if v.runs {
		r = AuditRecord(v.Newest(), action, by)
	}
	r.Detail = fmt.Sprint("version ", v.Number)
	return r
}
