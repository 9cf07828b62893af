package auth_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// withFollower returns a releaser's tokens, and a worker's that have yet to follow them.
func withFollower(t *testing.T) (tokens, follower *auth.Tokens) {
	s := Must(store.Open(store.Options{Dir: t.TempDir(), KeysDir: t.TempDir()}))
	t.Cleanup(func() { Check(t, s.Close()) })
	var clock Clock
	return Must(auth.Open(s, Must(audit.Open(s, clock.Now)), "", clock.Now)), auth.NewFollower(clock.Now)
}

// sent returns a copy as a worker gets it.
func sent(t *testing.T, c *auth.Copy) (received *auth.Copy) {
	Check(t, json.Unmarshal(Must(json.Marshal(c)), &received))
	return received
}

func standing(follower *auth.Tokens, token string) string {
	switch grant, known, stale := follower.Verify(token); {
	case stale:
		return "stale"
	case !known:
		return "unknown"
	case grant.Suspended != "":
		return "suspended"
	}
	return "good"
}

func TestAFollowerTrustsACopyOnlyForItsOwnLease(t *testing.T) {
	tokens, follower := withFollower(t)
	token, _, err := tokens.Issue(auth.Grant{Name: "server", Role: auth.Ingest, Expires: new(At("1h"))}, "admin")
	Check(t, err)
	before := sent(t, tokens.Copy(nil))
	Must(tokens.Revoke("admin", func(auth.Grant) bool { return true }))
	after := sent(t, tokens.Copy(nil))
	ago := func(minutes int) time.Time { return time.Now().Add(-time.Duration(minutes) * time.Minute) }

	Equal(t, "with no copy", standing(follower, token), "stale")
	follower.Follow(before, ago(9), time.Minute)
	Equal(t, "once the lease has ended", standing(follower, token), "stale")
	follower.Follow(after, ago(7), time.Hour)
	follower.Follow(before, ago(8), time.Hour)
	Equal(t, "when an older copy comes last", standing(follower, token), "unknown")
	follower.Follow(before, ago(6), time.Hour)
	Equal(t, "when it was asked for later", standing(follower, token), "good")
	follower.Follow(after, ago(5), 30*time.Minute)
	Equal(t, "when the newer has its lease renewed", standing(follower, token), "unknown")
}

func TestAFollowerGoesByTheReleasersUsersAndGroups(t *testing.T) {
	tokens, follower := withFollower(t)
	admins := config.Group{Name: "admins", Role: string(auth.Admin)}
	ann := Must(tokens.Users.Admit(auth.Identity{Issuer: "provider", Subject: "ann", Label: "ann"}))
	token, _, err := tokens.Issue(auth.Grant{Name: "server", Role: auth.Ingest, Expires: new(At("1h")), TiedTo: ann.As(admins).Tie()}, ann.Name)
	Check(t, err)
	under := func(groups ...config.Group) string {
		follower.Follow(sent(t, tokens.Copy(&config.SignIn{Groups: groups})), time.Now(), time.Hour)
		return standing(follower, token)
	}

	Equal(t, "while its group is there", under(admins), "good")
	grant, _ := follower.Check(token)
	Equal(t, "whether the worker's own file must have the group", !grant.IsBackedBy(nil), false)
	Equal(t, "once its group is gone", under(), "suspended")
	Check(t, tokens.Users.Suspend(ann.Name, "a reason"))
	Equal(t, "while its maker is suspended", under(admins), "suspended")
	Check(t, tokens.Users.Resume(ann.Name, "admin"))
	Equal(t, "once they are resumed", under(admins), "good")
	Check(t, tokens.Users.SignOut(ann.Name, "admin"))
	Equal(t, "once they are signed out", under(admins), "unknown")
}
