package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const visits = `{"name":"visits","dataset":"shop","window":"1h","epsilon":3,"max_cells":2,"measures":[{"name":"people","kind":"people"}]}`

func TestAPlanSaysWhatRegisteringWillDo(t *testing.T) {
	s := Serve(t, Shop("k: 5, budget: {period: 1d, epsilon: 4, delta: 4e-6}"))
	ann := s.As(`{"name":"ann","role":"analyst"}`)
	quote := Decode[report.Quote](ann.Want(http.StatusOK, "POST /v1/plan", visits))
	// The threshold is 5 + ceil(2/3 * ln(2 / 6e-6) + 0.5).
	Equal(t, "the quote", []any{quote.Fits, quote.Delta, quote.Threshold, quote.Measures[0].Margin}, []any{true, 3e-6, int64(14), 2.0})
	Equal(t, "free after a plan", s.Budget().Period.EpsilonFree, 4)

	m := Decode[report.Metric](ann.Want(http.StatusCreated, "POST /v1/metrics", visits))
	Equal(t, "the metric", []any{m.Owner, m.Number, m.State, m.Plan.Threshold}, []any{"ann", 1, "running", int64(14)})
	ann.Want(http.StatusOK, "POST /v1/metrics", visits)

	second := strings.Replace(visits, "visits", "second", 1)
	quote = Decode[report.Quote](ann.Want(http.StatusOK, "POST /v1/plan", second))
	Equal(t, "a second fits", quote.Fits, false)
	Contains(t, ann.Want(http.StatusConflict, "POST /v1/metrics", second).Body, quote.Refusal, "visits v1 has reserved epsilon 3")
	s.As(`{"name":"bob","role":"analyst"}`).Want(http.StatusForbidden, "DELETE /v1/metrics/visits", "")
	s.As(`{"name":"cy","role":"analyst","share":0.1}`).Want(http.StatusConflict, "POST /v1/metrics", strings.Replace(second, ":3,", ":0.5,", 1))
}

func TestAMistakeIsAProblemDocumentThatNamesTheFieldAndTheFix(t *testing.T) {
	s := Serve(t, Shop(Roomy))
	for _, mistake := range [][4]string{
		{`"1h"`, `"an hour"`, "body.window", "such as 30s"},
		{`"1h"`, `"100y"`, "body.window", "more than 10000 periods"},
		{`"shop"`, `"shops"`, "body.dataset", "GET /v1/datasets"},
		{`:3,`, `:101,`, "body.epsilon", "at most 100"},
		{`:3,`, `:"three",`, "body.epsilon", "expected number"},
		{`"max_cells":2,`, `"max_cells":0,`, "body.max_cells", "must be from 1"},
		{`"max_cells"`, `"maxcells"`, "body.maxcells", "unexpected property"},
		{`"max_cells"`, `"group_by":["email"],"max_cells"`, "body.group_by[0]", "confidential"},
		{`"max_cells"`, `"group_by":["user"],"max_cells"`, "body.group_by[0]", "person field"},
		{`"max_cells"`, `"where":"ts > 0","max_cells"`, "body.where", "add the line"},
		{`"kind":"people"`, `"kind":"sum"`, "body.measures[0].field", "field: amount"},
		{`"kind":"people"`, `"kind":"sum","field":"amount","max_total":1e18`, "body.measures[0].max_total", "overflow"},
	} {
		reply := s.Want(http.StatusUnprocessableEntity, "POST /v1/metrics", strings.Replace(visits, mistake[0], mistake[1], 1))
		detail := Decode[huma.ErrorModel](reply).Errors[0]
		Equal(t, "the type", reply.Header.Get("Content-Type"), "application/problem+json")
		Equal(t, "the field", detail.Location, mistake[2])
		Contains(t, detail.Message, mistake[3])
	}
	Contains(t, s.Want(http.StatusNotFound, "GET /v1/metric", "").Body, "/openapi.json")
}

func TestARefusalDoesNotRepeatWhatWasSent(t *testing.T) {
	body := Serve(t, Shop(Roomy)).Want(http.StatusUnprocessableEntity, "POST /v1/datasets/shop/erasures", `{"persons":["annabel"],"dryrun":true}`).Body
	Contains(t, body, "dryrun")
	Equal(t, "whether it holds the id", strings.Contains(body, "annabel"), false)
}

func TestAnotherDatasetsMetricLooksLikeOneThatDoesNotExist(t *testing.T) {
	const other = "  - {name: other, person: user, grace: 10s, time: {field: ts}, " + Roomy + "}\nmetrics:\n"
	s := Serve(t, With(Shop(Roomy, Hourly, With(Hourly, "hourly", "deleted")), "metrics:\n", other))
	nineOClock(s)
	s.Want(http.StatusNoContent, "DELETE /v1/metrics/deleted", "")

	outsider := s.As(`{"name":"eve","role":"analyst","datasets":["other"]}`)
	for _, route := range []string{"GET /v1/metrics/NAME", "GET /v1/metrics/NAME/results", "DELETE /v1/metrics/NAME", "POST /v1/metrics/NAME/suspend", "POST /v1/metrics/NAME/resume"} {
		unknown := outsider.Want(http.StatusNotFound, With(route, "NAME", "unknown"), "").Body
		for _, name := range []string{"hourly", "deleted"} {
			Equal(t, route, outsider.Want(http.StatusNotFound, With(route, "NAME", name), "").Body, With(unknown, "unknown", name))
		}
	}
}
