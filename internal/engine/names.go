package engine

import (
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// NoSuchMetric returns the error for a name that no metric has.
func NoSuchMetric(name string) error { return fmt.Errorf("metric %q: %w", name, ErrNotFound) }

// errNameTaken is the same whoever has the name, and in whichever dataset, so
// that it tells as little as it can of a dataset that the caller may not see.
func errNameTaken() error {
	return config.Errorf("name", "another metric has this name, or has results under it; choose another")
}

// runHolder is the ledger's name for what a metric's runs over files spend.
func runHolder(name string) string { return name + " (run)" }

// checkNameIsFree refuses a name that no metric has now, if results of someone
// else's are stored under it. Those would show on the newcomer's chart, and the
// newcomer's would bury them, in the API and in Redis.
//
// The operator's file may take any name, as it must when a dataset is renamed.
func (e *Engine) checkNameIsFree(m *metric.Metric, by Owner) error {
	if by.Configuration {
		return nil
	}
	hasResults, err := e.releases.Has(m.Name())
	if err != nil || !hasResults {
		return err
	}

	// The operator's runs, the file and admins count as one owner.
	isTheirs := func(o Owner, dataset string) bool {
		sameOwner := o.Analyst == by.Analyst && (!by.Analyst || o.Name == by.Name)
		return sameOwner && dataset == m.Dataset.Name
	}
	var verdicts []bool // for each version or run that has released under the name
	for _, v := range e.versions[m.Name()] {
		if v.HasClosed {
			verdicts = append(verdicts, isTheirs(v.Owner, v.Definition.Dataset))
		}
	}
	for _, d := range e.datasets {
		if _, wasRun := d.ledger.Account().Lifetime[runHolder(m.Name())]; wasRun {
			verdicts = append(verdicts, isTheirs(Owner{}, d.Name))
		}
	}
	// With none, the results are from runs in a dataset that is not configured.
	if len(verdicts) == 0 || slices.Contains(verdicts, false) {
		return errNameTaken()
	}
	return nil
}
