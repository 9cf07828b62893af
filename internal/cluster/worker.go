package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// The two roles of a worker.
const (
	Rekey  = "rekey"
	Shards = "shards"
)

// WorkerOptions is what a worker needs besides the configuration.
type WorkerOptions struct {
	Name string // as the releaser's status shows it
	Only string // [Rekey] or [Shards], if it is not to do both
	Log  *slog.Logger
	Now  func() time.Time // only for max_future
}

// worker is one dataset's part of a worker process.
type worker struct {
	*brokers
	WorkerOptions
	config *config.Config
	index  int // of the dataset
	keys   *keyCache
}

// Work reads every dataset that has a topic, until ctx ends. It writes nothing to disk.
func Work(ctx context.Context, c *config.Config, o WorkerOptions) error {
	if c.Cluster == nil {
		return c.Locate(config.Errorf("", "a worker needs a cluster; add cluster: {secret: {env: NOISEFLOOR_CLUSTER_SECRET}}, here and for noisefloor serve"))
	}
	secret, mistake := followSecret(c.Cluster)
	if mistake != nil {
		return c.Locate(mistake)
	}
	secure, err := c.Cluster.TLS.Follow()
	if err != nil {
		return c.Locate(config.Errorf("cluster.tls", "%v", err))
	}
	client := &http.Client{Timeout: refreshEvery, Transport: secure.Transport(&http.Transport{})}
	defer client.CloseIdleConnections()

	var workers []*worker
	for i := range c.Datasets {
		if d := &c.Datasets[i]; c.Clustered(d) {
			b, mistake := connect(c.Cluster, d)
			if mistake != nil {
				return c.Locate(mistake.Under("datasets[%d].kafka", i))
			}
			defer b.adminClient.Close()
			w := &worker{brokers: b, WorkerOptions: o, config: c, index: i}
			w.Log = o.Log.With("dataset", d.Name)
			w.keys = &keyCache{secret: secret, client: client, releaser: c.Cluster.Releaser, dataset: d.Name, report: logChanges(w.Log, "fetching keys")}
			workers = append(workers, w)
		}
	}
	o.Log.Info("working", "worker", o.Name, "releaser", c.Cluster.Releaser)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return watchCredentials(running, c, o) })
	for _, w := range workers {
		group.Go(func() error { return w.run(running, group) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	o.Log.Info("stopped")
	return nil
}

// run starts the worker's processors once it has keys, and keeps those fresh.
func (w *worker) run(ctx context.Context, group *errgroup.Group) error {
	if _, err := w.keys.refresh(ctx); err != nil {
		return err
	}
	start := func(name, groupID string, p processor) {
		m := &member{worker: w, processor: p, group: groupID, id: groupID + "." + rand.Text(), report: logChanges(w.Log.With("job", name), "reading Kafka")}
		run := func() error {
			err := m.run(ctx)
			for errors.Is(err, errOtherTopics) {
				err = m.run(ctx)
			}
			m.noteFailure(err)
			return err
		}
		group.Go(func() error { return retry(ctx, m.report, run) })
	}
	if w.Only != Shards {
		r, err := w.newRekeyer()
		if err != nil {
			return err
		}
		start(Rekey, w.rekeyGroup, r)
	}
	if w.Only != Rekey {
		start(Shards, w.shardGroup, &shardProcessor{worker: w, held: map[int32]*shard{}})
	}
	for wait.For(ctx, refreshEvery) {
		if _, err := w.keys.refresh(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// logChanges returns what logs when something starts to fail, and when it stops.
func logChanges(log *slog.Logger, what string) func(error) {
	var failing atomic.Bool
	return func(err error) {
		was := failing.Swap(err != nil)
		switch {
		case err != nil && !was:
			log.Error(what+" has failed, and will be tried again", "error", err)
		case err == nil && was:
			log.Info(what + " works again")
		}
	}
}
