package api

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

type question struct {
	Key    string `header:"Idempotency-Key" doc:"A query sent again with the same key, within a week, gets the stored answer free"`
	Prefer string `header:"Prefer" doc:"respond-async does what background does"`
	Body   query.Request
}

type answered struct {
	Status   int
	Location string `header:"Location"`
	Body     query.Reply
}

type queryID struct {
	ID string `path:"id"`
}

type queryPage struct {
	Offset int `query:"offset" minimum:"0" doc:"How many to pass over"`
	Limit  int `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

// Queries is a page of past queries, without their rows.
type Queries struct {
	Queries []query.Reply `json:"queries"`
	More    bool          `json:"more,omitempty" doc:"There are older ones"`
}

func (s *server) queryRoutes() {
	ask := operation("ask-query", http.MethodPost, "/v1/queries", "Work out a metric once, over the archive, and pay for it", analysts...)
	ask.Errors = []int{http.StatusConflict}
	route(s, ask, s.ask)
	route(s, operation("plan-query", http.MethodPost, "/v1/queries/plan", "Say what a query would cost", analysts...),
		func(ctx context.Context, in *struct{ Body query.Request }) (*reply[report.Quote], error) {
			q, err := s.compileQuery(ctx, in.Body)
			if err != nil {
				return nil, err
			}
			quote, err := s.engine.Dataset(q.Metric.Dataset.Name).Queries.Quote(q.Query)
			if err != nil {
				return nil, err
			}
			quote.Kept, err = s.queries.Kept(q)
			return &reply[report.Quote]{q.Explain(quote)}, err
		})
	route(s, operation("list-queries", http.MethodGet, "/v1/queries", "List past queries, newest first: an analyst's own, and everyone's for an admin", analysts...), s.listQueries)
	asCSV := operation("get-query-csv", http.MethodGet, "/v1/queries/{id}/csv", "Read a query's answer as CSV, with times in the dataset's zone", analysts...)
	asCSV.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{
		"text/csv": {Schema: &huma.Schema{Type: "string"}},
	}}}
	route(s, asCSV, s.getQueryCSV)
	route(s, operation("get-query", http.MethodGet, "/v1/queries/{id}", "Read a query's state, and then its answer", analysts...),
		func(ctx context.Context, in *queryID) (*reply[query.Reply], error) {
			r, err := s.getQuery(ctx, in.ID)
			return &reply[query.Reply]{r}, err
		})
	route(s, operation("cancel-query", http.MethodDelete, "/v1/queries/{id}", "Cancel a query; what it was charged stays spent", analysts...),
		func(ctx context.Context, in *queryID) (*reply[query.Reply], error) {
			if _, err := s.getQuery(ctx, in.ID); err != nil {
				return nil, err
			}
			s.queries.Cancel(in.ID)
			r, err := s.getQuery(ctx, in.ID)
			return &reply[query.Reply]{r}, err
		})
}

func (s *server) compileQuery(ctx context.Context, r query.Request) (query.Question, error) {
	q, err := r.Compile(s.engine, query.Asker{
		By:    ownerOf(ctx),
		Sees:  grantOf(ctx).Sees,
		Admit: func(dataset string) error { return maySee(ctx, dataset) },
	})
	if err == nil {
		recordOf(ctx).Fields = q.Metric.Fields
	}
	return q, err
}

func (s *server) ask(ctx context.Context, in *question) (*answered, error) {
	q, err := s.compileQuery(ctx, in.Body)
	if err != nil {
		return nil, err
	}
	_ = s.catchUp(ctx, q.Metric.Dataset.Name) // what has not been read was not acknowledged
	id, err := s.queries.Start(q, in.Key)
	if err != nil {
		return nil, err
	}
	out := &answered{Status: http.StatusAccepted, Location: "/v1/queries/" + id}
	if !in.Body.Background && !strings.Contains(in.Prefer, "respond-async") {
		s.queries.Wait(ctx, id)
		// If the caller has gone, a key lets them come back for the answer. Without
		// one nobody could ever read it. Cancelling a query that has ended does nothing.
		if in.Key == "" {
			s.queries.Cancel(id)
		}
		out.Status = http.StatusOK
	}
	out.Body, err = s.getQuery(ctx, id)
	switch {
	case out.Body.State == query.Cancelled || ctx.Err() != nil:
		return nil, huma.Error410Gone("the query was cancelled; what it was charged stays spent")
	case out.Body.Err != nil:
		return nil, out.Body.Err
	}
	return out, err
}

func (s *server) getQuery(ctx context.Context, id string) (query.Reply, error) {
	r, err := s.queries.Get(id, ownerOf(ctx))
	if err == nil {
		err = maySee(ctx, r.Dataset)
	}
	if err != nil {
		return query.Reply{}, err
	}
	switch r.State {
	case query.Failed:
		r.Problem = s.problem(r.Err).Error()
	case query.Done:
		s.engine.Audit.Tally(audit.Record{Principal: grantOf(ctx).Name, Action: "results.read", Dataset: r.Dataset, Detail: "a query's answer"})
	}
	return r, nil
}

func (s *server) listQueries(ctx context.Context, in *queryPage) (*reply[Queries], error) {
	listed, more, err := s.queries.List(ownerOf(ctx), grantOf(ctx).Sees, in.Offset, in.Limit)
	return &reply[Queries]{Queries{listed, more}}, err
}

func (s *server) getQueryCSV(ctx context.Context, in *queryID) (*document, error) {
	r, err := s.getQuery(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	if r.State != query.Done {
		return nil, huma.Error409Conflict("the query has no answer, since its state is " + r.State)
	}
	zone := time.UTC
	if d := s.engine.Config().Dataset(r.Dataset); d != nil {
		zone = d.Time.Zone.Location
	}
	var body bytes.Buffer
	err = r.WriteCSV(&body, zone)
	return &document{ContentType: results.ContentType("csv"), Body: body.Bytes()}, err
}
