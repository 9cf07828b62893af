package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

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

// scan is one reading of the archive, for a query or a backfill. While it lasts
// it counts towards its owner's load, and its memory towards max_state.
type scan struct {
	engine *Engine
	by     Owner
	load   workload

	bytes      int64 // its part of the engine's scanBytes
	unmeasured int   // events since bytes was worked out
}

// scanLoad returns the load of a run over the archive, which holds one period's scopes at a time.
func (r *Run) scanLoad() workload {
	m := r.parts[0].metric
	period := r.dataset.archive.Periods.At(r.span.Start)
	scope := m.Scopes.At(r.span.Start)
	held := max(period.End-period.Start, scope.End-scope.Start)
	return workloadOf(m, min(held, r.span.End-r.span.Start))
}

// beginScan needs the engine's lock. The scan must be ended.
func (e *Engine) beginScan(by Owner, l workload) *scan {
	s := &scan{engine: e, by: by, load: l}
	e.scans[s] = true
	return s
}

// end must come after the scan's pace, since its owner can tell when it does.
func (s *scan) end() {
	s.engine.scanBytes.Add(-s.bytes)
	s.bytes = 0
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	delete(s.engine.scans, s)
}

// StopScans ends every query and backfill that is reading or keeping its pace. It is for a shutdown.
func (e *Engine) StopScans() { e.stopScans() }

// paced calls read, and returns once 0.25 s, 0.5 s, 1 s or a later doubling has
// passed: the next of those. So the time that a scan takes tells little of what
// it met. Cancelling does not cut the wait short, or it would tell as much.
func (e *Engine) paced(read func() error) error {
	start := e.Uptime()
	err := read()
	took := e.Uptime() - start
	pace := firstPace
	for pace < took {
		pace *= 2
	}
	e.Sleep(e.scanning, pace-took)
	return err
}

// replay adds a period's blocks, from the one with the given number on, to a
// job whose events must be dated within span.
func (s *scan) replay(ctx context.Context, d *dataset, snapshot archive.Snapshot, period window.Span, first uint64, j *job, span window.Span) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(s.engine.scanning, func() { stop(context.Canceled) })()

	// An erased person has another token in each period, so in a scope that
	// joins two periods they would be two people.
	forErased := scopesWithin(j.metric.Scopes, period, span)
	add := func(b *ingest.Batch) {
		if b.Erased {
			j.add(b, &b.Selections[0], forErased)
		} else {
			j.add(b, &b.Selections[0], span)
		}
		if !s.fits(j, len(b.Events)) {
			stop(ErrScanMemory)
		}
	}
	read := func(n uint64, buf *[]byte) (ingest.Block, error) { return snapshot.Block(period.Start, first+n, buf) }

	router := ingest.NewRouter(d.policy.Load(), []*metric.Metric{j.metric}, s.engine.Now).Within(span)
	err := router.Replay(ctx, snapshot.Blocks(period.Start)-first, read, []ingest.Stage{add})
	return cmp.Or(context.Cause(ctx), err)
}

// scopesWithin returns the time of the scopes that lie within a period, once they are cut to span.
func scopesWithin(scopes window.Grid, period, span window.Span) window.Span {
	within := overlap(period, span)
	if first := overlap(scopes.At(within.Start), span); first.Start < period.Start {
		within.Start = first.End
	}
	if last := overlap(scopes.At(within.End-1), span); last.End > period.End {
		within.End = last.Start
	}
	return within
}

// fits notes what a job holds after some more events, and reports whether there
// is room for all scans. They get what live metrics leave of max_state, and at
// least a quarter of it.
func (s *scan) fits(j *job, events int) bool {
	// Measuring visits every window, so it waits for as many events.
	s.unmeasured += events
	if s.unmeasured < len(j.windows) {
		return true
	}
	s.unmeasured = 0

	e := s.engine
	bytes := j.bytes()
	all := e.scanBytes.Add(bytes - s.bytes)
	s.bytes = bytes
	limit := int64(e.Config().Limits.MaxState)
	return all <= max(limit-e.lastLiveBytes.Load(), limit/4)
}
