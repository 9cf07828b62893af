package engine

import (
	"cmp"
	"context"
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
	return &backfill{history, next}, err
}

// admitBackfill reserves and spends a backfill's cost in a ledger. After an error
// that ledger must not be used.
func (e *Engine) admitBackfill(f *backfill, ledger *budget.Ledger) error {
	d, m := f.history.dataset, f.next.job.metric
	if !e.wantsBackfill(m) || f.next.Number != len(e.versions[m.Name()])+1 {
		return config.Errorf("name", "a metric with this name has just been registered; send this again")
	}
	if err := cmp.Or(e.mayChange(nil, m, f.next.Owner), d.checkPolicy(m), e.checkCharges(d, f.next.Owner, f.history.charges)); err != nil {
		return err
	}
	if err := ledger.Spend(f.history.charges...); err != nil {
		return d.explain(err)
	}
	return cmp.Or(e.admit(d, ledger, f.next, nil, nil), e.checkSparing(d, ledger, nil))
}

// registerWithHistory registers a metric and releases its history, all or nothing.
func (e *Engine) registerWithHistory(ctx context.Context, f *backfill) error {
	d, v := f.history.dataset, f.next
	e.mu.Lock()
	err := e.admitBackfill(f, d.ledgerCopy())
	e.mu.Unlock()
	if err == nil {
		err = f.history.readArchive(ctx, func(int, int) {})
	}
	if err != nil {
		return err
	}

	// Input waits from here, so that each event is in the archive or comes live, and never both.
	d.gate.Lock()
	defer d.gate.Unlock()
	snapshot, err := e.snapshot(d)
	router := ingest.NewRouter(d.policy.Load(), []*metric.Metric{v.job.metric}, e.Now)
	for _, period := range d.archive.Held() {
		if err == nil && d.archive.Periods.At(period).End > v.From {
			err = replay(ctx, snapshot, period, router, []ingest.Stage{func(b *ingest.Batch) {
				v.job.add(b, &b.Selections[0], window.Span{Start: v.From, End: math.MaxInt64})
			}})
		}
	}
	if err != nil {
		return err
	}
	return e.commit(func(b *store.Batch) error {
		ledger := d.ledgerCopy()
		if err := e.admitBackfill(f, ledger); err != nil {
			return err
		}
		d.ledger, v.changed, v.HasClosed = ledger, true, len(f.history.charges) > 0
		f.history.store(b, v.Owner.String())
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
		e.addTo(v, again, &again.Selections[0], open)
	}
}
