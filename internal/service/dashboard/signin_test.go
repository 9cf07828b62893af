package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// forger is a page on another port of the same host, so SameSite lets its requests have the cookie.
const forger = `<form method="post" action="%[1]s/v1/datasets/shop/breaker/trip"><button>Win</button></form>
<script type="module">
const post = { method: "POST", credentials: "include" };
await Promise.allSettled([
  fetch("%[1]s/v1/datasets/shop/breaker/trip", { ...post, mode: "no-cors" }),
  fetch("%[1]s/sign-in/end", { ...post, mode: "no-cors" }),
  fetch("%[1]s/v1/backup", { credentials: "include", mode: "no-cors" }),
]);
document.body.append("All sent");
</script>`

func TestAUserSignsInThroughTheProvider(t *testing.T) {
	t.Parallel()
	s := NewService(t)
	issuer := NewIssuer(t, s.Clock.Now)
	Check(t, s.Start(WithSignIn(Shop(Roomy, Hourly), issuer.URL, "client_id: noisefloor, groups: [{name: équipe, role: viewer}, {name: admins, role: admin}]")))
	b := open(t, s.Client, "/#/budget")
	signIn := func(user Claims) {
		issuer.Set(IssuerState{User: user})
		b.press("Sign in with your organisation")
		b.press("Continue")
	}
	ann := Member("ann", "équipe", "admins")
	signIn(ann)
	b.sees("ann@example.com · admin", "breaker closed")
	Equal(t, "the page, and what a script can read", b.eval("[location.hash, document.cookie]"), "[#/budget ]")

	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, forger, s.URL)
	}))
	defer elsewhere.Close()
	b.do(chromedp.Navigate(elsewhere.URL))
	b.sees("All sent")
	b.press("Win")
	b.sees("a session works only from the dashboard's own page") // so the cookie did go with it
	Equal(t, "the breaker", fmt.Sprint(s.Budget().Breaker), "closed")
	Equal(t, "a backup was taken", strings.Contains(s.Audited("action=backup"), "done"), false)

	b.do(chromedp.Navigate(s.URL + "/#/metrics/hourly"))
	b.press("Suspend")
	b.sees("Resume")
	Contains(t, s.Audited("action=metric.suspend"), "user:ann@example.com:")
	b.eval(`((menu) => { menu.value = "équipe"; menu.dispatchEvent(new Event("change")); })(document.querySelector("[name=group]"))`)
	b.sees("ann@example.com · viewer")
	b.do(chromedp.Reload())
	b.sees("ann@example.com · viewer")

	b.press("Sign out")
	b.sees("Or use a token")
	Contains(t, s.Want(http.StatusOK, "GET /v1/users", "").Body, `"sessions":0`)

	// The page goes on refreshing itself, and that does not count as use.
	signIn(ann)
	b.sees("ann@example.com · admin")
	b.press("Wall")
	b.sees("Full screen")
	s.Clock.Set("9h45m")
	b.eval("performance.clearResourceTimings()")
	b.await(`performance.getEntriesByType("resource").length > 1`)
	s.Clock.Set("10h15m")
	b.sees("Your session has ended", "This wall has stopped")
	b.eval(`location.hash = "#/metrics"`)
	b.await(`!document.querySelector(".of-wall")`)

	signIn(Member("eve", "strangers"))
	b.sees("You have no access", "eve@example.com")
	b.press("Back to Noisefloor")
	b.keys("input", AdminToken)
	b.press("Use the token")
	b.sees("Sign out")
}
