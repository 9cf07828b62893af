package api_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

const question = `{"dataset":"shop","window":"1d","epsilon":1,"from":"2026-03-02","to":1772496000,"measures":[{"name":"n","kind":"people"}]}`

func TestEachQueryDrawsAnewAndARetryIsFree(t *testing.T) {
	s, draws := NewService(t), int64(0)
	s.Noise = func(mechanism.Draw) int64 { return atomic.AddInt64(&draws, 1) }
	configuration := Shop(With(Roomy, "1000", "3") + ", archive: {keep: 1d}")
	Check(t, s.Start(configuration))
	s.Send(Crowd("a", 10, At("8h"), "/"))
	first := s.Want(http.StatusOK, "POST /v1/queries", question, "Idempotency-Key", "k").Body
	Contains(t, first, `"value":11`)
	Check(t, s.Start(configuration))
	Equal(t, "the retry", s.Want(http.StatusOK, "POST /v1/queries", question, "Idempotency-Key", "k").Body, first)

	ann := s.As(`{"name":"ann","role":"analyst"}`)
	started := ann.Want(http.StatusAccepted, "POST /v1/queries", question, "Idempotency-Key", "k", "Prefer", "respond-async")
	Eventually(t, "the answer", func() bool {
		return strings.Contains(ann.Want(http.StatusOK, "GET "+started.Header.Get("Location"), "").Body, `"value":12`)
	})
	s.As(`{"name":"bob","role":"analyst"}`).Want(http.StatusNotFound, "GET "+started.Header.Get("Location"), "")

	Contains(t, ann.Want(http.StatusOK, "POST /v1/queries", question).Body, `"value":13`, "Over 95%")
	Contains(t, ann.Want(http.StatusConflict, "POST /v1/queries", question).Body, "queries of ann")
	Equal(t, "the epsilon spent", s.Budget().LifetimeEpsilonSpent, 3)
}

func TestInputThatComesDuringErasuresIsAllKept(t *testing.T) {
	s := Serve(t, Shop(Roomy+", archive: {keep: 1d}"))
	var load sync.WaitGroup
	load.Go(func() {
		for i := range 50 {
			_, _ = s.Try("POST /v1/datasets/shop/events", Crowd(fmt.Sprint(i, "-"), 10, At("8h"), "/")+Event("7", At("8h"), "/")) // the total shows a failure
		}
	})
	for range 5 {
		s.Want(http.StatusOK, "POST /v1/datasets/shop/erasures", `{"persons":[7.0]}`)
	}
	load.Wait()
	Contains(t, s.Want(http.StatusOK, "POST /v1/queries", question).Body, `"value":500`)
}

func TestRetentionKeepsToItsSchedule(t *testing.T) {
	s := Serve(t, Shop(Roomy+", archive: {keep: 1h}"))
	s.Send(Crowd("a", 10, At("8h"), "/"))
	archiveKeys := func() []string { return Must(filepath.Glob(s.Dir + "/keys/archive*")) }
	Equal(t, "keys before", len(archiveKeys()), 1)
	s.Clock.Set("25h1m")
	Eventually(t, "the receipt", func() bool { return s.Audited("action=retention") == "system retention done" })
	Empty(t, "keys", archiveKeys())
}

func TestAQueryShowsNothingUntilItsPaceHasPassedAndCancellingRefundsNothing(t *testing.T) {
	s := NewService(t)
	read, paced := make(chan struct{}), make(chan struct{})
	s.Sleep = func(context.Context, time.Duration) {
		close(read)
		<-paced
	}
	Check(t, s.Start(Shop(Roomy+", archive: {keep: 1d}")))
	s.Send(Crowd("a", 10, At("8h"), "/"))
	ann := s.As(`{"name":"ann","role":"analyst"}`)

	started := ann.Want(http.StatusAccepted, "POST /v1/queries", question, "Prefer", "respond-async")
	Equal(t, "the epsilon spent at once", s.Budget().LifetimeEpsilonSpent, 1)
	<-read
	location := started.Header.Get("Location")
	Equal(t, "the reply once it has read", ann.Want(http.StatusOK, "GET "+location, "").Body, started.Body)

	cancelled := ann.Want(http.StatusOK, "DELETE "+location, "").Body
	Equal(t, "the reply to cancelling", cancelled, With(started.Body, "running", "cancelled"))
	close(paced)
	Equal(t, "the audit log", s.Audited("action=query"), "ann query done")
	Check(t, s.Start(Shop(Roomy+", archive: {keep: 1d}")))
	ann.URL = s.URL
	ann.Want(http.StatusNotFound, "GET "+location, "")
	Equal(t, "the epsilon spent in the end", s.Budget().LifetimeEpsilonSpent, 1)
}
