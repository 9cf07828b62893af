package api

import (
	"context"
	"net/http"

	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Records is a page of the audit log, oldest first unless the newest were asked for.
type Records struct {
	Records []audit.Record `json:"records"`
}

func (s *server) auditRoutes() {
	route(s, operation("list-audit", http.MethodGet, "/v1/audit", "Read the audit log", admins...),
		func(ctx context.Context, f *audit.Filter) (*reply[Records], error) {
			records, err := s.engine.Audit.List(*f, grantOf(ctx).Sees)
			return &reply[Records]{Records{records}}, err
		})
	route(s, operation("verify-audit", http.MethodGet, "/v1/audit/verify", "Check that no record of the audit log has been altered or removed", admins...),
		func(ctx context.Context, _ *struct{}) (*reply[audit.Verdict], error) {
			if err := maySeeAll(ctx); err != nil {
				return nil, err
			}
			verdict, err := s.engine.Audit.Verify()
			return &reply[audit.Verdict]{verdict}, err
		})
}
