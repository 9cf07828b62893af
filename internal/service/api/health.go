package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

type health struct {
	Status string `json:"status"`
}

func (s *server) healthRoutes(ready func(context.Context, *struct{}) (*reply[health], error)) {
	route(s, operation("health", http.MethodGet, "/healthz", "Whether the process is up"), func(context.Context, *struct{}) (*reply[health], error) {
		return &reply[health]{health{"ok"}}, nil
	})
	route(s, operation("ready", http.MethodGet, "/readyz", "Whether windows can be closed"), ready)
}

// ready takes no token, so it names no dataset.
func (s *server) ready(context.Context, *struct{}) (*reply[health], error) {
	datasets := s.engine.Config().DatasetNames()
	paused := 0
	for _, name := range datasets {
		if s.monitor.Shortage(name) != nil {
			paused++
		}
	}
	switch {
	case s.engine.Failed().Err() != nil || s.engine.Held():
		return nil, huma.Error503ServiceUnavailable("not ready; the service's log says why")
	case paused == 0:
		return &reply[health]{health{"ready"}}, nil
	case paused == len(datasets):
		return nil, huma.Error503ServiceUnavailable("not ready: all input is paused; the service's log says why")
	}
	// A 503 would have a load balancer cut off the datasets that are not at fault.
	return &reply[health]{health{"partly paused"}}, nil
}
