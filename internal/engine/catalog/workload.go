package catalog

import (
	"fmt"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Noise does not cover time or memory, so an analyst may command little of either.
const (
	// One person can fill at most 1/stateParts of max_state through one analyst's metrics and queries.
	stateParts = 100

	// A new cell takes a draw of noise for each accumulator, and a draw takes well under
	// a microsecond. These keep what one person's cells add to a commit to a few milliseconds.
	maxEventDraws = 4000
	maxScopeDraws = 20_000
)

// Workload is the worst that one event, and one person, can cost. It follows from
// parameters alone, so a refusal tells nothing of the data.
type Workload struct {
	work       time.Duration // for one event
	eventDraws int64         // for one event, if it opens a cell
	scopeDraws int64         // for one person in one scope
	bytes      int64         // for one person
}

// WorkloadOf returns the workload of a metric that holds so many seconds of event time at once.
func WorkloadOf(m *metric.Metric, seconds int64) Workload {
	return Workload{m.Work, m.CellDraws(), m.PersonDraws(), m.PersonBytes(seconds)}
}

// Plus returns the workload of doing both.
func (w Workload) Plus(other Workload) Workload {
	return Workload{w.work + other.work, w.eventDraws + other.eventDraws, w.scopeDraws + other.scopeDraws, w.bytes + other.bytes}
}

// Workload adds up an analyst's metrics, in every dataset. A suspended one counts,
// since it keeps its place. Versions that are about to end do not.
func (c *Catalog) Workload(analyst string, ending []*Version) (total Workload) {
	for _, v := range c.All() {
		if v.runs && v.Owner.IsAnalyst(analyst) && !slices.Contains(ending, v) {
			total = total.Plus(WorkloadOf(v.Newest(), v.Newest().OpenSeconds(v.Grace())))
		}
	}
	return total
}

// CheckWorkload refuses more than an analyst may have under way at once.
func CheckWorkload(analyst string, held, more Workload, limits config.Limits) error {
	total := held.Plus(more)
	mostBytes := int64(limits.MaxState) / stateParts
	switch {
	case total.work > metric.MaxAnalystWork:
		return fmt.Errorf("%w on work: all of %s's metrics and queries may take %v for one event, at worst. The others take %v, and this would take %v; "+
			"simplify its formulas, delete a metric, or wait for a query to end",
			ErrOverShare, analyst, metric.MaxAnalystWork, held.work, more.work)
	case total.eventDraws > maxEventDraws || total.scopeDraws > maxScopeDraws:
		return fmt.Errorf("%w on noise: all of %s's metrics and queries may draw %d times for one event, and %d times for one person in a scope. "+
			"The others can draw %d and %d times, and this could draw %d and %d times; "+
			"lower max_cells, use fewer quantiles or bins, delete a metric, or wait for a query to end",
			ErrOverShare, analyst, maxEventDraws, maxScopeDraws, held.eventDraws, held.scopeDraws, more.eventDraws, more.scopeDraws)
	case total.bytes > mostBytes:
		return fmt.Errorf("%w on memory: all of %s's metrics and queries may hold %d KiB for one person, a hundredth of limits.max_state. "+
			"The others can hold %d KiB, and this could hold %d KiB; "+
			"lower max_cells, use longer windows or fewer measures, delete a metric, or wait for a query to end",
			ErrOverShare, analyst, mostBytes>>10, held.bytes>>10, more.bytes>>10)
	}
	return nil
}
