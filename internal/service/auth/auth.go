// Package auth issues and checks bearer tokens. It keeps only their hashes.
package auth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Role is what a token may do.
type Role string

// The roles.
const (
	Admin   Role = "admin"
	Analyst Role = "analyst"
	Viewer  Role = "viewer"
	Ingest  Role = "ingest"
)

// Grant is who a token stands for. Tokens with one name are one owner, so a
// token can be replaced without its metrics changing hands.
type Grant struct {
	ID       string     `json:"id"`
	Name     string     `json:"name"`
	Role     Role       `json:"role" enum:"admin,analyst,viewer,ingest"`
	Datasets []string   `json:"datasets,omitempty" doc:"All, if left out"`
	Share    float64    `json:"share,omitempty" doc:"Of each budget, for an analyst"`
	Expires  *time.Time `json:"expires_at,omitempty"`

	Clearance config.Class `json:"clearance,omitempty" doc:"The highest class that it may unmask"`
	Addresses []string     `json:"allowed_addresses,omitempty" doc:"The only networks from which it may be used"`
	Suspended string       `json:"suspended,omitempty" doc:"Why it no longer works"`
}

// Sees reports whether the grant reaches a dataset.
func (g Grant) Sees(dataset string) bool {
	return g.Datasets == nil || slices.Contains(g.Datasets, dataset)
}

// Covers reports whether the grant reaches every dataset that other does.
func (g Grant) Covers(other Grant) bool {
	return g.Datasets == nil || other.Datasets != nil && !slices.ContainsFunc(other.Datasets, func(d string) bool { return !g.Sees(d) })
}

// Allows reports whether the grant may be used from an address.
func (g Grant) Allows(from netip.Addr) bool {
	return g.Addresses == nil || slices.ContainsFunc(g.Addresses, func(network string) bool {
		prefix, err := netip.ParsePrefix(network)
		return err == nil && prefix.Contains(from.Unmap().WithZone(""))
	})
}

// Surrounds reports whether the grant may be used from wherever other may.
func (g Grant) Surrounds(other Grant) bool {
	outside := func(network string) bool {
		inner, _ := netip.ParsePrefix(network) // no network holds the zero prefix
		return !slices.ContainsFunc(g.Addresses, func(own string) bool {
			outer, _ := netip.ParsePrefix(own)
			return outer.Contains(inner.Addr()) && outer.Bits() <= inner.Bits()
		})
	}
	return g.Addresses == nil || other.Addresses != nil && !slices.ContainsFunc(other.Addresses, outside)
}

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
	store *store.Store
	audit *audit.Log
	now   func() time.Time
	first string // the hash of the token from the environment

	mu     sync.RWMutex
	byHash map[string]record
}

// Open loads the stored tokens. If first is not empty it is an admin's token
// too, for as long as the process runs.
func Open(s *store.Store, log *audit.Log, first string, now func() time.Time) (*Tokens, error) {
	t := &Tokens{store: s, audit: log, now: now, byHash: map[string]record{}}
	if first != "" {
		t.first = hash(first)
	}
	return t, s.Scan(store.Prefix(tokenKey), func(_ string, value []byte) error {
		var r record
		err := json.Unmarshal(value, &r)
		t.byHash[r.Hash] = r
		return err
	})
}

// Comparing hashes, and not tokens, leaves nothing to learn from timing.
func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

func (t *Tokens) live(r record) bool {
	return r.Expires != nil && !r.Revoked && t.now().Before(*r.Expires)
}

// Check returns who a token stands for, unless it is unknown, expired or revoked.
func (t *Tokens) Check(token string) (Grant, bool) {
	h := hash(token)
	if h == t.first {
		return Grant{ID: "environment", Name: "admin", Role: Admin}, true
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	r := t.byHash[h]
	return r.Grant, t.live(r)
}

// Issue makes a token, which cannot be had again. The grant must have an expiry.
func (t *Tokens) Issue(g Grant, by string) (token string, issued Grant, err error) {
	token, g.ID = "nf_"+strings.ToLower(rand.Text()+rand.Text()), strings.ToLower(rand.Text()[:12])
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
	_, err := t.change("token.suspend", audit.System, func(g Grant) bool { return g.ID == id && g.Suspended == "" }, func(r *record) { r.Suspended = why })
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

func (t *Tokens) save(action, by string, records ...record) error {
	b := t.store.NewBatch()
	for _, r := range records {
		b.Put(tokenKey+r.ID, r)
		detail := strings.Fields(fmt.Sprint("id ", r.ID, " ", r.Role, " ", r.Clearance, " ", r.Suspended))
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
