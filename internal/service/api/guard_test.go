package api_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// routes is who may use each route.
var routes = map[string]string{
	"GET /healthz":                           "nobody ingest viewer analyst admin",
	"GET /readyz":                            "nobody ingest viewer analyst admin",
	"GET /v1/whoami":                         "ingest viewer analyst admin",
	"POST /v1/datasets/{name}/events":        "ingest admin",
	"GET /v1/datasets":                       "viewer analyst admin",
	"GET /v1/datasets/{name}/budget":         "viewer analyst admin",
	"GET /v1/metrics":                        "viewer analyst admin",
	"GET /v1/metrics/{name}":                 "viewer analyst admin",
	"GET /v1/results":                        "viewer analyst admin",
	"GET /v1/metrics/{name}/outline":         "viewer analyst admin",
	"GET /v1/metrics/{name}/results":         "viewer analyst admin",
	"GET /v1/boards":                         "viewer analyst admin",
	"GET /v1/boards/{id}":                    "viewer analyst admin",
	"POST /v1/boards":                        "analyst admin",
	"PUT /v1/boards/{id}":                    "analyst admin",
	"DELETE /v1/boards/{id}":                 "analyst admin",
	"GET /v1/gauges":                         "viewer analyst admin",
	"POST /v1/plan":                          "analyst admin",
	"POST /v1/metrics":                       "analyst admin",
	"DELETE /v1/metrics/{name}":              "analyst admin",
	"POST /v1/metrics/{name}/suspend":        "analyst admin",
	"POST /v1/metrics/{name}/resume":         "analyst admin",
	"POST /v1/datasets/{name}/breaker/trip":  "admin",
	"POST /v1/datasets/{name}/breaker/reset": "admin",
	"POST /v1/datasets/{name}/budget/raise":  "admin",
	"POST /v1/datasets/{name}/unmask":        "viewer analyst admin",
	"GET /v1/datasets/{name}/public-key":     "ingest admin",
	"GET /v1/keys":                           "admin",
	"POST /v1/keys/rotate":                   "admin",
	"POST /v1/keys/retire":                   "admin",
	"GET /v1/audit":                          "admin",
	"GET /v1/audit/verify":                   "admin",
	"GET /v1/report":                         "admin",
	"POST /v1/queries":                       "analyst admin",
	"GET /v1/queries":                        "analyst admin",
	"GET /v1/queries/{id}/csv":               "analyst admin",
	"GET /v1/alerts":                         "admin",
	"GET /v1/datasets/{name}/budget/period":  "viewer analyst admin",
	"POST /v1/queries/plan":                  "analyst admin",
	"GET /v1/queries/{id}":                   "analyst admin",
	"DELETE /v1/queries/{id}":                "analyst admin",
	"POST /v1/datasets/{name}/erasures":      "admin",
	"POST /v1/datasets/{name}/retention":     "admin",
	"GET /v1/backup":                         "admin",
	"POST /v1/tokens":                        "admin",
	"GET /v1/users":                          "admin",
	"DELETE /v1/users/{name}/sessions":       "admin",
	"POST /v1/users/{name}/resume":           "admin",
	"GET /v1/tokens":                         "admin",
	"DELETE /v1/tokens/{name}":               "admin",
}

// loadRoutes is the same for those that work only on a dataset that closes on load.
var loadRoutes = map[string]string{
	"GET /v1/datasets/{name}/loads":       "viewer analyst admin",
	"POST /v1/datasets/{name}/loads":      "admin",
	"POST /v1/datasets/{name}/loads/skip": "admin",
}

// twoDatasets has the shop, and another that a token can be limited to.
var twoDatasets = strings.Replace(strings.Replace(Shop(Roomy+", archive: {keep: 1d}"), "email: confidential", "email: {class: confidential, mask: fpe}", 1), "datasets:\n", "datasets:\n  - {name: other, person: p, time: {field: t}, budget: {epsilon: 1, delta: 1e-6}}\n", 1)

