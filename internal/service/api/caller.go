package api

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth/provider"
)

// groupHeader names the group that a user acts as, if they are in several.
const groupHeader = "Noisefloor-Group"

const noGroup = "none of your groups has access to this service; ask an admin to add you to one that has"

// identify returns who a request comes from, and notes their name for the audit
// log. A bearer token stands alone: if it is bad, no cookie makes up for it.
func (s *server) identify(ctx huma.Context) (auth.Grant, error) {
	r, _ := humago.Unwrap(ctx)
	scheme, token, _ := strings.Cut(ctx.Header("Authorization"), " ")
	token = strings.TrimSpace(token)
	isBearer := strings.EqualFold(scheme, "Bearer")

	grant, known, stale := s.tokens.Verify(token)
	// Anyone may have a public key, so here it is no token at all. If it were one, a
	// stranger could use up its rate, or put names of their choice in the audit log.
	if known && !grant.Public {
		recordOf(ctx.Context()).Principal = grant.Name
		if isBearer {
			return grant, nil
		}
	}
	switch {
	case stale:
		return auth.Grant{}, staleTokens(ctx)
	case s.signIn == nil:
	case isBearer && strings.Count(token, ".") == 2: // the form of a JWT
		return s.identifyByProvider(ctx, token)
	case !isBearer && s.signIn.cookies.session(r) != "":
		return s.identifyBySession(ctx, r)
	}
	return auth.Grant{}, huma.Error401Unauthorized("send a token that is not public and has not expired or been revoked, as Authorization: Bearer TOKEN")
}

func (s *server) identifyByProvider(ctx huma.Context, token string) (auth.Grant, error) {
	bearer, err := s.signIn.provider.CheckBearer(ctx.Context(), token)
	switch {
	case errors.Is(err, provider.ErrUnavailable):
		return auth.Grant{}, huma.Error503ServiceUnavailable(err.Error())
	case errors.Is(err, provider.ErrTooManyGroups):
		return auth.Grant{}, huma.Error403Forbidden(err.Error())
	case err != nil:
		return auth.Grant{}, huma.Error401Unauthorized(err.Error())
	}
	user, _ := s.tokens.Users.Find(bearer.Identity)
	if !user.SignedOut.IsZero() && !bearer.Issued.After(user.SignedOut) {
		recordOf(ctx.Context()).Principal = user.Name
		return auth.Grant{}, huma.Error401Unauthorized("an admin has signed you out since this token was issued; get a new one from the provider")
	}
	return s.grantTo(ctx, bearer.Identity, bearer.Expires)
}

func (s *server) identifyBySession(ctx huma.Context, r *http.Request) (auth.Grant, error) {
	if err := checkFromDashboard(r); err != nil {
		return auth.Grant{}, err
	}
	session, live := s.signIn.sessions.Check(s.signIn.cookies.session(r), r.Header.Get(sessionHeader) == inUse)
	if !live {
		return auth.Grant{}, huma.Error401Unauthorized("your session has ended; sign in again")
	}
	return s.grantTo(ctx, session.Identity, session.Expires)
}

// grantTo maps a user's groups anew for each request, so that a change to the file takes hold at once.
func (s *server) grantTo(ctx huma.Context, id auth.Identity, expires time.Time) (auth.Grant, error) {
	user, groups, err := s.admit(id)
	recordOf(ctx.Context()).Principal = user.Name
	if err != nil {
		return auth.Grant{}, err
	}
	if len(groups) == 0 {
		return auth.Grant{}, huma.Error403Forbidden(noGroup)
	}
	grant, isMember := chooseGroup(user, groups, ctx.Header(groupHeader), s.callerOf(ctx))
	for _, g := range groups {
		grant.Groups = append(grant.Groups, g.Name)
	}
	if !isMember {
		return auth.Grant{}, huma.Error403Forbidden("you cannot act as that group; choose one of " + strings.Join(grant.Groups, ", "))
	}
	grant.Expires = new(expires.UTC())
	return grant, nil
}

// admit returns a user and their mapped groups. Someone with none has a name, but is not stored.
func (s *server) admit(id auth.Identity) (auth.User, []config.Group, error) {
	groups := auth.MappedGroups(s.engine.Config().SignIn.Groups, id)
	if len(groups) == 0 {
		user, _ := s.tokens.Users.Find(id)
		return user, nil, nil
	}
	user, err := s.tokens.Users.Admit(id)
	return user, groups, err
}

// chooseGroup returns the grant of the wanted group, or by default that of the first
// which may be used from the address. If none may, the guard refuses the first of all.
func chooseGroup(user auth.User, groups []config.Group, wanted string, from netip.Addr) (grant auth.Grant, isMember bool) {
	if wanted == "" {
		i := slices.IndexFunc(groups, func(g config.Group) bool { return user.As(g).Allows(from) })
		return user.As(groups[max(i, 0)]), true
	}
	unescaped, _ := url.PathUnescape(wanted) // a browser can send only ASCII
	for _, name := range []string{unescaped, wanted} {
		if i := slices.IndexFunc(groups, func(g config.Group) bool { return g.Name == name }); i >= 0 {
			return user.As(groups[i]), true
		}
	}
	return auth.Grant{}, false
}

// groupMayNot words a refusal for a user, who has no token to replace.
func groupMayNot(grant auth.Grant, what string) error {
	advice := "ask an admin"
	if len(grant.Groups) > 1 {
		advice = "act as another of your groups (" + strings.Join(grant.Groups, ", ") + ") with the dashboard's menu, NOISEFLOOR_GROUP or the header " + groupHeader
	}
	return huma.Error403Forbidden("the group " + grant.Group + " " + what + "; " + advice)
}
