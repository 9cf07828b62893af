package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// forever is the From of a suspended version, and the Until of one with no end in sight.
const forever = budget.Forever

// Version is one registered definition of a metric.
type Version struct {
	Registration
	Progress

	// Unfit is why a version that has not ended cannot run under this configuration.
	Unfit error
	// Filling is set while a version that has ended on disk stands in for a backfill that is reading.
	Filling bool

	name, dataset string // these never change, so they need no lock
	runs          bool   // it is compiled, and has not ended

	newGrace *time.Duration // if it has changed since the version was compiled

	// holdsName is set while its end is not yet on disk. The store clears it, under no dataset's lock.
	holdsName atomic.Bool
}

// Registration is what a version was registered with.
type Registration struct {
	Number     int           `json:"number"`
	Definition config.Metric `json:"definition"`
	Terms      metric.Terms  `json:"terms"`
	Registered time.Time     `json:"registered"`
	Owner      Owner         `json:"owner"`
	PeriodCost budget.Cost   `json:"period_cost"`
	Identity   Identity      `json:"identity"` // of its dataset
	Maskings   []Masking     `json:"maskings"` // oldest first
}

// Progress is where a version stands in event time.
type Progress struct {
	Closed    int64 `json:"closed"`     // the start of its first open window; it never goes back
	From      int64 `json:"from"`       // earlier events are not read, and windows that end by then are lost
	Until     int64 `json:"until"`      // where its last window ends
	WholeFrom int64 `json:"whole_from"` // windows that start earlier are partial
	PaidUntil int64 `json:"paid_until"` // the end of the scope whose table of allowances is paid for

	Unreached window.Span `json:"unreached,omitzero"` // windows that senders could not reach, which are partial too

	Awaited spans.Set `json:"awaited,omitempty"` // scopes before Closed that it passed over, and releases when their files come

	HasClosed  bool  `json:"has_closed,omitempty"`  // whether it has closed any window
	ResumeFrom int64 `json:"resume_from,omitempty"` // its From before it was suspended
	Barred     bool  `json:"barred,omitempty"`      // an admin suspended it, so only an admin changes it

	TableNames []TableName `json:"lives,omitempty"`  // of its allowances, as a cluster's shards know them
	Marked     int64       `json:"marked,omitempty"` // the shards take no earlier events; it never goes back
}

func newVersion(r Registration) *Version {
	return &Version{Registration: r, name: r.Definition.Name, dataset: r.Definition.Dataset}
}

// Name returns the name of the version's metric.
func (v *Version) Name() string { return v.name }

// Dataset returns the name of the version's dataset.
func (v *Version) Dataset() string { return v.dataset }

// ID names the version in the store.
func (v *Version) ID() string { return fmt.Sprintf("%s/%08d", v.name, v.Number) }

// Holder names the version in the ledger.
func (v *Version) Holder() string { return fmt.Sprintf("%s v%d", v.name, v.Number) }

// Ended reports whether the version has no window left to close.
func (v *Version) Ended() bool { return v.Closed >= v.Until }

// Runs reports whether the version is compiled and has not ended. A suspended one
// runs in this sense, since its windows still close. Only then has it a [Version.Metric].
func (v *Version) Runs() bool { return v.runs }

// Suspended reports whether the version waits to be resumed.
func (v *Version) Suspended() bool { return v.From == forever }

// Succeeded reports whether a later version is to take over from this one.
func (v *Version) Succeeded() bool { return v.Until != forever }

// Open returns the event time that the version takes events for.
func (v *Version) Open() window.Span { return window.Span{Start: max(v.From, v.Closed), End: v.Until} }

// NextWindow returns the version's first open window.
func (v *Version) NextWindow() window.Span { return v.Metric().Windows.At(v.Closed) }

// Charge returns what the version pays for one scope.
func (v *Version) Charge(scope window.Span) budget.Charge {
	return v.Metric().Charge(v.Holder(), scope, v.From)
}

// BudgetCost returns what the version takes of a period's budget or, if there
// are no periods, what each of its windows takes of the lifetime's.
func (v *Version) BudgetCost() budget.Cost { return cmp.Or(v.PeriodCost, v.Metric().Price.Inside) }

// MissedUntil notes that events up to a time may be missing, which makes their windows partial.
func (v *Version) MissedUntil(t int64) { v.WholeFrom = max(v.WholeFrom, t+1) }

// IsPartial reports whether a window's release may lack events that were sent in time.
func (v *Version) IsPartial(w window.Span) bool {
	covered := v.Metric().Covers(w)
	return covered.Start < max(v.From, v.WholeFrom) || spans.Meet(covered, v.Unreached)
}

// Save stores all of the version.
func (v *Version) Save(b *store.Batch) {
	b.Put(versionKey+v.ID(), v.Registration)
	v.SaveProgress(b)
}

// SaveProgress stores how far the version has come.
func (v *Version) SaveProgress(b *store.Batch) { b.Put(progressKey+v.ID(), v.Progress) }

// HoldName keeps the name of a version that has ended from other datasets, until
// the batch that ends it is on disk. Their commits can overtake that one, and a
// crash between the two would leave both datasets releasing under one name.
func (v *Version) HoldName(b *store.Batch) {
	v.holdsName.Store(true)
	b.AfterCommit(func() { v.holdsName.Store(false) })
}

// Revive compiles a stored version that has not ended, under its dataset as that
// is now configured. If that no longer allows it, or is nil, it sets Unfit.
func (v *Version) Revive(dataset *config.Dataset) {
	switch {
	case dataset == nil:
		v.Unfit = errors.New("its dataset is no longer configured")
	case v.Identity != IdentityOf(dataset):
		v.Unfit = errors.New("its dataset's person, time or period has changed")
	case v.Terms.K < *dataset.K: // its cells count their people only up to the old k
		v.Unfit = errors.New("its dataset's k has been raised")
	case v.Terms.Rho > 0 && dataset.Budget.Accounting != config.ZCDP: // the ledger allows that only while no rho is charged
		v.Unfit = errors.New("its dataset has gone back to basic accounting")
	default:
		v.Unfit = v.compileMaskings(dataset)
	}
	if v.Unfit == nil {
		v.runs = true
		v.DropOldMaskings()
	}
}

// StandIn returns a version that has ended, and holds v's number, owner and name
// while v's history is read.
func (v *Version) StandIn() *Version {
	standIn := newVersion(v.Registration)
	standIn.Progress = Progress{Closed: v.Closed, From: v.From, Until: v.Closed}
	standIn.Filling = true
	return standIn
}
