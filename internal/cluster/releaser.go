package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

const (
	publishEvery = 100 * time.Millisecond
	lookEvery    = 25 * time.Millisecond
	// A shard that has lost some of its input may have lost its mark with it.
	markAgainAfter = 30 * time.Second
)

// Releaser feeds one dataset of the engine from its workers.
type Releaser struct {
	*brokers
	// Gateway takes the requests that senders make of the releaser itself.
	Gateway *Gateway

	engine    *engine.Engine
	monitor   *ops.Monitor
	publisher publisher
	roster    *roster
	keys      *keyCache    // as of the last survey
	source    sourceSurvey // likewise, and for the survey alone
	// turn is held while windows are marked and closed, or an erasure is applied, so never both.
	turn *semaphore.Weighted

	// mu guards the rest, and is never held during a request to Kafka.
	mu       sync.Mutex
	reports  []report       // the newest from each shard
	read     kafka.Position // all before it is in the engine
	news     chan struct{}  // closed when those change
	waiting  ops.Step
	mark     int64            // the number of the tables that a window waits for
	failures map[string]error // of each loop
	// publishedAsOf is when the newest try to publish, of those that have ended, began.
	publishedAsOf time.Time
}

// NewReleaser prepares a dataset's releaser. An error's path is under the kafka block.
// arrivals tracks the requests that come to this process.
func NewReleaser(d *config.Dataset, e *engine.Engine, monitor *ops.Monitor, tokens *auth.Tokens, arrivals *arrival.Tracker) (*Releaser, *config.Error) {
	b, mistake := connect(e.Config().Cluster, d)
	if mistake != nil {
		return nil, mistake
	}
	r := &Releaser{
		brokers: b, engine: e, monitor: monitor, publisher: publisher{brokers: b, engine: e},
		reports: make([]report, b.cluster.Shards), news: make(chan struct{}), failures: map[string]error{},
		turn: semaphore.NewWeighted(1),
	}
	r.keys = &keyCache{ask: func(context.Context) (*keyset, error) { return keysetOf(e, d.Name) }, report: func(error) {}}
	r.roster = &roster{brokers: b, engine: e, catchUp: arrivals.CatchUpTime(), brief: func() briefing {
		deadlines, tripped := e.Dataset(d.Name).Shards.Deadlines()
		return briefing{Tokens: tokens.Copy(e.Config().SignIn), Deadlines: deadlines, Paused: monitor.Shortage(d.Name) != nil, Tripped: tripped}
	}}
	if err := r.roster.load(); err != nil {
		b.adminClient.Close()
		return nil, config.Errorf("", "%v", err)
	}
	own := &worker{brokers: b, WorkerOptions: WorkerOptions{Log: e.Log, Now: e.Now}, keys: r.keys}
	r.Gateway = newGateway(own, arrivals, r.receive, b.cluster.SessionTimeout.Duration)
	return r, nil
}

