package engine

import (
	"cmp"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// RunningVersion is a version that has not ended, as it was compiled under its own terms.
type RunningVersion struct {
	report.Version
	Compiled *metric.Metric
	Holder   string // its name in the ledger
}

// Running describes the dataset's versions that have not ended, by name and then oldest first.
func (d *Dataset) Running() (versions []RunningVersion) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.live {
		if l.Runs() {
			versions = append(versions, RunningVersion{d.engine.Metrics.reportVersion(d, l.Version), l.Newest(), l.Holder()})
		}
	}
	slices.SortFunc(versions, func(a, b RunningVersion) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Number, b.Number))
	})
	return versions
}
