package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

// Releasers is the releaser of each dataset that workers hold.
type Releasers map[string]*Releaser

// AwaitWorkers returns once every gateway goes by the tokens and the breakers as they
// were at the call, or has lost its lease. That takes at most the session timeout.
func (all Releasers) AwaitWorkers(ctx context.Context) error {
	for _, r := range all {
		if err := r.roster.awaitBriefed(ctx, live); err != nil {
			return err
		}
	}
	return nil
}

// AwaitMetrics returns once the metrics, as they were at the call, are in the control topics, which a
// gateway reads before each write. It gives up, with no error, if Kafka fails or takes longer than the
// session timeout. A metric that workers hear of late has its windows until then marked partial.
func (all Releasers) AwaitMetrics(ctx context.Context) error {
	called := time.Now()
	for _, r := range all {
		for !r.hasPublishedSince(called) && time.Since(called) < r.cluster.SessionTimeout.Duration {
			if !wait.For(ctx, lookEvery) {
				return ctx.Err()
			}
		}
	}
	return nil
}

func (r *Releaser) hasPublishedSince(t time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.publishedAsOf.After(t)
}

// receive takes a gateway's visit.
func (r *Releaser) receive(_ context.Context, v visit) (answer, error) {
	if err := context.Cause(r.engine.Failed()); err != nil {
		return answer{}, err
	}
	a, err := r.roster.answer(v)
	if err != nil {
		return a, err
	}
	r.tellOperator(v.Intake)
	for _, refusal := range v.Refusals {
		r.engine.Audit.Tally(refusal)
	}
	return a, nil
}

// Outage notes that no request has been taken since a time. Call it before [Releaser.Run].
func (r *Releaser) Outage(since time.Time) { r.roster.outage(since) }

// Closing returns the time by which a window must have been due to close now, and the holds
// since it was last called. Mark the windows that those touched before closing any.
func (r *Releaser) Closing(hasSenders bool) (dueBy time.Time, holds []arrival.Hold) {
	dueBy, holds = r.roster.closing(hasSenders)
	due, willBe := r.engine.Dataset(r.dataset.Name).NextDue()
	switch {
	case willBe && !due.After(dueBy): // CloseDue says what it waits for
	case !willBe || due.After(r.engine.Now()):
		r.waitFor("", 0)
	case r.isFailing():
		r.waitFor(ops.Kafka, 0)
	default:
		r.waitFor(ops.Requests, 0)
	}
	return dueBy, holds
}

func (r *Releaser) isFailing() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(slices.Collect(maps.Values(r.failures))...) != nil
}

func (r *Releaser) sweep(ctx context.Context) error {
	return r.roster.sweep(ctx, r.awaitIncrements)
}
