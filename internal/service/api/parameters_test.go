package api_test

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestEveryRouteRefusesAnUnknownParameterOnceTheTokenIsChecked(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly))
	nobody := Client{T: t, URL: s.URL}
	for route, roles := range routes {
		route = strings.NewReplacer("{name}", "shop", "{id}", "1").Replace(route) + "?form=2026-03-01"
		Contains(t, s.Want(http.StatusBadRequest, route, "").Body, "form: there is no such parameter", `"location":"query.form"`)
		if !strings.Contains(roles, "nobody") {
			nobody.Want(http.StatusUnauthorized, route, "")
		}
	}
	Contains(t, nobody.Want(http.StatusBadRequest, "GET /openapi.json?format=yaml", "").Body, "this route takes none")
	Equal(t, "the breaker, which a refused request must not trip", s.Budget().Breaker, "closed")
}

func TestAParameterThatWouldBeMisreadIsRefused(t *testing.T) {
	s := Serve(t, Shop(Roomy+", archive: {keep: 1d}", Hourly))
	const results = "GET /v1/metrics/hourly/results?"
	for route, want := range map[string]string{
		results + "From=2026-03-01":                 "this route takes by, compare, cursor, format, from, group, last, limit, rollup, rows, sum_over, to, top, trailing",
		results + "from=2026-03-01&from=2026-03-02": "from: is given more than once",
		results + "from=":                           "from: has no value",
		results + "from=%zz":                        "cannot be read",
		results + "from=2026-03-01;to=2026-03-02":   "cannot be read",
		results + "=2026-03-01":                     "no such parameter",
		"GET /v1/audit?principal":                   "principal: has no value",
		"POST /v1/keys/retire?version=":             "version: has no value",
		"POST /v1/datasets/shop/retention?dry_run=": "dry_run: has no value",
		"POST /v1/datasets/shop/erasures?dry_run=1": "this route takes none",
	} {
		Contains(t, s.Want(http.StatusBadRequest, route, "").Body, want)
	}
	for _, query := range []string{"", "cursor=", "from=2026-03-01&", "%66rom=2026-03-01T00:00:00+01:00&top=3"} {
		s.Want(http.StatusOK, results+query, "")
	}
	Contains(t, s.Want(http.StatusOK, "POST /v1/datasets/shop/retention?dry_run", "").Body, `"dry_run":true`)
}
