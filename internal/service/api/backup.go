package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

func (s *server) backupRoutes() {
	backup := operation("backup", http.MethodGet, "/v1/backup", "Take a consistent copy of the store", admins...)
	backup.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"application/gzip": {}}}}
	route(s, backup, s.backup)
}

func (s *server) backup(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
	if err := maySeeAll(ctx); err != nil {
		return nil, err
	}
	c, err := s.engine.Copy(grantOf(ctx).Name)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		defer c.Close()
		ctx.SetHeader("Content-Type", "application/gzip")
		if err := c.Write(ctx.BodyWriter()); err != nil {
			panic(http.ErrAbortHandler) // so that the client cannot take it for whole
		}
	}}, nil
}
