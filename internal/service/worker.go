package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// WorkerOptions is what a cluster's worker needs besides the configuration.
type WorkerOptions struct {
	cluster.WorkerOptions
	Listen string // in place of cluster.listen

	// These are as in [Options].
	ClockLeaps, SkipCatchUp bool
	// Ready is called with the base URL once the port is open, if the worker has one.
	Ready func(url string)
}

// Work runs a cluster's worker until ctx ends. It takes events over HTTP if
// cluster.listen is set, unless it only holds shards.
func Work(ctx context.Context, c *config.Config, o WorkerOptions) error {
	worker, err := cluster.NewWorker(c, o.WorkerOptions)
	if err != nil {
		return err
	}
	defer worker.Close()
	listens := c.Cluster.Listen != "" && o.Only != cluster.Shards
	switch {
	case listens:
		return workAndServe(ctx, c, worker, o)
	case o.Listen == "":
		return worker.Run(ctx)
	case o.Only == cluster.Shards:
		return config.Errorf("", "a worker that only holds shards takes no requests; leave out --listen or --only")
	}
	return c.Locate(config.Errorf("cluster", "--listen needs cluster.listen, from which the releaser knows that senders go to workers; add listen: %q, here and for noisefloor serve", o.Listen))
}

func workAndServe(ctx context.Context, c *config.Config, worker *cluster.Worker, o WorkerOptions) error {
	parts := api.WorkerParts{
		Config:   c,
		Now:      o.Now,
		Log:      o.Log,
		Tokens:   auth.NewFollower(o.Now),
		Tally:    worker.Tally,
		Inputs:   map[string]api.Input{},
		Arrivals: newTrackers(c, o.Now, o.SkipCatchUp),
	}
	for name, gateway := range worker.OpenGateways(parts.Tokens, parts.Arrivals) {
		parts.Inputs[name] = gateway
	}
	mux := http.NewServeMux()
	api.RegisterWorker(mux, parts)
	setting := "cluster.listen"
	if o.Listen != "" {
		setting = "--listen"
	}
	port, err := openPort(c, setting, cmp.Or(o.Listen, c.Cluster.Listen), c.TLS, mux, o.Log)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; workers that share a machine each need their own --listen", err)
	}
	if err != nil {
		return err
	}

	// The worker outlives ctx, since the requests under way still need it.
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	tasks, running := errgroup.WithContext(working)
	tasks.Go(func() error { return worker.Run(running) })
	tasks.Go(port.serve)
	if !o.ClockLeaps {
		tasks.Go(func() error {
			beat(running, parts.Arrivals)
			return nil
		})
	}
	o.Log.Info("taking events", "url", port.url)
	if o.Ready != nil {
		o.Ready(port.url)
	}

	select {
	case <-ctx.Done():
	case <-running.Done():
	}
	port.shutDown(shutdownWait)
	stop()
	port.wait()
	return tasks.Wait()
}
