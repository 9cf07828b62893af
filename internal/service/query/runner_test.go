package query_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/service/query"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const (
	archived = Roomy + ", archive: {keep: 1d}"
	people   = `{"dataset":"shop","window":"1d","epsilon":1,"from":"2026-03-02","to":"2026-03-03","measures":[{"name":"n","kind":"people"}]}`
)

func TestAKeyStandsForOneQueryAndPaysOnce(t *testing.T) {
	s := Serve(t, Shop(archived))
	first := s.Want(http.StatusOK, "POST /v1/queries", people, "Idempotency-Key", "k")
	again := s.Want(http.StatusOK, "POST /v1/queries", people, "Idempotency-Key", "k")
	Equal(t, "the retry", again.Body, first.Body)

	another := With(people, `"epsilon":1`, `"epsilon":2`)
	s.Want(http.StatusUnprocessableEntity, "POST /v1/queries", another, "Idempotency-Key", "k")
	Equal(t, "the epsilon spent", s.Budget().LifetimeEpsilonSpent, 1.0)
}

func TestACancelledQueryIsPaidForAgainUnderItsKey(t *testing.T) {
	s := NewService(t)
	paced := make(chan struct{})
	defer close(paced)
	s.Sleep = func(context.Context, time.Duration) { <-paced }
	Check(t, s.Start(Shop(archived)))
	start := func() query.Reply {
		return Decode[query.Reply](s.Want(http.StatusAccepted, "POST /v1/queries", people, "Idempotency-Key", "k", "Prefer", "respond-async"))
	}

	first := start()
	start()
	Equal(t, "the epsilon spent while it runs", s.Budget().LifetimeEpsilonSpent, 1.0)

	s.Want(http.StatusOK, "DELETE /v1/queries/"+first.ID, "")
	Equal(t, "the state of the retry", start().State, query.Running)
	Equal(t, "the epsilon spent after the retry", s.Budget().LifetimeEpsilonSpent, 2.0)
}
