package api_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

const mapping = `client_id: noisefloor, groups: [
  {name: staff, role: viewer},
  {name: growth, role: analyst, datasets: [shop], share: 0.01},
  {name: other-admins, role: admin, datasets: [other]},
  {name: other-support, role: viewer, datasets: [other], clearance: confidential, allowed_addresses: [127.0.0.1]},
  {name: support, role: viewer, clearance: confidential, allowed_addresses: [127.0.0.1]},
  {name: office, role: admin, allowed_addresses: [10.0.0.0/8]},
  {name: admins, role: admin}]`

// company is a service with a provider.
type company struct {
	*Service
	issuer *Issuer
	file   string
}

// newCompany starts one, with further sign-in settings that each end in a comma.
func newCompany(t *testing.T, settings string, state IssuerState) company {
	c := company{Service: NewService(t)}
	c.issuer = NewIssuer(t, c.Clock.Now)
	c.issuer.Set(state)
	c.file = WithSignIn(twoDatasets, c.issuer.URL, settings+mapping)
	Check(t, c.Start(c.file))
	return c
}

func (c company) with(token string) Client { return Client{T: c.T, URL: c.URL, Token: token} }

// bearer returns a client with a new token of the provider's.
func (c company) bearer(claims Claims) Client { return c.with(c.issuer.Token(claims)) }

func whoIs(c Client, headers ...string) auth.Grant {
	c.T.Helper()
	return Decode[auth.Grant](c.Want(http.StatusOK, "GET /v1/whoami", "", headers...))
}

func TestOnlyASoundTokenOfTheProvidersIsTaken(t *testing.T) {
	c := newCompany(t, "audience: api, ", IssuerState{})
	ann := Member("ann", "admins").With(Claims{"aud": []string{"account", "api"}})
	good := c.issuer.Token(ann)
	Equal(t, "the role", whoIs(c.with(good)).Role, auth.Admin)

	parts := strings.Split(good, ".")
	payload := Must(base64.RawURLEncoding.DecodeString(parts[1]))
	shared := Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}, nil))
	for _, bad := range []struct{ why, token string }{
		{"different provider", c.issuer.Token(ann.With(Claims{"iss": "https://elsewhere.example"}))},
		{"expected audience", c.issuer.Token(ann.With(Claims{"aud": "noisefloor"}))},
		{"expired", c.issuer.Token(ann.With(Claims{"exp": At("8h").Unix()}))},
		{"expired", c.issuer.Token(ann.With(Claims{"exp": nil}))},
		{"not before", c.issuer.Token(ann.With(Claims{"nbf": At("9h30m").Unix()}))},
		{"needs the claim sub", c.issuer.Token(ann.With(Claims{"sub": nil}))},
		{"keys fits", NewIssuer(t, c.Clock.Now).Token(ann.With(Claims{"iss": c.issuer.URL}))},
		{"algorithm", base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + "."},
		{"algorithm", Must(Must(shared.Sign(payload)).CompactSerialize())},
	} {
		Contains(t, c.with(bad.token).Want(http.StatusUnauthorized, "GET /v1/whoami", "").Body, bad.why)
	}
	c.with(good).Want(http.StatusUnauthorized, "POST /v1/datasets/shop/segment/v1/batch", `{"batch":[]}`)
}

