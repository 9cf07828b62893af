package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
)

// Erasure lists people to erase.
type Erasure struct {
	Persons []config.Label `json:"persons" minItems:"1" maxItems:"100000" doc:"Their ids, as events have them"`
	DryRun  bool           `json:"dry_run,omitempty" doc:"Only count what would change"`
}

func (s *server) retentionRoutes() {
	erase := operation("erase", http.MethodPost, "/v1/datasets/{name}/erasures", "Erase people", admins...)
	erase.MaxBodyBytes = maxRequest
	erase.BodyReadTimeout = uploadTime
	route(s, erase, func(ctx context.Context, in *struct {
		Name string `path:"name"`
		Body Erasure
	},
	) (*reply[report.Receipt], error) {
		return s.receiptOf(ctx, in.Name, func(r engine.Retention, by string) (report.Receipt, error) {
			if s.config().Dataset(in.Name).IsClustered() && !in.Body.DryRun {
				return s.cluster.Erase(ctx, in.Name, in.Body.Persons, by)
			}
			return r.Erase(in.Body.Persons, by, in.Body.DryRun)
		})
	})
	route(s, operation("retain", http.MethodPost, "/v1/datasets/{name}/retention", "Delete and anonymise what has come of age, ahead of the schedule", admins...),
		func(ctx context.Context, in *struct {
			Name   string `path:"name"`
			DryRun bool   `query:"dry_run" doc:"Only count what would change"`
		},
		) (*reply[report.Receipt], error) {
			return s.receiptOf(ctx, in.Name, func(r engine.Retention, by string) (report.Receipt, error) {
				return r.Apply(by, in.DryRun)
			})
		})
}

func (s *server) receiptOf(ctx context.Context, dataset string, do func(r engine.Retention, by string) (report.Receipt, error)) (*reply[report.Receipt], error) {
	d, err := s.dataset(ctx, dataset)
	if err != nil {
		return nil, err
	}
	if err := s.awaitTopic(ctx, dataset); err != nil {
		return nil, err
	}
	receipt, err := do(d.Retention, grantOf(ctx).Name)
	return &reply[report.Receipt]{receipt}, err
}

// awaitTopic comes before what settles the past for good, and so must not miss a backlog.
func (s *server) awaitTopic(ctx context.Context, dataset string) error {
	if s.catchUp(ctx, dataset) != nil {
		return huma.Error503ServiceUnavailable("the dataset's topic has not been read to its end, so nothing was done; send this again once it has")
	}
	return nil
}
