package engine_test

import (
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func (r *rig) reload() {
	r.t.Helper()
	r.config = Must(config.Parse("/noisefloor.yaml", []byte(r.yaml)))
	Check(r.t, r.Reload(r.config))
}

func TestANewMaskTakesEffectAtAScopesBoundaryByEventTime(t *testing.T) {
	for name, change := range map[string]func(*rig){"reload": (*rig).reload, "restart": (*rig).restart} {
		t.Run(name, func(t *testing.T) {
			r := started(t, Shop(Roomy, With(Hourly, "100", "40")+", per: window, group_by: [page]"))
			r.send(Crowd("a", 20, At("9h"), "/clinic"))
			r.yaml = With(r.yaml, "page: public", "page: {class: sensitive, mask: redact}")
			change(r)
			r.clock.Set("10h0m5s")
			r.send(Crowd("b", 30, At("10h"), "/clinic"))
			r.restart()
			r.send(Crowd("a", 25, At("9h59m"), "/clinic"))
			r.advance("11h1m")
			r.shows("09:00 /clinic people=25 views=45 partial; 10:00 [redacted] people=30 views=30")
			r.hasSpent(80)
			Equal(t, "the policy's version", r.shop().Policy().Version, 2)
		})
	}
}

func TestAFieldThatIsNoLongerAllowedEndsItsMetricsAtOnce(t *testing.T) {
	r := started(t, Shop(Roomy))
	Check(t, r.register(Hourly+", group_by: [page]", admin))
	stale := r.compile(With(Hourly, "hourly", "late") + ", group_by: [page]")
	r.send(Crowd("a", 20, At("9h"), "/clinic"))
	r.yaml = With(r.yaml, "page: public", "page: confidential")
	r.reload()
	r.advance("10h1m")
	r.shows("")
	Equal(t, "state", len(r.records("state/")), 0)
	_, err := r.Metrics.Register(r.t.Context(), stale, admin)
	Contains(t, err, "has just changed")
}

func TestExportedRecordsAreAsDurableAsTheirEventsAndThenErased(t *testing.T) {
	r := started(t, Shop(Roomy+", exports: [{name: x, brokers: [b], topic: t, where: 'page != \"/no\"'}]"))
	r.send(Event("ann", At("9h"), "/yes"), Event("bob", At("9h"), "/no"), `{"page":"/nobody"}`)
	r.restart()
	entries, _, err := r.Outbox.Next("shop", r.config.Datasets[0].Exports[0].Queue())
	Check(t, err)
	Equal(t, "records", entries[0].Records, 2)
	Contains(t, string(entries[0].Data), `"page":"/yes","amount":"[redacted]"}`, "/nobody")

	sealed := r.records("outbox/")
	Check(t, r.Outbox.Remove(entries))
	Check(t, r.Sweep())
	for key, value := range sealed {
		_, err := r.store.Unseal(key, value)
		Contains(t, err, "a key is lost")
	}

	r.send(Event("ann", At("9h"), "/yes"))
	r.yaml = With(r.yaml, "topic: t", "topic: wider")
	r.reload()
	Equal(t, "records left for a topic that they were not meant for", len(r.records("outbox/")), 0)
}

// withEndedSuccessor returns a rig in which hourly's second version was to take
// over at midnight, until the policy forbade its field.
func withEndedSuccessor(t *testing.T) *rig {
	r := started(t, Shop(Roomy))
	Check(t, r.register(Hourly, admin))
	Check(t, r.register(Hourly+", group_by: [page]", admin))
	r.yaml = With(r.yaml, "page: public", "page: confidential")
	r.reload()
	return r
}

func TestAMetricWhoseSuccessorHasEndedIsReportedByTheVersionThatRuns(t *testing.T) {
	m := Must(withEndedSuccessor(t).Metrics.Report("hourly"))
	Equal(t, "the version", m.Number, 1)
	Equal(t, "its plan's window", m.Plan.Window, "1h")
	Equal(t, "the other version", m.Earlier[0].Number, 2)
	Equal(t, "its state", m.Earlier[0].State, "ended")
}

func TestADefinitionThatIsDueToEndGoesOnIfItIsRegisteredAgain(t *testing.T) {
	r := withEndedSuccessor(t)
	Check(t, r.register(Hourly, admin))
	r.advance("24h1m")
	m, err := r.Metrics.Report("hourly")
	Check(t, err)
	Equal(t, "the version", m.Number, 3)
	Equal(t, "its state", m.State, "running")
}

func TestALabelsTokenIsItsDatasetsOwnAndInNoExport(t *testing.T) {
	const tokens = "fields: {page: {class: sensitive, mask: token}}, "
	const other = "  - {name: other, person: user, grace: 10s, time: {field: ts}, " + tokens + Roomy + "}\nmetrics:\n"
	grouped := Hourly + ", group_by: [page]"
	r := started(t, With(Shop(archived, grouped), "page: public", "page: {class: sensitive, mask: token}", "metrics:\n", other)+
		"  - {dataset: other, "+With(grouped, "hourly", "elsewhere")+"}\n")
	events := Crowd("a", 10, At("9h"), "acme")
	r.send(events)
	router := r.Dataset("other").Router()
	Must(r.Dataset("other").Accept(engine.Request{Batch: Must(router.Collect("test", Must(decode.Open(strings.NewReader(events), "", router.Options()))))}))
	r.advance("10h1m")
	Check(t, r.Dataset("other").CloseDue(r.clock.Now()))

	label := r.rows("hourly")[0].Group["page"]
	elsewhere := r.rows("elsewhere")[0].Group["page"]
	exported := string(r.shop().Policy().Token(decode.Value{Kind: decode.Text, Text: []byte("acme")}))
	if len(label) != 32 || len(elsewhere) != 32 || label == elsewhere || label == exported || elsewhere == exported {
		t.Errorf("the label is %q, the other dataset's %q, and an export has %q", label, elsewhere, exported)
	}

	want := "00:00 " + label + " people=10 views=10 partial"
	Equal(t, "a query", r.ask(daily+", group_by: [page]", "0h", "24h"), want)
	Equal(t, "a formula", r.ask(daily+", derive: {copy: 'page + \"\"'}, group_by: [copy]", "0h", "24h"), want)
	Equal(t, "a filter on the export's token", r.ask(daily+", where: 'page == \""+exported+"\"'", "0h", "24h"), "00:00 people=0 views=0 partial")
	r.yaml = With(r.yaml, "page: {class: sensitive, mask: token}, amount", "page: public, amount")
	r.reload()
	Equal(t, "a query once the field has no mask", r.ask(daily+", group_by: [page]", "0h", "24h"), want)
}
