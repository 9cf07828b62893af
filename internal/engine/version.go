package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

const forever = budget.Forever

// version is one registered definition of a metric.
type version struct {
	registration
	progress

	job     *job  // nil once it has ended, or if it can no longer run
	unfit   error // why a version that has not ended cannot run
	filling bool  // it has ended on disk, and stands for a backfill that is reading
	changed bool  // since the last checkpoint
}

type registration struct {
	Number     int           `json:"number"`
	Definition config.Metric `json:"definition"`
	Terms      metric.Terms  `json:"terms"`
	Registered time.Time     `json:"registered"`
	Owner      Owner         `json:"owner"`
	PeriodCost budget.Cost   `json:"period_cost"`
	Identity   identity      `json:"identity"` // of its dataset
	Maskings   []masking     `json:"maskings"` // oldest first; the job has the first
}

// progress is where a version stands in event time.
type progress struct {
	Closed    int64 `json:"closed"`     // the start of its first open window; it never goes back
	From      int64 `json:"from"`       // earlier events are not read, and windows that end by then are lost
	Until     int64 `json:"until"`      // where its last window ends
	WholeFrom int64 `json:"whole_from"` // windows that start earlier are partial
	PaidUntil int64 `json:"paid_until"` // the end of the scope whose table of allowances is paid for

	Unreached window.Span `json:"unreached,omitzero"` // windows that senders could not reach, which are partial too

	HasClosed  bool  `json:"has_closed,omitempty"`  // whether it has closed any window
	ResumeFrom int64 `json:"resume_from,omitempty"` // its From before it was suspended, which made that forever
	Barred     bool  `json:"barred,omitempty"`      // an admin suspended it, so only an admin changes it

	Lives  []life `json:"lives,omitempty"`  // of its allowances, as a cluster's shards know them
	Marked int64  `json:"marked,omitempty"` // the shards take no earlier events; it never goes back
}

func (v *version) name() string { return v.Definition.Name }
func (v *version) id() string   { return fmt.Sprintf("%s/%08d", v.name(), v.Number) }
func (v *version) ended() bool  { return v.Closed >= v.Until }

// holder is the version's name in the ledger.
func (v *version) holder() string { return fmt.Sprintf("%s v%d", v.name(), v.Number) }

// budgetCost is what the version takes of a period's budget or, if there are no
// periods, what each of its windows takes of the lifetime's.
func (v *version) budgetCost() budget.Cost { return cmp.Or(v.PeriodCost, v.job.metric.Price.Inside) }

// open is the event time that the version takes events for.
func (v *version) open() window.Span { return window.Span{Start: max(v.From, v.Closed), End: v.Until} }

func (v *version) save(b *store.Batch) {
	b.Put(versionKey+v.id(), v.registration)
	v.saveProgress(b)
}

func (v *version) saveProgress(b *store.Batch) { b.Put(progressKey+v.id(), v.progress) }

// reservation covers the periods from the version's first open window, but none
// before it began to read, up to its end.
func (d *dataset) reservation(v *version) budget.Reservation {
	if v.ended() || v.PeriodCost == (budget.Cost{}) {
		return budget.Reservation{}
	}
	from := v.open().Start
	if v.From == forever { // suspended: it keeps its place
		from = v.Closed
	}
	return budget.Reservation{Cost: v.PeriodCost, From: d.periodAt(from), Until: v.Until}
}

// shrink gives up the part of a version's reservation that it can no longer use.
func (d *dataset) shrink(b *store.Batch, v *version) {
	r := d.reservation(v)
	held := d.ledger.Account().Reservations[v.holder()]
	r.From, r.Until = max(r.From, held.From), min(r.Until, held.Until)
	b.Fail(d.ledger.Reserve(map[string]budget.Reservation{v.holder(): r}))
}

// end stops a version at once. Its open windows are never released or charged.
func (e *Engine) end(b *store.Batch, v *version) {
	v.destroy(b)
	v.Until, v.job, v.unfit = v.Closed, nil, nil
	v.saveProgress(b)
	if d := e.datasets[v.Definition.Dataset]; d != nil {
		d.live = slices.DeleteFunc(d.live, func(other *version) bool { return other == v })
		d.shrink(b, v)
		d.save(b)
		e.reroute(d)
	}
}

// current returns a metric's versions that have not ended: the running one, one
// that waits to take over, and any that still has windows to close.
func (e *Engine) current(name string) []*version {
	return slices.DeleteFunc(slices.Clone(e.versions[name]), (*version).ended)
}

func (e *Engine) loadVersions(r records) error {
	keys, err := r.keys(versionKey)
	if err != nil {
		return err
	}
	for _, key := range keys {
		v := &version{}
		if _, err := r.get(key, &v.registration); err != nil {
			return err
		}
		if _, err := r.get(progressKey+v.id(), &v.progress); err != nil {
			return err
		}
		e.versions[v.name()] = append(e.versions[v.name()], v)
		if !v.ended() {
			v.unfit = e.revive(v)
			e.dormant = e.dormant || v.unfit != nil
		}
	}
	for _, d := range e.datasets {
		e.reroute(d)
	}
	return nil
}

// revive makes a stored version live, or says why the configuration no longer allows it.
func (e *Engine) revive(v *version) error {
	d := e.datasets[v.Definition.Dataset]
	switch {
	case d == nil:
		return errors.New("its dataset is no longer configured")
	case v.Identity != identityOf(d.Dataset):
		return errors.New("its dataset's person, time or period has changed")
	case v.Terms.K < *d.K: // its cells count their people only up to the old k
		return errors.New("its dataset's k has been raised")
	}
	if err := v.compileMaskings(d.policy.Load().Dataset); err != nil {
		return err
	}
	v.job = newJob(v.newest(), e.Noise, true)
	v.dropOldMaskings()
	d.live = append(d.live, v)
	return nil
}
