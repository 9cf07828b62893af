package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
)

// Released is the metrics that have results, of those that a token can see.
type Released struct {
	Metrics []ReleasedMetric `json:"metrics"`
}

// ReleasedMetric is a name that has results. It may have been deleted, or never registered.
type ReleasedMetric struct {
	Name    string `json:"name"`
	Dataset string `json:"dataset"`
}

func (s *server) outlineRoutes() {
	route(s, operation("list-released", http.MethodGet, "/v1/results", "List the metrics that have results, registered or not", readers...), s.listReleased)
	route(s, operation("get-outline", http.MethodGet, "/v1/metrics/{name}/outline", "Say where a metric's newest results lie, and what they hold", readers...), s.getOutline)
}

func (s *server) listReleased(ctx context.Context, _ *struct{}) (*reply[Released], error) {
	names, err := s.engine.Releases.Names()
	if err != nil {
		return nil, err
	}
	out := Released{[]ReleasedMetric{}}
	for _, name := range names {
		dataset, ok, err := s.engine.Releases.DatasetOf(name)
		if err != nil {
			return nil, err
		}
		if ok && grantOf(ctx).Sees(dataset) {
			out.Metrics = append(out.Metrics, ReleasedMetric{name, dataset})
		}
	}
	return &reply[Released]{out}, nil
}

func (s *server) getOutline(ctx context.Context, in *named) (*reply[*results.Outline], error) {
	outline, err := results.ReadOutline(interruptible{s.engine.Releases, ctx}, in.Name, grantOf(ctx).Sees)
	if err == nil && outline.Newest.End.IsZero() {
		err = s.whyNoRows(ctx, in.Name)
	}
	if err != nil {
		return nil, err
	}
	dataset := cmp.Or(outline.Dataset, recordOf(ctx).Dataset) // with no release, whyNoRows has noted it
	outline.Zone = ZoneOf(s.engine.Config(), dataset).String()
	return &reply[*results.Outline]{outline}, nil
}
