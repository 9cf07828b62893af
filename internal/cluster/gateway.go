package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

// mostWrites is how often a request is tried in a transaction that then fails before its commit.
const mostWrites = 3

// What a sender is told.
var (
	errOutOfTouch = fmt.Errorf("%w: Kafka or the releaser is out of reach, so nothing was taken; send the request again later", engine.ErrUnavailable)
	errInDoubt    = fmt.Errorf("%w: Kafka may or may not have these events; send the request again, with the same Idempotency-Key", engine.ErrUnavailable)
)

// Why a session hands a request back, with nothing of it committed.
var (
	errKeyBusy    = errors.New("another request with its key is under way")
	errNotWritten = errors.New("the session has failed")
)

// Gateway takes one dataset's requests over HTTP into the events topic, at a worker
// or at the releaser. It is an input of package api, and is safe for concurrent use.
//
// It writes in sessions (session.go), each of which the releaser knows of and can fence (roster.go).
type Gateway struct {
	*worker
	arrivals *arrival.Tracker
	visit    func(context.Context, visit) (answer, error)
	drift    *drift.Watch

	// These are nil at the releaser, which has the tokens and the audit log itself.
	tokens   *auth.Tokens
	refusals *refusals

	router   atomic.Pointer[ingest.Router] // set before the first lease
	requests chan *request                 // has no buffer, so a session answers each that is sent

	inTouch time.Time // when a visit last succeeded, by the requests' clock; for the sessions alone

	// Until opening ends, a request waits for the first lease and is not refused.
	opening context.Context
	opened  context.CancelFunc

	mu       sync.Mutex
	leaseEnd time.Time
	paused   bool
	counts   ops.Intake // since the last visit
	drops    drop.Tally // likewise
}

// request is one try of a request.
type request struct {
	engine.Request
	reroute  func() (*ingest.Batch, error) // makes its batch again, with the gateway's router
	done     chan error
	accepted engine.Accepted // once done has given nil
	late     drop.Tally      // likewise
}

func newGateway(w *worker, arrivals *arrival.Tracker, visit func(context.Context, visit) (answer, error), patience time.Duration) *Gateway {
	g := &Gateway{worker: w, arrivals: arrivals, visit: visit, drift: drift.New(w.Now), requests: make(chan *request)}
	g.opening, g.opened = context.WithTimeout(context.Background(), patience)
	return g
}

// Refusal returns why no request is taken now, or nil.
func (g *Gateway) Refusal() error {
	<-g.opening.Done()
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !time.Now().Before(g.leaseEnd):
		return errOutOfTouch
	case g.paused:
		return engine.ErrPaused
	}
	return nil
}

// Router returns the router for the releaser's metrics.
func (g *Gateway) Router() *ingest.Router { return g.router.Load() }

// Drift returns the watch over the requests' events.
func (g *Gateway) Drift() *drift.Watch { return g.drift }

// ArchivedFrom says that there is no archive.
func (*Gateway) ArchivedFrom() (from int64, hasArchive bool) { return 0, false }

// Count notes a batch for the next visit.
func (g *Gateway) Count(b *ingest.Batch) {
	g.addCounts(intake{Intake: ops.Intake{Records: b.Records, Dropped: b.Unused()}, Drops: b.Drops.Counts()})
}

func (g *Gateway) addCounts(in intake) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counts.Records += in.Records
	g.counts.Dropped += in.Dropped
	for _, c := range in.Drops {
		g.drops.AddCount(c)
	}
}

func (g *Gateway) takeCounts() intake {
	g.mu.Lock()
	defer g.mu.Unlock()
	in := intake{Intake: g.counts, Drops: g.drops.Counts()}
	g.counts = ops.Intake{}
	g.drops = drop.Tally{}
	return in
}

// Accept returns once Kafka has committed a request's rows. Its late events are added to the batch's drops.
func (g *Gateway) Accept(ctx context.Context, r engine.Request, reroute func() (*ingest.Batch, error)) (engine.Accepted, error) {
	drops := &r.Batch.Drops
	for writes := 0; writes < mostWrites; {
		try := &request{Request: r, reroute: reroute, done: make(chan error, 1)}
		err := g.submit(ctx, try)
		r.Batch = try.Batch // the session may have made it again
		switch {
		case err == nil:
			drops.Merge(&try.late)
			return try.accepted, nil
		case errors.Is(err, errKeyBusy):
			wait.For(ctx, lookEvery)
		case errors.Is(err, errNotWritten):
			writes++
		default:
			return engine.Accepted{}, err
		}
	}
	return engine.Accepted{}, errOutOfTouch
}

// submit gives a request to the session, and returns what became of it. It waits for as long as the gateway has a lease.
func (g *Gateway) submit(ctx context.Context, r *request) error {
	for ctx.Err() == nil {
		g.mu.Lock()
		left := time.Until(g.leaseEnd)
		g.mu.Unlock()
		if left <= 0 {
			return errOutOfTouch
		}
		select {
		case g.requests <- r:
			return <-r.done
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// run keeps a session going until ctx ends, or something fails for good. It needs keys.
func (g *Gateway) run(ctx context.Context, report func(error)) error {
	defer g.opened()
	id := g.newSessionID()
	var failed []string
	return retry(ctx, report, func() error {
		s := &session{Gateway: g, id: id, replaces: failed, report: report}
		err := s.run(ctx)
		if s.hasJoined {
			failed = nil
		}
		// An id that has had no answer is used again, or each try during an outage would leave one with the brokers.
		if s.hasJoined || errors.Is(err, errSessionEnded) {
			failed = append(failed, id)
			id = g.newSessionID()
		}
		return err
	})
}
