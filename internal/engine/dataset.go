package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// ErrNotFound means that there is no such dataset or metric.
var ErrNotFound = errors.New("not found")

type dataset struct {
	*config.Dataset // without its fields and exports, which are the policy's
	ledger          *budget.Ledger
	configured      budget.Limit // the file's budget, which an admin may since have raised
	tokeniser       mask.Tokeniser
	history         []report.Spent

	policy       atomic.Pointer[mask.Policy]
	policyRecord policyRecord
	drift        *drift.Watch
	copies       []ingest.Copies // for exports, and not yet in the outbox

	policyChange   *audit.Record // not yet audited
	auditedLimit   budget.Limit
	auditedBreaker budget.Status

	archive *archive.Archive
	// Retention holds both of these. Whatever adds events or closes windows shares
	// the gate, and whatever reads the archive shares reading, which comes first.
	gate, reading sync.RWMutex

	live   []*version
	router atomic.Pointer[ingest.Router]

	alive, aliveSaved int64 // when the closing clock last ran
	gapEnded          int64 // when it last ran after more than max_catchup
	acceptedOutage    int64 // alive before recover moved it on, until the service has marked that outage
	held              bool  // closing waits for recover

	position      json.RawMessage // how far its source has been read
	positionMoved bool
	placement     string // the cluster that holds its allowances, if any
}

type accountRecord struct {
	Identity   identity       `json:"identity"`
	Configured budget.Limit   `json:"configured"`
	Account    budget.Account `json:"account"`
}

// identity is what gives a ledger its meaning: whose events, in which period.
type identity struct {
	Person string `json:"person"`
	Time   string `json:"time"`
	Period string `json:"period"`
}

func identityOf(d *config.Dataset) identity {
	t := fmt.Sprintf("{field: %s, zone: %s", strings.Join(d.Time.Field, " and "), d.Time.Zone)
	if d.Time.Format != "" {
		t += fmt.Sprintf(", format: %q", d.Time.Format)
	}
	return identity{d.Person, t + "}", cmp.Or(d.Budget.Period.String(), "none")}
}

func (was identity) changed(now identity) *config.Error {
	path, value := "person", was.Person
	switch {
	case was == now:
		return nil
	case was.Time != now.Time:
		path, value = "time", was.Time
	case was.Period != now.Period:
		path, value = "budget.period", was.Period
	}
	return config.Errorf(path, "cannot change once the dataset has been charged or archived; put back %s, or start a dataset with a new name", value)
}

func (e *Engine) loadDataset(index int, r records) error {
	c := new(e.Config().Datasets[index])
	c.Fields, c.Exports = nil, nil
	limit, _ := c.Budget.Limit() // checked with the configuration
	d := &dataset{Dataset: c, configured: limit, tokeniser: e.Tokeniser(e.store.TokenKey(), c.Name), drift: drift.New(e.Now)}
	e.datasets[c.Name] = d

	record := accountRecord{identityOf(c), limit, budget.Account{Limit: limit}}
	_, accountErr := r.get(accountKey+c.Name, &record)
	_, aliveErr := r.get(aliveKey+c.Name, &d.alive)
	_, gapErr := r.get(gapKey+c.Name, &d.gapEnded)
	_, outageErr := r.get(outageKey+c.Name, &d.acceptedOutage)
	_, positionErr := r.get(positionKey+c.Name, &d.position)
	_, historyErr := r.get(historyKey+c.Name, &d.history)
	_, policyErr := r.get(policyKey+c.Name, &d.policyRecord)
	_, placementErr := r.get(placementKey+c.Name, &d.placement)
	periods, periodsErr := loadPeriods(r, c.Name)
	if err := errors.Join(accountErr, aliveErr, gapErr, outageErr, positionErr, historyErr, policyErr, placementErr, periodsErr); err != nil {
		return err
	}
	var marks json.RawMessage
	_, err := r.get(archive.MarksKey(c.Name), &marks)
	if err == nil {
		d.archive, err = archive.Open(e.store, c, marks)
	}
	if err != nil {
		return err
	}
	if err := record.Identity.changed(identityOf(c)); err != nil {
		if len(record.Account.Lifetime)+len(d.archive.Held()) > 0 {
			return e.Config().Locate(err.Under("datasets[%d]", index))
		}
		record.Account.Reservations = nil // they were for other periods
	}
	d.ledger, d.aliveSaved = budget.RestoreLedger(record.Account, periods), d.alive
	d.auditedLimit, d.auditedBreaker = d.ledger.Limit(), d.ledger.Status(d.periodAt(e.Now().Unix()))
	if record.Configured != limit {
		d.ledger.SetLimit(limit)
	}
	e.setPolicy(d, e.Config())
	return nil
}

func loadPeriods(r records, dataset string) (map[int64]budget.Spending, error) {
	prefix := periodKey + dataset + "/"
	keys, err := r.keys(prefix)
	periods := map[int64]budget.Spending{}
	for _, key := range keys {
		var spent budget.Spending
		start, keyErr := store.ParseTimeKey(key[len(prefix):])
		_, getErr := r.get(key, &spent)
		periods[start], err = spent, errors.Join(err, keyErr, getErr)
	}
	return periods, err
}

func (e *Engine) dataset(name string) (*dataset, error) {
	if d := e.datasets[name]; d != nil {
		return d, nil
	}
	return nil, fmt.Errorf("dataset %q: %w", name, ErrNotFound)
}

// save writes the account, and the periods that the given charges touched.
func (d *dataset) save(b *store.Batch, charges ...budget.Charge) {
	b.Put(accountKey+d.Name, accountRecord{identityOf(d.Dataset), d.configured, d.ledger.Account()})
	saved := map[int64]bool{}
	for _, c := range charges {
		for _, start := range c.Periods {
			if !saved[start] {
				saved[start] = true
				b.Put(periodKey+d.Name+"/"+store.TimeKey(start), d.ledger.Period(start))
			}
		}
	}
}

// periodAt returns the start of the period that holds t, or 0 if there are none.
func (d *dataset) periodAt(t int64) int64 {
	if periods, periodic := d.Periods(); periodic {
		return periods.At(t).Start
	}
	return 0
}

// local writes a time for a message, in the dataset's zone.
func (d *dataset) local(t int64) string {
	return time.Unix(t, 0).In(d.Time.Zone.Location).Format(time.RFC3339)
}

// explain gives a refusal the dataset's name and zone.
func (d *dataset) explain(err error) error {
	if refusal, ok := errors.AsType[*budget.Refusal](err); ok {
		refusal.Zone = d.Time.Zone.Location
		return fmt.Errorf("dataset %s: %w", d.Name, err)
	}
	return err
}
