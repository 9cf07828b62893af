package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// backfill is a first version that starts in the past. Its ended scopes are a run
// over the archive. The scope under way is read into its own allowances, so that
// one is paid for once, and its windows are whole.
type backfill struct {
	history *Run
	next    *version

	paid       *version         // the ended version that stands for next, once it is paid for
	blocksRead map[int64]uint64 // into next, for each period
}

// wantsBackfill reports whether a metric asks for history and has none of its own.
func (e *Engine) wantsBackfill(m *metric.Metric) bool {
	return m.Definition.BackfillFrom != "" && len(e.current(m.Name())) == 0 &&
		!slices.ContainsFunc(e.versions[m.Name()], func(v *version) bool { return v.HasClosed })
}

// planBackfill returns nil if the metric needs none.
func (e *Engine) planBackfill(m *metric.Metric, by Owner, cost budget.Cost) (*backfill, error) {
	e.mu.Lock()
	wanted := e.wantsBackfill(m)
	next, _ := e.successor(nil, m, by, cost, 0)
	e.mu.Unlock()
	if !wanted {
		return nil, nil
	}
	d := e.datasets[m.Dataset.Name]
	if d.Archive == nil {
		return nil, config.Errorf("backfill_from", noArchive, d.Name)
	}
	from := max(m.Windows.At(min(m.BackfillFrom, e.Now().Unix())).Start, d.keptFrom(e.Now()))
	scope := m.Scopes.At(e.Now().Unix())
	next.From, next.WholeFrom = max(from, scope.Start), from
	next.Closed = m.Windows.At(next.From).Start
	if err := d.checkAnonymised(m, window.Span{Start: next.From, End: scope.End}); err != nil {
		return nil, err
	}
	history, err := e.archiveRun(d, m, window.Span{Start: from, End: next.From}, next.holder(), false)
	return &backfill{history: history, next: next, blocksRead: map[int64]uint64{}}, err
}

// admitBackfill reserves and spends a backfill's cost in a ledger. After an error
// that ledger must not be used.
func (e *Engine) admitBackfill(f *backfill, ledger *budget.Ledger) error {
	d, v := f.history.dataset, f.next
	m := v.job.metric
	if !e.wantsBackfill(m) || v.Number != len(e.versions[m.Name()])+1 {
		return errJustRegistered()
	}
	charges := slices.Concat(f.history.charges, f.scopeUnderWay())
	err := cmp.Or(
		e.mayChange(nil, m, v.Owner),
		d.checkPolicy(m),
		d.checkLeastCost(v.Owner, v.budgetCost()),
		e.checkLoad(v.Owner, f.load(), nil),
		e.checkCharges(d, v.Owner, charges),
	)
	if err != nil {
		return err
	}
	if err := ledger.Spend(f.history.charges...); err != nil {
		return d.explain(err)
	}
	if err := cmp.Or(e.admit(d, ledger, v, nil, nil), e.checkSparing(d, ledger, nil)); err != nil {
		return err
	}
	return d.explain(ledger.Spend(f.scopeUnderWay()...))
}

func errJustRegistered() error {
	return config.Errorf("name", "a metric with this name has just been registered; send this again")
}

// scopeUnderWay returns the charge for the live version's first scope, if it is an
// analyst's. That is read from the archive too, so they pay for it with the history.
// Anyone else pays with its first release, as for any scope.
func (f *backfill) scopeUnderWay() []budget.Charge {
	v := f.next
	if !v.Owner.Analyst {
		return nil
	}
	return []budget.Charge{v.job.metric.Charge(v.holder(), v.job.metric.Scopes.At(v.From), v.From)}
}

// load is the worse of the backfill's two halves: reading the archive, and running live.
func (f *backfill) load() workload {
	worse := liveLoad(f.next.job.metric)
	worse.bytes = max(worse.bytes, f.history.scanLoad().bytes)
	return worse
}

// payForBackfill charges and audits a backfill, or changes nothing.
//
// It records the version as one that has ended, so that what it has spent counts
// towards its owner's share even if it never starts.
func (e *Engine) payForBackfill(b *store.Batch, f *backfill) error {
	d, v := f.history.dataset, f.next
	ledger := d.ledgerCopy()
	if err := e.admitBackfill(f, ledger); err != nil {
		return err
	}
	d.ledger = ledger
	f.history.recordCharges(b, v.Owner.String())
	for _, charge := range f.scopeUnderWay() {
		e.auditCharge(b, v.job.metric, v.Owner.String(), charge.Lifetime, 1)
		d.save(b, charge)
		v.PaidUntil = v.job.metric.Scopes.At(v.From).End
	}

	f.paid = &version{registration: v.registration, progress: progress{Closed: v.Closed, From: v.From, Until: v.Closed}, filling: true}
	e.versions[v.name()] = append(e.versions[v.name()], f.paid)
	f.paid.save(b)
	return nil
}

