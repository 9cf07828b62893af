package api

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth/provider"
	"github.com/noisefloor-dp/noisefloor/internal/service/dashboard"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

const startPath = "/sign-in/start"

// dashboardPage is what may follow the # of the address that a sign-in returns to.
// The rest of that address is the configuration's, so no link can lead elsewhere.
var dashboardPage = regexp.MustCompile(`^/[\w./-]{0,200}$`)

// signIn is what the API needs to let users in through a provider.
type signIn struct {
	url      string // of the dashboard
	provider *provider.Provider
	sessions *auth.Sessions
	cookies  cookies
	failures *addressLimiter // keeps a stranger from sending the provider made-up codes through us
}

// newSignIn returns nil if there is no provider.
func newSignIn(e *engine.Engine, p *provider.Provider) *signIn {
	if p == nil {
		return nil
	}
	settings := e.Config().SignIn
	return &signIn{
		url:      settings.URL,
		provider: p,
		sessions: auth.NewSessions(settings.Idle.Duration, settings.Lifetime.Duration, e.Now),
		cookies:  newCookies(settings.URL),
		failures: newAddressLimiter(1),
	}
}

// signInRoutes adds the routes that only a browser uses, and which the OpenAPI file leaves out.
func (s *server) signInRoutes(mux *http.ServeMux) {
	handle := func(pattern string, handler func(huma.Context, http.ResponseWriter, *http.Request)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx := humago.NewContext(&huma.Operation{}, r, w)
			keepPrivate(ctx)
			w.Header().Set("Referrer-Policy", "no-referrer") // the callback's address holds a code
			handler(ctx, w, r)
		})
	}
	handle("GET /sign-in/status", s.signInStatus)
	if s.signIn != nil {
		handle("GET "+startPath, s.startSignIn)
		handle("GET "+provider.CallbackPath, s.finishSignIn)
		handle("POST /sign-in/end", s.signOut)
	}
}

