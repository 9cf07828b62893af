package api

import (
	"bytes"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/service/privacyreport"
)

// markdown is a response that is a page of Markdown.
type markdown struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

// reportRoutes is for admins of the whole store, since the page lists every token and erasure.
func (s *server) reportRoutes() {
	op := operation("get-report", http.MethodGet, "/v1/report", "Write the report for a privacy officer, in Markdown", admins...)
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{
		"text/markdown": {Schema: &huma.Schema{Type: "string"}},
	}}}
	route(s, op, func(ctx context.Context, _ *struct{}) (*markdown, error) {
		if err := maySeeAll(ctx); err != nil {
			return nil, err
		}
		var body bytes.Buffer
		err := privacyreport.Write(&body, s.engine, s.tokens.List())
		return &markdown{privacyreport.ContentType, body.Bytes()}, err
	})
}
