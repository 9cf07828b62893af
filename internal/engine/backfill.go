package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// backfill is a first version that starts in the past. Its ended scopes are a run
// over the archive. The scope under way is read into its own allowances, so that
// one is paid for once, and its windows are whole.
type backfill struct {
	dataset  *Dataset
	proposal catalog.Proposal
	history  *Run
	next     *liveMetric // not live until the backfill is done

	scan       *scan
	standIn    *catalog.Version // for next in the catalog, once it is paid for
	blocksRead map[int64]uint64 // into next, for each period
}

// planBackfill returns nil if the metric needs none.
func (d *Dataset) planBackfill(p catalog.Proposal) (*backfill, error) {
	e := d.engine
	m := p.Metric
	if m.Definition.BackfillFrom == "" {
		return nil, nil
	}
	unlock := e.lockAll()
	var next *catalog.Version
	if e.catalog.WantsBackfill(m) {
		next = d.layOut(p).Next
	}
	now := d.now()
	if d.files != nil {
		now = d.files.Frontier()
		if len(d.files.Archived()) == 0 { // it has no history yet, and will begin with the first load
			next = nil
		}
	}
	unlock()
	if next == nil {
		return nil, nil
	}
	if err := d.needArchive("backfill_from"); err != nil {
		return nil, err
	}

	from := min(max(m.Windows.At(min(m.BackfillFrom, now)).Start, d.archived(m).Start), now)
	scope := m.Scopes.At(now)
	next.From = max(from, scope.Start)
	next.WholeFrom = from
	next.Closed = m.Windows.At(next.From).Start
	if err := d.checkAnonymised(m, window.Span{Start: next.From, End: scope.End}); err != nil {
		return nil, err
	}
	history, err := d.archiveRun(m, window.Span{Start: from, End: next.From}, next.Holder(), false)
	if err != nil {
		return nil, err
	}
	if m.LooksBack() { // its first live windows read the archive's earlier events, and charge their periods
		next.From = min(max(m.ReadsFrom(next.Closed), d.followsFrom(), d.archived(m).Start), now)
		next.WholeFrom = next.From
	}
	live := newLiveMetric(next, e.Noise, bound.NewLanes(e.Lanes)) // the dataset's are busy with live events
	live.allowances.LookBackOnlyBefore(next.Closed)
	return &backfill{dataset: d, proposal: p, history: history, next: live, blocksRead: map[int64]uint64{}}, nil
}

func (f *backfill) scopeUnderWay() window.Span { return f.next.Metric().Scopes.At(f.next.Open().Start) }

// cost includes the scope under way if the backfill is an analyst's, since that is
// read from the archive too. Anyone else pays with its first release, as for any scope.
func (f *backfill) cost() account.Backfill {
	cost := account.Backfill{Next: f.next.Version, History: f.history.bills()}
	if f.next.Owner.Analyst {
		cost.UnderWay = account.Bills{{Metric: f.next.Metric(), Charges: []budget.Charge{f.next.Charge(f.scopeUnderWay())}}}
	}
	return cost
}

// workload is the worse of the backfill's two halves: reading the archive, and running live.
func (f *backfill) workload() catalog.Workload {
	m := f.next.Metric()
	return catalog.WorkloadOf(m, max(m.OpenSeconds(m.Grace), f.history.heldSeconds()))
}

// mayRegister checks all but the budget. It needs every dataset's lock.
func (f *backfill) mayRegister() error {
	d := f.dataset
	m := f.next.Metric()
	versions := d.engine.catalog.Versions(m.Name())
	if !d.engine.catalog.WantsBackfill(m) || f.next.Number != len(versions)+1 {
		return config.Errorf("name", "a metric with this name has just been registered; send this again")
	}
	return cmp.Or(d.mayRegister(f.proposal), d.checkPolicy(m), d.engine.checkWorkload(f.next.Owner, f.workload(), nil))
}

