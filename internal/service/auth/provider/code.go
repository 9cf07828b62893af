package provider

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// CallbackPath is where, under the dashboard's address, the provider sends a browser back to.
const CallbackPath = "/sign-in/callback"

// Attempt is the secrets that tie the end of a sign-in to its start.
type Attempt struct {
	State    string // ties the provider's answer to the browser
	Nonce    string // ties the ID token to it
	Verifier string // ties the code to it, by PKCE
}

// Begin starts a sign-in, and returns the provider's page to send the browser to.
func (p *Provider) Begin() (page string, a Attempt, err error) {
	known, err := p.published()
	if err != nil {
		return "", a, err
	}
	a = Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return p.oauth(known).AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), a, nil
}

// Finish trades a code for who has signed in. The caller has checked the state.
func (p *Provider) Finish(ctx context.Context, a Attempt, code string) (id auth.Identity, err error) {
	known, err := p.published()
	if err != nil {
		return id, err
	}
	client := p.oauth(known)
	client.ClientSecret = p.secret.Current()
	tokens, err := client.Exchange(oidc.ClientContext(ctx, p.client), code, oauth2.VerifierOption(a.Verifier))
	if err != nil {
		return id, fmt.Errorf("trading the code, with sign_in.client_id and client_secret: %.500s", err.Error())
	}
	raw, _ := tokens.Extra("id_token").(string)
	// This token comes from the provider itself, so a new key in it is worth a fetch at once.
	token, stated, err := p.verify(ctx, raw, p.settings.ClientID, 0)
	if err != nil {
		return id, err
	}
	if token.Nonce != a.Nonce {
		return id, errors.New("the ID token has the nonce of another sign-in")
	}
	if party := stated.text("azp"); party != "" && party != p.settings.ClientID {
		return id, errors.New("the ID token was issued to another client")
	}
	return p.identify(stated, func() (claims, error) { return p.userInfo(ctx, known, tokens.AccessToken, token.Subject) })
}

// oauth returns the client's settings, without its secret.
func (p *Provider) oauth(known *published) *oauth2.Config {
	endpoint := known.Endpoint()
	// Left to itself, the library would send a refused code a second time, in the other style.
	endpoint.AuthStyle = oauth2.AuthStyleInHeader
	takesBasic := known.AuthMethods == nil || slices.Contains(known.AuthMethods, "client_secret_basic")
	if p.settings.ClientSecret.IsZero() || !takesBasic {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{
		ClientID:    p.settings.ClientID,
		Endpoint:    endpoint,
		RedirectURL: p.settings.URL + CallbackPath,
		Scopes:      p.scopes(known),
	}
}

// scopes asks by default only for what the provider offers, since some refuse a scope that they do not know.
func (p *Provider) scopes(known *published) []string {
	scopes := slices.Clone(p.settings.Scopes)
	switch {
	case scopes != nil:
	case known.Scopes == nil:
		scopes = []string{"profile", "email"}
	default:
		isUnknown := func(scope string) bool { return !slices.Contains(known.Scopes, scope) }
		scopes = slices.DeleteFunc([]string{"profile", "email", "groups"}, isUnknown)
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = slices.Insert(scopes, 0, oidc.ScopeOpenID)
	}
	return scopes
}
