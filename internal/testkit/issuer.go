package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"
)

// Claims is what a token says. A nil value takes a claim out.
type Claims map[string]any

// Member returns the claims of someone with a verified e-mail address.
func Member(name string, groups ...string) Claims {
	return Claims{"sub": "id-of-" + name, "email": name + "@example.com", "email_verified": true, "groups": append([]string{}, groups...)}
}

// With returns the claims with some changed.
func (c Claims) With(changes Claims) Claims {
	changed := maps.Clone(c)
	maps.Copy(changed, changes)
	return changed
}

// Issuer is a small OpenID Connect provider, for what a real one cannot be made to do wrong.
// Its client's id is noisefloor. It is at localhost, which to a browser is another site than 127.0.0.1.
type Issuer struct {
	URL string
	now func() time.Time

	mu    sync.Mutex
	state IssuerState
	key   *ecdsa.PrivateKey
	codes map[string]url.Values // the request that each answers
	calls map[string]int        // by path
}

// IssuerState is how an [Issuer] behaves.
type IssuerState struct {
	Down     bool
	Secret   string // empty for a public client
	User     Claims // of whoever signs in
	UserInfo Claims
}

// NewIssuer starts a provider.
func NewIssuer(t testing.TB, now func() time.Time) *Issuer {
	i := &Issuer{now: now, codes: map[string]url.Values{}, calls: map[string]int{}}
	i.Rotate()
	server := httptest.NewUnstartedServer(http.HandlerFunc(i.serve))
	i.URL = "http://" + strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	server.Start()
	t.Cleanup(server.Close)
	return i
}

// WithSignIn adds a provider to a configuration. The settings are in YAML's flow style, without their braces.
func WithSignIn(configuration, issuer, settings string) string {
	address := FreeAddress()
	signIn := fmt.Sprintf("\nlisten: %s\nsign_in: {issuer: %q, url: 'http://%[1]s', %[3]s}\n", address, issuer, settings)
	return strings.Replace(configuration, "\nlisten: 127.0.0.1:0\n", signIn, 1)
}

// Set changes how the provider behaves.
func (i *Issuer) Set(state IssuerState) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.state = state
}

// Rotate replaces the provider's one key.
func (i *Issuer) Rotate() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.key = Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
}

// Calls returns how often a path has been asked for.
func (i *Issuer) Calls(path string) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.calls[path]
}

// Token returns a token that is good for an hour, unless the claims say otherwise.
func (i *Issuer) Token(c Claims) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.sign(c)
}

func (i *Issuer) sign(c Claims) string {
	all := Claims{"iss": i.URL, "aud": "noisefloor", "iat": i.now().Unix(), "exp": i.now().Add(time.Hour).Unix()}.With(c)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	signer := Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key}, nil))
	return Must(Must(signer.Sign(Must(json.Marshal(all)))).CompactSerialize())
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.calls[r.URL.Path]++
	if i.state.Down {
		http.Error(w, "down", http.StatusServiceUnavailable)
		return
	}
	var answer any
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		answer = Claims{"issuer": i.URL, "authorization_endpoint": i.URL + "/login", "token_endpoint": i.URL + "/token", "jwks_uri": i.URL + "/keys", "userinfo_endpoint": i.URL + "/userinfo"}
	case "/keys":
		answer = Claims{"keys": []any{Claims{"kty": "unheard of"}, jose.JSONWebKey{Key: i.key.Public()}}}
	case "/userinfo":
		answer = i.state.UserInfo
	case "/login":
		code := rand.Text()
		i.codes[code] = r.URL.Query()
		back := r.FormValue("redirect_uri") + "?" + url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode()
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `<a href="%s">Continue</a>`, back)
		return
	case "/token":
		asked := i.codes[r.FormValue("code")]
		delete(i.codes, r.FormValue("code"))
		_, secret, _ := r.BasicAuth()
		if secret != i.state.Secret || asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			http.Error(w, "invalid_grant", http.StatusBadRequest)
			return
		}
		answer = Claims{"access_token": "opaque", "token_type": "Bearer", "id_token": i.sign(Claims{"nonce": asked.Get("nonce")}.With(i.state.User))}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // the client has gone
}
