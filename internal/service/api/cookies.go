package api

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/tink-crypto/tink-go/v2/aead/subtle"

	"github.com/noisefloor-dp/noisefloor/internal/service/auth/provider"
)

const (
	// sessionHeader must come with a session's cookie. Its value is inUse if someone is at the
	// page, and anything else if the page only refreshes itself, which keeps no session alive.
	sessionHeader = "Noisefloor-Session"
	inUse         = "active"

	// signInTime is how long someone may take at the provider.
	signInTime = 10 * time.Minute
)

// checkFromDashboard refuses a request that another site's page could have made with the user's cookie.
//
// SameSite does not stop a page on a sibling domain or another port. No link, form
// or image can add a header, and a script elsewhere needs leave by CORS, which only
// the trackers' routes give. The browser's own word on the origin is checked besides.
func checkFromDashboard(r *http.Request) error {
	asWrite := *r
	asWrite.Method = http.MethodPost // the library passes every GET, and some of ours take backups
	var protection http.CrossOriginProtection
	if r.Header.Get(sessionHeader) == "" || protection.Check(&asWrite) != nil {
		return huma.Error403Forbidden("a session works only from the dashboard's own page; a program sends a token, as Authorization: Bearer TOKEN")
	}
	return nil
}

// pendingSignIn is what a browser holds, sealed, while it is at the provider. The
// service keeps nothing until it is back, so strangers cannot fill its memory.
type pendingSignIn struct {
	provider.Attempt
	Page    string // of the dashboard, to go back to
	Expires time.Time
}

// cookies reads and writes the two cookies, of a session and of a sign-in under way.
type cookies struct {
	prefix string
	secure bool
	sealer *subtle.XChaCha20Poly1305 // its key lasts as long as the process
}

func newCookies(dashboardURL string) cookies {
	key := make([]byte, 32)
	_, _ = rand.Read(key)                         // it never fails
	sealer, _ := subtle.NewXChaCha20Poly1305(key) // the key has the right length
	c := cookies{
		// Browsers share a host's cookies among its ports and paths, where other instances may be.
		prefix: fmt.Sprintf("noisefloor-%.4x-", sha256.Sum256([]byte(dashboardURL))),
		secure: strings.HasPrefix(strings.ToLower(dashboardURL), "https://"),
		sealer: sealer,
	}
	if c.secure {
		c.prefix = "__Host-" + c.prefix // which no sibling domain can set
	}
	return c
}

func (c cookies) read(r *http.Request, name string) string {
	cookie, err := r.Cookie(c.prefix + name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// write sets a cookie until the browser closes, or deletes it if the value is empty.
func (c cookies) write(w http.ResponseWriter, name, value string, sameSite http.SameSite) {
	cookie := &http.Cookie{Name: c.prefix + name, Value: value, Path: "/", HttpOnly: true, Secure: c.secure, SameSite: sameSite}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// session returns the secret of the request's session, or "".
func (c cookies) session(r *http.Request) string { return c.read(r, "session") }

func (c cookies) setSession(w http.ResponseWriter, secret string) {
	c.write(w, "session", secret, http.SameSiteStrictMode)
}

func (c cookies) setPending(w http.ResponseWriter, p pendingSignIn) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	sealed, err := c.sealer.Encrypt(text, nil)
	if err != nil {
		return err
	}
	// A strict cookie would not come back with the provider's redirect.
	c.write(w, "sign-in", base64.RawURLEncoding.EncodeToString(sealed), http.SameSiteLaxMode)
	return nil
}

func (c cookies) pending(r *http.Request) (p pendingSignIn, found bool) {
	sealed, _ := base64.RawURLEncoding.DecodeString(c.read(r, "sign-in")) // what is mangled will not open
	text, err := c.sealer.Decrypt(sealed, nil)
	found = err == nil && json.Unmarshal(text, &p) == nil
	return p, found
}

func (c cookies) clearPending(w http.ResponseWriter) {
	c.write(w, "sign-in", "", http.SameSiteLaxMode)
}
