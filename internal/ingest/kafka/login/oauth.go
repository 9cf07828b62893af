package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// unstatedLifetime is given to a token that comes with no expires_in.
const unstatedLifetime = time.Minute

func newOAuth(c *config.SASL) (sasl.Mechanism, error) {
	_, tokenErr := c.Token.Reveal()
	_, idErr := c.ClientID.Reveal()
	_, secretErr := c.ClientSecret.Reveal()
	tokens, tlsErr := newTokenCache(c, time.Now)
	if err := errors.Join(tokenErr, idErr, secretErr, tlsErr); err != nil {
		return nil, err
	}
	next := tokens.current
	if !c.Token.IsZero() {
		next = func(context.Context) (string, error) { return c.Token.Reveal() }
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := next(ctx)
		return oauth.Auth{Token: strings.TrimSpace(token), Extensions: c.Extensions}, err
	}), nil
}

// tokenCache fetches tokens with client credentials. It renews one with a fifth of
// its life left, since a broker ends a session when its token expires. The library's
// own cache waits for the last ten seconds, and fails at once if the provider does.
type tokenCache struct {
	settings *config.SASL
	client   *http.Client
	now      func() time.Time

	mu      sync.Mutex // held during a request, so that connections share one
	token   string
	renewAt time.Time
	expires time.Time
}

func newTokenCache(c *config.SASL, now func() time.Time) (*tokenCache, error) {
	tls, err := c.TokenTLS.Follow()
	client := &http.Client{
		Timeout:   10 * time.Second,
		Transport: tls.Transport(&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}),
		// A redirect could take the secret to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &tokenCache{settings: c, client: client, now: now}, err
}

func (t *tokenCache) current(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	if now.Before(t.renewAt) {
		return t.token, nil
	}
	token, err := t.fetch(ctx)
	if err != nil && now.Before(t.expires) {
		return t.token, nil
	}
	if err != nil {
		return "", fmt.Errorf("fetching an OAuth token: %w", err)
	}
	lifetime := unstatedLifetime
	if !token.Expiry.IsZero() {
		lifetime = time.Until(token.Expiry) // the library has added expires_in to the real clock
	}
	t.token = token.AccessToken
	t.renewAt = now.Add(lifetime - lifetime/5)
	t.expires = now.Add(lifetime)
	return t.token, nil
}

func (t *tokenCache) fetch(ctx context.Context) (*oauth2.Token, error) {
	id, idErr := t.settings.ClientID.Reveal()
	secret, secretErr := t.settings.ClientSecret.Reveal()
	if err := errors.Join(idErr, secretErr); err != nil {
		return nil, err
	}
	request := clientcredentials.Config{ClientID: id, ClientSecret: secret, TokenURL: t.settings.TokenURL, Scopes: t.settings.Scopes}
	if t.settings.Audience != "" {
		request.EndpointParams = url.Values{"audience": {t.settings.Audience}}
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if err != nil {
		return nil, withoutAnswer(err)
	}
	return token, nil
}

// refusals are the codes of RFC 6749, section 5.2.
var refusals = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// withoutAnswer leaves out the provider's own text, which can repeat the request.
func withoutAnswer(err error) error {
	if unreached, found := errors.AsType[*url.Error](err); found {
		return unreached.Err
	}
	refused, found := errors.AsType[*oauth2.RetrieveError](err)
	if !found {
		return errors.New("the answer holds no token; check sasl.token_url")
	}
	answer := fmt.Sprint(refused.Response.StatusCode)
	if slices.Contains(refusals, refused.ErrorCode) {
		answer += " " + refused.ErrorCode
	}
	return fmt.Errorf("the provider answered %s; check sasl.token_url, client_id, client_secret and scopes", answer)
}
