package alert_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// newSlack returns a webhook's URL, and the texts that it took. It takes those that refuse does not answer.
func newSlack(t *testing.T, refuse func(w http.ResponseWriter, text string) bool) (string, *Buffer) {
	var taken Buffer
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		if json.NewDecoder(r.Body).Decode(&body) == nil && !refuse(w, body.Text) {
			fmt.Fprintln(&taken, body.Text)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, &taken
}

func awaitText(t *testing.T, in *Buffer, text string) {
	t.Helper()
	Eventually(t, text, func() bool { return strings.Contains(in.String(), text) })
}

func TestOneRefusedAlertHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	url, taken := newSlack(t, func(w http.ResponseWriter, text string) bool {
		refused := strings.HasPrefix(text, "[FIRING] The breaker")
		if refused {
			http.Error(w, "invalid_payload", http.StatusBadRequest)
		}
		return refused
	})
	s := Serve(t, "alerts: {webhook: '"+url+"'}\n"+Shop(Roomy))
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	awaitText(t, taken, "[FIRING] NoisefloorBreakerOpen. This webhook refused")
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/reset", "")
	awaitText(t, taken, "[RESOLVED] The breaker")
	s.AwaitSample(`alerts_lost_total{sink="webhook"}`, 1)
	Contains(t, &s.Log, "refused an alert", "it answered 400 invalid_payload")
}

func TestAWrongURLLosesNothingAndCanBeMendedInItsFile(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound} {
		wrong, _ := newSlack(t, func(w http.ResponseWriter, _ string) bool {
			http.Error(w, "no_service", status)
			return true
		})
		right := newHook(t)
		s := NewService(t)
		WriteFile(t, s.Dir, "webhook", wrong)
		Check(t, s.Start("alerts: {webhook: {file: webhook}}\n"+Shop(Roomy)))
		s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
		s.AwaitSample(`sink_up{sink="webhook"}`, 0)
		WriteFile(t, s.Dir, "webhook", right.URL)
		right.hears("BreakerOpen firing;")
		Contains(t, &s.Log, "no_service")
	}
}

func TestAWebhookIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	t.Parallel()
	s := NewService(t)
	var early atomic.Int32
	url, taken := newSlack(t, func(w http.ResponseWriter, _ string) bool {
		if !s.Clock.Now().Before(At("9h2m")) {
			return false
		}
		early.Add(1)
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	s.Clock.Set("9h")
	Check(t, s.Start("alerts: {webhook: '"+url+"', alertmanager: 'http://"+FreeAddress()+"'}\n"+Shop(Roomy)))
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	s.AwaitSample(`sink_up{sink="webhook"}`, 0)
	// Each of these takes the watcher a round, in which a sender that did not wait would try again.
	s.Clock.Set("9h1m59s")
	awaitText(t, &s.Log, "Alerts do not reach alertmanager")
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/reset", "")
	awaitText(t, &s.Log, "an alert is resolved")
	s.Clock.Set("9h2m")
	awaitText(t, taken, "[RESOLVED] The breaker")
	awaitText(t, taken, "[FIRING] Alerts do not reach alertmanager")
	Equal(t, "the requests that came too early", early.Load(), 1)
}