// try makes a request that works for whoever may make it.
func try(s company, c Client, route string) Reply {
	s.Want(http.StatusOK, "POST /v1/datasets/shop/breaker/reset", "")
	s.Want(http.StatusOK, "POST /v1/datasets/shop/budget/raise", "{}")
	Must(s.Try("POST /v1/metrics/visits/resume", ""))
	if reply := Must(s.As(`{"name":"same","role":"analyst"}`).Try("POST /v1/metrics", visits)); reply.Status > http.StatusCreated {
		s.T.Fatal(reply)
	}
	s.As(`{"name":"spare","role":"viewer"}`)
	body := map[string]string{"plan": visits, "metrics": visits, "raise": `{"epsilon":1000}`, "tokens": `{"name":"x","role":"viewer","datasets":["shop"]}`, "queries": question, "erasures": `{"persons":[1]}`, "unmask": `{"field":"email","values":["abcdef"]}`, "events": Event("a", At("9h"), "/")}
	if strings.HasSuffix(route, "retire") {
		s.Want(http.StatusOK, "POST /v1/keys/rotate", "")
		s.AwaitRewrap()
	}
	if strings.Contains(route, "queries/") {
		body["plan"] = question
		route = strings.Replace(route, "{id}", Decode[struct{ ID string }](s.As(`{"name":"same","role":"analyst"}`).Want(http.StatusOK, "POST /v1/queries", question)).ID, 1)
	}
	body["boards"] = layout("Ours", "", "visits")
	if method, isOfBoard := strings.CutSuffix(route, "/v1/boards/{id}"); isOfBoard {
		path, revision := makeBoard(s.As(`{"name":"same","role":"analyst"}`), "visits")
		return Must(c.Try(method+path, layout("Ours", revision, "visits")))
	}
	if strings.Contains(route, "users/") {
		user := Decode[struct{ Name string }](s.bearer(Member("ann", "staff").With(Claims{"iat": s.Clock.Now().Unix() + 1})).Want(http.StatusOK, "GET /v1/whoami", ""))
		route = strings.Replace(route, "{name}", user.Name, 1)
	}
	named := strings.NewReplacer("datasets/{name}", "datasets/shop", "metrics/{name}", "metrics/visits", "tokens/{name}", "tokens/spare")
	return Must(c.Try(named.Replace(route), body[filepath.Base(route)]))
}

func TestEveryRouteWithEveryRoleAndWithNone(t *testing.T) {
	s := newCompany(t, "", IssuerState{})
	nobody := Client{T: t, URL: s.URL}
	var published []string
	for path, methods := range Decode[struct{ Paths map[string]map[string]any }](nobody.Want(http.StatusOK, "GET /openapi.json", "")).Paths {
		for method := range methods {
			published = append(published, strings.ToUpper(method)+" "+path)
		}
	}
	Equal(t, "the routes", slices.Sorted(slices.Values(published)), slices.Sorted(slices.Values(slices.Concat(trackerRoutes, slices.Collect(maps.Keys(routes)), slices.Collect(maps.Keys(loadRoutes))))))

	for role := range strings.FieldsSeq("nobody ingest viewer analyst admin") {
		c, refusal := nobody, http.StatusUnauthorized
		if role != "nobody" {
			c, refusal = s.As(fmt.Sprintf(`{"name":"same","role":%q,"clearance":"confidential","allowed_addresses":["127.0.0.1"]}`, role)), http.StatusForbidden
		}
		for route, allowed := range routes {
			reply := try(s, c, route)
			if may := strings.Contains(allowed, role); may && reply.Status/100 != 2 || !may && reply.Status != refusal {
				t.Errorf("%s as %s: %v", route, role, reply)
			}
		}
		for route, allowed := range loadRoutes {
			reply := Must(c.Try(strings.Replace(route, "{name}", "shop", 1), ""))
			if strings.Contains(allowed, role) == (reply.Status == refusal) {
				t.Errorf("%s as %s: %v", route, role, reply)
			}
		}
	}
}

func TestATokenReachesOnlyItsDatasets(t *testing.T) {
	s := newCompany(t, "", IssuerState{})
	s.As(`{"name":"same","role":"analyst"}`).Want(http.StatusCreated, "POST /v1/metrics", visits)
	s.Clock.Set("10h1m")
	s.AwaitRows("visits", 2)
	outsider := s.As(`{"name":"outsider","role":"admin","datasets":["other"]}`)
	for _, route := range slices.Sorted(maps.Keys(routes)) {
		reply := try(s, outsider, route)
		isAboutShop := strings.Contains(route, "{name}") || strings.HasPrefix(route, "POST")
		if isAboutShop && reply.Status/100 != 4 || reply.Status == http.StatusOK && (strings.Contains(reply.Body, "shop") || strings.Contains(reply.Body, "visits")) {
			t.Errorf("%s: %v", route, reply)
		}
	}
	outsider.As(`{"name":"heir","role":"viewer"}`).Want(http.StatusForbidden, "GET /v1/datasets/shop/budget", "")
}

