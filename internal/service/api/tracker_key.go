package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

var senders = []auth.Role{auth.Admin, auth.Ingest}

// writeKey returns the key that a request gives outside its body, or "", and whether that is in a header.
func writeKey(r *http.Request) (key string, inHeader bool) {
	if user, password, isBasic := r.BasicAuth(); isBasic {
		return cmp.Or(user, password), true
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token), true
	}
	query := r.URL.Query()
	return cmp.Or(r.PathValue("key"), query.Get("writeKey"), query.Get("key")), false
}

// isSecret reports whether a key is a live token that only its holder knows.
func (s *server) isSecret(key string) bool {
	grant, known := s.tokens.Check(key)
	return known && !grant.Public
}

// checkKey does for a tracker's request what guard does for others, and finds its dataset.
func (s *server) checkKey(t *trackerRequest, key string, inHeader bool) error {
	grant, known, stale := s.tokens.Verify(key)
	if stale {
		return staleTokens(t.ctx)
	}
	if !known {
		t.ctx.SetHeader("WWW-Authenticate", "Bearer")
		return huma.Error401Unauthorized("give the SDK an ingest token, which has not expired or been revoked, as its write key")
	}
	recordOf(t.ctx.Context()).Principal = grant.Name
	if err := s.permit(t.ctx, grant, senders); err != nil {
		return err
	}
	switch {
	case t.r.Header.Get("Origin") != "" && !grant.Public:
		return huma.Error403Forbidden(`anyone can read a key that is in a page, so revoke this token, and make one with "public": true`)
	case grant.Role == auth.Admin && !inHeader:
		return huma.Error403Forbidden("an admin's token goes only in the Authorization header; make an ingest token for the SDK")
	}

	name := t.r.PathValue("name")
	if name == "" {
		reached := grant.Datasets
		if reached == nil {
			reached = s.config().DatasetNames()
		}
		if len(reached) != 1 {
			return huma.Error403Forbidden("this route takes its dataset from the key, so make a token that reaches just one")
		}
		name = reached[0]
	}
	input, err := s.input(context.WithValue(t.ctx.Context(), grantKey{}, grant), name)
	if err != nil {
		return err
	}
	t.input = input
	t.grant = grant
	t.dataset = name
	return nil
}

// checkLookUp checks a request for an SDK's settings.
func (s *server) checkLookUp(t *trackerRequest) error {
	key, inHeader := writeKey(t.r)
	if !s.isSecret(key) {
		if err := s.admitAddress(t, 1); err != nil {
			return err
		}
	}
	return s.checkKey(t, key, inHeader)
}
