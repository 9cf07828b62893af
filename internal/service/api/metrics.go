package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

type definition struct{ Body config.Metric }

type registered struct {
	Status   int
	Location string `header:"Location"`
	Body     report.Metric
}

// Metrics is those that a token can see.
type Metrics struct {
	Metrics []report.Metric `json:"metrics"`
}

// requireDefined says in the API's description that a registered metric has the
// settings that a request may leave to its SQL.
func requireDefined(schemas huma.Registry) {
	for _, name := range []string{"Metric", "Version"} {
		schema := schemas.Map()[name]
		schema.Required = append(schema.Required, "dataset", "window", "measures")
	}
}

func (s *server) metricRoutes() {
	register := operation("register-metric", http.MethodPost, "/v1/metrics", "Register a metric, or a new version of one", analysts...)
	register.Description = "Answers 200 if this definition is registered already, and 409 if the budget refuses it."
	register.DefaultStatus = http.StatusCreated
	register.Errors = []int{http.StatusConflict}
	route(s, register, s.registerMetric)
	route(s, operation("plan-metric", http.MethodPost, "/v1/plan", "Say what a metric would cost, and how noisy it would be", analysts...), s.planMetric)
	route(s, operation("list-metrics", http.MethodGet, "/v1/metrics", "List metrics", readers...), s.listMetrics)
	route(s, operation("get-metric", http.MethodGet, "/v1/metrics/{name}", "Read a metric and its versions", readers...), s.getMetric)
	route(s, operation("delete-metric", http.MethodDelete, "/v1/metrics/{name}", "End a metric; its results stay readable", analysts...),
		func(ctx context.Context, in *named) (*struct{}, error) {
			return nil, s.changeMetric(ctx, in, s.engine.Metrics.Delete)
		})
	for verb, change := range map[string]func(string, catalog.Owner) error{"suspend": s.engine.Metrics.Suspend, "resume": s.engine.Metrics.Resume} {
		route(s, operation(verb+"-metric", http.MethodPost, "/v1/metrics/{name}/"+verb, "Make a metric "+verb, analysts...),
			func(ctx context.Context, in *named) (*reply[report.Metric], error) {
				if err := s.changeMetric(ctx, in, change); err != nil {
					return nil, err
				}
				return s.getMetric(ctx, in)
			})
	}
}

// compile checks a definition against the token and the policy, and notes it for the audit log.
func (s *server) compile(ctx context.Context, def config.Metric) (*metric.Metric, error) {
	recordOf(ctx).Target = def.Name
	def, mistake := metric.Translate(def, metric.Schema(s.engine.Config(), grantOf(ctx).Sees))
	if def.Dataset != "" || mistake == nil {
		if err := maySee(ctx, def.Dataset); err != nil {
			return nil, err
		}
	}
	if mistake != nil {
		return nil, mistake
	}
	m, err := s.engine.Metrics.Compile(def)
	if err == nil {
		recordOf(ctx).Fields = m.Fields
	}
	return m, err
}

func (s *server) registerMetric(ctx context.Context, in *definition) (*registered, error) {
	m, err := s.compile(ctx, in.Body)
	if err != nil {
		return nil, err
	}
	if in.Body.BackfillFrom != "" {
		if err := s.awaitTopic(ctx, m.Dataset.Name); err != nil {
			return nil, err
		}
	}
	isNew, err := s.engine.Metrics.Register(ctx, m, ownerOf(ctx))
	if err != nil {
		return nil, err
	}
	out := &registered{Status: http.StatusOK, Location: "/v1/metrics/" + m.Name()}
	if isNew {
		out.Status = http.StatusCreated
	}
	out.Body, err = s.engine.Metrics.Report(m.Name())
	return out, err
}

func (s *server) planMetric(ctx context.Context, in *definition) (*reply[report.Quote], error) {
	m, err := s.compile(ctx, in.Body)
	if err != nil {
		return nil, err
	}
	quote, err := s.engine.Metrics.Quote(m, ownerOf(ctx))
	return &reply[report.Quote]{quote}, err
}

func (s *server) listMetrics(ctx context.Context, _ *struct{}) (*reply[Metrics], error) {
	out := Metrics{[]report.Metric{}}
	for _, name := range s.engine.Metrics.Names() {
		if m, err := s.getMetric(ctx, &named{name}); err == nil {
			out.Metrics = append(out.Metrics, m.Body)
		}
	}
	return &reply[Metrics]{out}, nil
}

func (s *server) getMetric(ctx context.Context, in *named) (*reply[report.Metric], error) {
	m, err := s.engine.Metrics.Report(in.Name)
	if err != nil {
		return nil, err
	}
	return &reply[report.Metric]{m}, maySeeMetric(ctx, in.Name, m.Dataset)
}

// maySeeMetric refuses a metric of another dataset just as it would one that
// does not exist, so that nobody can try names to learn them.
func maySeeMetric(ctx context.Context, name, dataset string) error {
	if maySee(ctx, dataset) != nil {
		return engine.NoSuchMetric(name)
	}
	return nil
}

func (s *server) changeMetric(ctx context.Context, in *named, change func(string, catalog.Owner) error) error {
	if _, err := s.getMetric(ctx, in); err != nil {
		return err
	}
	return change(in.Name, ownerOf(ctx))
}
