package api

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/time/rate"

	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// rolesKey holds a route's roles, where the OpenAPI file shows them too.
const rolesKey = "x-roles"

var (
	admins   = []auth.Role{auth.Admin}
	analysts = []auth.Role{auth.Admin, auth.Analyst}
	readers  = []auth.Role{auth.Admin, auth.Analyst, auth.Viewer}
	everyone = []auth.Role{auth.Admin, auth.Analyst, auth.Viewer, auth.Ingest}
)

type grantKey struct{}

// guard checks a request's token or session, rate and role before its body is read.
func (s *server) guard(ctx huma.Context, next func(huma.Context)) {
	keepPrivate(ctx)
	roles, guarded := ctx.Operation().Extensions[rolesKey].([]auth.Role)
	if !guarded {
		next(ctx)
		return
	}
	grant, err := s.identify(ctx)
	if err != nil {
		problem := s.problem(err)
		if problem.GetStatus() == http.StatusUnauthorized {
			ctx.SetHeader("WWW-Authenticate", "Bearer")
		}
		s.refuse(ctx, problem)
		return
	}
	if err := s.permit(ctx, grant, roles); err != nil {
		s.refuse(ctx, err)
		return
	}
	r, _ := humago.Unwrap(ctx)
	takesFiles := ctx.Operation().OperationID == postEvents || ctx.Operation().OperationID == postLoad
	if !takesFiles && r.Method != http.MethodGet {
		r.Header.Set("Content-Type", "application/json") // whatever curl -d has called it
	}
	next(huma.WithValue(ctx, grantKey{}, grant))
}

// keepPrivate stops a reply from being cached, or taken for another type.
func keepPrivate(ctx huma.Context) {
	ctx.SetHeader("Cache-Control", "no-store")
	ctx.SetHeader("X-Content-Type-Options", "nosniff")
}

// permit checks a live token's address, rate and role.
func (s *server) permit(ctx huma.Context, grant auth.Grant, roles []auth.Role) error {
	switch {
	case grant.Suspended != "" && grant.IsUser():
		return huma.Error403Forbidden("you are suspended, for " + grant.Suspended + "; ask an admin to resume you")
	case grant.Suspended != "":
		return huma.Error403Forbidden("this token is suspended, for " + grant.Suspended + "; ask an admin for a new one")
	case grant.TiedTo != nil && s.tokens.Users.Named(grant.TiedTo.User).Suspended != "":
		return huma.Error403Forbidden("the user who made this token is suspended; ask an admin to resume them")
	case !grant.IsBackedBy(s.config().SignIn):
		return huma.Error403Forbidden("the group whose member made this token could no longer make it; ask an admin for a new one")
	case !grant.Allows(s.callerOf(ctx)):
		return s.outsideItsAddresses(ctx, grant)
	case !s.limiter.allow(grant.ID, s.now()):
		ctx.SetHeader("Retry-After", "1")
		return huma.Error429TooManyRequests(fmt.Sprintf("this token may make %d requests a second; slow down", s.limiter.perSecond))
	case !slices.Contains(roles, grant.Role) && grant.IsUser():
		return groupMayNot(grant, fmt.Sprintf("has the role %s, and this needs one of %v", grant.Role, roles))
	case !slices.Contains(roles, grant.Role):
		return huma.Error403Forbidden(fmt.Sprintf("this needs one of the roles %v, and the token's is %s", roles, grant.Role))
	}
	return nil
}

// outsideItsAddresses refuses a token that is used from elsewhere. If it was used to
// unmask, it is taken for stolen.
func (s *server) outsideItsAddresses(ctx huma.Context, grant auth.Grant) error {
	if ctx.Operation().OperationID == unmask {
		return s.suspend(grant, "unmasking from outside its allowed addresses")
	}
	if grant.IsUser() {
		return groupMayNot(grant, "may not be used from this address")
	}
	return huma.Error403Forbidden("this token may not be used from this address")
}

// callerOf returns the address that a request comes from. Behind a proxy that is
// the one that the proxy added; any before it are the caller's own words.
func (s *server) callerOf(ctx huma.Context) netip.Addr {
	r, _ := humago.Unwrap(ctx)
	text := r.RemoteAddr
	if s.config().BehindProxy {
		forwarded := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
		text = strings.TrimSpace(forwarded[strings.LastIndexByte(forwarded, ',')+1:])
	}
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr()
	}
	address, _ := netip.ParseAddr(text) // no network holds the zero address
	return address
}

// grantOf returns the grant that guard found for a request.
func grantOf(ctx context.Context) auth.Grant {
	grant, ok := ctx.Value(grantKey{}).(auth.Grant)
	if !ok {
		return auth.Grant{Datasets: []string{}} // it sees nothing
	}
	return grant
}

func ownerOf(ctx context.Context) catalog.Owner {
	grant := grantOf(ctx)
	return catalog.Owner{Name: grant.Name, Analyst: grant.Role != auth.Admin, Share: grant.Share}
}

// maySee refuses a dataset that the request's token does not reach.
func maySee(ctx context.Context, dataset string) error {
	recordOf(ctx).Dataset = dataset // for the audit log, whatever the request is refused for
	grant := grantOf(ctx)
	switch {
	case grant.Sees(dataset):
		return nil
	case grant.IsUser():
		return groupMayNot(grant, "is limited to other datasets")
	}
	return huma.Error403Forbidden("this token is limited to other datasets; ask an admin for one that reaches this")
}

// maySeeAll refuses a token that is limited to some datasets.
func maySeeAll(ctx context.Context) error {
	grant := grantOf(ctx)
	switch {
	case grant.Datasets == nil:
		return nil
	case grant.IsUser():
		return groupMayNot(grant, "is limited to some datasets, and this concerns the whole store")
	}
	return huma.Error403Forbidden("this concerns the whole store, and the token is limited to some datasets")
}

// limiter lets each token or user save up five seconds' worth of requests.
type limiter struct {
	perSecond int
	buckets   sync.Map // from a grant's id to its *rate.Limiter
}

func (l *limiter) allow(id string, now time.Time) bool {
	bucket, ok := l.buckets.Load(id)
	if !ok {
		bucket, _ = l.buckets.LoadOrStore(id, rate.NewLimiter(rate.Limit(l.perSecond), 5*l.perSecond))
	}
	return bucket.(*rate.Limiter).AllowN(now, 1)
}
