package api

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
)

// checkParameters refuses a query string that would not be read as it was meant. A
// misspelt from would return all of history, and a misspelt dry_run would delete.
func (s *server) checkParameters(ctx huma.Context, next func(huma.Context)) {
	bad := badParameter(ctx)
	if bad == nil {
		next(ctx)
		return
	}
	detail := &huma.ErrorDetail{Location: "query." + bad.Parameter, Message: bad.Problem}
	_ = huma.WriteErr(s.api, ctx, http.StatusBadRequest, bad.Error(), detail) // the client has gone
}

func badParameter(ctx huma.Context) *results.BadQuery {
	rawQuery := ctx.URL().RawQuery
	if rawQuery == "" {
		return nil
	}
	given, err := url.ParseQuery(rawQuery)
	if err != nil {
		return &results.BadQuery{Parameter: "the query string", Problem: "cannot be read; join parameters with &, and write % as %25 and ; as %3B"}
	}
	known := map[string]*huma.Param{}
	for _, p := range ctx.Operation().Parameters {
		if p.In == "query" {
			known[p.Name] = p
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case known[name] == nil:
			return &results.BadQuery{Parameter: fmt.Sprintf("%.64s", name), Problem: "there is no such parameter; this route takes " + listOf(known)}
		case len(given[name]) > 1 && known[name].Schema.Type != huma.TypeArray:
			return &results.BadQuery{Parameter: name, Problem: "is given more than once; give it once"}
		case slices.Contains(given[name], "") && !mayBeEmpty(ctx, known[name]):
			return &results.BadQuery{Parameter: name, Problem: "has no value; give it one, or leave it out"}
		}
	}
	return nil
}

// mayBeEmpty reports whether a parameter with no value has one plain meaning: the
// cursor of the first page, or a switch with no equals sign, which is read as true.
func mayBeEmpty(ctx huma.Context, p *huma.Param) bool {
	return p.Name == "cursor" || p.Schema.Type == huma.TypeBoolean && ctx.Query(p.Name) == "true"
}

func listOf(known map[string]*huma.Param) string {
	if len(known) == 0 {
		return "none"
	}
	return strings.Join(slices.Sorted(maps.Keys(known)), ", ")
}

// checkedAdapter checks the parameters of the routes that the library adds for the
// OpenAPI file. Those have no id, and pass no middleware.
type checkedAdapter struct {
	huma.Adapter
	server *server
}

func (a checkedAdapter) Handle(op *huma.Operation, handler func(huma.Context)) {
	if op.OperationID != "" {
		a.Adapter.Handle(op, handler)
		return
	}
	a.Adapter.Handle(op, func(ctx huma.Context) { a.server.checkParameters(ctx, handler) })
}
