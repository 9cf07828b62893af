package service_test

import (
	"fmt"
	"mime/multipart"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const nightlyViews = "name: daily, window: 1d, epsilon: 10, max_cells: 1, renoise: 0, measures: [{name: views, kind: count, max_events: 3}]"

func loadRoute(day int) string {
	date := func(day int) string { return Day.AddDate(0, 0, day).Format("2006-01-02") }
	return fmt.Sprintf("POST /v1/datasets/shop/loads?from=%s&to=%s", date(day), date(day+1))
}

func formOf(files ...string) (body, contentType string) {
	var text strings.Builder
	form := multipart.NewWriter(&text)
	for i, file := range files {
		Must(Must(form.CreateFormFile("file", fmt.Sprint("part=", i, "/events.jsonl"))).Write([]byte(file)))
	}
	_ = form.Close()
	return text.String(), form.FormDataContentType()
}

func TestAServiceTakesWholeLoadsAndAlertsOnADayThatNeverCame(t *testing.T) {
	s := Serve(t, Shop("closing: load, "+Roomy, nightlyViews))
	body, contentType := formOf(Crowd("a", 2, At("-60h"), "/"), Crowd("b", 3, At("-60h"), "/"))
	cut := s.Want(400, loadRoute(-3), body[:len(body)-20], "Content-Type", contentType)
	Contains(t, cut.Body, "did not arrive whole")
	Empty(t, "the rows after half an upload", s.Rows("daily"))

	viewer := s.As(`{"name": "vic", "role": "viewer"}`)
	viewer.Want(403, loadRoute(-3), body, "Content-Type", contentType)
	receipt := Decode[api.LoadReceipt](s.Want(200, loadRoute(-3), body, "Content-Type", contentType))
	Equal(t, "what was read", receipt.Read, []string{"Read 5 rows: 5 usable, 0 dropped."})
	s.Want(200, loadRoute(-1), Crowd("a", 4, At("-12h"), "/"))
	Equal(t, "the rows", Brief(viewer.Rows("daily")), "00:00 views=5; 00:00 waiting; 00:00 views=4")
	Equal(t, "the days waited for", len(Decode[api.Loads](viewer.Want(200, "GET /v1/datasets/shop/loads", "")).Waiting), 1)
	s.AwaitSample(`files_overdue{dataset="shop"}`, 1)
	Contains(t, viewer.Want(200, "GET /v1/metrics/daily", "").Body, `"overdue_since":"2026-03-01T`)
	Eventually(t, "the alert", func() bool { return strings.Contains(s.Log.String(), "NoisefloorFilesOverdue") })
	Equal(t, "each metric's own alert", strings.Contains(s.Log.String(), "ReleaseOverdue"), false)

	Contains(t, s.Want(422, loadRoute(-2), Crowd("a", 4, At("-12h"), "/")).Body, "outside --from and --to")
	s.Want(200, strings.Replace(loadRoute(-2), "?", "/skip?", 1), "")
	Equal(t, "the rows", Brief(viewer.Rows("daily")), "00:00 views=5; 00:00 lost; 00:00 views=4")
	Equal(t, "overdue, once it is skipped", strings.Contains(viewer.Want(200, "GET /v1/metrics/daily", "").Body, "overdue_since"), false)
	Eventually(t, "its end", func() bool { return strings.Contains(s.Log.String(), "an alert is resolved") })
}

func TestManyLateEventsRaiseAnAlert(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly))
	s.Send(Crowd("a", 1000, s.Clock.Now(), "/"), Crowd("b", 40, s.Clock.Now().Add(-2*time.Hour), "/"))
	s.Send(Crowd("c", 40, s.Clock.Now().Add(-2*time.Hour), "/"))
	Eventually(t, "the alert", func() bool { return strings.Contains(s.Log.String(), "NoisefloorEventsLate") })
}
