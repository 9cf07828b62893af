package auth

import (
	"maps"
	"slices"
	"time"
)

// Copy is what a cluster's worker needs to check tokens. It holds only their hashes.
type Copy struct {
	EnvironmentHash string   `json:"environment_hash"`
	Records         []record `json:"records"`
	Users           []User   `json:"users"` // to whom those are tied
}

// Copy returns the live tokens. Two copies of the same tokens are equal.
func (t *Tokens) Copy() Copy {
	t.mu.RLock()
	defer t.mu.RUnlock()
	c := Copy{EnvironmentHash: t.environmentHash}
	for _, h := range slices.Sorted(maps.Keys(t.byHash)) {
		r := t.byHash[h]
		if !t.live(r) {
			continue
		}
		c.Records = append(c.Records, r)
		if r.TiedTo != nil {
			c.Users = append(c.Users, t.Users.Named(r.TiedTo.User))
		}
	}
	return c
}

// NewFollower returns tokens that have no store, and so can only be checked.
// They are stale, and know no token, until they are given a copy and trusted.
func NewFollower(now func() time.Time) *Tokens {
	return &Tokens{Users: &Users{}, now: now, trustedUntil: &time.Time{}}
}

// Follow puts a copy in force.
func (t *Tokens) Follow(c Copy) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.environmentHash = c.EnvironmentHash
	t.byHash = map[string]record{}
	for _, r := range c.Records {
		t.byHash[r.Hash] = r
	}

	u := t.Users
	u.mu.Lock()
	defer u.mu.Unlock()
	u.byDigest = map[string]User{}
	u.digests = map[string]string{}
	for _, user := range c.Users {
		u.remember(user.Name, user) // nobody signs in here, so any key that is theirs alone will do
	}
}

// TrustUntil says how long a follower's copy may be used. The time is the
// machine's own, and its monotonic reading is what counts.
func (t *Tokens) TrustUntil(until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if until.After(*t.trustedUntil) {
		t.trustedUntil = &until
	}
}

// AreStale reports whether a follower has gone too long without news, so that it accepts no token.
func (t *Tokens) AreStale() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.areStale()
}

func (t *Tokens) areStale() bool { return t.trustedUntil != nil && !time.Now().Before(*t.trustedUntil) }
