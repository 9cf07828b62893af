package engine

import (
	"fmt"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Budget is what readers and admins do with a dataset's account.
type Budget struct{ d *Dataset }

// Report describes the ledger and the breaker.
func (u Budget) Report() report.Budget {
	u.d.mu.Lock()
	defer u.d.mu.Unlock()
	var live []*catalog.Version
	for _, l := range u.d.live {
		live = append(live, l.Version)
	}
	return u.d.account.Report(live)
}

// ReportPeriod says who holds the budget of the period that a time lies in.
func (u Budget) ReportPeriod(t time.Time) (report.Period, error) {
	u.d.mu.Lock()
	defer u.d.mu.Unlock()
	period := u.d.account.ReportPeriod(t)
	if period == nil {
		return report.Period{}, fmt.Errorf("the budget of %s is for its lifetime, so a period of it is %w", u.d.Name, ErrNotFound)
	}
	return *period, nil
}

// price sums some bills up for a reader.
func (u Budget) price(bills account.Bills) report.Cost {
	u.d.mu.Lock()
	defer u.d.mu.Unlock()
	return u.d.account.Price(bills)
}

// Price returns the run's cost as a reader is told it.
func (r *Run) Price() report.Cost { return r.dataset.Budget.price(r.bills()) }

// Settings returns the dataset's settings with its budget as it now stands, which
// is what a new metric takes its share of.
func (u Budget) Settings() *config.Dataset {
	u.d.mu.Lock()
	defer u.d.mu.Unlock()
	return u.d.presentSettings()
}

// presentSettings is [Budget.Settings] for a caller that holds the dataset's lock.
func (d *Dataset) presentSettings() *config.Dataset {
	settings := *d.Policy().Dataset
	settings.Budget = d.account.Budget()
	return &settings
}

// Trip opens the breaker and destroys the open scopes, paid for or not. Until it
// is reset, events are dropped and windows are marked exhausted.
func (u Budget) Trip(by string) error {
	return u.change(by, func(b *store.Batch) error {
		u.d.account.Trip()
		for _, l := range u.d.live {
			u.d.engine.apply(b, l.Version, catalog.Change{Event: catalog.Interrupt})
		}
		return nil
	})
}

// Reset closes the breaker. It gives no budget back.
func (u Budget) Reset(by string) error {
	return u.change(by, func(b *store.Batch) error {
		if u.d.account.Tripped() {
			for _, l := range u.d.live {
				l.MissedUntil(u.d.reached())
				l.SaveProgress(b)
			}
		}
		u.d.account.Reset()
		return nil
	})
}

// Change raises or lowers the budget, until the budget in the file is next changed.
func (u Budget) Change(by string, to account.Raise) error {
	return u.change(by, func(*store.Batch) error { return u.d.account.Change(to) })
}

// change commits a change, and audits it as the doing of by.
func (u Budget) change(by string, c change) error {
	return u.d.commit(func(b *store.Batch) error {
		if err := c(b); err != nil {
			return err
		}
		u.d.account.Checkpoint(b, by)
		return nil
	})
}
