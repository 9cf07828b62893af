package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/publish/results"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const getResults = "GET /v1/metrics/hourly/results?"

// released returns a service with an empty window from 08:00, three groups from
// 09:00 and another empty window from 10:00.
func released(t *testing.T) *Service {
	s := Serve(t, Shop(Roomy, Hourly+", group_by: [page]"))
	s.Send(Crowd("a", 10, At("9h"), "=1+1"), Crowd("b", 30, At("9h"), "b"), Crowd("c", 20, At("9h"), `c"`))
	s.Clock.Set("11h1m")
	s.AwaitRows("hourly", 5)
	return s
}

func TestPagesOfAnySizeGiveEachRowOnce(t *testing.T) {
	s := released(t)
	for limit := 1; limit <= 6; limit++ {
		var all results.Page
		for more := true; more; more = all.Next != "" {
			page := Decode[results.Page](s.Want(http.StatusOK, fmt.Sprint(getResults, "limit=", limit, "&cursor=", all.Next), ""))
			Equal(t, "rows in a page", len(page.Rows), min(limit, 5-len(all.Rows)))
			all.Rows, all.Next = append(all.Rows, page.Rows...), page.Next
		}
		Equal(t, "the rows", all.Rows, s.Rows("hourly"))
	}
}

func TestARangeIsOfWindowsStarts(t *testing.T) {
	s := released(t)
	for query, want := range map[string]string{
		"from=2026-03-02T10:00:00Z":                                               "10:00 suppressed",
		"from=2026-03-02T11:00:00+01:00":                                          "10:00 suppressed",
		"from=2026-03-02&to=2026-03-02T09:00:00Z":                                 "08:00 suppressed partial",
		fmt.Sprint("from=", At("9h").UnixMilli()+1):                               "10:00 suppressed",
		fmt.Sprint("top=1&from=", At("9h").Unix(), "&to=", At("10h").UnixMilli()): "09:00 b people=30 views=30",
		"from=2027-01-01":                                                         "",
	} {
		Equal(t, query, Brief(Decode[results.Page](s.Want(http.StatusOK, getResults+query, "")).Rows), want)
	}
	Contains(t, s.Want(http.StatusBadRequest, getResults+"from=yesterday", "").Body, "query.from", "epoch milliseconds")
	s.Want(http.StatusNotFound, "GET /v1/metrics/other/results", "")
}

func TestFlatFormsAndGauges(t *testing.T) {
	s := released(t)
	lines := strings.Split(s.Want(http.StatusOK, getResults+"format=csv", "").Body, "\n")
	Equal(t, "the header", lines[0], "metric,start,end,status,partial,page,people,people_low,people_high,views,views_low,views_high")
	Equal(t, "a row", lines[2], "hourly,2026-03-02T09:00:00Z,2026-03-02T10:00:00Z,released,false,'=1+1,10,10,10,10,10,10")
	flat := Decode[struct{ Rows []map[string]any }](s.Want(http.StatusOK, getResults+"format=flat", "")).Rows
	Equal(t, "flat rows", []any{flat[0]["people"], flat[1]["page"], flat[1]["people_high"]}, []any{nil, "=1+1", 10.0})

	s.Send(Crowd("d", 12, At("11h"), `d"`))
	s.Clock.Set("12h1m")
	s.AwaitRows("hourly", 6)
	Contains(t, s.As(`{"name":"wall","role":"viewer"}`).Want(http.StatusOK, "GET /v1/gauges", "").Body,
		`noisefloor_result{group_page="d\"",measure="people",metric="hourly"} 12`)
}

func TestResultsOutliveTheirMetric(t *testing.T) {
	s := released(t)
	s.Want(http.StatusNoContent, "DELETE /v1/metrics/hourly", "")
	s.Want(http.StatusNotFound, "GET /v1/metrics/hourly", "")
	Equal(t, "rows", len(s.Rows("hourly")), 5)
}
