// Package api is the HTTP interface. Every route states the roles that may use
// it, and every error is a problem document.
//
// A request passes three middlewares, in this order: auditRefusals, guard (token,
// address, rate and role) and checkParameters. Its handler must then check the
// dataset with maySee or maySeeAll, since only it knows which one is meant.
// The trackers' routes find their keys elsewhere, so they stand in for the last two (tracker_key.go).
// They never read a cookie. Only guard (caller.go) and the routes of signin.go do.
// An analyst or a viewer is never told an exact count of the data.
package api

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/arrival"
	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	"github.com/noisefloor-dp/noisefloor/internal/service/alert"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth/provider"
	"github.com/noisefloor-dp/noisefloor/internal/service/boards"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/internal/store/rotation"
	"github.com/noisefloor-dp/noisefloor/internal/store/vault"
)

type server struct {
	// The routes that take events use only these, since a cluster's worker has no more.
	api       huma.API
	config    func() *config.Config
	now       func() time.Time
	log       *slog.Logger
	tally     func(audit.Record)
	tokens    *auth.Tokens
	inputs    map[string]Input
	arrivals  map[string]*arrival.Tracker
	admission *admission
	public    *publicLane
	limiter   limiter

	engine  *engine.Engine
	cluster Cluster
	signIn  *signIn // nil without a provider
	monitor *ops.Monitor
	queries *query.Runner
	alerts  *alert.Watcher
	catchUp func(ctx context.Context, dataset string) error
	routers sync.Map // from a dataset's name to its requestRouter
	loading sync.Map // from a dataset's name to its *loadProgress
	unmasks unmaskLimiter
}

// Parts is what the API serves.
type Parts struct {
	Engine   *engine.Engine
	Tokens   *auth.Tokens
	Provider *provider.Provider // nil if nobody signs in
	Monitor  *ops.Monitor
	Queries  *query.Runner
	Boards   *boards.Store
	Alerts   *alert.Watcher
	Arrivals map[string]*arrival.Tracker // for each dataset
	// Inputs takes the requests of the datasets that workers hold. The engine takes the rest.
	Inputs  map[string]Input
	Cluster Cluster
	// CatchUp returns once a dataset's topic has been read as far as it reaches.
	CatchUp func(ctx context.Context, dataset string) error
}

// humaConfig sets up the library that routes requests and writes the OpenAPI file.
func humaConfig() huma.Config {
	settings := huma.DefaultConfig("Noisefloor", "1")
	settings.Info.Description = "Differentially private statistics over streams of personal events."
	// The library's docs page loads scripts from elsewhere, and its hook adds a field to every reply.
	settings.DocsPath = ""
	settings.SchemasPath = ""
	settings.CreateHooks = nil
	settings.Transformers = append(settings.Transformers, withoutEcho)
	settings.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	settings.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	settings.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[config.Label](), reflect.TypeFor[anyScalar]())
	return settings
}

// Register adds the API's routes to mux.
func Register(mux *http.ServeMux, p Parts) {
	s := &server{
		config:   p.Engine.Config,
		now:      p.Engine.Now,
		log:      p.Engine.Log,
		tally:    p.Engine.Audit.Tally,
		inputs:   map[string]Input{},
		engine:   p.Engine,
		cluster:  p.Cluster,
		tokens:   p.Tokens,
		signIn:   newSignIn(p.Engine, p.Provider),
		monitor:  p.Monitor,
		queries:  p.Queries,
		alerts:   p.Alerts,
		catchUp:  p.CatchUp,
		arrivals: p.Arrivals,
		unmasks:  unmaskLimiter{times: map[string][]time.Time{}},
	}
	for _, name := range s.config().DatasetNames() {
		s.inputs[name] = engineInput{p.Engine.Dataset(name), p.Monitor}
	}
	maps.Copy(s.inputs, p.Inputs)
	s.open(mux)

	s.healthRoutes(s.ready)
	s.datasetRoutes()
	s.eventRoutes()
	s.trackerRoutes(mux)
	s.loadRoutes()
	s.metricRoutes()
	requireDefined(s.api.OpenAPI().Components.Schemas)
	s.resultRoutes()
	s.boardRoutes(p.Boards)
	s.outlineRoutes()
	s.queryRoutes()
	s.retentionRoutes()
	s.backupRoutes()
	s.tokenRoutes()
	s.userRoutes()
	s.signInRoutes(mux)
	s.unmaskRoutes()
	s.keyRoutes()
	s.alertRoutes()
	s.auditRoutes()
	s.reportRoutes()
	mux.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
		s.refuse(humago.NewContext(&huma.Operation{}, r, w), huma.Error404NotFound("there is no such route and method; /openapi.json lists them"))
	})
}

