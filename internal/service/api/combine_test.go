package api_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

func TestRollUpsAndTrailingSumsAreFreeAndMarkWhatTheyLack(t *testing.T) {
	const quarters = "window: 15m, epsilon: 2, max_cells: 4, renoise: 0, group_by: [page], measures: [{name: people, kind: people}"
	s := Serve(t, Shop(Roomy+", max_future: 2h", "name: q, "+quarters+", {name: views, kind: count, max_events: 1}]", "name: who, "+quarters+"]", "name: today, cumulative: true, "+quarters+"]"))
	for i := range 5 {
		at := At(fmt.Sprint(9*60+15*i, "m"))
		s.Send(Crowd(fmt.Sprint("a", i, "-"), 1000+i, at, "/"), Crowd("b", 200*(i%2), at, "/odd"))
	}
	s.Clock.Set("10h16m")
	s.AwaitRows("today", 6)
	spent := s.Budget().LifetimeEpsilonSpent
	read := func(query string) results.Page {
		return Decode[results.Page](s.Want(http.StatusOK, "GET /v1/metrics/"+query, ""))
	}

	page := read("q/results?rollup=1h&from=2026-03-02T09:00:00Z")
	Equal(t, "by the hour", Brief(page.Rows), "09:00 / views=4006; 09:00 /odd views=400 partial; 10:00 / views=1004 partial")
	Equal(t, "windows that are lacking", []int{page.Rows[0].Missing, page.Rows[1].Missing}, []int{0, 2})
	Equal(t, "the interval of four draws of scale 2", page.Rows[0].Values["views"], sink.Value{Value: 4006, Low: 3995, High: 4017})
	Contains(t, page.Notes, "people cannot be summed")
	Equal(t, "the top of a trailing half hour", Brief(read("q/results?trailing=30m&top=1&from=2026-03-02T09:00:00Z&to=2026-03-02T09:45:00Z").Rows), "09:00 / views=2001; 09:15 / views=2003; 09:30 / views=2005")
	first := read("q/results?rollup=1h&from=2026-03-02T09:00:00Z&limit=2")
	Equal(t, "the next page", Brief(read("q/results?rollup=1h&cursor="+first.Next).Rows), "10:00 / views=1004 partial")
	Equal(t, "a running total's roll-up", Brief(read("today/results?rollup=1h&top=1&from=2026-03-02T09:00:00Z").Rows), "09:00 / people=4006 partial; 10:00 / people=5010 partial")
	Equal(t, "since when it runs", read("today/results?rollup=1h").Rows[0].Since, At("0s").UTC())
	Contains(t, s.Want(http.StatusOK, "GET /v1/metrics/today/results?format=csv", "").Body, "partial,since,page", ",2026-03-02T00:00:00Z,/,")
	Contains(t, s.Want(http.StatusOK, "GET /v1/metrics/q/results?rollup=1h&format=csv", "").Body, "partial,suppressed_windows,page", "true,2,/odd,400")
	Equal(t, "rows before a compact date", len(read("q/results?to=20260303").Rows), len(read("q/results").Rows))
	Equal(t, "the epsilon spent", s.Budget().LifetimeEpsilonSpent, spent)

	for query, want := range map[string]string{
		"who/results?rollup=1h": "people cannot be summed", "q/results?rollup=20m": "whole windows",
		"today/results?trailing=1h": "running totals", "today/results?rollup=1mo": "start again in each period", "q/results?trailing=soon": "length of time",
	} {
		Contains(t, s.Want(http.StatusBadRequest, "GET /v1/metrics/"+query, "").Body, want)
	}
}

func TestAPlanSaysWhenGaussianNoiseWouldDoBetter(t *testing.T) {
	s := Serve(t, Shop("budget: {period: 1d, epsilon: 4, delta: 1e-5}"))
	const active = `{"name":"active","dataset":"shop","window":"1m","epsilon":4,"max_cells":90,"measures":[{"name":"n","kind":"people"}]}`
	Contains(t, s.Want(http.StatusOK, "POST /v1/plan", active).Body, `"noise":"laplace"`, "With noise: gaussian it would do better")
	Contains(t, s.Want(http.StatusOK, "POST /v1/plan", With(active, `"window"`, `"noise":"auto","window"`)).Body, "It uses gaussian noise")
}

func TestTrailingDaysFollowTheCalendar(t *testing.T) {
	const daily = "name: daily, window: 1d, epsilon: 100, renoise: 0, measures: [{name: views, kind: count, max_events: 1}]"
	s := NewService(t)
	s.Clock.Set("5676h") // noon on 24 October, the day before London's has 25 hours
	Check(t, s.Start(With(Shop(Roomy+", max_catchup: 3d, max_future: 3d", daily), "field: ts", "field: ts, zone: Europe/London")))
	s.Send(Crowd("a", 1, At("5676h"), "/"), Crowd("a", 10, At("5700h"), "/"), Crowd("a", 100, At("5724h"), "/"))
	s.Clock.Set("5740h")
	s.AwaitRows("daily", 3)
	for trailing, want := range map[string][]float64{"1d": {1, 10, 100}, "2d": {1, 11, 110}, "1w": {1, 11, 111}} {
		var got []float64
		for _, row := range Decode[results.Page](s.Want(http.StatusOK, "GET /v1/metrics/daily/results?trailing="+trailing, "")).Rows {
			got = append(got, row.Values["views"].Value)
		}
		Equal(t, trailing, got, want)
	}
}
