package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	enginereport "github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

// eraseWithin is how long a request for an erasure waits for the workers.
const eraseWithin = time.Minute

// unseen is the waitFor of work that holds up no window that is due.
func unseen(ops.Step, int64) {}

// Erase returns once every shard has erased some people, and the cells are corrected on disk.
//
// Its order goes down each shard's partition, behind every event that was acknowledged
// over HTTP, or was in the dataset's topic, before the call.
func (all Releasers) Erase(ctx context.Context, dataset string, ids []config.Label, by string) (receipt enginereport.Receipt, _ error) {
	r := all[dataset]
	ctx, cancel := context.WithTimeout(ctx, eraseWithin)
	defer cancel()
	report := func(error) {} // the survey tells the operator of trouble with Kafka

	var id string
	err := retry(ctx, report, func() error { return r.awaitRekeying(ctx, unseen) })
	if err == nil {
		id, err = r.beginErasure(ctx, ids, by)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return receipt, fmt.Errorf("%w: the workers have not caught up, so nobody was erased; see noisefloor status, and send this again", engine.ErrUnavailable)
	}
	if err != nil {
		return receipt, err
	}
	defer r.turn.Release(1)

	err = retry(ctx, report, func() (err error) {
		receipt, err = r.finishErasure(ctx, unseen)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return receipt, fmt.Errorf("%w: the erasure %s is stored, and no window closes until every shard has applied it; "+
			"look for its receipt in the audit log, or send this again", engine.ErrUnavailable, id)
	}
	return receipt, err
}

// beginErasure stores an erasure, once no window is half closed. Unless it fails, the caller has the turn.
func (r *Releaser) beginErasure(ctx context.Context, ids []config.Label, by string) (id string, _ error) {
	for {
		if err := r.turn.Acquire(ctx, 1); err != nil {
			return "", err
		}
		id, err := r.engine.Dataset(r.dataset.Name).Shards.Erase(ids, by)
		if err == nil {
			return id, nil
		}
		r.turn.Release(1)
		if !errors.Is(err, engine.ErrBusy) {
			return "", err
		}
		wait.For(ctx, publishEvery)
	}
}

// finishErasure sees the erasure under way to its end, if there is one. It needs the turn.
func (r *Releaser) finishErasure(ctx context.Context, waitFor func(ops.Step, int64)) (receipt enginereport.Receipt, err error) {
	shards := r.engine.Dataset(r.dataset.Name).Shards
	for shards.Erasing() {
		if err := r.awaitMarkers(ctx, waitFor); err != nil {
			return receipt, err
		}
		var finished bool
		receipt, finished, err = shards.FinishErasure()
		if finished {
			err = r.keys.fetch(ctx) // this destroys the key of its list
		}
		if err != nil {
			return receipt, fatal{err}
		}
		if !finished { // a new recount has been asked for meanwhile
			wait.For(ctx, retryEvery)
		}
	}
	return receipt, nil
}

// resumeErasure finishes an erasure that a restart has cut short, or whose request has given up.
func (r *Releaser) resumeErasure(ctx context.Context) error {
	if !r.engine.Dataset(r.dataset.Name).Shards.Erasing() {
		return nil
	}
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.turn.Release(1)
	_, err := r.finishErasure(ctx, unseen)
	return err
}
