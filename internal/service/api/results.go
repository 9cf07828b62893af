package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// document is a response that is already written out.
type document struct {
	ContentType string `header:"Content-Type"`
	Next        string `header:"Next-Cursor" doc:"Pass this as cursor to get the following page"`
	Body        []byte
}

func (s *server) resultRoutes() {
	op := operation("get-results", http.MethodGet, "/v1/metrics/{name}/results", "Read released rows, with fresh serving noise", readers...)
	page := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[results.Page](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{
		"application/json": {Schema: page}, "text/csv": {Schema: &huma.Schema{Type: "string"}},
	}}}
	route(s, op, s.getResults)

	op = operation("get-gauges", http.MethodGet, "/v1/gauges", "Read the latest released values as Prometheus gauges", readers...)
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: "string"}}}}}
	route(s, op, func(ctx context.Context, _ *struct{}) (*document, error) {
		var body bytes.Buffer
		s.engine.Audit.Tally(audit.Record{Principal: grantOf(ctx).Name, Action: "results.read", Detail: "gauges"})
		err := results.WriteGauges(&body, s.engine.Releases, s.engine.Metrics.Names(), grantOf(ctx).Sees)
		return &document{ContentType: "text/plain; version=0.0.4; charset=utf-8", Body: body.Bytes()}, err
	})
}

func (s *server) getResults(ctx context.Context, q *results.Query) (*document, error) {
	view, err := ViewOf(s.engine.Config(), *q)
	if err != nil {
		return nil, err
	}
	page, err := results.Read(interruptible{s.engine.Releases, ctx}, *q, view, grantOf(ctx).Sees)
	if err == nil && len(page.Rows) == 0 {
		err = s.whyNoRows(ctx, q.Name)
	}
	if err != nil {
		return nil, err
	}
	dataset := cmp.Or(page.Dataset, recordOf(ctx).Dataset) // an empty page names none
	s.engine.Audit.Tally(s.engine.Metrics.ReadRecord(q.Name, dataset, grantOf(ctx).Name))
	var body bytes.Buffer
	if q.Format == "described" {
		err = json.NewEncoder(&body).Encode(page.Describe(ZoneOf(s.engine.Config(), dataset)))
	} else {
		err = page.Write(&body, q.Format)
	}
	return &document{results.ContentType(q.Format), page.Next, body.Bytes()}, err
}

// interruptible stops a long read once its request has ended.
type interruptible struct {
	results.Log
	ctx context.Context
}

func (l interruptible) Browse(metric string, from, to int64, use paged.Visit) error {
	return l.Log.Browse(metric, from, to, l.whileWanted(use))
}

func (l interruptible) BrowseBack(metric string, from, to int64, use paged.Visit) error {
	return l.Log.BrowseBack(metric, from, to, l.whileWanted(use))
}

func (l interruptible) whileWanted(use paged.Visit) paged.Visit {
	return func(r paged.Release) (bool, error) {
		if err := l.ctx.Err(); err != nil {
			return false, err
		}
		return use(r)
	}
}

// whyNoRows returns nil if the metric is one that the reader may see. A metric
// that was deleted, or only ever run over files, is known by its releases.
func (s *server) whyNoRows(ctx context.Context, name string) error {
	_, err := s.getMetric(ctx, &named{name})
	if !errors.Is(err, engine.ErrNotFound) {
		return err
	}
	dataset, ok, err := s.engine.Releases.DatasetOf(name)
	if err != nil {
		return err
	}
	if !ok {
		return engine.NoSuchMetric(name)
	}
	return maySeeMetric(ctx, name, dataset)
}
