package service_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/export"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func hears(s *Service, what string) {
	s.T.Helper()
	Eventually(s.T, what, func() bool { return strings.Contains(s.Log.String(), what) })
}

func TestUnderBacklogAndReloadEachRecordHasOneWholePolicy(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	one := Shop(Roomy + b.Source("") + ", exports: [{name: x, clearance: internal, topic: " + b.Name("masked") + "}]")
	two := With(one, "page: public, amount: internal", "page: sensitive, amount: sensitive")
	s, sent := Serve(t, one), 0
	for version, next := range []string{two, one, two} {
		s.Edit(next)
		Eventually(t, "the new policy", func() bool {
			b.Produce(int32(sent%3), Crowd("a", 50, At("9h"), "/clinic"))
			sent += 50
			return strings.Contains(s.Metrics(), fmt.Sprint(`policy_version{dataset="shop"} `, version+2))
		})
	}
	s.Send(Event("ann", At("9h"), "/clinic"))

	ids, versions := map[string]bool{}, map[string]bool{}
	for n := sent + 1; len(ids) <= sent; n++ { // a reload can repeat some
		for _, m := range b.Await("masked", n) {
			version := Header(m, export.PolicyHeader)
			want := map[bool]string{true: `"page":"/clinic","amount":10}`, false: `"page":"[redacted]","amount":"[redacted]"}`}[version == "1" || version == "3"]
			if ids[Header(m, export.IDHeader)], versions[version] = true, true; !strings.HasSuffix(string(m.Value), want) || !strings.Contains(string(m.Value), string(m.Key)) {
				t.Fatalf("policy %s gave %s, with the key %s", version, m.Value, m.Key)
			}
		}
	}
	Equal(t, "the versions seen", len(versions), 4)
	Eventually(t, "the audit", func() bool { return strings.Contains(s.Audited("action=export"), "configuration export done") })
}

func TestAnInvalidPolicyLeavesTheOldInForceAndAlerts(t *testing.T) {
	t.Parallel()
	good := Shop(Roomy, Hourly+", group_by: [page]")
	s := Serve(t, good)
	for i, bad := range []string{With(good, "amount: internal", "amount: sensitive, x: secret"), With(good, "page: public", "page: confidential")} {
		s.Edit(bad)
		Eventually(t, "the refusal", func() bool { return strings.Count(s.Log.String(), "so the old policy stays in force\" error") == i+1 })
		Contains(t, s.Want(http.StatusOK, "GET /v1/datasets", "").Body, `{"name":"amount"},{"name":"page"}`)
	}
	hears(s, `firing" alert=NoisefloorPolicyInvalid`)
	s.Edit(With(good, "k: 0", "k: 9"))
	hears(s, `resolved" alert=NoisefloorPolicyInvalid`)
	hears(s, "those wait for a restart")
	Equal(t, "the audit", s.Audited("action=policy&result=done"), "configuration policy.change done amount email page")
}

func TestANewFieldAndPersonalValuesInAPublicOneAlertUntilTheyAreClassed(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop(Roomy))
	s.Send(Crowd("a", 100, At("9h"), "/orders/1748503543012"))
	s.Send(`{"user":"ann","ts":"2026-03-02","page":"/reset?to=ann@example.com","extra":{"ann":1},"bob@example.com":1}`)
	hears(s, `new field, \"extra\"`)
	hears(s, `new field, \"*\"`)
	hears(s, `\"page\" of shop is classed public, and holds personal values (email)`)
	Equal(t, "alerts", strings.Count(s.Log.String(), "is firing"), 3)

	Check(t, s.Start(Shop(Roomy)))
	s.Edit(With(Shop(Roomy), "page: public", "page: {class: public, mask: scrub}, extra: sensitive"))
	Eventually(t, "two alerts to clear", func() bool { return strings.Count(s.Log.String(), "is resolved") == 2 })
	Equal(t, "alerts", strings.Count(s.Log.String(), "is firing"), 3)
}

func TestOnlyEnvelopesForTheDatasetAreReadFromAnEncryptedTopic(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	s := Serve(t, Shop(Roomy+b.Source(", encrypted: true"), Hourly))
	key := s.Want(http.StatusOK, "GET /v1/datasets/shop/public-key", "").Body
	seal := func(dataset, user string) *kgo.Record {
		return &kgo.Record{Value: Must(Must(envelope.NewSealer([]byte(key), dataset))([]byte(Event(user, At("9h"), "/"))))}
	}
	changed := seal("shop", "cat")
	changed.Value[50] ^= 1
	Check(t, b.Client().ProduceSync(t.Context(), seal("shop", "ann"), seal("other", "bob"), changed).FirstErr())
	b.Produce(0, Event("dan", At("9h"), "/"))
	s.Clock.Set("10h1m")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=1 views=1")
	s.AwaitSample(`events_dropped_total{dataset="shop",metric="",reason="not_decrypted"}`, 3)
}

func TestTheAuditLogIsCopiedBeforeItIsTrimmed(t *testing.T) {
	t.Parallel()
	b := NewBroker(t)
	s := Serve(t, "audit: {keep: 1s, kafka: {"+b.Topic("audit")+"}}\n"+Shop(Roomy))
	s.As(`{"name":"ann","role":"viewer"}`)
	s.Clock.Set("9h1m")
	Eventually(t, "the trim", func() bool { return s.Audited("action=token") == "" })
	copied := b.Await("audit", 3)
	Contains(t, string(copied[1].Value), `"number":2`, "token.issue", `"signature"`)
	Equal(t, "problems", strings.Contains(s.Want(http.StatusOK, "GET /v1/audit/verify", "").Body, "problems"), false)
}
