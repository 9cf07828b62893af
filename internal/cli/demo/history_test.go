package demo

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	"github.com/noisefloor-dp/noisefloor/internal/service/boards"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// whoDid returns the visitors who did something on some days, up to and with the last.
func whoDid(event string, last time.Time, days int) map[int]bool {
	visitors := map[int]bool{}
	for back := range days {
		for _, a := range actionsOn(last.AddDate(0, 0, -back)) {
			if a.event == event {
				visitors[a.visitor] = true
			}
		}
	}
	return visitors
}

// truthOf returns some of a day's exact values, by metric and name. Every visit has a view.
func truthOf(midnight time.Time) map[string]map[string]float64 {
	visitors := whoDid("view", midnight, 1)
	weekBefore := whoDid("view", midnight.AddDate(0, 0, -7), 1)
	var back, revenue, orders float64
	for visitor := range visitors {
		if weekBefore[visitor] {
			back++
		}
	}
	onWeb := map[string]map[int]bool{"view": {}, "basket": {}, "purchase": {}}
	for _, a := range actionsOn(midnight) {
		revenue += a.price
		if a.price > 0 {
			orders++
		}
		if a.platform == "web" {
			onWeb[a.event][a.visitor] = true
		}
	}
	return map[string]map[string]float64{
		"daily":      {"visitors": float64(len(visitors))},
		"monthly":    {"active": float64(len(whoDid("view", midnight, 30)))},
		"revenue":    {"revenue": revenue},
		"orders":     {"orders": orders},
		"conversion": {"percent": 100 * float64(len(onWeb["purchase"])) / float64(len(onWeb["view"]))},
		"checkout":   {"path.basket": float64(len(whoDid("basket", midnight, 1))), "path.buy": float64(len(whoDid("purchase", midnight, 1)))},
		"retention":  {"back.7d": back, "next_week": back / float64(len(weekBefore))},
	}
}

// The releases have no noise, and the serving noise is a quarter of what they would have.
// So twice a margin is 15 deviations or more, and this fails by luck less than once in 10^9 runs.
func TestTheHistoryFitsTheBudgetAndIsNearTheTruth(t *testing.T) {
	s := Serve(t, "listen: 127.0.0.1:0\n"+configuration)
	names := Must(client{url: s.URL, token: s.Token}.fillHistory(t.Context(), s.Clock.Now()))
	truth := truthOf(Day.AddDate(0, 0, -1))
	Equal(t, "the number of metrics", len(names), len(truth))

	id := Must(client{url: s.URL, token: s.Token}.makeBoard(t.Context()))
	for _, p := range Decode[boards.Board](s.Want(http.StatusOK, "GET /v1/boards/"+id, "")).Panels {
		outputs := Decode[report.Metric](s.Want(http.StatusOK, "GET /v1/metrics/"+p.Metric, "")).Plan.Outputs
		Contains(t, strings.Join(outputs, " "), p.Measure)
	}

	for _, name := range names {
		rows := Decode[results.Page](s.Want(http.StatusOK, "GET /v1/metrics/"+name+"/results?from=2026-01-01", "")).Rows
		if slices.ContainsFunc(rows, func(row sink.Row) bool { return row.Partial || row.Status != sink.Released }) {
			t.Errorf("%s has a row that is partial or does not show", name)
		}
		last := rows[len(rows)-1] // the total, or else the web's row
		Equal(t, "the end of the last row of "+name, last.End.UTC(), Day)
		for value, want := range truth[name] {
			got := last.Values[value]
			width := got.High - got.Low
			if math.Abs(got.Value-want) > width || width > want/2 {
				t.Errorf("%s of %s is %+v, and should be near %v", value, name, got, want)
			}
		}
	}
}