// Run publishes to the workers and takes their increments until ctx ends. It returns an error only
// if the service must stop, as when another releaser has fenced this one.
func (r *Releaser) Run(ctx context.Context) error {
	defer r.adminClient.Close()
	defer r.publisher.close()
	group, running := errgroup.WithContext(ctx)
	repeat := func(name string, every time.Duration, do func(context.Context) error) error {
		for {
			if err := retry(running, r.reportFor(name), func() error { return do(running) }); err != nil {
				return err
			}
			wait.For(running, every)
		}
	}
	group.Go(func() error {
		// Increments are for the releaser whose claim stands.
		if err := retry(running, r.reportFor("publish"), func() error { return r.publishChanges(running) }); err != nil {
			return err
		}
		if _, err := r.keys.refresh(running); err != nil {
			return err
		}
		group.Go(func() error { return r.Gateway.run(running, r.reportFor("gateway")) })
		group.Go(func() error { return repeat("sweep", publishEvery, r.sweep) })
		group.Go(func() error { return repeat("erase", surveyEvery, r.resumeErasure) })
		group.Go(func() error { return repeat("collect", 0, r.collect) })
		group.Go(func() error { return repeat("survey", surveyEvery, r.survey) })
		return repeat("publish", publishEvery, r.publishChanges)
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// publishChanges tells the workers of whatever has changed in the engine.
func (r *Releaser) publishChanges(ctx context.Context) error {
	began := time.Now()
	_, err := r.publisher.publish(ctx, r.paused(), ifChanged)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.publishedAsOf = began
	return err
}

// reportFor returns what notes how one loop is doing.
func (r *Releaser) reportFor(loop string) func(error) {
	return func(err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failures[loop] = err
		r.monitor.SourceState(r.dataset.Name, errors.Join(slices.Collect(maps.Values(r.failures))...))
	}
}

// paused reports whether workers should stop reading. They read on for a window
// that waits, since closing windows is what frees memory.
func (r *Releaser) paused() bool {
	r.mu.Lock()
	waiting := r.waiting != ""
	r.mu.Unlock()
	return !waiting && r.monitor.Shortage(r.dataset.Name) != nil
}

// waitFor notes what a window that is due waits for, or "" if none does.
func (r *Releaser) waitFor(step ops.Step, mark int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = step
	r.mark = mark
}

// CloseDue releases the windows that were due at a time, once all that the topic
// then held has come through the workers. The time must be one that [Releaser.Closing] has returned.
func (r *Releaser) CloseDue(ctx context.Context, at time.Time) (err error) {
	defer func() {
		if due, ok := r.engine.Dataset(r.dataset.Name).NextDue(); err != nil && ok && !due.After(at) {
			r.waitFor(ops.Kafka, 0)
		} else {
			r.waitFor("", 0)
		}
	}()
	if err := r.awaitRekeying(ctx, r.waitFor); err != nil {
		return err
	}
	if !r.turn.TryAcquire(1) { // an erasure has it, and waits for the shards
		r.waitFor(ops.Markers, 0)
		if err := r.turn.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	defer r.turn.Release(1)
	if _, err := r.finishErasure(ctx, r.waitFor); err != nil {
		return err
	}
	// A gateway that went by a longer grace would take events for a window that is about to be marked.
	if err := r.roster.awaitBriefed(ctx, live, failed); err != nil {
		return err
	}
	shards := r.engine.Dataset(r.dataset.Name).Shards
	if err := shards.Mark(at); err != nil {
		return err
	}
	// A metric that learns its bounds takes a round for each survey, and one to bound each window.
	for more := true; more; more = shards.Awaited() {
		if err := r.closeRound(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

// closeRound closes what it can of the due windows, once every shard has followed the newest tables.
func (r *Releaser) closeRound(ctx context.Context, at time.Time) error {
	if err := r.awaitMarkers(ctx, r.waitFor); err != nil {
		return err
	}
	// A releaser that has been fenced must not draw. And the second claim leaves
	// behind any copy of the store from before the release, which would draw again.
	if _, err := r.publisher.publish(ctx, false, claimAnyway); err != nil {
		return err
	}
	if err := r.engine.Dataset(r.dataset.Name).CloseDue(at); err != nil {
		return err
	}
	_, err := r.publisher.publish(ctx, false, claimAnyway)
	return err
}

// awaitRekeying returns once all that the source topics now hold is in the events topic.
func (r *Releaser) awaitRekeying(ctx context.Context, waitFor func(ops.Step, int64)) error {
	if !r.dataset.Kafka.HasTopics() {
		return nil
	}
	topics, err := kafka.Topics(ctx, r.adminClient, r.dataset.Kafka)
	if err != nil {
		return err
	}
	targets := kafka.Positions{}
	for pause := lookEvery; ; pause = min(pause+pause/4, time.Second) {
		done, ends, err := r.progress(ctx, r.rekeyGroup, topics...)
		if err != nil {
			return err
		}
		for topic, end := range ends {
			if !targets[topic].SameTopic(end) {
				targets[topic] = end
			}
			for partition, offset := range targets[topic].Offsets {
				targets[topic].Offsets[partition] = min(offset, end.Offsets[partition]) // it may have been cut short
			}
		}
		if done.Lag(targets) == 0 {
			return nil
		}
		waitFor(ops.Rekeying, 0)
		if !wait.For(ctx, pause) {
			return ctx.Err()
		}
	}
}

// awaitMarkers sends the closing marks down each shard's own partition, behind
// its events, and returns once the engine has all that came before the answers.
func (r *Releaser) awaitMarkers(ctx context.Context, waitFor func(ops.Step, int64)) error {
	var mark int64
	var sent time.Time
	for ctx.Err() == nil {
		if time.Since(sent) >= markAgainAfter {
			number, err := r.publisher.publish(ctx, false, tablesAnyway)
			if err != nil {
				return err
			}
			sent = time.Now()
			if mark == 0 { // an answer to the first will do, and so will one to any later
				mark = number
			}
			waitFor(ops.Markers, mark)
		}
		r.mu.Lock()
		behind := slices.ContainsFunc(r.reports, func(s report) bool { return s.Followed < mark })
		news := r.news
		r.mu.Unlock()
		if !behind {
			return nil
		}
		wait.ForNews(ctx, news, time.Second)
	}
	return ctx.Err()
}
