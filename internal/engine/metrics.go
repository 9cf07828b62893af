package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Metrics is what analysts and admins do with metrics. Their names are shared by all datasets.
type Metrics struct{ e *Engine }

// NoSuchMetric returns the error for a name that no metric has.
func NoSuchMetric(name string) error { return fmt.Errorf("metric %q: %w", name, ErrNotFound) }

// Compile compiles a definition under its dataset's policy and budget as they now stand.
func (ms Metrics) Compile(def config.Metric) (*metric.Metric, error) {
	d := ms.e.Dataset(def.Dataset)
	if d == nil {
		return nil, config.Errorf("dataset", "there is no dataset %q; GET /v1/datasets lists them", def.Dataset)
	}
	m, mistake := metric.Compile(def, d.Budget.Settings())
	if mistake != nil {
		return nil, mistake
	}
	if mistake := m.CheckPaths(); mistake != nil {
		return nil, mistake
	}
	return m, nil
}

// look calls use with a name's versions in the dataset that has the name now,
// oldest first, under that dataset's lock alone. The dataset is nil if it is not
// configured; such versions change only at a start.
func (ms Metrics) look(name string, use func(d *Dataset, versions []*catalog.Version)) {
	versions := ms.e.catalog.Versions(name)
	if len(versions) == 0 {
		return
	}
	dataset := versions[len(versions)-1].Dataset()
	d := ms.e.Dataset(dataset)
	if d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		versions = ms.e.catalog.Versions(name) // one may have been added meanwhile
	}
	use(d, slices.DeleteFunc(versions, func(v *catalog.Version) bool { return v.Dataset() != dataset }))
}

// newestCurrent returns the last of some versions that has not ended, or nil.
func newestCurrent(versions []*catalog.Version) *catalog.Version {
	for _, v := range slices.Backward(versions) {
		if !v.Ended() {
			return v
		}
	}
	return nil
}

// Names returns the metrics that are registered, in order.
func (ms Metrics) Names() []string {
	var names []string
	for _, name := range ms.e.catalog.Names() {
		ms.look(name, func(_ *Dataset, versions []*catalog.Version) {
			if newestCurrent(versions) != nil {
				names = append(names, name)
			}
		})
	}
	return names
}

// Report describes a registered metric.
func (ms Metrics) Report(name string) (r report.Metric, err error) {
	err = NoSuchMetric(name)
	ms.look(name, func(d *Dataset, versions []*catalog.Version) {
		newest := newestCurrent(versions)
		if newest == nil {
			return
		}
		err = nil
		r.Version = ms.reportVersion(d, newest)
		for _, v := range slices.Backward(versions) {
			if v != newest {
				r.Earlier = append(r.Earlier, ms.reportVersion(d, v))
			}
		}
	})
	return r, err
}

func (ms Metrics) reportVersion(d *Dataset, v *catalog.Version) report.Version {
	var present config.Budget
	if d != nil {
		present = d.account.Budget()
	}
	r := v.Report(ms.e.Now().Unix(), present)
	if v.Runs() && d.files != nil {
		d.reportAwaited(v, &r)
	}
	if v.Runs() {
		r.OverdueSince = d.overdueSince(r)
	}
	if r.State != report.Running {
		return r
	}
	if why := d.account.WhyStopped(v); why != nil {
		r.State = report.Stopped
		r.StoppedBecause = why.Error()
	}
	return r
}

// overdueAfter is longer than a window takes to close in good health, even when it waits for senders after a restart.
const overdueAfter = 30 * time.Second

// overdueSince returns when the first thing that a running version lacks was due, or nil if nothing is overdue.
// Any reader is told, so it goes by the clock and by which windows have closed, and never by lag or counts.
func (d *Dataset) overdueSince(r report.Version) *time.Time {
	due := *r.NextDue
	if len(r.Waiting) > 0 {
		// A day that was passed over is still missing, although later windows have closed.
		if fileDue := d.fileDue(r.Waiting[0].From.Unix()); fileDue.Before(due) {
			due = fileDue
		}
	}
	if d.engine.Now().Sub(due) <= overdueAfter {
		return nil
	}
	return &due
}

// ReadRecord returns the audit record of a read of a metric's results. It takes no
// lock, so that a reader never waits for a checkpoint.
func (ms Metrics) ReadRecord(name, dataset, by string) audit.Record {
	if d := ms.e.Dataset(dataset); d != nil {
		if m := d.Router().Metric(name); m != nil {
			return catalog.AuditRecord(m, "results.read", by)
		}
	}
	return audit.Record{Principal: by, Action: "results.read", Dataset: dataset, Target: name}
}
