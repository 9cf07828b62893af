package catalog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Errors about who asks.
var (
	ErrNotOwner  = errors.New("the metric belongs to someone else; choose another name, or ask an admin")
	ErrBarred    = errors.New("an admin has suspended the metric; ask an admin to resume or delete it")
	ErrOverShare = errors.New("over the analyst's limit")
)

// errNameTaken is the same whoever has the name, and in whichever dataset, so
// that it tells as little as it can of a dataset that the caller may not see.
func errNameTaken() error {
	return config.Errorf("name", "another metric has this name, or has results under it; choose another")
}

// Owner is who registers or changes a metric.
type Owner struct {
	Name          string  `json:"name,omitempty"`
	Configuration bool    `json:"configuration,omitempty"` // the file, which has no name
	Analyst       bool    `json:"analyst,omitempty"`       // may change only their own metrics
	Share         float64 `json:"share,omitempty"`         // of each budget; 0 is whatever is free
}

func (o Owner) String() string {
	if o.Configuration {
		return "configuration"
	}
	return o.Name
}

// IsAnalyst reports whether the owner is the analyst with this name.
func (o Owner) IsAnalyst(name string) bool { return o.Analyst && o.Name == name }

// succeededBy keeps an analyst's metric theirs when an admin changes it. The file takes it over.
func (o Owner) succeededBy(by Owner) Owner {
	if o.Analyst && !by.Analyst && !by.Configuration {
		return o
	}
	return by
}

// MayChange checks that someone may suspend, resume, delete or replace a metric with these current versions.
func MayChange(current []*Version, by Owner) error {
	for _, v := range current {
		switch {
		case by.Analyst && !v.Owner.IsAnalyst(by.Name):
			return ErrNotOwner
		case by.Analyst && v.Barred:
			return ErrBarred
		}
	}
	return nil
}

// Results is what is stored under a name, as the releases and the ledgers tell it.
type Results struct {
	Stored bool
	RunIn  []string // the datasets in which runs over files have paid for it
}

// MayRegister checks that someone may register a definition under its name.
func (c *Catalog) MayRegister(m *metric.Metric, by Owner, results Results, limits config.Limits) error {
	ofAnotherDataset := func(v *Version) bool { return v.dataset != m.Dataset.Name }
	current := c.Current(m.Name())
	if slices.ContainsFunc(current, ofAnotherDataset) {
		return errNameTaken()
	}
	if err := MayChange(current, by); err != nil {
		return err
	}
	if len(current) == 0 {
		if err := c.checkNameIsFree(m, by, results); err != nil {
			return err
		}
	}
	if !by.Analyst {
		return nil
	}
	// The number of its version would tell of the other dataset's.
	if slices.ContainsFunc(c.Versions(m.Name()), ofAnotherDataset) {
		return errNameTaken()
	}
	if err := CheckMaxCells(m, by, limits); err != nil {
		return err
	}
	if c.othersOwned(m, by) >= limits.MetricsPerAnalyst {
		return fmt.Errorf("%w of %d metrics; delete one first", ErrOverShare, limits.MetricsPerAnalyst)
	}
	return nil
}

// CheckMaxCells holds an analyst's metric or query to the operator's limit.
func CheckMaxCells(m *metric.Metric, by Owner, limits config.Limits) error {
	if by.Analyst && m.MaxCells > limits.MaxCells {
		return config.Errorf("max_cells", "the operator allows at most %d", limits.MaxCells)
	}
	return nil
}

// othersOwned counts an owner's metrics in m's dataset, besides m.
func (c *Catalog) othersOwned(m *metric.Metric, by Owner) int {
	owned := map[string]bool{}
	for _, v := range c.All() {
		isThere := !v.Ended() || v.Filling
		if isThere && v.name != m.Name() && v.dataset == m.Dataset.Name && v.Owner.Name == by.Name {
			owned[v.name] = true
		}
	}
	return len(owned)
}

// checkNameIsFree refuses a name that no metric has now, if results of someone
// else's are stored under it. Those would show on the newcomer's chart, and the
// newcomer's would bury them, in the API and in Redis.
//
// The operator's file may take any name, as it must when a dataset is renamed.
func (c *Catalog) checkNameIsFree(m *metric.Metric, by Owner, results Results) error {
	versions := c.Versions(m.Name())
	if slices.ContainsFunc(versions, func(v *Version) bool { return v.Filling }) {
		return config.Errorf("name", "a metric with this name is filling its history; wait for it, or choose another name")
	}
	if by.Configuration { // it registers in the commit that ends the name's old versions
		return nil
	}
	isHeldElsewhere := func(v *Version) bool { return v.dataset != m.Dataset.Name && v.holdsName.Load() }
	if slices.ContainsFunc(versions, isHeldElsewhere) {
		return errNameTaken()
	}
	if !results.Stored {
		return nil
	}

	// The operator's runs, the file and admins count as one owner.
	isTheirs := func(o Owner, dataset string) bool {
		sameOwner := o.Analyst == by.Analyst && (!by.Analyst || o.Name == by.Name)
		return sameOwner && dataset == m.Dataset.Name
	}
	var verdicts []bool // for each version or run that has released under the name
	for _, v := range versions {
		if v.HasClosed {
			verdicts = append(verdicts, isTheirs(v.Owner, v.dataset))
		}
	}
	for _, dataset := range results.RunIn {
		verdicts = append(verdicts, isTheirs(Owner{}, dataset))
	}
	// With none, the results are from runs in a dataset that is not configured.
	if len(verdicts) == 0 || slices.Contains(verdicts, false) {
		return errNameTaken()
	}
	return nil
}
