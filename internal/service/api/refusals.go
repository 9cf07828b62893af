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
	"create-board": "board.create", "change-board": "board.change", "delete-board": "board.delete",
	"end-sessions": "session.end", "resume-user": "user.resume",
	"ask-query": "query", "erase": "erasure", "retain": "retention", "backup": "backup",
}

// auditRefusals audits each request that is refused. A handler adds what it learns to [recordOf].
func (s *server) auditRefusals(ctx huma.Context, next func(huma.Context)) {
	op := ctx.Operation()
	r := &audit.Record{
		Principal: audit.Anonymous,
		Action:    cmp.Or(actions[op.OperationID], "request."+op.OperationID),
		Result:    audit.Refused,
	}
	if strings.HasPrefix(op.Path, "/v1/datasets/") {
		r.Dataset = ctx.Param("name")
	} else if strings.HasPrefix(op.Path, "/v1/metrics/") {
		r.Target = ctx.Param("name")
	}
	ctx = huma.WithValue(ctx, recordKey{}, r)
	next(ctx)
	status := cmp.Or(ctx.Status(), http.StatusOK)
	s.log.Debug("a request", "route", op.OperationID, "principal", r.Principal, "status", status)
	if status < http.StatusBadRequest || op.Security == nil {
		return
	}
	// What a caller has typed could be anything, and the reason could quote it.
	if s.config().Dataset(r.Dataset) == nil {
		r.Dataset = ""
	}
	if r.Principal == audit.Anonymous || !isHarmlessName(r.Target) {
		r.Target = ""
	}
	r.Detail = fmt.Sprint(status, " ", http.StatusText(status))
	if status == http.StatusInternalServerError {
		r.Result = audit.Failed
	}
	s.tally(*r)
}

// isHarmlessName reports whether text is a valid name with nothing personal in it.
func isHarmlessName(text string) bool {
	if config.CheckName("", text) != nil {
		return false
	}
	var builtIn *pii.Finder // nil has the built-in rules only
	return len(builtIn.Find([]byte(text))) == 0
}

// recordOf returns the record that is audited if the request is refused.
func recordOf(ctx context.Context) *audit.Record { return ctx.Value(recordKey{}).(*audit.Record) }
