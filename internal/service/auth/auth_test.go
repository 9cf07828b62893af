package auth_test

import (
	"net/netip"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestATokenWorksUntilItExpiresOrIsRevoked(t *testing.T) {
	s := Must(store.Open(store.Options{Dir: t.TempDir(), KeysDir: t.TempDir()}))
	t.Cleanup(func() { Check(t, s.Close()) })
	var clock Clock
	log := Must(audit.Open(s, clock.Now))
	tokens := Must(auth.Open(s, log, "from the environment", clock.Now))
	works := func(token string) bool {
		_, ok := tokens.Check(token)
		return ok
	}
	issue := func(name string) string {
		token, _, err := tokens.Issue(auth.Grant{Name: name, Role: auth.Viewer, Expires: new(At("1h"))}, "admin")
		Check(t, err)
		return token
	}
	ann := issue("ann")
	bob := issue("bob")
	Equal(t, "the environment's token", works("from the environment"), true)

	revoked := Must(tokens.Revoke("admin", func(g auth.Grant) bool { return g.Name == "bob" }))
	Equal(t, "the tokens revoked", revoked, 1)

	tokens = Must(auth.Open(s, log, "", clock.Now))
	Equal(t, "a stored token", works(ann), true)
	Equal(t, "a revoked token", works(bob), false)
	Equal(t, "the environment's token, once it is unset", works("from the environment"), false)
	Equal(t, "no token", works(""), false)

	clock.Set("1h")
	Equal(t, "an expired token", works(ann), false)
}

func TestAGrantCoversOnlyTheDatasetsThatItHas(t *testing.T) {
	all := auth.Grant{}
	shop := auth.Grant{Datasets: []string{"shop"}}
	both := auth.Grant{Datasets: []string{"shop", "web"}}
	Equal(t, "all covers one", all.Covers(shop), true)
	Equal(t, "two cover one", both.Covers(shop), true)
	Equal(t, "one covers two", shop.Covers(both), false)
	Equal(t, "two cover all", both.Covers(all), false)
	Equal(t, "an empty list sees one", auth.Grant{Datasets: []string{}}.Sees("shop"), false)
}

func TestAGrantKeepsToItsNetworks(t *testing.T) {
	wide := auth.Grant{Addresses: []string{"10.1.0.0/16"}}
	narrow := auth.Grant{Addresses: []string{"10.1.0.0/24"}}
	Equal(t, "an address inside, written as IPv6", narrow.Allows(netip.MustParseAddr("::ffff:10.1.0.3")), true)
	Equal(t, "an address outside", narrow.Allows(netip.MustParseAddr("10.1.1.3")), false)
	Equal(t, "an unknown address", narrow.Allows(netip.Addr{}), false)
	Equal(t, "wide surrounds narrow", wide.Surrounds(narrow), true)
	Equal(t, "narrow surrounds wide", narrow.Surrounds(wide), false)
	Equal(t, "wide surrounds everywhere", wide.Surrounds(auth.Grant{}), false)
}
