package api

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Cluster is what the releaser's API asks of its workers.
type Cluster interface {
	// Erase returns once every shard has erased some people.
	Erase(ctx context.Context, dataset string, ids []config.Label, by string) (report.Receipt, error)
	// AwaitWorkers returns once no worker can take a request under tokens, or a breaker, from before the call.
	AwaitWorkers(ctx context.Context) error
	// AwaitMetrics returns once the metrics that ran at the call count every later request.
	AwaitMetrics(ctx context.Context) error
}

// toldToWorkers is the operations that change which requests a worker takes.
var toldToWorkers = []string{"issue-token", "revoke-token", "end-sessions", "resume-user", "trip-breaker", "reset-breaker"}

// startsMetrics is the operations after which a metric may count events that it did not before.
var startsMetrics = []string{"register-metric", "resume-metric", "reset-breaker", "raise-budget"}

// awaitWorkers holds back an operation's answer until its effect holds in the whole cluster.
func (s *server) awaitWorkers(ctx context.Context, operation string) error {
	if slices.Contains(startsMetrics, operation) {
		if err := s.cluster.AwaitMetrics(ctx); err != nil {
			return err
		}
	}
	if !slices.Contains(toldToWorkers, operation) {
		return nil
	}
	return s.cluster.AwaitWorkers(ctx)
}

// WorkerParts is what a cluster's worker serves.
type WorkerParts struct {
	Config   *config.Config
	Now      func() time.Time
	Log      *slog.Logger
	Tokens   *auth.Tokens       // a copy of the releaser's
	Tally    func(audit.Record) // takes a refusal to the releaser's audit log
	Inputs   map[string]Input   // for each dataset that workers hold
	Arrivals map[string]*arrival.Tracker
}

// RegisterWorker adds to mux the routes that take events, and those that a load balancer asks.
func RegisterWorker(mux *http.ServeMux, p WorkerParts) {
	s := &server{
		config:   func() *config.Config { return p.Config },
		now:      p.Now,
		log:      p.Log,
		tally:    p.Tally,
		tokens:   p.Tokens,
		inputs:   p.Inputs,
		arrivals: p.Arrivals,
	}
	s.open(mux)
	s.healthRoutes(s.workerReady)
	s.eventRoutes()
	s.trackerRoutes(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		problem := huma.Error404NotFound("this is a worker, which has only the routes that take events; " + sendToReleaser)
		s.refuse(humago.NewContext(&huma.Operation{}, r, w), problem)
	})
}

// workerReady is ready while any dataset takes requests, as on one machine.
func (s *server) workerReady(context.Context, *struct{}) (*reply[health], error) {
	refusing := 0
	for _, input := range s.inputs {
		if input.Refusal() != nil {
			refusing++
		}
	}
	switch refusing {
	case 0:
		return &reply[health]{health{"ready"}}, nil
	case len(s.inputs):
		return nil, huma.Error503ServiceUnavailable("not ready: input is paused, or the releaser or Kafka is out of reach; the logs say why")
	}
	return &reply[health]{health{"partly paused"}}, nil
}

// sendToReleaser names no address, since strangers can reach a worker.
const sendToReleaser = "send this to the releaser, which is noisefloor serve, at the address that listen gives"

// staleTokens is the answer of a worker that cannot tell a good token from a bad one. SDKs would drop their events on a 401.
func staleTokens(ctx huma.Context) error {
	return tryLater(ctx, "this worker is out of touch with its cluster, so it cannot check tokens; send the request again later, or to another worker")
}
