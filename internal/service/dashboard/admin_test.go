package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestTheAdminPages(t *testing.T) {
	t.Parallel()
	s := NewService(t)
	issuer := NewIssuer(t, s.Clock.Now)
	Check(t, s.Start(WithSignIn(inParis, issuer.URL, "client_id: noisefloor, groups: [{name: staff, role: viewer}]")))
	s.Send(Crowd("person", 20, At("8h"), "/"))
	user := Client{T: t, URL: s.URL, Token: issuer.Token(Member("uma", "staff"))}
	user.Want(http.StatusOK, "GET /v1/whoami", "")

	b := open(t, s.Client, "/#/admin?token="+AdminToken)
	for _, flow := range []func(*Service, tab){managesTokens, erasesAfterADryRun, showsPastSpending, raisesOnlyOnceAgreed, showsAlerts, readsTheAuditLog, showsTheReport} {
		flow(s, b)
		b.fitsAPhone()
	}

	b.press("Access")
	b.sees("uma@example.com")
	b.press("End sessions")
	b.press("End their sessions")
	Eventually(t, "the user's token to be refused", func() bool { return Must(user.Try("GET /v1/whoami", "")).Status == http.StatusUnauthorized })
}

func managesTokens(s *Service, b tab) {
	b.press("Make the token")
	b.sees("Say whom it is for")
	b.put("[name=name]", "ann")
	b.put("[name=role]", "analyst")
	b.put("[name=share]", "0.25")
	b.put("[name=expires_in]", "soon")
	b.tick("input[value=shop]")
	b.press("Make the token")
	b.await(`document.querySelector("[name=expires_in] + .problem").innerText.includes("such as 12h")`)
	b.put("[name=expires_in]", "30d")
	b.press("Make the token")
	b.sees("The token for ann", "analyst shop 25% of each budget", "ann shop this period 25% 0% 0%")
	ann := Client{T: b.t, URL: s.URL, Token: b.eval(`document.querySelector(".notice input").value`)}
	ann.Want(http.StatusOK, "POST /v1/queries", `{"dataset":"shop","window":"1d","epsilon":20,"from":"2026-02-27","to":"2026-02-28","measures":[{"name":"n","kind":"people"}]}`)
	b.press("Done")
	Equal(b.t, "the token is still in the page", b.eval(`document.documentElement.outerHTML.includes(%q)`, ann.Token), "false")
	b.press("Revoke")
	b.press("Revoke it")
	b.sees("No token has been made yet")
	ann.Want(http.StatusUnauthorized, "GET /v1/whoami", "")
}

func erasesAfterADryRun(s *Service, b tab) {
	const eventsOfBoth = `{"persons":["person11","person12"],"dry_run":true}`
	const keepsAnID = `/person1/.test([location.href, document.documentElement.outerHTML, document.querySelector("#persons").value,
		JSON.stringify([sessionStorage, localStorage]), performance.getEntries().map(({name}) => name)].join())`
	b.press("Erasure")
	b.put("#persons", "person11\n\nnull")
	b.press("Do a dry run")
	b.sees("Line 3: this is empty, or a placeholder")
	b.put("#persons", "person11\n person12\nperson11\n")
	b.press("Do a dry run")
	b.sees("Dry run, for 2 people in shop", "2 events deleted")
	Equal(b.t, "an id is kept", b.eval("%s", keepsAnID), "false")
	b.press("Erase")
	b.declineWithEnter("This cannot be undone")
	Contains(b.t, s.Want(http.StatusOK, "POST /v1/datasets/shop/erasures", eventsOfBoth).Body, `"events_deleted":2`)
	b.press("Erase")
	b.press("Erase for good")
	b.sees("Erased 2 people from shop", "The receipt is")
	Contains(b.t, s.Want(http.StatusOK, "POST /v1/datasets/shop/erasures", eventsOfBoth).Body, `"events_deleted":0`)
}

func showsPastSpending(_ *Service, b tab) {
	b.press("Spending")
	b.sees("in Europe/Paris time", "Feb 27, 2026 2% epsilon 20")
	b.tick(".charge summary")
	b.sees("queries of ann ann epsilon 20")
}

func raisesOnlyOnceAgreed(s *Service, b tab) {
	b.press("Budget")
	b.sees("Burn-down")
	b.enter("epsilon", "2000"+kb.Enter)
	b.declineWithEnter("Epsilon for each period goes from 1000 to 2000.")
	Equal(b.t, "the budget", s.Budget().Period.Epsilon, 1000)
}

func showsAlerts(s *Service, b tab) {
	b.visit("#/admin/alerts")
	b.sees("No alert is firing")
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "")
	b.await(`document.querySelector(".firing").innerText.includes("The breaker of shop is open")`)
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/reset", "")
	b.await(`document.querySelector(".resolved").innerText.includes("The breaker of shop is open")`)
	b.sees("No alert is firing")
}

func readsTheAuditLog(s *Service, b tab) {
	const lines = `document.querySelectorAll(".records tbody tr").length == %d`
	for range 52 {
		s.As(`{"name":"spare","role":"viewer"}`)
	}
	b.press("Audit log")
	b.put("[name=action]", "token.issue")
	b.put("[name=result]", "failed")
	b.press("Filter")
	b.sees("No record matches")
	b.put("[name=result]", "")
	b.press("Filter")
	b.await(lines, 50)
	b.press("Older")
	b.sees("Page 2", "refused")
	b.await(lines, 4) // two spares, ann's, and the one that was refused
	b.press("Newer")
	b.await(lines, 50)
	b.press("Verify the log")
	b.sees("are sound")
}

func showsTheReport(s *Service, b tab) {
	const purpose = `*a* | [b](#c) ` + hostile
	s.Want(http.StatusCreated, "POST /v1/metrics", `{"name":"visits","description":"`+purpose+`","dataset":"shop","window":"1d","measures":[{"name":"n","kind":"people"}]}`)
	b.press("Privacy report")
	b.sees("Before you sign", "The dataset shop", "visits "+purpose+" admin")
	text := b.eval(`document.querySelector(".report").innerText`)
	Equal(b.t, "Markdown that shows", strings.Contains(text, "**") || strings.Contains(text, "|---") || strings.Contains(text, "`"), false)
	Contains(b.t, b.saved("Download Markdown", "privacy-report.md"), "# Privacy report")
}
