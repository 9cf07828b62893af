package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
)

// named is the input of a route whose path has a {name}.
type named struct {
	Name string `path:"name"`
}

// Dataset is what an analyst needs to know to write a metric.
type Dataset struct {
	Name    string         `json:"name"`
	Zone    string         `json:"zone"`
	Time    string         `json:"time_field" doc:"What SQL calls an event's time"`
	K       int            `json:"k"`
	Period  string         `json:"period,omitempty"`
	Closing string         `json:"closing" enum:"clock,load" doc:"Whether its windows close by the clock, or wait for their files"`
	Archive bool           `json:"archive" doc:"Whether it can be queried and backfilled from"`
	Fields  []metric.Field `json:"fields" doc:"Those that a metric may use"`
}

// Datasets is those that a token reaches.
type Datasets struct {
	Datasets []Dataset `json:"datasets"`
}

func (s *server) datasetRoutes() {
	route(s, operation("list-datasets", http.MethodGet, "/v1/datasets", "List datasets and their usable fields", readers...), s.listDatasets)
	route(s, operation("get-budget", http.MethodGet, "/v1/datasets/{name}/budget", "Read the ledger and the breaker", readers...),
		func(ctx context.Context, in *named) (*reply[report.Budget], error) {
			return s.budgetAfter(ctx, in.Name, func(engine.Budget, string) error { return nil })
		})
	route(s, operation("get-period", http.MethodGet, "/v1/datasets/{name}/budget/period", "Read who spent one period's budget", readers...), s.getPeriod)
	route(s, operation("trip-breaker", http.MethodPost, "/v1/datasets/{name}/breaker/trip", "Open the breaker, and end every open scope", admins...),
		func(ctx context.Context, in *named) (*reply[report.Budget], error) {
			return s.budgetAfter(ctx, in.Name, engine.Budget.Trip)
		})
	route(s, operation("reset-breaker", http.MethodPost, "/v1/datasets/{name}/breaker/reset", "Close the breaker", admins...),
		func(ctx context.Context, in *named) (*reply[report.Budget], error) {
			return s.budgetAfter(ctx, in.Name, engine.Budget.Reset)
		})
	route(s, operation("raise-budget", http.MethodPost, "/v1/datasets/{name}/budget/raise", "Raise the budget, or lower it as far as what is spent and reserved", admins...),
		func(ctx context.Context, in *struct {
			Name string `path:"name"`
			Body account.Raise
		},
		) (*reply[report.Budget], error) {
			return s.budgetAfter(ctx, in.Name, func(b engine.Budget, by string) error { return b.Change(by, in.Body) })
		})
}

func (s *server) listDatasets(ctx context.Context, _ *struct{}) (*reply[Datasets], error) {
	out := Datasets{[]Dataset{}}
	for _, d := range s.engine.Config().Datasets {
		if !grantOf(ctx).Sees(d.Name) {
			continue
		}
		out.Datasets = append(out.Datasets, Dataset{
			Name:    d.Name,
			Zone:    d.Time.Zone.String(),
			Time:    d.Time.Field[0],
			K:       *d.K,
			Period:  d.Budget.Period.String(),
			Closing: cmp.Or(d.Closing, config.ByClock),
			Archive: d.Archive != nil,
			Fields:  metric.UsableFields(&d),
		})
	}
	return &reply[Datasets]{out}, nil
}

type periodAt struct {
	Name string    `path:"name"`
	At   time.Time `query:"at" doc:"Any time in the period; now by default"`
}

func (s *server) getPeriod(ctx context.Context, in *periodAt) (*reply[report.Period], error) {
	d, err := s.dataset(ctx, in.Name)
	if err != nil {
		return nil, err
	}
	at := in.At
	if at.IsZero() {
		at = s.engine.Now()
	}
	if at.Year() < 1900 || at.Year() > 9000 { // or the period's ends could not be written
		return nil, &results.BadQuery{Parameter: "at", Problem: "must be a time from the year 1900 to 9000"}
	}
	period, err := d.Budget.ReportPeriod(at)
	return &reply[report.Period]{period}, err
}

// budgetAfter does an action in the token's name, and replies with the ledger as that leaves it.
func (s *server) budgetAfter(ctx context.Context, dataset string, action func(b engine.Budget, by string) error) (*reply[report.Budget], error) {
	d, err := s.dataset(ctx, dataset)
	if err != nil {
		return nil, err
	}
	if err := action(d.Budget, grantOf(ctx).Name); err != nil {
		return nil, err
	}
	return &reply[report.Budget]{d.Budget.Report()}, nil
}

// dataset returns a dataset that the request's token reaches.
func (s *server) dataset(ctx context.Context, name string) (*engine.Dataset, error) {
	if err := maySee(ctx, name); err != nil {
		return nil, err
	}
	return s.engine.Find(name)
}
