package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Noise does not cover time or memory, so an analyst may command little of either.
const (
	// One person can fill at most 1/stateParts of max_state through one analyst's metrics and queries.
	stateParts = 100
	// An analyst pays at least 1/budgetParts of the budget for each of those.
	budgetParts = 1000

	// A new cell takes a draw of noise for each accumulator, and a draw takes about
	// 15 µs. These keep one person's cells from holding a request up for as long as
	// a second, which would mark windows as partial.
	maxEventDraws = 4000
	maxScopeDraws = 20_000
)

// workload is the worst that one event, and one person, can cost. It follows from
// parameters alone, so a refusal tells nothing of the data.
type workload struct {
	work       time.Duration // for one event
	eventDraws int64         // for one event, if it opens a cell
	scopeDraws int64         // for one person in one scope
	bytes      int64         // for one person
}

func (l workload) plus(other workload) workload {
	return workload{l.work + other.work, l.eventDraws + other.eventDraws, l.scopeDraws + other.scopeDraws, l.bytes + other.bytes}
}

// workloadOf returns the workload of a metric that holds so many seconds of event time at once.
func workloadOf(m *metric.Metric, seconds int64) workload {
	return workload{m.Work, int64(m.Plan.Width()), m.PersonDraws(), m.PersonBytes(seconds)}
}

func liveLoad(m *metric.Metric) workload { return workloadOf(m, m.OpenSeconds()) }

// loadOf adds up an analyst's metrics and scans, in every dataset. A suspended
// metric counts, since it keeps its place. Versions that are about to end do not.
func (e *Engine) loadOf(analyst string, ending []*version) (total workload) {
	for _, d := range e.datasets {
		for _, v := range d.live {
			if v.Owner.Analyst && v.Owner.Name == analyst && !slices.Contains(ending, v) {
				total = total.plus(liveLoad(v.newest()))
			}
		}
	}
	for s := range e.scans {
		if s.by.Analyst && s.by.Name == analyst {
			total = total.plus(s.load)
		}
	}
	return total
}

// checkLoad refuses more than an analyst may have under way at once.
func (e *Engine) checkLoad(by Owner, more workload, ending []*version) error {
	if !by.Analyst {
		return nil
	}
	held := e.loadOf(by.Name, ending)
	total := held.plus(more)
	if total.work > metric.MaxAnalystWork {
		return fmt.Errorf("%w on work: all of %s's metrics and queries may take %v for one event, at worst. The others take %v, and this would take %v; "+
			"simplify its formulas, delete a metric, or wait for a query to end", ErrOverShare, by.Name, metric.MaxAnalystWork, held.work, more.work)
	}
	if total.eventDraws > maxEventDraws || total.scopeDraws > maxScopeDraws {
		return fmt.Errorf("%w on noise: all of %s's metrics and queries may draw %d times for one event, and %d times for one person in a scope. The others can draw %d and %d times, and this could draw %d and %d times; "+
			"lower max_cells, use fewer quantiles or bins, delete a metric, or wait for a query to end",
			ErrOverShare, by.Name, maxEventDraws, maxScopeDraws, held.eventDraws, held.scopeDraws, more.eventDraws, more.scopeDraws)
	}
	if most := int64(e.Config().Limits.MaxState) / stateParts; total.bytes > most {
		return fmt.Errorf("%w on memory: all of %s's metrics and queries may hold %d KiB for one person, a hundredth of limits.max_state. The others can hold %d KiB, and this could hold %d KiB; "+
			"lower max_cells, use longer windows or fewer measures, delete a metric, or wait for a query to end", ErrOverShare, by.Name, most>>10, held.bytes>>10, more.bytes>>10)
	}
	return nil
}

// checkLeastCost refuses an analyst's metric or query that is nearly free. Its
// cost is what it takes of one period's budget, or of the lifetime's if there are no periods.
func (d *dataset) checkLeastCost(by Owner, cost budget.Cost) error {
	limit := d.ledger.Limit()
	least := cmp.Or(limit.Period, limit.Lifetime).Epsilon / budgetParts
	if !by.Analyst || cost.Epsilon >= least {
		return nil
	}
	return config.Errorf("epsilon", "an analyst's metric or query must cost at least a thousandth of the budget, which is epsilon %v, and this costs %v; raise it", least, cost.Epsilon)
}