// pay charges and audits the backfill, or changes nothing.
//
// It records the version as one that has ended, so that what it has spent counts
// towards its owner's share even if it never starts.
func (f *backfill) pay(b *store.Batch) error {
	if err := f.mayRegister(); err != nil {
		return err
	}
	cost := f.cost()
	if err := f.dataset.account.PayForBackfill(b, cost); err != nil {
		return err
	}
	if cost.UnderWay != nil {
		f.next.PaidUntil = f.scopeUnderWay().End
	}
	f.standIn = f.next.StandIn()
	f.dataset.engine.catalog.Add(b, f.standIn)
	return nil
}

// register registers the metric and releases all of its history, or none.
//
// An analyst pays first and is kept to a pace, as for a query. The operator is
// trusted, and pays in the commit that releases, so an interruption costs nothing.
func (f *backfill) register(ctx context.Context) error {
	d := f.dataset
	isAnalysts := f.next.Owner.Analyst
	err := d.commitAcross(func(b *store.Batch) error {
		var err error
		if isAnalysts {
			err = f.pay(b)
		} else {
			err = cmp.Or(f.mayRegister(), d.account.CheckBackfill(f.cost()))
		}
		if err == nil {
			f.scan = d.beginScan(f.next.Owner, f.workload())
		}
		return err
	})
	if err != nil {
		return err
	}
	defer f.scan.end()

	if isAnalysts {
		ctx = context.WithoutCancel(ctx) // it is paid for, so it goes on if the analyst hangs up
		err = f.scan.paced(func() error { return f.read(ctx) })
	} else {
		err = f.read(ctx)
	}
	if err == nil {
		err = f.goLive(ctx)
	}
	if err != nil && f.standIn != nil {
		return errors.Join(err, d.commit(f.giveUp))
	}
	return err
}

// giveUp frees the name and the reservation. What was charged stays spent.
func (f *backfill) giveUp(b *store.Batch) error {
	f.standIn.Filling = false
	f.dataset.account.Shrink(b, f.standIn)
	return nil
}

// read makes the history's releases, and gives the live version what the archive has so far.
func (f *backfill) read(ctx context.Context) error {
	if err := f.scan.read(ctx, f.history); err != nil {
		return err
	}
	return f.readScopeUnderWay(ctx)
}

// readScopeUnderWay gives the live version the archive's blocks that it has not had yet.
func (f *backfill) readScopeUnderWay(ctx context.Context) error {
	d := f.dataset
	snapshot, err := d.snapshot()
	if err != nil {
		return err
	}
	to := target{metric: f.next.Metric(), allowances: f.next.allowances, windows: f.next.windows, span: spans.From(f.next.From)}
	for _, start := range snapshot.Periods() {
		period := d.archive.Periods.At(start)
		if !spans.Meet(period, to.span) {
			continue
		}
		if err := f.scan.replay(ctx, snapshot, period, f.blocksRead[start], to); err != nil {
			return err
		}
		f.blocksRead[start] = snapshot.Blocks(start)
	}
	return nil
}

// goLive makes the version live, and stores its history.
func (f *backfill) goLive(ctx context.Context) error {
	d := f.dataset
	// Input waits from here, so that each event is in the archive or comes live, and never both.
	d.gate.Lock()
	defer d.gate.Unlock()
	if err := f.readScopeUnderWay(ctx); err != nil {
		return err
	}
	return d.commitAcross(func(b *store.Batch) error {
		var err error
		switch {
		case f.standIn == nil:
			err = f.pay(b)
		case d.account.Tripped():
			err = config.Errorf("", "an admin has just tripped the breaker; send this again once it is reset")
		default:
			err = d.checkPolicy(f.next.Metric())
		}
		if err != nil {
			return err
		}
		f.next.changed = true
		f.next.allowances.Join(d.lanes)
		f.next.HasClosed = len(f.history.bills()) > 0
		f.history.storeReleases(b)
		if learning := f.history.parts[0].learning; learning != nil {
			b.Fail(f.next.loadLearned(d.engine.Store, learning.history))
		}
		d.install(b, f.next, f.next.Owner)
		return nil
	})
}
