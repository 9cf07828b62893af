// Package service runs the engine live: the API, the sources, the clock that
// closes windows, and the sinks.
package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/pii/logs"
	"github.com/noisefloor-dp/noisefloor/internal/service/alert"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/dashboard"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

const (
	checkpointEvery = time.Second
	logDropsEvery   = 10 * time.Second
	shutdownWait    = 3 * time.Second
)

// Options is what a service needs besides its configuration.
type Options struct {
	AdminToken string
	Engine     engine.Options
	Log        io.Writer // nil for none
	// Reload returns the text of the configuration, which is watched for a new policy. It may be nil.
	Reload func() ([]byte, error)
	// ExpireEvery is how often old records are deleted, if not hourly. It is for a test with a fast clock.
	ExpireEvery time.Duration
	// ClockLeaps is for a test that moves the clock by hand, so that a leap is not taken for an outage.
	ClockLeaps bool
	// SkipCatchUp is for a test whose windows should not wait for senders after a restart.
	SkipCatchUp bool
	// Ready is called with the base URLs once requests can be made.
	Ready func(apiURL, opsURL string)
}

type service struct {
	expireEvery time.Duration

	config    *config.Config
	store     *store.Store
	engine    *engine.Engine
	monitor   *ops.Monitor
	queries   *query.Desk
	tokens    *auth.Tokens
	arrivals  map[string]*arrival.Tracker
	sources   map[string]*kafka.Source
	releasers map[string]*cluster.Releaser // of the datasets that workers read
	exports   map[string]func()            // what stops each, by its name as a sink

	halt     context.CancelCauseFunc // stops the service, once it runs
	tasks    []func(context.Context) // run until their context ends
	draining []func(context.Context) // run after the last commit
	closing  []func()
}

// Run serves until ctx ends or the store fails. It then finishes the requests
// under way and takes a last checkpoint.
func Run(ctx context.Context, c *config.Config, o Options) (err error) {
	metrics, err := metric.CompileAll(c)
	if err != nil {
		return err
	}
	for i, m := range metrics {
		if mistake := m.CheckPaths(); mistake != nil {
			return c.Locate(mistake.Under("metrics[%d]", i))
		}
	}
	s := &service{expireEvery: cmp.Or(o.ExpireEvery, time.Hour), config: c, arrivals: map[string]*arrival.Tracker{}, sources: map[string]*kafka.Source{}, releasers: map[string]*cluster.Releaser{}, exports: map[string]func(){}}
	o.Engine.Log = logs.New(cmp.Or(o.Log, io.Discard), c, o.AdminToken)
	if s.store, err = store.Open(engine.StoreOptions(c)); err != nil {
		return err
	}
	defer func() {
		for _, end := range s.closing {
			end()
		}
		err = errors.Join(err, s.store.Close())
	}()
	if s.engine, err = engine.Open(s.store, c, o.Engine); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, s.engine.Audit().Flush(true)) }()
	s.monitor = ops.NewMonitor(s.engine)
	s.trackArrivals(o)
	outages := s.outages()

	front, back, err := s.prepare(o.AdminToken)
	if err != nil {
		return err
	}
	if err := s.engine.Keys().Adopt(); err != nil {
		return err
	}
	s.watchPolicy(o.Reload)
	// Only now, so that a start that fails for another reason reserves nothing.
	if err := s.engine.Start(metrics); err != nil {
		return err
	}
	s.backfill(metrics)
	if err := s.endOutages(outages); err != nil {
		return err
	}
	s.engine.Log.Info("serving", "api", front.url, "metrics", back.url+"/metrics")
	return s.run(ctx, front, back, o.Ready)
}