// open sets up the limits and the middlewares, which come before any route.
func (s *server) open(mux *http.ServeMux) {
	c := s.config()
	s.admission = newAdmission(int64(c.Limits.MaxState), c.DatasetNames()...)
	s.public = newPublicLane(c.Limits.EventsPerAddress)
	s.limiter.perSecond = c.Limits.RequestsPerSecond
	s.api = huma.NewAPI(humaConfig(), checkedAdapter{humago.NewAdapter(mux, ""), s})
	s.api.UseMiddleware(s.auditRefusals, s.guard, s.checkParameters)
}

func schemaName(t reflect.Type, hint string) string {
	switch t {
	case reflect.TypeFor[config.Metric]():
		return "Definition"
	case reflect.TypeFor[keyring.Version](), reflect.TypeFor[rotation.Status]():
		return "Key" + t.Name()
	case reflect.TypeFor[query.Request](), reflect.TypeFor[query.Reply](), reflect.TypeFor[query.Asked]():
		return "Query" + t.Name()
	case reflect.TypeFor[boards.Layout](), reflect.TypeFor[boards.Panel]():
		return "Board" + t.Name()
	case reflect.TypeFor[report.Loads]():
		return "LoadedRanges"
	case reflect.TypeFor[report.Receipt]():
		return "RetentionReceipt"
	}
	return huma.DefaultSchemaNamer(t, hint)
}

// anyScalar is the schema of a [config.Label].
type anyScalar struct{}

func (anyScalar) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}}
}

// reply is a response with a JSON body.
type reply[T any] struct{ Body T }

// route adds an operation whose errors are turned into problem documents.
func route[In, Out any](s *server, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err == nil {
			err = s.awaitWorkers(ctx, op.OperationID)
		}
		if err != nil {
			return nil, s.problem(err)
		}
		return out, nil
	})
}

// operation describes a route. With no roles it needs no token.
func operation(id, method, path, summary string, roles ...auth.Role) huma.Operation {
	op := huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary}
	if roles != nil {
		op.Security = []map[string][]string{{"token": {}}}
		op.Extensions = map[string]any{rolesKey: roles}
	}
	return op
}

// problem gives an error its status. One that it does not know could hold anything,
// so its text goes only to the log.
func (s *server) problem(err error) huma.StatusError {
	if known, ok := errors.AsType[huma.StatusError](err); ok {
		return known
	}
	if e, ok := errors.AsType[*config.Error](err); ok {
		return huma.Error422UnprocessableEntity(e.Error(), &huma.ErrorDetail{Location: "body." + e.Path, Message: e.Problem})
	}
	if e, ok := errors.AsType[*results.BadQuery](err); ok {
		return huma.Error400BadRequest(e.Error(), &huma.ErrorDetail{Location: "query." + e.Parameter, Message: e.Problem})
	}
	_, refused := errors.AsType[*budget.Refusal](err)
	switch {
	case refused, errors.Is(err, catalog.ErrOverShare), errors.Is(err, keyring.ErrInUse):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, query.ErrBusy):
		return huma.Error429TooManyRequests(err.Error())
	case errors.Is(err, vault.ErrUnavailable), errors.Is(err, engine.ErrScanMemory), errors.Is(err, auth.ErrTooManySessions),
		errors.Is(err, engine.ErrUnavailable), errors.Is(err, context.Canceled):
		return huma.Error503ServiceUnavailable(err.Error())
	case errors.Is(err, engine.ErrNotFound), errors.Is(err, keyring.ErrNoVersion), errors.Is(err, auth.ErrNoUser):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, catalog.ErrNotOwner), errors.Is(err, catalog.ErrBarred):
		return huma.Error403Forbidden(err.Error())
	case errors.Is(err, engine.ErrKeyReused):
		return huma.Error422UnprocessableEntity(err.Error())
	}
	s.log.Error("a request failed", "error", err)
	return huma.Error500InternalServerError("the request failed; the service's log says why")
}

// refuse answers with a problem document, outside a typed handler.
func (s *server) refuse(ctx huma.Context, err error) {
	problem := s.problem(err)
	_ = huma.WriteErr(s.api, ctx, problem.GetStatus(), problem.Error()) // the client has gone
}

// withoutEcho takes what was sent out of a refusal. It may be megabytes of people's ids.
func withoutEcho(_ huma.Context, _ string, body any) (any, error) {
	if problem, ok := body.(*huma.ErrorModel); ok {
		for _, detail := range problem.Errors {
			detail.Value = nil
		}
	}
	return body, nil
}
