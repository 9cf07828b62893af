package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestRowsAreRankedByAnyValueCutToTheLastWindowsAndSummedOverARange(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly+", group_by: [page]"))
	s.Send(Crowd("a", 30, At("9h"), "many"), strings.Repeat(Crowd("b", 20, At("9h"), "keen"), 2))
	s.Clock.Set("10h1m")
	s.Send(Crowd("c", 15, At("10h"), "many"))
	s.Clock.Set("12h1m")
	s.AwaitRows("hourly", 5)
	read := func(query string) results.Page {
		return Decode[results.Page](s.Want(http.StatusOK, getResults+query, ""))
	}
	const nine = "from=2026-03-02T09:00:00Z&to=2026-03-02T10:00:00Z&top=1"
	for query, want := range map[string]string{
		nine:                             "09:00 many people=30 views=30",
		nine + "&by=views":               "09:00 keen people=20 views=40",
		nine + "&by=other":               "09:00 many people=30 views=30",
		"last=2":                         "10:00 many people=15 views=15; 11:00 suppressed",
		"last=1&to=2026-03-02T11:00:00Z": "10:00 many people=15 views=15",
		"rollup=all&top=1&from=2026-03-02T09:00:00Z&to=2026-03-02T11:00:00Z": "09:00 many views=45",
	} {
		Equal(t, query, Brief(read(query).Rows), want)
	}
	Contains(t, read(nine+"&by=other").Notes, "ranked by their first")
	Equal(t, "which are cut", []bool{read("last=3").Cut, read("last=4").Cut}, []bool{true, false})
	for query, want := range map[string]string{
		"rollup=all&from=0&to=999999999999999999": "years 1 to 9999",
		"by=views":                   "give top too",
		"rollup=all&from=2026-03-02": "give both",
		"rollup=all&from=2026-03-02&to=2026-03-03&compare=1d": "cannot go with compare",
	} {
		Contains(t, s.Want(http.StatusBadRequest, getResults+query, "").Body, want)
	}
}

func TestADeletedMetricIsListedAndOutlinedOnlyForThoseWhoSeeItsDataset(t *testing.T) {
	s := released(t)
	s.Want(http.StatusNoContent, "DELETE /v1/metrics/hourly", "")
	other := "  - {name: other, person: user, time: {field: ts}, " + Roomy + "}\nmetrics:"
	Check(t, s.Start(With(Shop(Roomy), "metrics:", other)))

	viewer := s.As(`{"name":"vic","role":"viewer","datasets":["shop"]}`)
	Equal(t, "the list", Decode[api.Released](viewer.Want(http.StatusOK, "GET /v1/results", "")).Metrics, []api.ReleasedMetric{{Name: "hourly", Dataset: "shop"}})
	outline := Decode[results.Outline](viewer.Want(http.StatusOK, "GET /v1/metrics/hourly/outline", ""))
	Equal(t, "the outline", []any{outline.Zone, outline.Newest.Start, outline.Shown.Start, outline.Step, outline.Columns.Measures, outline.Adds},
		[]any{"UTC", At("10h"), At("9h"), int64(3600), []string{"people", "views"}, []string{"views"}})

	stranger := s.As(`{"name":"sam","role":"viewer","datasets":["other"]}`)
	Empty(t, "a stranger's list", Decode[api.Released](stranger.Want(http.StatusOK, "GET /v1/results", "")).Metrics)
	Equal(t, "a stranger's refusal", stranger.Want(http.StatusNotFound, "GET /v1/metrics/hourly/outline", "").Body,
		With(stranger.Want(http.StatusNotFound, "GET /v1/metrics/never/outline", "").Body, "never", "hourly"))
}
