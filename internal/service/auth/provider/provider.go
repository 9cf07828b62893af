// Package provider asks an OpenID Connect provider who someone is.
//
// It takes a token only if it is signed with one of the provider's public keys,
// and has the right issuer, audience and time. The provider is first called when it
// is needed, so one that is down stops nothing else. However many bad tokens come,
// its keys are fetched at most once in [retryAfter].
package provider

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

const (
	requestTimeout = 5 * time.Second
	largestReply   = 1 << 20
)

// ErrUnavailable is a provider that cannot be asked. The log has the cause.
var ErrUnavailable = errors.New("the sign-in provider cannot be reached, or is not set up as the configuration says; the service's log says why")

// algorithms is those with a public key. With a shared one, whoever could check a token could make one.
var algorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
}

// Provider is one OpenID Connect provider. It is safe for concurrent use.
type Provider struct {
	settings *config.SignIn
	secret   *config.Followed[string] // empty for a public client
	client   *http.Client
	now      func() time.Time
	log      *slog.Logger

	known    atomic.Pointer[published] // nil until the provider has answered
	fetching sync.Mutex                // held across a fetch, and guards triedAt
	triedAt  time.Time

	userInfos userInfoCache
}

// New checks what can be checked without calling the provider.
func New(settings *config.SignIn, now func() time.Time, log *slog.Logger) (*Provider, *config.Error) {
	secret, err := settings.ClientSecret.Follow()
	if err != nil {
		return nil, config.Errorf("sign_in.client_secret", "%v", err)
	}
	secure, err := settings.TLS.Follow()
	if err != nil {
		return nil, config.Errorf("sign_in.tls", "%v", err)
	}
	transport := secure.Transport(http.DefaultTransport.(*http.Transport).Clone())
	client := &http.Client{Transport: guardedTransport{transport}, Timeout: requestTimeout}
	return &Provider{settings: settings, secret: secret, client: client, now: now, log: log}, nil
}

// guardedTransport sends nothing in the clear, wherever the provider points, and bounds each reply.
type guardedTransport struct{ next http.RoundTripper }

func (t guardedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !config.IsProtected(r.URL) {
		return nil, errors.New("the provider gives an address that is not https")
	}
	response, err := t.next.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, largestReply)
	}
	return response, err
}

// Bearer is what a token for the API says.
type Bearer struct {
	auth.Identity
	Issued  time.Time // zero if the token does not say
	Expires time.Time
}

// CheckBearer checks a token that the provider has issued for the API. Its errors are fit for the caller.
func (p *Provider) CheckBearer(ctx context.Context, raw string) (Bearer, error) {
	known, err := p.published()
	if err != nil {
		return Bearer{}, err
	}
	token, stated, err := p.verify(ctx, raw, p.settings.Audience, retryAfter)
	if err != nil {
		return Bearer{}, err
	}
	id, err := p.identify(stated, func() (claims, error) {
		return p.userInfos.get(raw, p.now, func() (claims, error) {
			// Other requests may be waiting for this answer, so it does not end with this one.
			return p.userInfo(context.WithoutCancel(ctx), known, raw, token.Subject)
		})
	})
	return Bearer{Identity: id, Issued: token.IssuedAt, Expires: token.Expiry}, err
}

// verify checks a token. If no known key fits, the keys are fetched again, unless that was tried within gap.
func (p *Provider) verify(ctx context.Context, raw, audience string, gap time.Duration) (*oidc.IDToken, claims, error) {
	rules := &oidc.Config{ClientID: audience, SupportedSigningAlgs: algorithms, Now: p.now}
	token, err := oidc.NewVerifier(p.settings.Issuer, keySet{p, gap}, rules).Verify(ctx, raw)
	if err != nil {
		return nil, nil, fmt.Errorf("the provider's token is not valid here: %.300s", err.Error())
	}
	var stated claims
	err = token.Claims(&stated)
	return token, stated, err
}
