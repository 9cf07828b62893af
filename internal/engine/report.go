package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
)

// MetricNames returns the metrics that are registered, in order.
func (e *Engine) MetricNames() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.versions)), func(name string) bool { return len(e.current(name)) == 0 })
}

// Metric reports a registered metric.
func (e *Engine) Metric(name string) (report.Metric, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	current := e.current(name)
	if len(current) == 0 {
		return report.Metric{}, NoSuchMetric(name)
	}
	newest := current[len(current)-1]
	r := report.Metric{Version: e.versionReport(newest)}
	for _, v := range slices.Backward(e.versions[name]) {
		if v != newest && v.Definition.Dataset == r.Dataset {
			r.Earlier = append(r.Earlier, e.versionReport(v))
		}
	}
	return r, nil
}

func (e *Engine) versionReport(v *version) report.Version {
	r := report.Version{Metric: v.Definition, Number: v.Number, Owner: v.Owner.String(), State: report.Ended, Registered: v.Registered}
	if v.Until != forever {
		r.Until = at(v.Until)
	}
	if v.job == nil {
		return r
	}
	switch {
	case v.From == forever:
		r.State = report.Suspended
	case v.From > e.Now().Unix():
		r.State = report.Pending
	default:
		r.State = report.Running
		if why := e.whyStopped(v); why != nil {
			r.State = report.Stopped
			r.StoppedBecause = why.Error()
		}
	}
	m := v.job.metric
	r.OpenFrom, r.NextDue = at(v.Closed), new(e.datasets[m.Dataset.Name].dueAt(m.Windows.At(v.Closed)).UTC())
	r.Plan = new(m.Explain(v.PeriodCost))
	return r
}

func at(t int64) *time.Time { return new(time.Unix(t, 0).UTC()) }
