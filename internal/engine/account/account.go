// Package account is the only caller of a dataset's ledger: it reserves, charges,
// holds analysts to their shares, and works the breaker. It knows nothing of cells.
//
// Budget is spent in one place, Account.spend. A charge is audited in the batch
// that its caller passes, and stored by the [Account.Checkpoint] of that same batch.
package account

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// The account's records. The ledger head copies the first two.
const (
	accountKey = store.HeadPrefix + "account/" // {dataset}
	periodKey  = store.HeadPrefix + "period/"  // {dataset}/{start}
	historyKey = "history/"                    // {dataset}
)

// Options is what an account is handed.
type Options struct {
	Dataset *config.Dataset
	Catalog *catalog.Catalog // says whose each holder's spending is
	Audit   *audit.Log
	Log     *slog.Logger
	Now     func() time.Time
}

// Account is one dataset's budget. It is not safe for concurrent use.
type Account struct {
	Options
	ledger     *budget.Ledger
	configured budget.Limit // the file's budget, which an admin may since have changed
	history    []report.Spent

	// What the next checkpoint must store.
	changed        bool
	changedPeriods map[int64]bool

	// What the audit log was last told.
	auditedLimit   budget.Limit
	auditedBreaker budget.Status
}

type record struct {
	Identity   catalog.Identity `json:"identity"`
	Configured budget.Limit     `json:"configured"`
	Account    budget.Account   `json:"account"`
}

// Load reads a dataset's account, or starts one. If the dataset has been charged,
// or hasArchive, the error is a [*config.Error] if its identity has changed.
// It is one too if the ledger cannot follow a change of accounting.
func Load(r store.Records, o Options, hasArchive bool) (*Account, error) {
	limit, _ := o.Dataset.Budget.Limit() // checked with the configuration
	a := &Account{Options: o, configured: limit, changedPeriods: map[int64]bool{}}
	identity := catalog.IdentityOf(o.Dataset)

	stored := record{Identity: identity} // with no limits, or a field that the record leaves out would keep the file's value
	recordErr := r.Get(accountKey+o.Dataset.Name, &stored)
	historyErr := r.Get(historyKey+o.Dataset.Name, &a.history)
	periods, periodsErr := loadPeriods(r, o.Dataset.Name)
	if err := errors.Join(recordErr, historyErr, periodsErr); err != nil {
		return nil, err
	}
	if stored.Account.Limit == (budget.Limit{}) { // there is no record yet
		stored = record{identity, limit, budget.Account{Limit: limit}}
	}
	if mistake := stored.Identity.Changed(identity); mistake != nil {
		if len(stored.Account.Lifetime) > 0 || hasArchive {
			return nil, mistake
		}
		stored.Account.Reservations = nil // they were for other periods
	}

	a.ledger = budget.RestoreLedger(stored.Account, periods)
	a.auditedLimit = a.ledger.Limit()
	a.auditedBreaker = a.ledger.Status(a.periodNow())
	// An admin's change holds until the file's budget is next changed.
	if stored.Configured != limit {
		if mistake := a.checkAccounting(limit); mistake != nil {
			return nil, mistake
		}
		a.ledger.SetLimit(limit)
	}
	a.keepBasic(!stored.Account.Limit.ZCDP)
	return a, nil
}

func loadPeriods(r store.Records, dataset string) (map[int64]budget.Spending, error) {
	prefix := periodKey + dataset + "/"
	keys, err := r.Keys(prefix)
	if err != nil {
		return nil, err
	}
	periods := map[int64]budget.Spending{}
	for _, key := range keys {
		var spent budget.Spending
		start, keyErr := store.ParseTimeKey(key[len(prefix):])
		if err := errors.Join(keyErr, r.Get(key, &spent)); err != nil {
			return nil, err
		}
		periods[start] = spent
	}
	return periods, nil
}

// Touch has the next checkpoint store the account, even if nothing in it has changed.
func (a *Account) Touch() { a.changed = true }

// Checkpoint adds all that has changed to a batch. It audits any change of the
// budget or of the breaker as the doing of by.
func (a *Account) Checkpoint(b *store.Batch, by string) {
	a.auditChanges(b, by)
	a.noteSpending(b)
	name := a.Dataset.Name
	if a.changed {
		b.Put(accountKey+name, record{catalog.IdentityOf(a.Dataset), a.configured, a.ledger.Account()})
	}
	for start := range a.changedPeriods {
		b.Put(periodKey+name+"/"+store.TimeKey(start), a.ledger.Period(start))
	}
	a.changed = false
	clear(a.changedPeriods)
}

func (a *Account) auditChanges(b *store.Batch, by string) {
	if limit := a.ledger.Limit(); limit != a.auditedLimit {
		detail := fmt.Sprintf("%v for each period; lifetime epsilon %v", limit.Period, limit.Lifetime.Epsilon)
		if limit.ZCDP {
			detail += "; accounting zcdp"
		}
		a.Audit.Add(b, audit.Record{Principal: by, Action: "budget.change", Dataset: a.Dataset.Name, Detail: detail})
		a.auditedLimit = limit
		a.changed = true
	}
	if status := a.ledger.Status(a.periodNow()); status != a.auditedBreaker {
		detail := strings.TrimSuffix(fmt.Sprintf("%s %d%%", status.Cause, status.Past), " 0%")
		if status.ForDelta {
			detail += " (delta)"
		}
		a.Audit.Add(b, audit.Record{Principal: by, Action: "breaker." + string(status.State), Dataset: a.Dataset.Name, Detail: detail})
		a.auditedBreaker = status
	}
}

// Trip opens the breaker until [Account.Reset]. The caller must destroy every open scope.
func (a *Account) Trip() {
	a.ledger.Trip()
	a.changed = true
}

// Reset closes the breaker. It gives no budget back.
func (a *Account) Reset() {
	a.ledger.Reset()
	a.changed = true
}

// Tripped reports whether an admin has tripped the breaker.
func (a *Account) Tripped() bool { return a.ledger.Tripped() }

// Spent returns the lifetime total.
func (a *Account) Spent() budget.Cost { return a.ledger.Account().Lifetime.Total() }

// Limit returns the budget that the ledger enforces.
func (a *Account) Limit() budget.Limit { return a.ledger.Limit() }

// periodAt returns the start of the period that holds t, or 0 if there are none.
func (a *Account) periodAt(t int64) int64 {
	if periods, periodic := a.Dataset.Periods(); periodic {
		return periods.At(t).Start
	}
	return 0
}

func (a *Account) periodNow() int64 { return a.periodAt(a.Now().Unix()) }

// local writes a time for a message, in the dataset's zone.
func (a *Account) local(t int64) string {
	return time.Unix(t, 0).In(a.Dataset.Time.Zone.Location).Format(time.RFC3339)
}

// explain gives a refusal the dataset's name and zone.
func (a *Account) explain(err error) error {
	refusal, ok := errors.AsType[*budget.Refusal](err)
	if !ok {
		return err
	}
	refusal.Zone = a.Dataset.Time.Zone.Location
	if refusal.Cause == budget.CausePeriod && a.Limit().ZCDP && a.ledger.IsBasic(refusal.Period) {
		return fmt.Errorf("dataset %s: %w. That period is from before the move to zCDP, so rho is charged there as epsilon, which is dearer; a smaller share may fit", a.Dataset.Name, err)
	}
	return fmt.Errorf("dataset %s: %w", a.Dataset.Name, err)
}

func at(t int64) *time.Time { return new(time.Unix(t, 0).UTC()) }