func TestKeysAreFollowedAndTheProviderIsSpared(t *testing.T) {
	c := newCompany(t, "", IssuerState{Down: true})
	ann := Member("ann", "staff")
	first := c.bearer(ann)
	for range 5 {
		first.Want(http.StatusServiceUnavailable, "GET /v1/whoami", "")
	}
	Contains(t, c.with("").Want(http.StatusServiceUnavailable, "GET /sign-in/start", "").Body, "Sign-in is unavailable")
	Equal(t, "calls while it is down", c.issuer.Calls("/.well-known/openid-configuration"), 1)
	Equal(t, "the service's own token", whoIs(c.Client).Role, auth.Admin)

	c.issuer.Set(IssuerState{})
	c.Clock.Set("9h1m")
	whoIs(first)
	c.issuer.Rotate()
	second := c.bearer(ann)
	for range 20 {
		second.Want(http.StatusUnauthorized, "GET /v1/whoami", "")
	}
	Equal(t, "fetches of the keys", c.issuer.Calls("/keys"), 1)
	c.Clock.Set("9h1m10s")
	whoIs(second)
	first.Want(http.StatusUnauthorized, "GET /v1/whoami", "")

	// The keys outlast an outage. One that is withdrawn goes, though no token shows its successor.
	c.issuer.Set(IssuerState{Down: true})
	c.Clock.Set("9h10m")
	whoIs(second)
	c.issuer.Set(IssuerState{})
	c.issuer.Rotate()
	c.Clock.Set("9h11m")
	second.Want(http.StatusUnauthorized, "GET /v1/whoami", "")
}

func TestGroupsAreFoundWhereProvidersPutThem(t *testing.T) {
	c := newCompany(t, "claims: {groups: resource_access.noise.floor.roles, subject: [uid, sub]}, ", IssuerState{})
	nested := Claims{"resource_access": Claims{"noise.floor": Claims{"roles": []any{7, "growth"}}}}
	ann := whoIs(c.bearer(Member("ann", "admins").With(nested)))
	Equal(t, "nested groups", ann.Groups, []string{"growth"})
	Equal(t, "by another subject claim", whoIs(c.bearer(Claims{"sub": "ann", "uid": "id-of-ann"}.With(nested))).Name, ann.Name)

	c = newCompany(t, "", IssuerState{UserInfo: Member("bob", "growth")})
	Equal(t, "a single text", whoIs(c.bearer(Claims{"sub": "a", "groups": "staff"})).Groups, []string{"staff"})
	c.bearer(Claims{"sub": "a", "groups": "x,admins staff"}).Want(http.StatusForbidden, "GET /v1/whoami", "")
	overage := Claims{"sub": "a", "_claim_names": Claims{"groups": "src1"}, "_claim_sources": Claims{"src1": Claims{"endpoint": c.issuer.URL + "/graph"}}}
	for _, claims := range []Claims{overage, {"sub": "a", "hasgroups": true}} {
		Contains(t, c.bearer(claims).Want(http.StatusForbidden, "GET /v1/whoami", "").Body, "too many")
	}
	bob := c.bearer(Claims{"sub": "id-of-bob"})
	for range 3 {
		Contains(t, whoIs(bob).Name, "user:bob@example.com:")
	}
	Equal(t, "calls for userinfo, and to the marker's address", []int{c.issuer.Calls("/userinfo"), c.issuer.Calls("/graph")}, []int{1, 0})
	c.bearer(Claims{"sub": "not bob"}).Want(http.StatusUnauthorized, "GET /v1/whoami", "")
	c.issuer.Set(IssuerState{UserInfo: Member("bob")})
	c.Clock.Set("9h1m")
	bob.Want(http.StatusForbidden, "GET /v1/whoami", "")
}

func TestGroupsAreNeverCombined(t *testing.T) {
	c := newCompany(t, "", IssuerState{})
	const unmasking = `{"field":"email","values":["abcdef"]}`
	ann := c.bearer(Member("ann", "staff", "other-admins", "other-support", "office", "unmapped"))
	me := whoIs(ann)
	Equal(t, "the groups", me.Groups, []string{"other-admins", "office", "staff", "other-support"})
	for _, group := range append(me.Groups, "", "admins", "support", "unmapped") {
		ann.Want(http.StatusForbidden, "POST /v1/datasets/shop/breaker/trip", "", "Noisefloor-Group", group)
		ann.Want(http.StatusForbidden, "GET /v1/backup", "", "Noisefloor-Group", group)
		if group != "office" { // which would suspend her
			ann.Want(http.StatusForbidden, "POST /v1/datasets/shop/unmask", unmasking, "Noisefloor-Group", group)
		}
	}
	ann.Want(http.StatusOK, "POST /v1/datasets/other/breaker/trip", "")
	Contains(t, ann.Want(http.StatusForbidden, "GET /v1/datasets/shop/budget", "").Body, "act as another of your groups")
	ann.Want(http.StatusOK, "GET /v1/datasets/shop/budget", "", "Noisefloor-Group", "staff")
	Equal(t, "the group away from the office", whoIs(c.bearer(Member("bob", "office", "staff"))).Group, "staff")

	outsider := c.bearer(Member("eve", "unmapped"))
	for route, allowed := range routes {
		if !strings.Contains(allowed, "nobody") {
			outsider.Want(http.StatusForbidden, strings.NewReplacer("{name}", "shop", "{id}", "1").Replace(route), "")
		}
	}
	Equal(t, "users who are stored", strings.Count(c.Want(http.StatusOK, "GET /v1/users", "").Body, `"name"`), 2)
}

