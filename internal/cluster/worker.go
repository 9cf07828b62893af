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
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// The two roles of a worker.
const (
	Rekey  = "rekey"
	Shards = "shards"
)

// WorkerOptions is what a worker needs besides the configuration.
type WorkerOptions struct {
	Name string // as the releaser's status shows it; never empty
	Only string // [Rekey] or [Shards], if it is not to do both
	Log  *slog.Logger
	Now  func() time.Time // for max_future, and for when a request came
}

// worker is one dataset's part of a worker process.
type worker struct {
	*brokers
	WorkerOptions
	config  *config.Config
	index   int // of the dataset
	keys    *keyCache
	link    *link
	gateway *Gateway // nil unless it takes requests
}

// Worker is a worker process. It writes nothing to disk.
type Worker struct {
	config   *config.Config
	options  WorkerOptions
	client   *http.Client
	datasets []*worker
	refusals *refusals
}

// NewWorker prepares to work on every dataset that has a kafka block. It makes no request. Close it afterwards.
func NewWorker(c *config.Config, o WorkerOptions) (*Worker, error) {
	if c.Cluster == nil {
		return nil, c.Locate(config.Errorf("", "a worker needs a cluster; add cluster: {secret: {env: NOISEFLOOR_CLUSTER_SECRET}}, here and for noisefloor serve"))
	}
	secret, mistake := followSecret(c.Cluster)
	if mistake != nil {
		return nil, c.Locate(mistake)
	}
	secure, err := c.Cluster.TLS.Follow()
	if err != nil {
		return nil, c.Locate(config.Errorf("cluster.tls", "%v", err))
	}
	// Each dataset's keys and visits keep a connection of their own.
	transport := &http.Transport{MaxIdleConnsPerHost: 2 * len(c.Datasets)}
	p := &Worker{config: c, options: o, refusals: &refusals{byKind: map[string]audit.Record{}}}
	p.client = &http.Client{Timeout: refreshEvery, Transport: secure.Transport(transport)}

	for i := range c.Datasets {
		d := &c.Datasets[i]
		if !c.Clustered(d) {
			continue
		}
		b, mistake := connect(c.Cluster, d)
		if mistake != nil {
			p.Close()
			return nil, c.Locate(mistake.Under("datasets[%d].kafka", i))
		}
		w := &worker{brokers: b, WorkerOptions: o, config: c, index: i}
		w.Log = o.Log.With("dataset", d.Name)
		w.link = &link{secret: secret, client: p.client, releaser: c.Cluster.Releaser, dataset: d.Name}
		w.keys = &keyCache{ask: w.link.keys, report: logChanges(w.Log, "fetching keys")}
		p.datasets = append(p.datasets, w)
	}
	return p, nil
}

// OpenGateways has the worker take requests, and keep tokens in step with the releaser's.
// It returns each dataset's gateway. Call it before [Worker.Run].
func (p *Worker) OpenGateways(tokens *auth.Tokens, arrivals map[string]*arrival.Tracker) map[string]*Gateway {
	gateways := map[string]*Gateway{}
	for _, w := range p.datasets {
		w.gateway = newGateway(w, arrivals[w.dataset.Name], w.link.visit, 0)
		w.gateway.tokens = tokens
		w.gateway.refusals = p.refusals
		gateways[w.dataset.Name] = w.gateway
	}
	return gateways
}

// Tally sends the record of a refused request to the releaser's audit log, soon.
func (p *Worker) Tally(r audit.Record) { p.refusals.add(r) }

// Run works until ctx ends, or something fails for good.
func (p *Worker) Run(ctx context.Context) error {
	p.options.Log.Info("working", "worker", p.options.Name, "releaser", p.config.Cluster.Releaser)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return watchCredentials(running, p.config, p.options) })
	for _, w := range p.datasets {
		group.Go(func() error { return w.run(running, group) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	p.options.Log.Info("stopped")
	return nil
}

// Close ends the worker's connections.
func (p *Worker) Close() {
	p.client.CloseIdleConnections()
	for _, w := range p.datasets {
		w.adminClient.Close()
	}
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
	if w.gateway != nil {
		group.Go(func() error { return w.gateway.run(ctx, logChanges(w.Log, "taking requests")) })
	}
	if w.Only != Shards && w.dataset.Kafka.HasTopics() {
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
