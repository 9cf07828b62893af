package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const unmask = "POST /v1/datasets/shop/unmask"

var reversible = "limits: {unmask_per_minute: 3}\n" +
	With(Shop(Roomy, Hourly+", group_by: [page]"), "page: public", "page: {class: sensitive, mask: fpe}", "email: confidential", "email: {class: confidential, mask: fpe}")

func cleared(s *Service, clearance, from string) Client {
	return s.As(fmt.Sprintf(`{"name":"ann","role":"viewer","clearance":%q,"allowed_addresses":[%q]}`, clearance, from))
}

func values(field string, n int) string {
	return fmt.Sprintf(`{"field":%q,"values":[%s]}`, field, strings.Repeat(`,"123456"`, n)[1:])
}

func TestUnmaskingReversesFPEAndIsAudited(t *testing.T) {
	s := Serve(t, reversible)
	s.Send(Crowd("a", 20, At("9h"), "13812341234"))
	s.Clock.Set("10h1m")
	label := s.AwaitRows("hourly", 2)[1].Group["page"]
	ann := cleared(s, "sensitive", "127.0.0.0/8")
	Contains(t, ann.Want(http.StatusOK, unmask, `{"field":"page","values":[`+label+`,"[redacted]"]}`).Body, `["13812341234",null]`)

	ann.Want(http.StatusForbidden, unmask, values("email", 1))
	ann.Want(http.StatusUnprocessableEntity, unmask, values("amount", 1))
	s.Want(http.StatusForbidden, unmask, values("page", 1))
	Equal(t, "the audit", s.Audited("action=unmask&principal=ann&field=page"), "ann unmask done page")
	Equal(t, "the audit", s.Audited("field=email&action=unmask"), "ann unmask refused email")
	if log := s.Want(http.StatusOK, "GET /v1/audit", "").Body; strings.Contains(log, label) || strings.Contains(log, "13812341234") {
		t.Errorf("the audit log holds a value: %s", log)
	}
}

func TestAClearanceMustCoverAFieldsWholeDomain(t *testing.T) {
	s := Serve(t, With(reversible, "confidential, mask: fpe", "confidential, mask: {kind: fpe, domain: page}"))
	cleared(s, "sensitive", "127.0.0.1").Want(http.StatusForbidden, unmask, values("page", 1))
	cleared(s, "confidential", "127.0.0.1").Want(http.StatusOK, unmask, values("page", 1))
	s.Want(http.StatusUnprocessableEntity, "POST /v1/tokens", `{"name":"a","role":"viewer","clearance":"sensitive"}`)
}

func TestABurstOrAStrangeAddressSuspendsATokenForGood(t *testing.T) {
	s := Serve(t, reversible)
	greedy, far := cleared(s, "sensitive", "127.0.0.1"), cleared(s, "sensitive", "192.0.2.0/24")
	greedy.Want(http.StatusOK, unmask, values("page", 3))
	s.Clock.Set("9h1m")
	greedy.Want(http.StatusOK, unmask, values("page", 2))
	Contains(t, greedy.Want(http.StatusForbidden, unmask, values("page", 2)).Body, "more than 3 values")
	Contains(t, far.Want(http.StatusForbidden, unmask, values("page", 1), "X-Forwarded-For", "192.0.2.1").Body, "outside its allowed")
	Eventually(t, "two alerts", func() bool { return strings.Count(s.Log.String(), "NoisefloorTokenSuspended") == 2 })
	s.AwaitSample("tokens_suspended", 2)

	Check(t, s.Start(reversible))
	greedy.URL = s.URL
	Contains(t, greedy.Want(http.StatusForbidden, "GET /v1/whoami", "").Body, "suspended")
}

func TestBehindAProxyOnlyItsOwnWordOnTheAddressCounts(t *testing.T) {
	s := Serve(t, "behind_proxy: true\n"+reversible)
	ann := cleared(s, "sensitive", "192.0.2.0/24")
	ann.Want(http.StatusOK, "GET /v1/whoami", "", "X-Forwarded-For", "198.51.100.1, 192.0.2.1")
	ann.Want(http.StatusForbidden, "GET /v1/whoami", "", "X-Forwarded-For", "192.0.2.1, 198.51.100.1")
	ann.Want(http.StatusForbidden, "GET /v1/whoami", "")
}

func TestEachKindOfActionIsAudited(t *testing.T) {
	s := Serve(t, Shop(Roomy))
	ann := s.As(`{"name":"ann","role":"analyst"}`)
	definition := `{"name":"m","dataset":"shop","window":"1d","epsilon":1,"where":"page != 'x'","measures":[{"name":"n","kind":"people"}]}`
	ann.Want(http.StatusCreated, "POST /v1/metrics", definition)
	s.Clock.Set("24h0m10s")
	ann.AwaitRows("m", 1)
	ann.Want(http.StatusForbidden, "POST /v1/datasets/shop/breaker/trip", "")
	Client{T: t, URL: s.URL}.Want(http.StatusUnauthorized, "GET /v1/metrics/m", "")
	for _, route := range []string{"datasets/shop/breaker/trip", "datasets/shop/breaker/reset", "datasets/shop/budget/raise", "keys/rotate"} {
		s.Want(http.StatusOK, "POST /v1/"+route, `{"epsilon":2000}`)
	}
	ann.Want(http.StatusNoContent, "DELETE /v1/metrics/m", "")
	Contains(t, s.Audited(""), "configuration policy.change done amount email page", "admin token.issue done", "ann metric.register done page",
		"ann charge done page", "ann results.read done page", "ann breaker.open refused", "anonymous request.get-metric refused", "admin breaker.open done",
		"admin breaker.closed done", "admin budget.change done", "admin keys.rotate done", "ann metric.delete done page")
	Equal(t, "problems", strings.Contains(s.Want(http.StatusOK, "GET /v1/audit/verify", "").Body, "problems"), false)
}
