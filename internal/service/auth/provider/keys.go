package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
)

const (
	// retryAfter is the least time between two fetches that a stranger can cause.
	retryAfter = 10 * time.Second
	// staleAfter is how long a key is trusted once the provider has withdrawn it.
	staleAfter = 5 * time.Minute
)

// published is what the provider says of itself. It never changes once it is fetched.
//
// The library's own set of keys will not do. It fetches for every bad signature,
// and keeps a withdrawn key until one comes.
type published struct {
	*oidc.Provider
	KeysURL     string   `json:"jwks_uri"`
	Scopes      []string `json:"scopes_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`

	keys      oidc.StaticKeySet
	fetchedAt time.Time
}

// Reach calls the provider ahead of need, so that a mistake shows in the log at the start.
func (p *Provider) Reach(ctx context.Context) {
	p.fetching.Lock()
	defer p.fetching.Unlock()
	p.update(ctx, retryAfter)
}

// published returns what the provider last said, which serves for as long as it is down.
func (p *Provider) published() (*published, error) {
	known := p.known.Load()
	switch {
	case known == nil:
		p.refresh(retryAfter)
	case p.now().Sub(known.fetchedAt) < staleAfter:
		return known, nil
	case p.fetching.TryLock(): // so that a provider that hangs holds up one request, and not all
		p.update(context.Background(), retryAfter)
		p.fetching.Unlock()
	}
	known = p.known.Load()
	if known == nil {
		return nil, ErrUnavailable
	}
	return known, nil
}

// refresh takes no request's context. A caller who hung up would spoil the one fetch that all may have.
func (p *Provider) refresh(gap time.Duration) {
	p.fetching.Lock()
	defer p.fetching.Unlock()
	p.update(context.Background(), gap)
}

// update fetches, unless that was tried within gap. The caller holds fetching.
func (p *Provider) update(ctx context.Context, gap time.Duration) {
	if p.now().Sub(p.triedAt).Abs() < gap {
		return
	}
	fetched, err := p.fetch(ctx)
	p.triedAt = p.now()
	if err == nil {
		p.known.Store(fetched)
	} else if ctx.Err() == nil {
		p.log.Warn("the sign-in provider cannot be asked; check sign_in.issuer and sign_in.tls", "error", err)
	}
}

func (p *Provider) fetch(ctx context.Context) (*published, error) {
	discovered, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.settings.Issuer)
	if err != nil {
		return nil, fmt.Errorf("%.500s", err.Error()) // it may quote a whole web page
	}
	out := &published{Provider: discovered, fetchedAt: p.now()}
	if err := discovered.Claims(out); err != nil {
		return nil, err
	}
	out.keys, err = p.fetchKeys(ctx, out.KeysURL)
	return out, err
}

func (p *Provider) fetchKeys(ctx context.Context, address string) (keys oidc.StaticKeySet, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return keys, err
	}
	request.Header.Set("Cache-Control", "no-cache")
	response, err := p.client.Do(request)
	if err != nil {
		return keys, err
	}
	defer response.Body.Close()
	var set struct{ Keys []json.RawMessage }
	if response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&set) != nil {
		return keys, fmt.Errorf("%s answered %s, with no set of keys", address, response.Status)
	}
	for _, text := range set.Keys {
		var key jose.JSONWebKey
		// A key of an unknown kind must not spoil the others.
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			keys.PublicKeys = append(keys.PublicKeys, key.Key)
		}
	}
	return keys, nil
}

// keySet is the provider's keys, followed as they rotate. Use it only once [Provider.published] has succeeded.
type keySet struct {
	provider *Provider
	gap      time.Duration
}

// VerifySignature implements [oidc.KeySet].
func (k keySet) VerifySignature(ctx context.Context, token string) ([]byte, error) {
	payload, err := k.provider.known.Load().keys.VerifySignature(ctx, token)
	if err == nil {
		return payload, nil
	}
	k.provider.refresh(k.gap)
	payload, err = k.provider.known.Load().keys.VerifySignature(ctx, token)
	if err != nil {
		return nil, errors.New("none of the provider's keys fits")
	}
	return payload, nil
}
