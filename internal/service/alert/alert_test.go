package alert_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const tenths = "name: hourly, window: 1h, epsilon: 0.1, measures: [{name: people, kind: people}]"

// hook is a webhook that keeps what it hears.
type hook struct {
	*httptest.Server
	t            *testing.T
	heard, texts Buffer
	checked      int
	status       atomic.Int32
	refusals     atomic.Int32
}

func newHook(t *testing.T) *hook {
	h := &hook{t: t}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Text, Status, Name string }
		if status := int(h.status.Load()); status != 0 {
			h.refusals.Add(1)
			http.Redirect(w, r, "/elsewhere", status)
		} else if json.NewDecoder(r.Body).Decode(&body) == nil {
			fmt.Fprintln(&h.texts, body.Text)
			fmt.Fprintf(&h.heard, "%s %s;", strings.TrimPrefix(body.Name, "Noisefloor"), body.Status)
		}
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *hook) settings(more string) string {
	return fmt.Sprintf("alerts: {webhook: '%s/secret-path'%s}\n", h.URL, more)
}

// hears waits for these changes, and checks that there were no others since the last call.
func (h *hook) hears(want string) {
	h.t.Helper()
	Eventually(h.t, want, func() bool { return strings.Count(h.heard.String()[h.checked:], ";") >= strings.Count(want, ";") })
	heard := h.heard.String()
	Equal(h.t, "the changes", heard[h.checked:], want)
	h.checked = len(heard)
}

// hearsInTime is hears for trouble that must last: it moves the clock on, a
// few seconds at a time, from the given minute.
func (h *hook) hearsInTime(s *Service, from, want string) {
	h.t.Helper()
	seconds := 0
	Eventually(h.t, want, func() bool {
		seconds = min(seconds+1, 3000)
		s.Clock.Set(fmt.Sprint(from, seconds, "s"))
		return len(h.heard.String()) > h.checked
	})
	h.hears(want)
}

func TestADrainingBudgetIsReportedOnceForEachChange(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	configuration := h.settings(", forecast: 3h, overdue: 1d") + Shop("k: 0, budget: {epsilon: 1}", tenths)
	s := Serve(t, configuration)
	for _, step := range [][2]string{
		{"15h1m", "BudgetExhaustionForecast firing;"},
		{"17h1m", "BudgetPast80 firing;"},
		{"18h1m", "BudgetPast95 firing;"},
		{"19h1m", "BreakerOpen firing;"},
	} {
		// The watcher reads the clock once for its horizon and again for the
		// forecast. A leap of hours between the two would resolve the forecast's
		// alert for a moment, so the clock leaps only while the service is stopped.
		s.Stop()
		s.Clock.Set(step[0])
		Check(t, s.Start(configuration))
		h.hears(step[1])
	}
	Check(t, s.Start(configuration))
	s.Want(http.StatusOK, "POST /v1/datasets/shop/budget/raise", `{"epsilon": 100}`)
	h.hears("BreakerOpen resolved;BudgetExhaustionForecast resolved;BudgetPast80 resolved;BudgetPast95 resolved;")
	Contains(t, &h.texts, "[FIRING] shop has spent over 80% of its lifetime budget.", "run out at 2026-03-02T18:01:00Z", "[RESOLVED] The breaker of shop")
}

func TestChangesWaitInOrderForAReceiverThatIsDown(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	configuration := h.settings("") + Shop(Roomy)
	s := Serve(t, configuration)
	for _, step := range []struct {
		status      int32
		action, log string
	}{{http.StatusInternalServerError, "trip", "an alert is firing"}, {http.StatusFound, "reset", "an alert is resolved"}} {
		h.status.Store(step.status)
		h.refusals.Store(0)
		s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/"+step.action, "")
		Eventually(t, "a second try", func() bool { return h.refusals.Load() >= 2 && strings.Contains(s.Log.String(), step.log) })
	}
	s.AwaitSample(`sink_up{sink="webhook"}`, 0)
	s.Stop()

	h.status.Store(0)
	Check(t, s.Start(configuration))
	h.hears("BreakerOpen firing;BreakerOpen resolved;")
}

func TestAWebhooksURLStaysOutOfTheLog(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	h.Close()
	s := Serve(t, h.settings("")+Shop(Roomy))
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	s.AwaitSample(`sink_up{sink="webhook"}`, 0)
	if log := s.Log.String(); strings.Contains(log, "secret-path") || !strings.Contains(log, "refused") {
		t.Error(log)
	}
	Contains(t, s.Start("alerts: {webhook: secret-path}\n"+Shop(Roomy)), "noisefloor.yaml:1: alerts.webhook: must be a URL")
}

func TestAnOverdueReleaseStaysFiringAcrossARestart(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	noBroker := h.settings("") + Shop(Roomy+", kafka: {brokers: ['"+FreeAddress()+"'], topic: orders}", Hourly)
	s := Serve(t, noBroker)
	h.hearsInTime(s, "9h1m", "ReleaseOverdue firing;")
	Check(t, s.Start(noBroker))
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	h.hears("BreakerOpen firing;")
	Check(t, s.Start(h.settings("")+Shop(Roomy, Hourly)))
	h.hears("ReleaseOverdue resolved;")
}

func TestAFailingSink(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	s := Serve(t, h.settings(", overdue: 1d")+"sinks: {file: later/out.jsonl}\n"+Shop(Roomy, Hourly))
	h.hearsInTime(s, "9h1m", "SinkFailing firing;")
	Check(t, os.Mkdir(filepath.Join(s.Dir, "later"), 0o700))
	h.hears("SinkFailing resolved;")
}

func TestMostEventsBeingDropped(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	s := Serve(t, h.settings("")+Shop(Roomy))
	s.Send(Crowd("a", 49, At("9h"), "/"), Crowd("b", 51, At("9000h"), "/"))
	h.hears("EventsDropped firing;")
	s.Send(Crowd("c", 2, At("9h"), "/"))
	h.hears("EventsDropped resolved;")

	s.Want(http.StatusBadRequest, "POST /v1/datasets/shop/events", Crowd("b", 51, At("9000h"), "/"))
	h.hears("EventsDropped firing;")
	h.hearsInTime(s, "9h0m", "EventsDropped resolved;")
	if strings.ContainsAny(h.texts.String(), "0123456789") {
		t.Errorf("an alert holds a count: %s", &h.texts)
	}
}