// prepare builds every part, and starts none.
func (s *service) prepare(adminToken string) (front, back *server, err error) {
	tokens, err := auth.Open(s.store, s.engine.Audit(), adminToken, s.engine.Now)
	if err != nil {
		return nil, nil, err
	}
	s.tokens = tokens
	if adminToken == "" && !slices.ContainsFunc(tokens.List(), func(g auth.Grant) bool { return g.Role == auth.Admin }) {
		return nil, nil, config.Errorf("", "nobody could use the API; set NOISEFLOOR_ADMIN_TOKEN to a long random secret, such as the output of `openssl rand -hex 32`")
	}
	if mistake := cmp.Or(s.prepareSources(), s.prepareSinks(), checkExports(s.config), s.prepareAudit(), s.prepareAlerts(tokens)); mistake != nil {
		return nil, nil, s.config.Locate(mistake)
	}

	mux := http.NewServeMux()
	s.queries = query.NewDesk(s.engine)
	s.closing = append(s.closing, s.queries.Close) // for any that the last requests started
	s.upkeep(s.expireEvery, "expiring old answers", s.queries.Expire)
	api.Register(mux, api.Parts{Engine: s.engine, Tokens: tokens, Monitor: s.monitor, Queries: s.queries, Arrivals: s.arrivals, CatchUp: s.catchUp})
	dashboard.Register(mux)
	if front, err = s.listen("listen", s.config.Listen, s.config.TLS, mux); err != nil {
		return nil, nil, err
	}
	opsMux := http.NewServeMux()
	opsMux.Handle("/", s.guardOps(s.monitor.Handler())) // the workers' route asks for a secret instead
	if s.config.Cluster != nil {
		if mistake := cluster.ServeKeys(opsMux, s.engine); mistake != nil {
			return nil, nil, s.config.Locate(mistake)
		}
	}
	back, err = s.listen("ops_listen", s.config.OpsListen, s.config.OpsTLS(), opsMux)
	return front, back, err
}

func (s *service) prepareSources() *config.Error {
	for i := range s.config.Datasets {
		d := &s.config.Datasets[i]
		if err := s.prepareKafka(d); err != nil {
			return err.Under("datasets[%d].kafka", i)
		}
		s.tasks = append(s.tasks, func(ctx context.Context) { s.closeWindows(ctx, d.Name) }, func(ctx context.Context) { s.retain(ctx, d.Name) })
	}
	return nil
}

func (s *service) prepareKafka(d *config.Dataset) (err *config.Error) {
	switch {
	case s.config.Clustered(d):
		s.engine.Log.Info("workers read this dataset, so it refuses HTTP ingest and erasure", "dataset", d.Name)
		s.releasers[d.Name], err = cluster.NewReleaser(d, s.engine, s.monitor)
		s.tasks = append(s.tasks, func(ctx context.Context) { s.halt(s.releasers[d.Name].Run(ctx)) })
	case d.Kafka != nil:
		s.sources[d.Name], err = kafka.NewSource(d, s.engine, s.monitor)
		s.tasks = append(s.tasks, s.sources[d.Name].Run)
	}
	return err
}

func (s *service) prepareAlerts(tokens *auth.Tokens) *config.Error {
	watcher, err := alert.NewWatcher(s.engine, s.monitor, tokens)
	if err == nil {
		s.tasks = append(s.tasks, watcher.Run)
	}
	return err
}

func (s *service) run(ctx context.Context, front, back *server, ready func(apiURL, opsURL string)) error {
	// A failed commit shows in s.engine.Failed, so these need not report it.
	s.every(checkpointEvery, func() { _ = s.engine.Sync() })
	s.every(checkpointEvery/4, s.checkRoom)
	s.every(logDropsEvery, s.monitor.LogDrops)
	s.upkeep(s.expireEvery, "expiring old releases", s.engine.Expire)
	s.upkeep(checkpointEvery, "destroying spent keys", s.engine.Sweep)
	s.keepKeys()
	s.checkRoom()

	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	s.halt = stop
	var tasks sync.WaitGroup
	for _, task := range s.tasks {
		tasks.Go(func() { task(running) })
	}
	for _, server := range []*server{front, back} {
		tasks.Go(func() {
			if err := server.serve(); err != nil { // after a shutdown, the last requests still need the tasks
				stop(err)
			}
		})
	}
	if ready != nil {
		ready(front.url, back.url)
	}

	var failure error
	select {
	case <-ctx.Done():
	case <-s.engine.Failed().Done():
	case <-running.Done():
		failure = context.Cause(running)
	}
	front.shutDown(shutdownWait)
	back.shutDown(shutdownWait)
	s.engine.StopScans()
	s.queries.Close() // first, or an erasure would wait for them
	front.wait()
	back.wait()
	stop(nil)
	tasks.Wait()
	s.monitor.LogDrops()
	if err := errors.Join(failure, s.engine.Sync()); err != nil {
		return err
	}

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownWait)
	defer cancel()
	for _, drain := range s.draining {
		drain(last)
	}
	s.engine.Log.Info("stopped")
	return nil
}
