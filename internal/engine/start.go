package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Start brings the registered metrics into line with the configuration file's.
// It registers all of them or, if the budget refuses one, returns that error,
// after which the engine must not be used. One with history to fill from a Kafka
// topic is only checked: register it once that has been read.
func (e *Engine) Start(configured []*metric.Metric) error {
	costs := make([]budget.Cost, len(configured))
	for i, m := range configured {
		costs[i] = m.PeriodCost(e.Now())
	}
	var withHistory []*metric.Metric
	err := e.commit(func(b *store.Batch) error {
		for _, d := range e.datasets {
			e.startArchive(b, d)
		}
		e.placeAll(b)
		inFile := func(name string) bool {
			return slices.ContainsFunc(configured, func(m *metric.Metric) bool { return m.Name() == name })
		}
		suspensions := map[string]suspension{}
		for name := range e.versions {
			suspensions[name] = suspensionOf(e.current(name))
		}
		renewals, cutShort := e.retire(b, inFile)
		e.followPolicy(b)
		// A changed metric gives up its reservation first, which may be what lets a new one fit.
		for _, registered := range []bool{true, false} {
			for i, m := range configured {
				if len(e.current(m.Name())) > 0 != registered {
					continue
				}
				if e.wantsBackfill(m) && !suspensions[m.Name()].suspended {
					withHistory = append(withHistory, m)
				} else if err := e.replace(b, m, Owner{Configuration: true}, costs[i], cutShort[m.Name()]); err != nil {
					e.auditRefusal(m, "metric.register", audit.Configuration)
					return fmt.Errorf("metric %s: %w", m.Name(), err)
				}
			}
		}
		for _, v := range renewals {
			e.renew(b, v)
		}
		for name, was := range suspensions { // retire may have ended the version that was suspended
			for _, v := range e.current(name) {
				e.keepSuspended(b, v, was)
			}
		}
		for _, d := range e.datasets {
			d.save(b)
			e.auditChanges(b, d, audit.Configuration)
		}
		return nil
	})
	for i := 0; err == nil && i < len(withHistory); i++ {
		if m, by := withHistory[i], (Owner{Configuration: true}); m.Dataset.Kafka != nil {
			err = e.CheckRegister(m, by)
		} else {
			_, err = e.Register(context.Background(), m, by)
		}
		if err != nil {
			err = fmt.Errorf("metric %s: %w", withHistory[i].Name(), err)
		}
	}
	if err != nil {
		e.fail(err)
	}
	return err
}

// retire ends the versions that the configuration has dropped or no longer
// allows. It returns those from the API that need a new version to go on, and
// the names of all that were not allowed.
func (e *Engine) retire(b *store.Batch, inFile func(name string) bool) (renewals []*version, cutShort map[string]bool) {
	cutShort = map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(e.versions)) {
		current := e.current(name)
		if len(current) == 0 {
			continue
		}
		newest := current[len(current)-1]
		dropped := newest.Owner.Configuration && !inFile(name)
		if d := e.datasets[newest.Definition.Dataset]; d != nil && !dropped && !inFile(name) && (newest.unfit != nil || newest.Terms.K != *d.K) {
			renewals = append(renewals, newest)
		}
		for _, v := range current {
			if v.unfit != nil {
				e.Log.Warn("a metric's open windows are discarded", "metric", name, "why", v.unfit)
				cutShort[name] = true
			}
			if v.unfit != nil || dropped {
				e.auditMetric(b, "metric.end", v, audit.Configuration)
				e.end(b, v)
			}
		}
	}
	// One that ended while its dataset was not configured could not free its reservation.
	for _, versions := range e.versions {
		for _, v := range versions {
			if d := e.datasets[v.Definition.Dataset]; d != nil && v.ended() {
				d.shrink(b, v)
			}
		}
	}
	e.dormant = false
	return renewals, cutShort
}

// replace registers a metric. One that a stricter policy has cut short pays
// again, and if this period cannot afford that, it may wait for the next: an
// operator must be able to tighten the policy at any time.
func (e *Engine) replace(b *store.Batch, m *metric.Metric, by Owner, cost budget.Cost, mayWait bool) error {
	_, err := e.register(b, m, by, cost, 0)
	if periods, periodic := m.Dataset.Periods(); err != nil && mayWait && periodic {
		_, err = e.register(b, m, by, cost, periods.At(e.Now().Unix()).End)
	}
	return err
}

// renew registers a metric again under its dataset's new settings, or ends it.
func (e *Engine) renew(b *store.Batch, old *version) {
	var err error
	if m, mistake := metric.CompileIn(e.Config(), old.Definition); mistake != nil {
		err = mistake
	} else {
		err = e.replace(b, m, old.Owner, m.PeriodCost(e.Now()), true)
	}
	if err != nil {
		e.Log.Error("a metric has ended, because the configuration no longer allows it", "metric", old.name(), "why", err)
		for _, v := range e.current(old.name()) {
			e.auditMetric(b, "metric.end", v, audit.Configuration)
			e.end(b, v)
		}
	}
}
