package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestPastAnswersAreListedForThoseWhoMayReadThem(t *testing.T) {
	configuration := With(twoDatasets, "time: {field: ts}", "time: {field: ts, zone: Europe/Paris}", "keep: 1d", "keep: 30d")
	s := Serve(t, configuration)
	s.Send(Crowd("a", 200, At("-30m"), "=1+1")) // on 2 March, in Paris
	ann := s.As(`{"name":"ann","role":"analyst"}`)
	bob := s.As(`{"name":"bob","role":"analyst"}`)
	outsider := s.As(`{"name":"outsider","role":"admin","datasets":["other"]}`)
	const byPage = `{"sql":"SELECT page, count(DISTINCT \"user\") AS n FROM shop GROUP BY 1 ORDER BY n DESC LIMIT 3","epsilon":10,"max_cells":1,"from":"2026-03-02","to":"2026-03-03"}`
	first := Decode[query.Reply](ann.Want(http.StatusOK, "POST /v1/queries", byPage)).ID
	s.Clock.Set("9h30m")
	second := Decode[query.Reply](bob.Want(http.StatusOK, "POST /v1/queries", question)).ID
	spent := s.Budget().LifetimeEpsilonSpent
	Check(t, s.Start(configuration))
	ann.URL = s.URL
	bob.URL = s.URL
	outsider.URL = s.URL

	listed := func(c Client, parameters string) (ids []string) {
		page := Decode[api.Queries](c.Want(http.StatusOK, "GET /v1/queries"+parameters, ""))
		for _, q := range page.Queries {
			Empty(t, "the rows in a list", q.Rows)
			ids = append(ids, q.ID)
		}
		if page.More {
			ids = append(ids, "more")
		}
		return ids
	}
	Equal(t, "an analyst's list", listed(ann, ""), []string{first})
	Equal(t, "an admin's list", listed(s.Client, ""), []string{second, first})
	Equal(t, "its first page", listed(s.Client, "?limit=1"), []string{second, "more"})
	Equal(t, "its last page", listed(s.Client, "?limit=1&offset=1"), []string{first})
	Empty(t, "the list of another dataset's admin", listed(outsider, ""))
	Contains(t, ann.Want(http.StatusOK, "GET /v1/queries", "").Body, `"owner":"ann"`, "SELECT page", `"from":"2026-03-01T23:00:00Z"`, `"kept_until":"2026-03-09T08:59:59Z"`)

	csv := "GET /v1/queries/" + first + "/csv"
	Contains(t, ann.Want(http.StatusOK, csv, "").Body, "page,n,n_low,n_high", "2026-03-02T00:00:00+01:00,2026-03-03T00:00:00+01:00", "'=1+1,200,")
	bob.Want(http.StatusNotFound, csv, "")
	outsider.Want(http.StatusForbidden, csv, "")

	kept := func(c Client, request string) string {
		return Decode[report.Quote](c.Want(http.StatusOK, "POST /v1/queries/plan", request)).Kept
	}
	Equal(t, "whether a query's plan speaks of running on", strings.Contains(ann.Want(http.StatusOK, "POST /v1/queries/plan", byPage).Body, "Kept running"), false)
	Equal(t, "kept, under another name", kept(ann, With(byPage, `{"sql"`, `{"name":"again","sql"`)), first)
	Equal(t, "kept, for another range", kept(ann, With(byPage, "03-02", "03-01")), "")
	Equal(t, "kept, for someone else", kept(bob, byPage), "")
	Equal(t, "what reading has left spent", s.Budget().LifetimeEpsilonSpent, spent)
}

func TestAnAdminReadsAlertsAndTheAuditLogNewestFirst(t *testing.T) {
	s := Serve(t, twoDatasets)
	outsider := s.As(`{"name":"outsider","role":"admin","datasets":["other"]}`)
	await := func(text string) {
		Eventually(t, text, func() bool { return strings.Contains(s.Want(http.StatusOK, "GET /v1/alerts", "").Body, text) })
		Contains(t, outsider.Want(http.StatusOK, "GET /v1/alerts", "").Body, `{"firing":[],"resolved":[]}`)
	}
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	await(`"firing":[{"name":"NoisefloorBreakerOpen"`)
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/reset", "")
	await(`"firing":[],"resolved":[{"name":"NoisefloorBreakerOpen"`)

	read := func(parameters string) string {
		return s.Want(http.StatusOK, "GET /v1/audit?newest=true&limit=1&"+parameters, "").Body
	}
	Contains(t, read("action=breaker"), "breaker.closed")
	Contains(t, read("before=3"), `"number":2,`)
}

func TestABareWordInAComparisonIsToldOfQuotes(t *testing.T) {
	s := Serve(t, Shop(Roomy))
	problem := func(where string) string {
		return s.Want(http.StatusUnprocessableEntity, "POST /v1/plan", With(visits, `"window"`, `"where":"`+where+`","window"`)).Body
	}
	Contains(t, problem("page == FR"), `if FR is text, put it in quotes: \"FR\"`)
	for _, where := range []string{"pgae == 1", "page == email", "page == null"} {
		Equal(t, where+" is told of quotes", strings.Contains(problem(where), "quotes"), false)
	}
}
