package api

import (
	"context"
	"net/http"

	"github.com/noisefloor-dp/noisefloor/internal/service/alert"
)

// alertRoutes is for admins alone. An alert holds no count, but whether it fires can follow from exact ones.
func (s *server) alertRoutes() {
	route(s, operation("list-alerts", http.MethodGet, "/v1/alerts", "List the alerts that are firing, and the latest that were resolved", admins...),
		func(ctx context.Context, _ *struct{}) (*reply[alert.Alerts], error) {
			return &reply[alert.Alerts]{s.alerts.List(grantOf(ctx).Sees)}, nil
		})
}
