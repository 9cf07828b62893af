// Package service runs the engine live: the API, the sources, the clock that
// closes windows, and the sinks.
//
// A start has two stages. First every part is built and both ports are opened,
// with nothing running; then the metrics are registered and the tasks start. So
// a mistake in the configuration reserves no budget.
//
// Only a dataset's clock closes its windows (clock.go), never an event. At
// shutdown the requests end first, then the tasks, and then comes the last
// checkpoint, so nothing touches the store once it is closed.
package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/pii/logs"
	"github.com/noisefloor-dp/noisefloor/internal/service/alert"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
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

// service is the parts of one running process. Its maps and lists are filled
// before any task starts and only read afterwards, so it has no lock. The
// exception is exports, which only the policy's task touches.
type service struct {
	expireEvery time.Duration

	config    *config.Config
	store     *store.Store
	engine    *engine.Engine
	monitor   *ops.Monitor
	queries   *query.Runner
	alerts    *alert.Watcher
	tokens    *auth.Tokens
	arrivals  map[string]*arrival.Tracker
	sources   map[string]ingest.LiveSource
	releasers cluster.Releasers // of the datasets that workers read
	exports   map[string]func() // what stops each, by its name as a sink

	halt    context.CancelCauseFunc // stops the service, once it runs
	tasks   []func(context.Context) // run until their context ends
	drains  []func(context.Context) // run after the last commit
	closers []func()                // run before the store is closed, even if the start fails
}

// Run serves until ctx ends or the store fails. It then finishes the requests
// under way and takes a last checkpoint.
func Run(ctx context.Context, c *config.Config, o Options) (err error) {
	metrics, err := compileMetrics(c)
	if err != nil {
		return err
	}
	s := &service{
		expireEvery: cmp.Or(o.ExpireEvery, time.Hour),
		config:      c,
		sources:     map[string]ingest.LiveSource{},
		releasers:   cluster.Releasers{},
		exports:     map[string]func(){},
	}
	o.Engine.Log = logs.New(cmp.Or(o.Log, io.Discard), c, o.AdminToken)
	s.store, err = store.Open(engine.StoreOptions(c))
	if err != nil {
		return err
	}
	defer func() {
		for _, end := range s.closers {
			end()
		}
		err = errors.Join(err, s.store.Close())
	}()
	s.engine, err = engine.Open(s.store, c, o.Engine)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, s.engine.Audit.Flush(true)) }()
	s.monitor = ops.NewMonitor(s.engine)
	s.trackArrivals(o)
	outages := s.outages()

	apiServer, opsServer, err := s.prepare(o.AdminToken)
	if err != nil {
		return err
	}
	if err := s.engine.Keys().Adopt(); err != nil {
		return err
	}
	s.watchRenewals(ctx)
	s.watchPolicy(o.Reload)
	// Only now, so that a start that fails for another reason reserves nothing.
	if err := s.engine.Start(metrics); err != nil {
		return err
	}
	s.backfill(metrics)
	if err := s.endOutages(outages); err != nil {
		return err
	}
	s.engine.Log.Info("serving", "api", apiServer.url, "metrics", opsServer.url+"/metrics")
	return s.run(ctx, apiServer, opsServer, o.Ready)
}

func compileMetrics(c *config.Config) ([]*metric.Metric, error) {
	metrics, err := metric.CompileAll(c)
	if err != nil {
		return nil, err
	}
	for i, m := range metrics {
		if mistake := m.CheckPaths(); mistake != nil {
			return nil, c.Locate(mistake.Under("metrics[%d]", i))
		}
	}
	return metrics, nil
}

// run starts the tasks and the servers, waits for a reason to stop, and shuts down.
func (s *service) run(ctx context.Context, apiServer, opsServer *server, ready func(apiURL, opsURL string)) error {
	s.scheduleMaintenance()
	s.checkRoom() // before the first request can come

	// The tasks outlive ctx, since the requests under way still need them.
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	s.halt = stop
	var tasks sync.WaitGroup
	for _, task := range s.tasks {
		tasks.Go(func() { task(running) })
	}
	for _, server := range []*server{apiServer, opsServer} {
		tasks.Go(func() {
			if err := server.serve(); err != nil { // after a shutdown, the last requests still need the tasks
				stop(err)
			}
		})
	}
	if ready != nil {
		ready(apiServer.url, opsServer.url)
	}

	var failure error
	select {
	case <-ctx.Done():
	case <-s.engine.Failed().Done():
	case <-running.Done():
		failure = context.Cause(running)
	}

	apiServer.shutDown(shutdownWait)
	opsServer.shutDown(shutdownWait)
	s.engine.StopScans()
	s.queries.Close() // first, or an erasure would wait for them
	apiServer.wait()
	opsServer.wait()
	stop(nil)
	tasks.Wait()
	s.monitor.LogDrops()
	if err := errors.Join(failure, s.engine.Flush()); err != nil {
		return err
	}

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownWait)
	defer cancel()
	for _, drain := range s.drains {
		drain(last)
	}
	s.engine.Log.Info("stopped")
	return nil
}