// signInStatus tells the dashboard what to offer, without a refusal in the audit log for each visit.
func (s *server) signInStatus(_ huma.Context, w http.ResponseWriter, r *http.Request) {
	var status struct {
		Start   string `json:"start,omitempty"`
		Session string `json:"session,omitempty"`
	}
	if s.signIn != nil {
		status.Start = s.signIn.url + startPath
		if secret := s.signIn.cookies.session(r); secret != "" && checkFromDashboard(r) == nil {
			status.Session = "ended"
			if _, live := s.signIn.sessions.Check(secret, false); live {
				status.Session = "live"
			}
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(status) // the client has gone
}

func (s *server) startSignIn(_ huma.Context, w http.ResponseWriter, r *http.Request) {
	pending := pendingSignIn{Page: r.URL.Query().Get("page"), Expires: s.engine.Now().Add(signInTime)}
	if !dashboardPage.MatchString(pending.Page) {
		pending.Page = "/"
	}
	address, attempt, err := s.signIn.provider.Begin()
	if err == nil {
		pending.Attempt = attempt
		err = s.signIn.cookies.setPending(w, pending)
	}
	if err != nil {
		dashboard.Notice(w, http.StatusServiceUnavailable, "Sign-in is unavailable", err.Error())
		return
	}
	http.Redirect(w, r, address, http.StatusSeeOther)
}

func (s *server) finishSignIn(ctx huma.Context, w http.ResponseWriter, r *http.Request) {
	record := audit.Record{Principal: audit.Anonymous, Action: "session.start", Result: audit.Refused}
	refuse := func(status int, title, why string) {
		record.Detail = fmt.Sprint(status, " ", http.StatusText(status))
		s.engine.Audit.Tally(record)
		dashboard.Notice(w, status, title, why)
	}
	pending, found := s.signIn.cookies.pending(r)
	isOurs := found && subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(pending.State)) == 1
	if !isOurs || !s.engine.Now().Before(pending.Expires) {
		refuse(http.StatusBadRequest, "Sign-in failed", "this sign-in took too long, was begun again in another tab, or was not begun in this browser at "+s.signIn.url+"; try again")
		return
	}
	s.signIn.cookies.clearPending(w)

	id, problem := s.redeem(ctx, pending.Attempt)
	if problem != nil {
		refuse(problem.GetStatus(), "Sign-in failed", problem.Error())
		return
	}
	user, groups, err := s.admit(id)
	record.Principal = user.Name
	if err == nil && len(groups) == 0 {
		s.engine.Log.Info("someone signed in who is in none of sign_in.groups", "claim", s.engine.Config().SignIn.Claims.Groups, "groups", fmt.Sprintf("%.1000s", fmt.Sprintf("%q", id.Groups)))
		refuse(http.StatusForbidden, "You have no access", "you signed in as "+id.Label+", but "+noGroup)
		return
	}
	if err == nil {
		var names []string
		for _, g := range groups {
			names = append(names, g.Name)
		}
		err = s.startSession(w, r, user, id, names)
	}
	if err != nil {
		problem := s.problem(err)
		refuse(problem.GetStatus(), "Sign-in failed", problem.Error())
		return
	}
	http.Redirect(w, r, s.signIn.url+"/#"+pending.Page, http.StatusSeeOther)
}

// redeem turns the provider's answer into who has signed in. The provider's own words
// go only to the log, since anyone can write them into a link.
func (s *server) redeem(ctx huma.Context, attempt provider.Attempt) (id auth.Identity, problem huma.StatusError) {
	from := s.callerOf(ctx)
	if s.signIn.failures.admit(from, 1, s.engine.Now()) > 0 {
		return id, huma.Error429TooManyRequests("too many sign-ins from your address have failed; wait a minute, and try again")
	}
	if reason := ctx.Query("error"); reason != "" {
		s.engine.Log.Warn("the provider refused a sign-in", "error", fmt.Sprintf("%.64s: %.300s", reason, ctx.Query("error_description")))
		return id, huma.Error403Forbidden("the provider did not let you in; if it should have, ask an admin to look in the service's log")
	}
	id, err := s.signIn.provider.Finish(ctx.Context(), attempt, ctx.Query("code"))
	if err != nil {
		s.engine.Log.Warn("a sign-in failed", "error", err)
		if errors.Is(err, provider.ErrTooManyGroups) {
			return id, huma.Error403Forbidden(err.Error())
		}
		return id, huma.Error502BadGateway("the provider did not confirm who you are; try again, or ask an admin to look in the service's log")
	}
	s.signIn.failures.adjust(from, -1, s.engine.Now())
	return id, nil
}

// startSession gives the browser a new session, once the audit log has it.
func (s *server) startSession(w http.ResponseWriter, r *http.Request, user auth.User, id auth.Identity, groups []string) error {
	s.signIn.sessions.End(s.signIn.cookies.session(r))
	secret, err := s.signIn.sessions.Start(user.Name, id)
	if err != nil {
		return err
	}
	err = s.engine.Audit.Write(audit.Record{Principal: user.Name, Action: "session.start", Detail: "groups " + strings.Join(groups, ", ")})
	if err != nil {
		s.signIn.sessions.End(secret)
		return err
	}
	s.signIn.cookies.setSession(w, secret)
	return nil
}

// signOut does not pass the guard, so that it works for someone who is suspended or has lost their groups.
func (s *server) signOut(ctx huma.Context, w http.ResponseWriter, r *http.Request) {
	if err := checkFromDashboard(r); err != nil {
		s.refuse(ctx, err)
		return
	}
	secret := s.signIn.cookies.session(r)
	if session, live := s.signIn.sessions.Check(secret, false); live {
		s.engine.Audit.Tally(audit.Record{Principal: session.User, Action: "session.end", Target: session.User})
	}
	s.signIn.sessions.End(secret)
	s.signIn.cookies.setSession(w, "")
	w.WriteHeader(http.StatusNoContent)
}
