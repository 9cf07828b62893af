package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/accumulate"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/window"
)

// ErrScanMemory means that a query or a backfill gave way for lack of memory.
var ErrScanMemory = errors.New("queries and backfills need more memory than limits.max_state leaves them; " +
	"ask for fewer groups or a lower max_cells, or ask an operator to raise that limit")

// firstPace is the least that a paced scan takes.
const firstPace = 250 * time.Millisecond

// scans is the readings of archives that are under way, in all datasets.
type scans struct {
	running context.Context // ends at a shutdown
	stop    context.CancelFunc

	bytes     atomic.Int64 // that they hold
	liveBytes atomic.Int64 // that live metrics held when they were last added up

	mu       sync.Mutex
	underWay map[*scan]bool
}

func newScans() *scans {
	all := &scans{underWay: map[*scan]bool{}}
	all.running, all.stop = context.WithCancel(context.Background())
	return all
}

// StopScans ends every query and backfill that is reading or keeping its pace. It is for a shutdown.
func (e *Engine) StopScans() { e.scans.stop() }

func (all *scans) workloadOf(analyst string) (total catalog.Workload) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for s := range all.underWay {
		if s.by.IsAnalyst(analyst) {
			total = total.Plus(s.workload)
		}
	}
	return total
}

// scan is one reading of the archive, for a query or a backfill. While it lasts
// it counts towards its owner's workload, and its memory towards max_state.
type scan struct {
	all      *scans
	dataset  *Dataset
	by       catalog.Owner
	workload catalog.Workload

	bytes      int64 // its part of all's
	unmeasured int   // events since bytes was worked out
}

// heldSeconds returns how much event time a run over the archive holds at once: one period's scopes.
func (r *Run) heldSeconds() int64 {
	period := r.dataset.archive.Periods.At(r.span.Start)
	scope := r.parts[0].metric.Scopes.At(r.span.Start)
	return min(max(period.End-period.Start, scope.End-scope.Start), r.span.End-r.span.Start)
}

func (r *Run) scanWorkload() catalog.Workload {
	part := r.parts[0]
	w := catalog.WorkloadOf(part.metric, r.heldSeconds())
	if part.learning != nil && len(part.paid) > 1 { // it may read a later scope ahead, and hold that too
		w = w.Plus(w)
	}
	return w
}

// beginScan belongs in the change that has checked the workload. The scan must be ended.
func (d *Dataset) beginScan(by catalog.Owner, w catalog.Workload) *scan {
	s := &scan{all: d.engine.scans, dataset: d, by: by, workload: w}
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	s.all.underWay[s] = true
	return s
}

// end must come after the scan's pace, since its owner can tell when it does.
func (s *scan) end() {
	s.all.bytes.Add(-s.bytes)
	s.bytes = 0
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	delete(s.all.underWay, s)
}

// paced calls read, and returns once 0.25 s, 0.5 s, 1 s or a later doubling has
// passed: the next of those. So the time that a scan takes tells little of what
// it met. Cancelling does not cut the wait short, or it would tell as much.
func (s *scan) paced(read func() error) error {
	e := s.dataset.engine
	start := e.Uptime()
	err := read()
	took := e.Uptime() - start
	pace := firstPace
	for pace < took {
		pace *= 2
	}
	e.Sleep(s.all.running, pace-took)
	return err
}

// target is what a scan feeds: a metric's tables, with the events dated within span.
type target struct {
	metric     *metric.Metric
	allowances allowances
	windows    *accumulate.Windows
	span       window.Span
	beside     int64 // the bytes of other tables that the scan holds meanwhile
}

// allowances is a run's one table, or a live metric's in all its lanes.
type allowances interface {
	Add(b *ingest.Batch, s *ingest.Selection, open window.Span, out bound.Receiver) (outside int64)
	Bytes() int64
}