// registerWithHistory registers a metric and releases all of its history, or none.
//
// An analyst pays first and is kept to a pace, as for a query. The operator is
// trusted, and pays in the commit that releases, so an interruption costs nothing.
func (e *Engine) registerWithHistory(ctx context.Context, f *backfill) error {
	d, v := f.history.dataset, f.next
	var s *scan
	err := e.commit(func(b *store.Batch) error {
		var err error
		if v.Owner.Analyst {
			err = e.payForBackfill(b, f)
		} else {
			err = e.admitBackfill(f, d.ledgerCopy())
		}
		if err == nil {
			s = e.beginScan(v.Owner, f.load())
		}
		return err
	})
	if err != nil {
		return err
	}
	defer s.end()

	if !v.Owner.Analyst {
		if err := f.read(ctx, s); err != nil {
			return err
		}
		return e.startBackfilled(ctx, f, s)
	}

	ctx = context.WithoutCancel(ctx) // it is paid for, so it goes on if the analyst hangs up
	err = e.paced(func() error { return f.read(ctx, s) })
	if err == nil {
		err = e.startBackfilled(ctx, f, s)
	}
	if err == nil {
		return nil
	}
	return errors.Join(err, e.commit(func(b *store.Batch) error {
		f.paid.filling = false
		d.shrink(b, f.paid)
		d.save(b)
		return nil
	}))
}

// read makes the history's releases, and gives the live version what the archive has so far.
func (f *backfill) read(ctx context.Context, s *scan) error {
	if err := f.history.readArchive(ctx, s); err != nil {
		return err
	}
	return f.readScopeUnderWay(ctx, s)
}

// readScopeUnderWay gives the live version the archive's blocks that it has not had yet.
func (f *backfill) readScopeUnderWay(ctx context.Context, s *scan) error {
	d, v := f.history.dataset, f.next
	snapshot, err := s.engine.snapshot(d)
	if err != nil {
		return err
	}
	for _, start := range snapshot.Periods() {
		period := d.archive.Periods.At(start)
		if period.End <= v.From {
			continue
		}
		if err := s.replay(ctx, d, snapshot, period, f.blocksRead[start], v.job, window.Span{Start: v.From, End: math.MaxInt64}); err != nil {
			return err
		}
		f.blocksRead[start] = snapshot.Blocks(start)
	}
	return nil
}

// startBackfilled makes the version live, and stores its history.
func (e *Engine) startBackfilled(ctx context.Context, f *backfill, s *scan) error {
	d, v := f.history.dataset, f.next
	// Input waits from here, so that each event is in the archive or comes live, and never both.
	d.gate.Lock()
	defer d.gate.Unlock()
	if err := f.readScopeUnderWay(ctx, s); err != nil {
		return err
	}
	return e.commit(func(b *store.Batch) error {
		if f.paid == nil {
			if err := e.payForBackfill(b, f); err != nil {
				return err
			}
		}
		versions := e.versions[v.name()]
		if d.ledger.Tripped() {
			return config.Errorf("", "an admin has just tripped the breaker; send this again once it is reset")
		}
		if err := d.checkPolicy(v.job.metric); err != nil {
			return err
		}
		e.versions[v.name()] = versions[:len(versions)-1] // the live version takes the place of the ended one
		v.changed = true
		v.HasClosed = len(f.history.charges) > 0
		f.history.storeReleases(b)
		e.install(b, d, v, v.Owner)
		return nil
	})
}

// addMissed gives a new version the events of a batch that was routed just before it was registered.
func (e *Engine) addMissed(d *dataset, v *version, b *ingest.Batch, open window.Span) {
	routed := func(s ingest.Selection) bool {
		return slices.ContainsFunc(v.Maskings, func(m masking) bool { return m.metric == s.Metric })
	}
	if len(b.RowEnds) > 0 && v.From != forever && !slices.ContainsFunc(b.Selections, routed) {
		again := ingest.NewRouter(d.policy.Load(), []*metric.Metric{v.newest()}, e.Now).Reroute(b)
		d.archive.LeaveOutBarred(again)
		e.addTo(v, again, &again.Selections[0], open)
	}
}