func TestANameStaysWithItsUser(t *testing.T) {
	c := newCompany(t, "", IssuerState{})
	define := func(name string) string {
		return fmt.Sprintf(`{"name":%q,"dataset":"shop","window":"1d","epsilon":8,"max_cells":1,"measures":[{"name":"n","kind":"people"}]}`, name)
	}
	ann := Member("ann", "growth")
	name := whoIs(c.bearer(ann)).Name
	Contains(t, c.bearer(ann).Want(http.StatusCreated, "POST /v1/metrics", define("first")).Body, `"owner":"`+name+`"`)
	Contains(t, c.Audited("action=metric.register"), name+" metric.register done")

	Check(t, c.Start(c.file))
	http.DefaultClient.CloseIdleConnections()
	renamed := c.bearer(ann.With(Claims{"email": "new@example.com"}))
	Equal(t, "her name, with another address", whoIs(renamed).Name, name)
	Contains(t, renamed.Want(http.StatusConflict, "POST /v1/metrics", define("second")).Body, "over the analyst's limit")
	c.bearer(ann.With(Claims{"sub": "heir"})).Want(http.StatusForbidden, "DELETE /v1/metrics/first", "")
	c.Want(http.StatusUnprocessableEntity, "POST /v1/tokens", fmt.Sprintf(`{"name":%q,"role":"analyst"}`, name))

	unverified := ann.With(Claims{"sub": "eve", "email_verified": false, "preferred_username": "system:\n<b>"})
	Contains(t, whoIs(c.bearer(unverified)).Name, "user:system_b_:")
}

func TestLimitsAndSuspensionFollowTheUser(t *testing.T) {
	c := newCompany(t, "", IssuerState{})
	ann := Member("ann", "support", "admins")
	name := whoIs(c.bearer(ann)).Name
	sixty := `{"field":"email","values":[` + strings.Repeat(`"abcdef",`, 59) + `"abcdef"]}`
	c.signIn(ann).Want(http.StatusOK, "POST /v1/datasets/shop/unmask", sixty, "Noisefloor-Group", "support")
	Contains(t, c.bearer(ann).Want(http.StatusForbidden, "POST /v1/datasets/shop/unmask", sixty, "Noisefloor-Group", "support").Body, "now suspended")

	Check(t, c.Start(strings.Replace(c.file, "datasets:\n", "limits: {requests_per_second: 1}\ndatasets:\n", 1)))
	http.DefaultClient.CloseIdleConnections()
	Contains(t, c.signIn(ann).Want(http.StatusForbidden, "POST /v1/users/"+name+"/resume", "").Body, "you are suspended")
	c.Want(http.StatusNoContent, "POST /v1/users/"+name+"/resume", "")
	for range 5 {
		whoIs(c.bearer(ann))
	}
	c.signIn(ann).Want(http.StatusTooManyRequests, "GET /v1/whoami", "")
	whoIs(c.bearer(Member("bob", "staff")))
}

