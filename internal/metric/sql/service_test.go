package sql_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/service/query"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const archived = "k: 0, budget: {period: 1d, epsilon: 1000, delta: 0.01, accounting: zcdp}, archive: {keep: 30d}"

// request returns a body with a statement, and some further settings.
func request(statement, settings string) string {
	return fmt.Sprintf(`{"sql":%s%s}`, Must(json.Marshal(statement)), settings)
}

// visited returns a service in whose archive three days have visits. The same people come each day.
func visited(t *testing.T) *Service {
	s := NewService(t)
	Check(t, s.Start(Shop(archived)))
	for day, crowds := range []map[string]int{{"/a": 30, "/b": 10}, {"/a": 20, "/c": 50}, {"/a": 40, "/b": 15}} {
		s.Clock.Set(fmt.Sprint(24*day+9, "h"))
		for page, people := range crowds {
			s.Send(Crowd(page, people, s.Clock.Now(), page))
		}
	}
	return s
}

func TestAQueryPicksAmongAllItsRows(t *testing.T) {
	s := visited(t)
	const daily = "SELECT ts::date AS day, page, count(DISTINCT user) AS n FROM shop WHERE ts >= '2026-03-02' GROUP BY 1, 2 "
	for clauses, want := range map[string]string{
		"ORDER BY n DESC LIMIT 3":                            "3 /c 50; 4 /a 40; 2 /a 30; ",
		"ORDER BY page DESC, day DESC LIMIT 2 OFFSET 1":      "4 /b 15; 2 /b 10; ",
		"HAVING sum(amount) BETWEEN 140 AND 310":             "2 /a 30; 3 /a 20; 4 /b 15; ",
		"HAVING page <> '/a' ORDER BY -count(*) / 2 LIMIT 2": "3 /c 50; 4 /b 15; ",
	} {
		reply := Decode[query.Reply](s.Want(http.StatusOK, "POST /v1/queries", request(daily+clauses, "")))
		got := ""
		for _, row := range reply.Rows {
			got += fmt.Sprintf("%d %s %v; ", row.Start.Day(), row.Group["page"], row.Values["n"].Value)
			Equal(t, "the values in a row", len(row.Values), 1)
		}
		Equal(t, clauses, got, want)
	}
}

func TestAQueryWithNoBucketCountsEachPersonOnceAndChargesOnlyItsRange(t *testing.T) {
	s := visited(t)
	const statement = "SELECT page, count(DISTINCT person) AS n, round(count(*) / 7.0, 1) AS sevenths FROM shop " +
		"WHERE ts::date BETWEEN '2026-03-02' AND '2026-03-03' GROUP BY page"
	body := request(statement, `,"share":0.6`)
	Contains(t, s.Want(http.StatusOK, "POST /v1/queries/plan", body).Body, "one row for the whole range", `"translation":{`, `"kind":"people"`)

	reply := Decode[query.Reply](s.Want(http.StatusOK, "POST /v1/queries", body))
	Equal(t, "the rows", Brief(reply.Rows), "00:00 /a n=30 sevenths=7.1; 00:00 /b n=10 sevenths=1.4; 00:00 /c n=50 sevenths=7.1")
	Equal(t, "the range", [2]any{reply.Rows[0].Start, reply.Rows[0].End}, [2]any{At("0h").UTC(), At("48h").UTC()})
	Equal(t, "the periods charged", reply.Periods, 2)
	Equal(t, "the share of each", fmt.Sprintf("%.3f", reply.Cost.Share), "0.600")

	// Each of the two days has too little left for as much again, and the third has it all.
	for day, status := range map[string]int{"02": http.StatusConflict, "03": http.StatusConflict, "04": http.StatusOK} {
		s.Want(status, "POST /v1/queries", request("SELECT count(*) FROM shop WHERE ts::date = '2026-03-"+day+"'", `,"share":0.5`))
	}
}

func TestARetryIsFreeThoughItsRangeHasMovedWithTheClock(t *testing.T) {
	s := visited(t)
	body := request("SELECT count(*) AS n FROM shop WHERE ts > now() - interval '25 hours'", "")
	first := s.Want(http.StatusOK, "POST /v1/queries", body, "Idempotency-Key", "k")
	Equal(t, "the rows", Brief(Decode[query.Reply](first).Rows), "08:00 n=125")
	s.Clock.Set("60h")
	Equal(t, "the retry", s.Want(http.StatusOK, "POST /v1/queries", body, "Idempotency-Key", "k").Body, first.Body)
	s.Want(http.StatusUnprocessableEntity, "POST /v1/queries", With(body, "25", "26"), "Idempotency-Key", "k")

	Contains(t, s.Want(http.StatusUnprocessableEntity, "POST /v1/queries", request("SELECT count(*) FROM shop", "")).Body, "needs a start")
}