func TestTokensAreHashedAndExpireAndCanBeRevoked(t *testing.T) {
	s := Serve(t, Shop(Roomy))
	brief, revoked, kept := s.As(`{"name":"a","role":"viewer","expires_in":"1h"}`), s.As(`{"name":"b","role":"viewer"}`), s.As(`{"name":"c","role":"viewer"}`)
	brief.Want(http.StatusOK, "GET /v1/metrics", "")
	s.Want(http.StatusNoContent, "DELETE /v1/tokens/b", "")
	s.Clock.Set("10h")
	Check(t, s.Start(Shop(Roomy)))
	for status, clients := range map[int][]Client{http.StatusUnauthorized: {brief, revoked}, http.StatusOK: {kept}} {
		for _, c := range clients {
			c.URL = s.URL
			c.Want(status, "GET /v1/metrics", "")
		}
	}
	head := string(Must(os.ReadFile(filepath.Join(s.Dir, "keys/ledger.head"))))
	if !strings.Contains(head, `"name":"c"`) || strings.Contains(head, kept.Token) {
		t.Errorf("the stored tokens are %s", head)
	}
}

func TestATokenThatAsksTooOftenIsSlowedAlone(t *testing.T) {
	s := Serve(t, "limits: {requests_per_second: 2}\n"+Shop(Roomy))
	busy := s.As(`{"name":"busy","role":"viewer"}`)
	for range 10 {
		busy.Want(http.StatusOK, "GET /v1/metrics", "")
	}
	Equal(t, "Retry-After", busy.Want(http.StatusTooManyRequests, "GET /v1/metrics", "").Header.Get("Retry-After"), "1")
	s.Want(http.StatusOK, "GET /v1/metrics", "")
	s.Clock.Set("9h")
	busy.Want(http.StatusOK, "GET /v1/metrics", "")
}

func TestATokenIssuesNoneThatOutlivesIt(t *testing.T) {
	s := Serve(t, twoDatasets)
	heir := s.As(`{"name":"a","role":"admin","expires_in":"1h"}`).As(`{"name":"b","role":"admin","expires_in":"3650d"}`)
	heir.Want(http.StatusOK, "GET /v1/whoami", "")
	s.Clock.Set("10h")
	heir.Want(http.StatusUnauthorized, "GET /v1/whoami", "")
}

func TestAnAnalystCannotTakeOverANameFromAnotherDataset(t *testing.T) {
	s := Serve(t, twoDatasets)
	s.Want(http.StatusCreated, "POST /v1/metrics", visits)
	s.Want(http.StatusNoContent, "DELETE /v1/metrics/visits", "")
	const other = `{"name":"visits","dataset":"other","window":"1d","epsilon":1,"measures":[{"name":"n","kind":"people"}]}`
	Contains(t, s.As(`{"name":"b","role":"analyst"}`).Want(http.StatusUnprocessableEntity, "POST /v1/metrics", other).Body, "choose another")
}

func TestAnAdminWhoIsTiedToAddressesPassesThatOn(t *testing.T) {
	tied := Serve(t, Shop(Roomy)).As(`{"name":"tied","role":"admin","allowed_addresses":["127.0.0.0/24"]}`)
	Contains(t, tied.Want(http.StatusCreated, "POST /v1/tokens", `{"name":"a","role":"admin"}`).Body, `["127.0.0.0/24"]`)
	for network, status := range map[string]int{"127.0.0.9": http.StatusCreated, "127.0.0.0/16": http.StatusForbidden, "10.0.0.1": http.StatusForbidden} {
		tied.Want(status, "POST /v1/tokens", `{"name":"a","role":"viewer","allowed_addresses":["`+network+`"]}`)
	}
	tied.Want(http.StatusUnprocessableEntity, "POST /v1/tokens", `{"name":"a","role":"viewer","expires_in":"0s"}`)
}
