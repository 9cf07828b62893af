package api_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/service/api"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const postEvents = "POST /v1/datasets/shop/events"

func zipped(text string) string {
	var out bytes.Buffer
	w := Must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	Must(w.Write([]byte(text)))
	Must(0, w.Close())
	return out.String()
}

// nineOClock closes the window from 09:00, and returns its rows.
func nineOClock(s *Service) string {
	s.Clock.Set("10h1m")
	return Brief(s.AwaitRows("hourly", 2)[1:])
}

func TestEachFormOfRequestIsRead(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly))
	for _, request := range [][2]string{
		{"application/x-ndjson", Event("a", At("9h"), "/")},
		{"application/json", "[" + Event("b", At("9h"), "/") + "]"},
		{"text/csv", "user,ts\r\nc,2026-03-02 09:00\r\n"},
		{"application/x-www-form-urlencoded", "user;ts\nd;2026-03-02 09:00"}, // as curl labels anything
		{"application/json", zipped(Event("e", At("9h"), "/"))},
		{"text/csv; charset=windows-1252", "user,ts\n\xe9,2026-03-02 09:00"},
	} {
		Equal(t, request[1], s.Want(http.StatusOK, postEvents, request[1], "Content-Type", request[0]).Body, `{"received":1,"accepted":1}`+"\n")
	}
	Equal(t, "the rows", nineOClock(s), "09:00 people=6 views=6")
}

func TestTheReplyFollowsFromTheRequestAndTheClock(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly+", where: amount > 5"))
	body := Event("ann", At("9h"), "/") + `{"ts":"2026-03-02"}` + "\n{broken\n" + `{"user":"bob","ts":"2026-03-02 09:00","amount":"x"}`
	first := s.Send(body)
	receipt := Decode[api.Receipt](first)
	Equal(t, "the receipt", fmt.Sprint(receipt.Received, receipt.Accepted, receipt.Dropped[0].Lines, receipt.Dropped[1].Lines), "4 2 [3] [2]")

	for range 4 {
		Equal(t, "as the allowance runs out", s.Send(body).Body, first.Body)
	}
	nineOClock(s)
	late := `,"late":2,"late_before":"2026-03-02T10:00:00Z"}` + "\n"
	Equal(t, "once the window has closed", s.Send(body).Body, strings.TrimSuffix(first.Body, "}\n")+late)
}

func TestARetryWithItsKeyCountsOnce(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly))
	for range 2 {
		s.Want(http.StatusOK, postEvents, Event("ann", At("9h"), "/"), "Idempotency-Key", "1")
	}
	s.Want(http.StatusUnprocessableEntity, postEvents, Event("bob", At("9h"), "/"), "Idempotency-Key", "1")
	s.As(`{"name":"other","role":"ingest"}`).Want(http.StatusOK, postEvents, Event("cy", At("9h"), "/"), "Idempotency-Key", "1")
	Equal(t, "the rows", nineOClock(s), "09:00 people=2 views=2")
}

func TestARequestPastALimitIsRefusedWhole(t *testing.T) {
	s := Serve(t, Shop(Roomy, Hourly))
	good := Event("ann", At("9h"), "/")
	for _, request := range []struct {
		status     int
		body, says string
	}{
		{http.StatusRequestEntityTooLarge, zipped(good + strings.Repeat(strings.Repeat(" ", 1<<10)+"\n", 32<<10)), "over 32 MiB"},
		{http.StatusRequestEntityTooLarge, Event("ann", At("9h"), strings.Repeat("x", 1<<20)), "larger than 1 MiB"},
		{http.StatusBadRequest, strings.Repeat(`{"a":`, 65) + "1" + strings.Repeat("}", 65), "64 levels"},
		{http.StatusBadRequest, "[" + good + ",", "last bracket"},
		{http.StatusBadRequest, "customer,ts\n1,2026-03-02", `column \"user\"`},
	} {
		Contains(t, s.Want(request.status, postEvents, request.body).Body, request.says)
	}
	// The client waits to be told to go on, so it hears the refusal and is not cut off.
	s.Want(http.StatusRequestEntityTooLarge, postEvents, good+strings.Repeat("\n", 32<<20), "Expect", "100-continue")
	s.Want(http.StatusNotFound, "POST /v1/datasets/other/events", good)
	Equal(t, "the rows", nineOClock(s), "09:00 people=0 views=0")
}
