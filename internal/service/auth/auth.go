// Package auth says who a caller is: the holder of a bearer token, or a user who
// has signed in through a provider.
//
// It keeps only the hashes of secrets. A change to a token or a user is committed
// together with its audit record, and takes effect only once that commit has returned.
// Every stored token expires, and a revoked one is never brought back. A user's name
// never changes, and is never that of a token or of another user.
package auth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// The ledger head copies these records, so a restored backup cannot bring a
// revoked token back.
const tokenKey = store.HeadPrefix + "token/"

type record struct {
	Grant
	Hash    string `json:"hash"`
	Revoked bool   `json:"revoked,omitempty"`
}

// Tokens is every token of a store. It is safe for concurrent use.
type Tokens struct {
	Users *Users // of the same store, with whom tokens share one space of names

	store *store.Store
	audit *audit.Log
	now   func() time.Time

	mu              sync.RWMutex
	environmentHash string // of the admin's token from the environment, or empty
	lease           *lease // nil unless it is a copy of another process's; see copy.go
	byHash          map[string]record
}

// Open loads the stored tokens and users. If adminToken is not empty it is accepted too, for
// as long as the process runs.
func Open(s *store.Store, log *audit.Log, adminToken string, now func() time.Time) (*Tokens, error) {
	t := &Tokens{store: s, audit: log, now: now, byHash: map[string]record{}}
	if adminToken != "" {
		t.environmentHash = hash(adminToken)
	}
	err := s.Scan(store.Prefix(tokenKey), func(_ string, value []byte) error {
		var r record
		err := json.Unmarshal(value, &r)
		t.byHash[r.Hash] = r
		return err
	})
	if err != nil {
		return nil, err
	}
	t.Users, err = openUsers(t)
	return t, err
}

// Comparing hashes, and not tokens, leaves nothing to learn from timing.
func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// live reports whether a token is neither expired, revoked nor tied to a user whom an admin
// has since signed out. The zero record, of an unknown token, is not live.
func (t *Tokens) live(r record) bool {
	if tie := r.TiedTo; tie != nil && !t.Users.Named(tie.User).SignedOut.Equal(tie.SignedOut) {
		return false
	}
	return r.Expires != nil && !r.Revoked && t.now().Before(*r.Expires)
}

// Check returns who a token stands for, unless it is unknown, expired or revoked.
// A suspended token is still returned, so the caller must look at Suspended.
func (t *Tokens) Check(token string) (Grant, bool) {
	grant, known, _ := t.Verify(token)
	return grant, known
}

// Verify is [Tokens.Check], and also reports whether a follower was too stale to tell. It then knows no token.
func (t *Tokens) Verify(token string) (_ Grant, known, stale bool) {
	h := hash(token)
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.areStale() {
		return Grant{}, false, true
	}
	if h == t.environmentHash {
		return Grant{ID: "environment", Name: "admin", Role: Admin}, true, false
	}
	r := t.byHash[h]
	return r.Grant, t.live(r), false
}

// Issue makes a token, which cannot be had again. The grant must have an expiry.
func (t *Tokens) Issue(g Grant, by string) (token string, issued Grant, err error) {
	token = "nf_" + strings.ToLower(rand.Text()+rand.Text())
	g.ID = strings.ToLower(rand.Text()[:12])
	g.MadeBy = by
	t.mu.Lock()
	defer t.mu.Unlock()
	return token, g, t.save("token.issue", by, record{Grant: g, Hash: hash(token)})
}

// Revoke ends the live tokens that match, and returns how many there were.
func (t *Tokens) Revoke(by string, matches func(Grant) bool) (int, error) {
	return t.change("token.revoke", by, matches, func(r *record) { r.Revoked = true })
}

// Suspend stops a token for good. It stays listed, with the reason, until it is revoked.
func (t *Tokens) Suspend(id, why string) error {
	matches := func(g Grant) bool { return g.ID == id && g.Suspended == "" }
	_, err := t.change("token.suspend", audit.System, matches, func(r *record) { r.Suspended = why })
	return err
}

func (t *Tokens) change(action, by string, matches func(Grant) bool, change func(*record)) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var changed []record
	for _, r := range t.byHash {
		if t.live(r) && matches(r.Grant) {
			change(&r)
			changed = append(changed, r)
		}
	}
	return len(changed), t.save(action, by, changed...)
}

// save commits records with their audit trail, and only then puts them in force. The caller holds mu.
func (t *Tokens) save(action, by string, records ...record) error {
	b := t.store.NewBatch()
	for _, r := range records {
		b.Put(tokenKey+r.ID, r)
		detail := strings.Fields(fmt.Sprint("id ", r.ID, " ", r.Role, " ", r.Clearance, " ", r.Suspended))
		if r.Public {
			detail = append(detail, "public")
		}
		t.audit.Add(b, audit.Record{Principal: by, Action: action, Target: r.Name, Detail: strings.Join(detail, " ")})
	}
	if err := t.store.Commit(b); err != nil {
		return err
	}
	for _, r := range records {
		t.byHash[r.Hash] = r
	}
	return nil
}

// List returns the grants of the live stored tokens, by name.
func (t *Tokens) List() []Grant {
	t.mu.RLock()
	defer t.mu.RUnlock()
	grants := []Grant{}
	for _, r := range t.byHash {
		if t.live(r) {
			grants = append(grants, r.Grant)
		}
	}
	slices.SortFunc(grants, func(a, b Grant) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return grants
}