func TestAStandingMetricPicksWithinEachWindowAndOutlivesARestart(t *testing.T) {
	const statement = "SELECT date_trunc('hour', ts), page, count(DISTINCT user) AS n FROM shop WHERE extract(minute FROM ts) < 30 " +
		"GROUP BY 1, 2 HAVING count(DISTINCT user) > 15 ORDER BY n DESC LIMIT 2"
	configuration := Shop(archived, fmt.Sprintf("name: filed, renoise: 0, sql: %q", statement))
	s := Serve(t, configuration)
	s.Want(http.StatusCreated, "POST /v1/metrics", request(statement, `,"name":"sent","renoise":0`))
	Check(t, s.Start(configuration))
	s.Clock.Set("9h50m")
	s.Send(Crowd("a", 30, At("9h"), "/a"), Crowd("b", 20, At("9h"), "/b"), Crowd("c", 40, At("9h"), "/c"), Crowd("d", 90, At("9h40m"), "/d"))
	s.Clock.Set("10h5m")
	s.Send(Crowd("a", 10, At("10h"), "/a"))
	s.Clock.Set("11h5m")

	for _, name := range []string{"filed", "sent"} {
		Equal(t, "the rows of "+name, Brief(s.AwaitRows(name, 4)[1:]), "09:00 /a n=30; 09:00 /c n=40; 10:00 suppressed")
		registered := Decode[report.Metric](s.Want(http.StatusOK, "GET /v1/metrics/"+name, ""))
		Equal(t, "its version", registered.Number, 1)
		Equal(t, "its statement", registered.SQL, statement)
		if name == "sent" {
			s.Want(http.StatusOK, "POST /v1/metrics", string(Must(json.Marshal(registered.Definition()))))
		}
	}
}

func TestTheReportListsAStatementOfTheFileThatIsNotLive(t *testing.T) {
	s := Serve(t, Shop(archived)+`  - {name: filed, sql: "SELECT ts::date, count(*) AS visits FROM shop GROUP BY 1"}`)
	s.Want(http.StatusNoContent, "DELETE /v1/metrics/filed", "")
	Contains(t, s.Want(http.StatusOK, "GET /v1/report", "").Body, "`visits`", "Not live")
}

func TestTheGuidesStatementsAreAnswered(t *testing.T) {
	s := Serve(t, With(Shop(archived), "person: user", "person: customer", "field: ts", "field: ordered_at", "page: public", "country: public, quantity: internal, price: internal"))
	guide := string(Must(os.ReadFile("../../../docs/guides/sql.md")))
	blocks := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(guide, -1)
	Equal(t, "the statements", len(blocks), 3)
	for _, block := range blocks {
		s.Want(http.StatusOK, "POST /v1/queries", request(block[1], ""))
	}
}

// That is how a store, and the control topic of a cluster, hold a definition.
func TestAStoredDefinitionIsNotTranslatedAgain(t *testing.T) {
	m, _ := compile("SELECT ts::date, host(url), sum(price) / count(*) FROM shop GROUP BY 1, 2 ORDER BY 3 LIMIT 5")
	var stored config.Metric
	Check(t, json.Unmarshal(Must(json.Marshal(m.Definition)), &stored))
	stored.SQL = "what a later parser might refuse"
	again, err := metric.Recompile(stored, m.Dataset, m.Terms)
	if err != nil {
		t.Fatal(err)
	}
	Equal(t, "the fingerprint", again.Fingerprint, m.Fingerprint)

	stored.Limit = new(6)
	other, _ := metric.Recompile(stored, m.Dataset, m.Terms)
	Equal(t, "whether another limit has that fingerprint", other.Fingerprint == m.Fingerprint, false)
}

func TestSQLTellsATokenNothingOfADatasetThatItCannotReach(t *testing.T) {
	const other = "datasets:\n  - {name: payroll, person: id, time: {field: ts}, fields: {salary: internal}, " + archived + "}\n"
	s := Serve(t, With(Shop(archived), "datasets:\n", other))
	ann := s.As(`{"name":"ann","role":"analyst","datasets":["shop"]}`)
	for _, route := range []string{"POST /v1/metrics", "POST /v1/plan", "POST /v1/queries", "POST /v1/queries/plan"} {
		refusal := func(dataset string) string {
			body := request("SELECT ts::date, sum(salry) FROM "+dataset+" GROUP BY 1", `,"name":"x"`)
			return ann.Want(http.StatusUnprocessableEntity, route, body).Body
		}
		Equal(t, "the refusal of "+route, With(refusal("payroll"), "payroll", "payrolx"), refusal("payrolx"))
	}
}
