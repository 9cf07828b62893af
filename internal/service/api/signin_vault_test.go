package api_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// vaultAnswer is the parts of Vault's replies that the test reads.
type vaultAnswer struct {
	Code, State string
	Auth        struct {
		Token  string `json:"client_token"`
		Entity string `json:"entity_id"`
	}
	Data struct {
		ClientID     string `json:"client_id"`
		ClientSecret string `json:"client_secret"`
	}
}

func TestSigningInThroughVault(t *testing.T) {
	t.Parallel()
	address := FreeAddress()
	Server(t, address, "vault", "server", "-dev", "-dev-no-store-token", "-dev-root-token-id=root", "-dev-listen-address="+address)
	vault := Client{T: t, URL: "http://" + address + "/v1/", Token: "root"}
	Eventually(t, "Vault's root token", func() bool {
		reply, err := vault.Try("POST sys/auth/userpass", `{"type":"userpass"}`)
		return err == nil && reply.Status == http.StatusNoContent
	})
	vault.Want(http.StatusNoContent, "POST auth/userpass/users/ann", `{"password":"secret"}`)
	ann := Decode[vaultAnswer](vault.Want(http.StatusOK, "POST auth/userpass/login/ann", `{"password":"secret"}`)).Auth
	vault.Want(http.StatusOK, "POST identity/group", fmt.Sprintf(`{"name":"growth","member_entity_ids":[%q]}`, ann.Entity))
	template := base64.StdEncoding.EncodeToString([]byte(`{"groups": {{identity.entity.groups.names}}}`))
	vault.Want(http.StatusNoContent, "POST identity/oidc/scope/groups", fmt.Sprintf(`{"template":%q}`, template))
	vault.Want(http.StatusNoContent, "POST identity/oidc/provider/default", `{"scopes_supported":["groups"]}`)

	for _, kind := range []string{"confidential", "public"} {
		vault.Want(http.StatusNoContent, "POST identity/oidc/client/"+kind, fmt.Sprintf(`{"client_type":%q,"assignments":["allow_all"]}`, kind))
		client := Decode[vaultAnswer](vault.Want(http.StatusOK, "GET identity/oidc/client/"+kind, "")).Data
		settings := fmt.Sprintf("client_id: %q, client_secret: %q, groups: [{name: growth, role: analyst}]", client.ClientID, client.ClientSecret)
		s := Serve(t, WithSignIn(Shop(Roomy), vault.URL+"identity/oidc/provider/default", settings))
		vault.Want(http.StatusNoContent, "POST identity/oidc/client/"+kind, fmt.Sprintf(`{"redirect_uris":["%s/sign-in/callback"]}`, s.URL))

		browser := newBrowser(t, s.URL)
		login := Must(url.Parse(browser.Want(http.StatusSeeOther, "GET /sign-in/start", "").Header.Get("Location")))
		// Vault's page makes this call once its user has logged in.
		asAnn := Client{T: t, URL: vault.URL, Token: ann.Token}
		granted := Decode[vaultAnswer](asAnn.Want(http.StatusOK, "GET identity/oidc/provider/default/authorize?"+login.RawQuery, ""))
		browser.Want(http.StatusSeeOther, "GET /sign-in/callback?"+url.Values{"code": {granted.Code}, "state": {granted.State}}.Encode(), "")
		me := whoIs(browser, "Noisefloor-Session", "active")
		Equal(t, "the group, with a "+kind+" client", me.Group, "growth")
		Contains(t, me.Name, ann.Entity)
	}
}
