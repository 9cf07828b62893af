package api_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

func TestGroupsAreChosenByRepeatedParameters(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly+", group_by: [page, amount]"))
	s.Send(Crowd("a", 10, At("9h"), "a,b:c"), Crowd("b", 30, At("9h"), "b"), Crowd("c", 20, At("9h"), "c"))
	s.Clock.Set("10h1m")
	s.AwaitRows("hourly", 4)
	for query, want := range map[string]string{
		"group=page:a,b:c":                        "09:00 10 a,b:c people=10 views=10",
		"group=page:b&group=page:c&sum_over=page": "09:00 10 views=50 partial",
		"sum_over=page&sum_over=amount":           "09:00 views=60 partial",
		"group=page:b&group=amount:11":            "09:00 suppressed",
	} {
		Equal(t, query, Brief(Decode[results.Page](s.Want(http.StatusOK, getResults+"from=2026-03-02T09:00:00Z&"+query, "")).Rows), want)
	}
	for query, want := range map[string]string{
		"group=page:b&group=": "has no value", "group=city:b": "grouped by page, amount", "groups=page:b": "no such parameter",
		"compare=1d&compare=1w": "more than once", "compare=yesterday": "must be previous", "compare=-1h": "must be previous", "rows=rest": "totals: true",
	} {
		Contains(t, s.Want(http.StatusBadRequest, getResults+query, "").Body, want)
	}
}

func TestALagFollowsTheCalendar(t *testing.T) {
	const daily = "name: daily, window: 1d, epsilon: 100, renoise: 0, measures: [{name: views, kind: count, max_events: 1}]"
	s := NewService(t)
	s.Clock.Set("5652h") // noon on 23 October, two days before London's has 25 hours
	Check(t, s.Start(With(Shop(Roomy+", max_catchup: 4d, max_future: 4d", daily), "field: ts", "field: ts, zone: Europe/London")))
	s.Send(Crowd("a", 5, At("5676h"), "/"), Crowd("a", 10, At("5700h"), "/"), Crowd("a", 100, At("5724h"), "/"))
	s.Clock.Set("5740h")
	s.AwaitRows("daily", 4)
	for compare, want := range map[string]string{
		"previous": "[no_window partial 5 90]", "1d": "[no_window partial 5 90]", "2d": "[no_window no_window partial 95]",
		"24h": "[no_window partial 5 no_window]", "1mo": "[no_window no_window no_window no_window]",
	} {
		var got []any
		for _, row := range Decode[results.Page](s.Want(http.StatusOK, "GET /v1/metrics/daily/results?compare="+compare, "")).Rows {
			if c := row.Comparison; c.Status == sink.Compared {
				got = append(got, c.Values["views"].Difference.Value)
			} else {
				got = append(got, c.Status)
			}
		}
		Equal(t, compare, fmt.Sprint(got), want)
	}
}
