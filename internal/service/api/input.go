package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

// Input is where one dataset's requests of events go: to the engine, or to a cluster's topics.
type Input interface {
	// Refusal returns why it takes no request now, in words for the sender, or nil.
	Refusal() error
	Router() *ingest.Router
	Drift() *drift.Watch
	ArchivedFrom() (from int64, hasArchive bool)
	// Accept returns once a request is safe. It may call reroute, which
	// makes the request's batch again with the router that is then in force.
	Accept(ctx context.Context, r engine.Request, reroute func() (*ingest.Batch, error)) (engine.Accepted, error)
	// Count tells the operator of a batch, whether or not any of it was usable.
	Count(*ingest.Batch)
}

// engineInput is the input of a dataset whose allowances are in this process.
type engineInput struct {
	*engine.Dataset
	monitor *ops.Monitor
}

func (in engineInput) Refusal() error {
	if in.monitor.Shortage(in.Name) != nil {
		return engine.ErrPaused
	}
	return nil
}

func (in engineInput) Drift() *drift.Watch   { return in.Dataset.Drift }
func (in engineInput) Count(b *ingest.Batch) { in.monitor.Count(in.Name, b) }

func (in engineInput) Accept(_ context.Context, r engine.Request, _ func() (*ingest.Batch, error)) (engine.Accepted, error) {
	return in.Dataset.Accept(r)
}

// input finds a dataset that the request's token reaches.
func (s *server) input(ctx context.Context, name string) (Input, error) {
	if err := maySee(ctx, name); err != nil {
		return nil, err
	}
	input := s.inputs[name]
	switch {
	case input != nil:
		return input, nil
	case s.config().Dataset(name) != nil:
		return nil, huma.NewError(http.StatusMisdirectedRequest, "this is a worker, and workers hold only the datasets that have kafka.brokers; "+sendToReleaser)
	}
	return nil, fmt.Errorf("dataset %q: %w", name, engine.ErrNotFound)
}

// requestRouter is the router for requests that was made from one of a dataset's.
type requestRouter struct{ from, made *ingest.Router }

// routerOf returns the router in force for a dataset's requests.
func (s *server) routerOf(dataset string, input Input) *ingest.Router {
	from := input.Router()
	if kept, found := s.routers.Load(dataset); found && kept.(requestRouter).from == from {
		return kept.(requestRouter).made
	}
	made := from.ForRequests()
	s.routers.Store(dataset, requestRouter{from, made})
	return made
}

// checkOpen refuses a request that its dataset cannot take now.
func checkOpen(ctx huma.Context, input Input) error {
	if err := input.Refusal(); err != nil {
		return tryLater(ctx, err.Error())
	}
	return nil
}

func tryLater(ctx huma.Context, why string) error {
	ctx.SetHeader("Retry-After", "5")
	return huma.Error503ServiceUnavailable(why)
}
