package api_test

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// newBrowser returns a client that keeps cookies, and follows no redirect.
func newBrowser(t testing.TB, address string) Client {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return Client{T: t, URL: address, HTTP: &http.Client{Jar: Must(cookiejar.New(nil)), CheckRedirect: stay}}
}

// asDashboard adds the header that the dashboard's script does.
type asDashboard struct{}

func (asDashboard) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.Header["Noisefloor-Session"] == nil {
		r.Header.Set("Noisefloor-Session", "active")
	}
	return http.DefaultTransport.RoundTrip(r)
}

// visitProvider starts a sign-in, and returns the request with which the browser would come back.
func (c company) visitProvider(browser Client, page string) (callback string) {
	c.T.Helper()
	login := browser.Want(http.StatusSeeOther, "GET /sign-in/start?page="+url.QueryEscape(page), "").Header.Get("Location")
	link := strings.Split(Client{T: c.T}.Want(http.StatusOK, "GET "+login, "").Body, `"`)[1]
	return "GET " + strings.TrimPrefix(link, c.URL)
}

// trySignIn goes through the whole flow in a new browser.
func (c company) trySignIn(status int, state IssuerState) (Client, Reply) {
	c.T.Helper()
	c.issuer.Set(state)
	browser := newBrowser(c.T, c.URL)
	reply := browser.Want(status, c.visitProvider(browser, "/"), "")
	browser.HTTP.Transport = asDashboard{}
	return browser, reply
}

func (c company) signIn(user Claims) Client {
	c.T.Helper()
	browser, _ := c.trySignIn(http.StatusSeeOther, IssuerState{User: user})
	return browser
}

func TestASignInEndsOnlyWhereItBegan(t *testing.T) {
	ann := Member("ann", "staff")
	c := newCompany(t, "", IssuerState{User: ann})
	browser := newBrowser(t, c.URL)
	for page, want := range map[string]string{"/metrics/visits": "/metrics/visits", "https://evil.example": "/", "/#token=theirs": "/", "/\r\nA: b": "/", "": "/"} {
		Equal(t, "the way back", browser.Want(http.StatusSeeOther, c.visitProvider(browser, page), "").Header.Get("Location"), c.URL+"/#"+want)
	}

	theirs := c.visitProvider(newBrowser(t, c.URL), "/")
	newBrowser(t, c.URL).Want(http.StatusBadRequest, theirs, "")
	own := c.visitProvider(browser, "/")
	browser.Want(http.StatusBadRequest, theirs, "")
	theirCode, _, _ := strings.Cut(theirs, "&")
	_, ownState, _ := strings.Cut(own, "&")
	browser.Want(http.StatusBadGateway, theirCode+"&"+ownState, "") // PKCE
	browser.Want(http.StatusBadRequest, own, "")                    // the attempt is used up

	late := c.visitProvider(browser, "/")
	c.Clock.Set("9h10m")
	browser.Want(http.StatusBadRequest, late, "")

	denied := browser.Want(http.StatusForbidden, c.visitProvider(browser, "/")+"&error=access_denied&error_description=phone+us", "")
	Equal(t, "the link's words are shown", strings.Contains(denied.Body, "phone"), false)
	for _, wrong := range []Claims{{"nonce": "another"}, {"nonce": nil}, {"aud": "another"}, {"azp": "another"}} {
		refused, _ := c.trySignIn(http.StatusBadGateway, IssuerState{User: ann.With(wrong)})
		refused.Want(http.StatusUnauthorized, "GET /v1/whoami", "")
	}
	outsider, page := c.trySignIn(http.StatusForbidden, IssuerState{User: Member("<b>eve", "unmapped")})
	Contains(t, page.Body, "You have no access", "&lt;b&gt;eve@example.com")
	outsider.Want(http.StatusUnauthorized, "GET /v1/whoami", "")

	c.issuer.Rotate()
	viaUserInfo, _ := c.trySignIn(http.StatusSeeOther, IssuerState{User: Claims{"sub": "id-of-ann"}, UserInfo: ann})
	Equal(t, "the group, under a new key", whoIs(viaUserInfo).Group, "staff")

	before := c.issuer.Calls("/token")
	for range 40 {
		Must(browser.Try(strings.Replace(c.visitProvider(browser, "/"), "code=", "code=x", 1), ""))
	}
	if sent := c.issuer.Calls("/token") - before; sent > 21 {
		t.Errorf("%d made-up codes reached the provider", sent)
	}
}