func TestASignInCannotBeTurnedIntoLastingPower(t *testing.T) {
	c := newCompany(t, "", IssuerState{})
	ann := c.bearer(Member("ann", "admins"))
	for request, outlasts := range map[string]bool{
		`"role":"ingest"`: true,
		`"role":"admin"`:  false,
		`"role":"viewer","clearance":"sensitive","allowed_addresses":["127.0.0.1"]`: false,
	} {
		Equal(t, request, whoIs(ann.As(`{"name":"job",`+request+`}`)).Expires.After(At("10h")), outlasts)
	}
	Contains(t, ann.Want(http.StatusOK, "GET /v1/report", "").Body, "| `growth` | analyst | `shop` | no | anywhere |", "Everyone in the group `support` has clearance")
}

func TestAnAdminsTokensEndWithTheirAccess(t *testing.T) {
	c := newCompany(t, "", IssuerState{})
	const admin = `{"name":"job","role":"admin"}`
	const unmasking = `{"field":"email","values":["abcdef"]}`
	ann := c.bearer(Member("ann", "admins", "office"))
	name := whoIs(ann).Name
	own := ann.As(admin)
	cleared := own.As(`{"name":"job","role":"viewer","clearance":"confidential","allowed_addresses":["127.0.0.1"]}`)
	program := ann.As(`{"name":"job","role":"viewer"}`)
	bobs := c.bearer(Member("bob", "admins")).As(admin)

	Contains(t, ann.Want(http.StatusForbidden, "POST /v1/datasets/shop/unmask", unmasking, "Noisefloor-Group", "office").Body, "now suspended")
	cleared.Want(http.StatusForbidden, "POST /v1/datasets/shop/unmask", unmasking)
	own.Want(http.StatusForbidden, "POST /v1/users/"+name+"/resume", "")
	c.Want(http.StatusNoContent, "POST /v1/users/"+name+"/resume", "")
	cleared.Want(http.StatusOK, "POST /v1/datasets/shop/unmask", unmasking)

	c.Want(http.StatusNoContent, "DELETE /v1/users/"+name+"/sessions", "")
	Check(t, c.Start(c.file))
	http.DefaultClient.CloseIdleConnections()
	own.Want(http.StatusUnauthorized, "GET /v1/whoami", "")
	cleared.Want(http.StatusUnauthorized, "GET /v1/whoami", "")
	whoIs(program)
	Equal(t, "her tokens that are listed", strings.Count(c.Want(http.StatusOK, "GET /v1/tokens", "").Body, `"made_by":"`+name), 1)
	c.Clock.Set("9h1m")
	whoIs(c.bearer(Member("ann", "admins")).As(admin))

	whoIs(bobs)
	c.Edit(strings.Replace(c.file, "{name: admins, role: admin}", "{name: admins, role: admin, datasets: [other]}", 1))
	Eventually(t, "the end of a token that its group could not make now", func() bool {
		return Must(bobs.Try("GET /v1/whoami", "")).Status == http.StatusForbidden
	})
}

func TestATokenCannotPassForAnotherPrincipal(t *testing.T) {
	c := newCompany(t, "", IssuerState{})
	user := whoIs(c.bearer(Member("ann", "staff"))).Name
	for _, name := range []string{"system", "operator", "configuration", "worker", "anonymous", "System", "operator ", "sys\u200btem", user + " "} {
		c.Want(http.StatusUnprocessableEntity, "POST /v1/tokens", `{"name":"`+name+`","role":"admin"}`)
	}
	c.As(`{"name":"billing system","role":"viewer"}`)
}

func TestGroupsThatAreMeantForAnotherClaimGiveNothing(t *testing.T) {
	c := newCompany(t, "", IssuerState{})
	ann := c.bearer(Member("ann", "staff", "owner"))
	whoIs(ann)
	c.Edit(strings.NewReplacer("client_id:", "claims: {groups: roles}, client_id:", "name: admins", "name: owner").Replace(c.file))
	var reply Reply
	Eventually(t, "the change", func() bool {
		reply = Must(ann.Try("GET /v1/whoami", ""))
		return !strings.Contains(reply.Body, `"group":"staff"`)
	})
	Equal(t, reply.Body, reply.Status, http.StatusForbidden)
}
