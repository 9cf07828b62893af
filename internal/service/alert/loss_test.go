package alert_test

import (
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestLostOffsetsAlertForAnHourEvenAcrossARestart(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	b := NewBroker(t)
	configuration := h.settings(", overdue: 1d") + Shop(Roomy+b.Source(""), Hourly)
	s := Serve(t, configuration)
	b.Produce(0, Event("ann", At("9h"), "/"))
	s.AwaitSample(`events_total{dataset="shop"}`, 1)
	s.Stop()

	b.Produce(0, Crowd("b", 5, At("9h"), "/"))
	var upTo kadm.Offsets
	upTo.AddOffset(b.Name("orders"), 0, 4, -1)
	Check(t, Must(kadm.NewClient(b.Client()).DeleteRecords(t.Context(), upTo)).Error())
	Check(t, s.Start(configuration))
	h.hears("OffsetsLost firing;")
	s.AwaitSample(`events_total{dataset="shop"}`, 2)

	Check(t, s.Start(configuration))
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	h.hears("BreakerOpen firing;")
	s.Clock.Set("10h1m")
	h.hears("OffsetsLost resolved;")
}