func TestTheClientsSecretIsReadAnew(t *testing.T) {
	dir := t.TempDir()
	c := newCompany(t, fmt.Sprintf("client_secret: {file: %q}, ", WriteFile(t, dir, "secret", "first\n")), IssuerState{})
	ann := Member("ann", "staff")
	c.trySignIn(http.StatusSeeOther, IssuerState{User: ann, Secret: "first"})
	c.trySignIn(http.StatusBadGateway, IssuerState{User: ann, Secret: "second"})
	WriteFile(t, dir, "secret", "second\n")
	c.trySignIn(http.StatusSeeOther, IssuerState{User: ann, Secret: "second"})
}

func TestCookiesAreGuardedAndWorkOnlyFromTheDashboard(t *testing.T) {
	c := newCompany(t, "", IssuerState{})
	ann, reply := c.trySignIn(http.StatusSeeOther, IssuerState{User: Member("ann", "admins")})
	Contains(t, reply.Header.Values("Set-Cookie")[1], "session=", "; Path=/; HttpOnly; SameSite=Strict")
	for _, forged := range [][]string{
		{"Noisefloor-Session", ""},
		{"Sec-Fetch-Site", "same-site"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Origin", "http://127.0.0.1:1"},
		{"Origin", "null"},
	} {
		for _, route := range []string{"POST /v1/datasets/shop/breaker/trip", "GET /v1/backup", "POST /sign-in/end"} {
			ann.Want(http.StatusForbidden, route, "", forged...)
		}
	}
	ann.Want(http.StatusUnauthorized, "POST /v1/datasets/shop/segment/v1/batch", `{"batch":[]}`)
	ann.Want(http.StatusUnauthorized, "GET /v1/whoami", "", "Authorization", "Bearer wrong")
	ann.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/trip", "", "Sec-Fetch-Site", "same-origin")

	Check(t, c.Start(strings.Replace(c.file, "url: 'http:", "url: 'https:", 1)))
	http.DefaultClient.CloseIdleConnections()
	started := newBrowser(t, c.URL).Want(http.StatusSeeOther, "GET /sign-in/start", "")
	Contains(t, started.Header.Get("Set-Cookie"), "__Host-", "; HttpOnly; Secure; SameSite=Lax")
}

func TestSessionsEnd(t *testing.T) {
	c := newCompany(t, "idle: 30m, lifetime: 1h, ", IssuerState{})
	ann := Member("ann", "growth")
	ended := func(browser Client) {
		t.Helper()
		browser.Want(http.StatusUnauthorized, "GET /v1/whoami", "")
	}
	busy := c.signIn(ann)
	unattended := c.signIn(ann)
	c.Clock.Set("9h20m")
	name := whoIs(busy).Name
	whoIs(unattended, "Noisefloor-Session", "idle")
	c.Clock.Set("9h40m")
	whoIs(busy)
	ended(unattended)
	c.Clock.Set("10h")
	ended(busy)

	leaver := c.signIn(ann)
	copied := newBrowser(t, c.URL)
	copied.HTTP.Transport = asDashboard{}
	address := Must(url.Parse(c.URL))
	copied.HTTP.Jar.SetCookies(address, leaver.HTTP.Jar.Cookies(address))
	whoIs(copied)
	leaver.Want(http.StatusNoContent, "POST /sign-in/end", "")
	ended(copied)

	bob := c.signIn(Member("bob", "growth", "staff"))
	oldest := c.signIn(ann)
	c.Clock.Set("10h1m")
	var newest Client
	for range 10 {
		newest = c.signIn(ann)
	}
	ended(oldest)
	Contains(t, c.Want(http.StatusOK, "GET /v1/users", "").Body, `"sessions":10`)

	token := c.bearer(ann)
	c.Want(http.StatusNoContent, "DELETE /v1/users/"+name+"/sessions", "")
	ended(newest)
	ended(token)
	c.Clock.Set("10h2m")
	whoIs(c.bearer(ann))
	Contains(t, c.Audited("action=session.end"), "admin session.end done")

	Equal(t, "another user's group", whoIs(bob).Group, "growth")
	c.Edit(strings.Replace(c.file, "name: growth", "name: gone", 1))
	Eventually(t, "the new mapping", func() bool { return whoIs(bob).Group == "staff" })
	c.bearer(ann).Want(http.StatusForbidden, "GET /v1/whoami", "")
	Eventually(t, "its record", func() bool {
		return strings.Contains(c.Audited("action=groups.change"), "configuration groups.change done")
	})
}
