package auth

import (
	"maps"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// Copy is what a cluster's worker needs to check tokens. It holds only their hashes.
type Copy struct {
	EnvironmentHash string   `json:"environment_hash"`
	Records         []record `json:"records"`
}

// Copy returns the live tokens. Two copies of the same tokens are equal.
//
// A worker knows no users, and does not see the groups change. So no token in
// a copy has a tie, and one whose tie does not hold now is suspended there.
func (t *Tokens) Copy(signIn *config.SignIn) *Copy {
	t.mu.RLock()
	defer t.mu.RUnlock()
	c := &Copy{EnvironmentHash: t.environmentHash}
	for _, h := range slices.Sorted(maps.Keys(t.byHash)) {
		r := t.byHash[h]
		if !t.live(r) {
			continue
		}
		switch {
		case r.TiedTo == nil || r.Suspended != "":
		case t.Users.Named(r.TiedTo.User).Suspended != "":
			r.Suspended = "as long as the user who made it is"
		case !r.IsBackedBy(signIn):
			r.Suspended = "as long as the group whose member made it could not make it"
		}
		r.TiedTo = nil
		c.Records = append(c.Records, r)
	}
	return c
}

// lease is the copy that a follower has in force, and how long that may be used.
type lease struct {
	copied *Copy
	// These are by the machine's own clock, whose monotonic reading is what counts.
	asked, end time.Time
}

// NewFollower returns tokens that have no store, and so can only be checked.
// They are stale, and know no token, until they follow a copy.
func NewFollower(now func() time.Time) *Tokens {
	return &Tokens{now: now, lease: &lease{}}
}

// Follow puts a copy in force for a while from when it was asked for, unless a later one is.
//
// Each of a worker's datasets brings copies, in any order. A copy is only ever trusted
// for a time that came with it, so one dataset cannot keep another's old copy alive.
func (t *Tokens) Follow(c *Copy, asked time.Time, lasts time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if asked.Before(t.lease.asked) {
		return
	}
	if c != t.lease.copied {
		t.environmentHash = c.EnvironmentHash
		t.byHash = map[string]record{}
		for _, r := range c.Records {
			t.byHash[r.Hash] = r
		}
	}
	*t.lease = lease{c, asked, asked.Add(lasts)}
}

// areStale reports whether a follower has gone too long without news. The caller holds mu.
func (t *Tokens) areStale() bool { return t.lease != nil && !time.Now().Before(t.lease.end) }