// read reads a run's range a period at a time, and frees each scope as it ends.
func (s *scan) read(ctx context.Context, r *Run) error {
	snapshot, err := s.dataset.snapshot()
	if err != nil {
		return err
	}
	part := r.parts[0]
	_, periodic := part.metric.Dataset.Periods()
	charged := map[int64]bool{}
	for _, charge := range part.charges {
		for start := range charge.ByPeriod() {
			charged[start] = true
		}
	}
	for period := range s.dataset.archive.Periods.Over(r.reads()) {
		// Even the time that reading takes can tell something, so it passes over the periods that lie between origins.
		if charged[period.Start] || !periodic && len(part.charges) > 0 {
			if err := s.replay(ctx, snapshot, period, 0, target{metric: part.metric, allowances: part.allowances, windows: part.windows, span: part.reads}); err != nil {
				return err
			}
		}
		ahead := func(scope window.Span) (*bound.Table, error) {
			if scope.End <= period.End {
				return part.allowances, nil
			}
			return s.readAhead(ctx, snapshot, part, scope)
		}
		if err := r.draw(part, period.End, ahead); err != nil {
			return err
		}
	}
	return nil
}

// readAhead reads a later scope into a table of its own, only to survey it. It
// returns nil for a scope that is shorter than a period, which would take a whole
// reading, and for one that looks back, which would take many.
func (s *scan) readAhead(ctx context.Context, snapshot archive.Snapshot, part *runPart, scope window.Span) (*bound.Table, error) {
	m := part.metric
	periods := s.dataset.archive.Periods
	if m.Scopes.Count(periods.At(scope.Start)) > 2 || m.LooksBack() {
		return nil, nil
	}
	table := bound.New(m)
	to := target{metric: m, allowances: table, windows: accumulate.New(m, nil), span: scope, beside: part.allowances.Bytes()}
	for period := range periods.Over(scope) {
		if err := s.replay(ctx, snapshot, period, 0, to); err != nil {
			return nil, err
		}
	}
	return table, nil
}

// replay feeds a target a period's blocks, from the one with the given number on.
func (s *scan) replay(ctx context.Context, snapshot archive.Snapshot, period window.Span, first uint64, to target) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	forgetShutdown := context.AfterFunc(s.all.running, func() { stop(context.Canceled) })
	defer forgetShutdown()

	// An erased person has another token in each period, so in a scope that
	// joins two periods they would be two people.
	forErased := scopesWithin(to.metric.Scopes, period, to.span)
	if to.metric.Slides > 0 { // any step can be in a window that does
		forErased = window.Span{}
	}
	add := func(b *ingest.Batch) {
		span := to.span
		if b.Erased {
			span = forErased
		}
		to.allowances.Add(b, &b.Selections[0], span, to.windows)
		if !s.fits(to, len(b.Events)) {
			stop(ErrScanMemory)
		}
	}
	source := ingest.Blocks{
		First: first,
		End:   snapshot.Blocks(period.Start),
		Read:  func(n uint64, buf *[]byte) (ingest.Block, error) { return snapshot.Block(period.Start, n, buf) },
	}

	router := ingest.NewRouter(s.dataset.Policy(), []*metric.Metric{to.metric}, s.dataset.engine.Now).Within(to.span)
	err := source.Feed(ctx, router.Into(add))
	return cmp.Or(context.Cause(ctx), err)
}

// scopesWithin returns the time of the scopes that lie within a period, once they are cut to span.
func scopesWithin(scopes window.Grid, period, span window.Span) window.Span {
	within := spans.Overlap(period, span)
	if first := spans.Overlap(scopes.At(within.Start), span); first.Start < period.Start {
		within.Start = first.End
	}
	if last := spans.Overlap(scopes.At(within.End-1), span); last.End > period.End {
		within.End = last.Start
	}
	return within
}

// fits notes what a target holds after some more events, and reports whether there
// is room for all scans. They get what live metrics leave of max_state, and at
// least a quarter of it.
func (s *scan) fits(to target, events int) bool {
	// Measuring visits every window, so it waits for as many events.
	s.unmeasured += events
	if s.unmeasured < to.windows.Len() {
		return true
	}
	s.unmeasured = 0

	bytes := to.beside + to.allowances.Bytes() + to.windows.Bytes()
	inAll := s.all.bytes.Add(bytes - s.bytes)
	s.bytes = bytes
	limit := int64(s.dataset.engine.Config().Limits.MaxState)
	return inAll <= max(limit-s.all.liveBytes.Load(), limit/4)
}
