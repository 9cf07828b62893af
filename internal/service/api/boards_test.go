package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/service/boards"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// layout returns a board with a panel for each metric. With a revision, it is a change.
func layout(title, revision string, metrics ...string) string {
	if revision != "" {
		revision = fmt.Sprintf(`"revision":%q,`, revision)
	}
	return fmt.Sprintf(`{%s"title":%q,"last":3600,"panels":[{"metric":"%s"}]}`, revision, title, strings.Join(metrics, `"},{"metric":"`))
}

func makeBoard(c Client, metrics ...string) (path, revision string) {
	b := Decode[boards.Board](c.Want(http.StatusCreated, "POST /v1/boards", layout("Ours", "", metrics...)))
	return "/v1/boards/" + b.ID, b.Revision
}

func metricsOn(c Client, path string) (metrics []string) {
	for _, p := range Decode[boards.Board](c.Want(http.StatusOK, "GET "+path, "")).Panels {
		metrics = append(metrics, p.Metric)
	}
	return metrics
}

func TestABoardIsItsOwnersAndSurvivesARestartAndARivalEditor(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly))
	s.Want(http.StatusCreated, "POST /v1/metrics", visits)
	ann := s.As(`{"name":"ann","role":"analyst"}`)
	path, first := makeBoard(ann, "hourly")

	bob := s.As(`{"name":"bob","role":"analyst"}`)
	bob.Want(http.StatusForbidden, "PUT "+path, layout("Bob's", first, "hourly"))
	bob.Want(http.StatusForbidden, "DELETE "+path, "")
	adminsPath, _ := makeBoard(s.Client, "hourly")
	s.As(`{"name":"admin","role":"analyst"}`).Want(http.StatusForbidden, "DELETE "+adminsPath, "")

	second := Decode[boards.Board](s.Want(http.StatusOK, "PUT "+path, layout("Ours", first, "visits", "hourly"))).Revision
	Contains(t, ann.Want(http.StatusConflict, "PUT "+path, layout("Mine", first, "hourly")).Body, "someone has changed this board")
	s.Want(http.StatusNoContent, "DELETE /v1/metrics/visits", "")
	ann.Want(http.StatusOK, "PUT "+path, layout("Mine", second, "hourly", "visits"))
	s.Want(http.StatusNoContent, "DELETE "+adminsPath, "")

	Check(t, s.Start(Shop(Roomy, Hourly)))
	Equal(t, "the panels", metricsOn(s.Client, path), []string{"hourly", "visits"})
	s.Want(http.StatusNotFound, "GET "+adminsPath, "")
	Contains(t, s.Audited("action=board.change"), "admin board.change done", "ann board.change done")
}

func TestAReaderLearnsNothingOfThePanelsOfOtherDatasets(t *testing.T) {
	s := Serve(t, twoDatasets)
	s.Want(http.StatusCreated, "POST /v1/metrics", visits)
	s.Want(http.StatusCreated, "POST /v1/metrics", `{"name":"others","dataset":"other","window":"1d","epsilon":0.1,"measures":[{"name":"n","kind":"people"}]}`)
	outsider := s.As(`{"name":"outsider","role":"admin","datasets":["other"]}`)
	hidden, _ := makeBoard(s.Client, "visits")
	for _, method := range []string{"GET ", "DELETE "} {
		Equal(t, "a hidden board", outsider.Want(http.StatusNotFound, method+hidden, "").Body, outsider.Want(http.StatusNotFound, method+"/v1/boards/none", "").Body)
	}
	refusal := func(metric string) string {
		return outsider.Want(http.StatusUnprocessableEntity, "POST /v1/boards", layout("Mine", "", metric)).Body
	}
	Equal(t, "a hidden metric", refusal("visits"), refusal("none"))

	mixed, revision := makeBoard(s.Client, "others")
	before := outsider.Want(http.StatusOK, "GET /v1/boards", "").Body
	s.Want(http.StatusOK, "PUT "+mixed, layout("Ours", revision, "visits", "others", "visits"))
	Equal(t, "the list, once hidden panels are added", outsider.Want(http.StatusOK, "GET /v1/boards", "").Body, before)

	outsider.Want(http.StatusOK, "PUT "+mixed, layout("Ours", revision, "others", "others"))
	Equal(t, "the panels after their change", metricsOn(s.Client, mixed), []string{"visits", "others", "visits", "others"})
	outsider.Want(http.StatusNoContent, "DELETE "+mixed, "")
	outsider.Want(http.StatusNotFound, "GET "+mixed, "")
	Equal(t, "the panels after their deletion", metricsOn(s.Client, mixed), []string{"visits", "visits"})
}

func TestBoardsAreLimitedInNumberAndSize(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly))
	for body, want := range map[string]string{
		layout(" ", "", "hourly"): "give the board a name",
		layout("Long", "", strings.Fields(strings.Repeat("hourly ", 25))...): "24",
		layout("Odd", "", `hourly","rollup":"often`):                         "such as 1h",
		`{"title":"Empty","last":60,"panels":[]}`:                            "body.panels",
		`{"title":"Null","last":60,"panels":null}`:                           "body.panels",
	} {
		Contains(t, s.Want(http.StatusUnprocessableEntity, "POST /v1/boards", body).Body, want)
	}
	s.Want(http.StatusRequestEntityTooLarge, "POST /v1/boards", layout(strings.Repeat("x", 70_000), "", "hourly"))
	for range 50 {
		makeBoard(s.Client, "hourly")
	}
	Contains(t, s.Want(http.StatusConflict, "POST /v1/boards", layout("More", "", "hourly")).Body, "delete one first")
	makeBoard(s.As(`{"name":"ann","role":"analyst"}`), "hourly")
}
