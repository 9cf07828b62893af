package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

type recordKey struct{}

// actions names operations as the audit log does when they succeed.
var actions = map[string]string{
	"register-metric": "metric.register", "delete-metric": "metric.delete", "suspend-metric": "metric.suspend", "resume-metric": "metric.resume",
	"get-results": "results.read", "get-gauges": "results.read", "issue-token": "token.issue", "revoke-token": "token.revoke",
	"trip-breaker": "breaker.open", "reset-breaker": "breaker.closed", "raise-budget": "budget.change",
	"rotate-keys": "keys.rotate", "retire-keys": "keys.retire", unmask: "unmask",
	"ask-query": "query", "erase": "erasure", "retain": "retention", "backup": "backup",
}

// record audits each request that is refused. A handler adds what it learns to [recordOf].
func (s *server) record(ctx huma.Context, next func(huma.Context)) {
	op := ctx.Operation()
	r := &audit.Record{Principal: audit.Anonymous, Action: cmp.Or(actions[op.OperationID], "request."+op.OperationID), Result: audit.Refused}
	if strings.HasPrefix(op.Path, "/v1/datasets/") {
		r.Dataset = ctx.Param("name")
	} else if strings.HasPrefix(op.Path, "/v1/metrics/") {
		r.Target = ctx.Param("name")
	}
	ctx = huma.WithValue(ctx, recordKey{}, r)
	next(ctx)
	status := cmp.Or(ctx.Status(), http.StatusOK)
	s.engine.Log.Debug("a request", "route", op.OperationID, "principal", r.Principal, "status", status)
	if status < http.StatusBadRequest || op.Security == nil {
		return
	}
	// What a caller has typed could be anything, and the reason could quote it.
	if s.engine.Config().Dataset(r.Dataset) == nil {
		r.Dataset = ""
	}
	if r.Principal == audit.Anonymous || config.CheckName("", r.Target) != nil || len((*pii.Finder)(nil).Find([]byte(r.Target))) > 0 {
		r.Target = ""
	}
	if r.Detail = fmt.Sprint(status, " ", http.StatusText(status)); status == http.StatusInternalServerError {
		r.Result = audit.Failed
	}
	s.engine.Audit().Tally(*r)
}

func recordOf(ctx context.Context) *audit.Record { return ctx.Value(recordKey{}).(*audit.Record) }
