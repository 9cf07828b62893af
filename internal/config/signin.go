package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// SignIn is the OpenID Connect provider through which users sign in, and what its groups may do.
type SignIn struct {
	Issuer       string    `json:"issuer"`
	ClientID     string    `json:"client_id"`
	ClientSecret Secret    `json:"client_secret"` // left out for a public client
	URL          string    `json:"url"`           // of the dashboard, with no last slash
	Audience     string    `json:"audience"`      // of the provider's tokens for the API
	Scopes       []string  `json:"scopes"`
	TLS          *TLS      `json:"tls"`
	Claims       Claims    `json:"claims"`
	Idle         *Duration `json:"idle"`
	Lifetime     *Duration `json:"lifetime"`
	Groups       []Group   `json:"groups"`
}

// Claims is where the provider's tokens say who a user is. Of a list, the first that a token has is used.
type Claims struct {
	Subject []string `json:"subject"` // tells users apart
	Name    []string `json:"name"`    // is only for people to read
	Groups  string   `json:"groups"`
}

// Group is what the members of one of the provider's groups may do.
type Group struct {
	Name      string   `json:"name"`
	Role      string   `json:"role"`
	Datasets  []string `json:"datasets" empty:"no"`
	Share     float64  `json:"share" empty:"no"`
	Clearance Class    `json:"clearance"`
	Addresses []string `json:"allowed_addresses" empty:"no"` // networks, once settled
}

// changeableClaims are those that a user may be able to change, or take over from another.
var changeableClaims = []string{"email", "name", "nickname", "phone_number", "preferred_username", "unique_name", "upn", "username"}

func (s *SignIn) settle(datasets []string) *Error {
	s.URL = strings.TrimRight(s.URL, "/")
	s.Audience = cmp.Or(s.Audience, s.ClientID)
	s.Idle = s.Idle.or(time.Hour)
	s.Lifetime = s.Lifetime.or(8 * time.Hour)
	s.Claims.Groups = cmp.Or(s.Claims.Groups, "groups")
	if len(s.Claims.Subject) == 0 {
		s.Claims.Subject = []string{"sub"}
	}
	if len(s.Claims.Name) == 0 {
		s.Claims.Name = []string{"email", "preferred_username", "name"}
	}

	switch {
	case !isSafeBase(s.Issuer):
		return Errorf("issuer", "must be the provider's https address, as its tokens give it, such as https://login.example.com/realms/staff; http is for this machine only")
	case s.ClientID == "":
		return Errorf("client_id", "give the id under which the provider knows this service")
	case !isSafeBase(s.URL):
		return Errorf("url", "must be the https address at which people open the dashboard, such as https://noisefloor.example.com; http is for this machine only")
	case s.Idle.Duration < time.Minute:
		return Errorf("idle", "must be 1m or more")
	case s.Lifetime.Duration < time.Minute || s.Lifetime.Duration > 30*24*time.Hour:
		return Errorf("lifetime", "must be from 1m to 30d")
	case len(s.Groups) == 0:
		return Errorf("groups", "nobody could sign in; add at least one, such as {name: data-team, role: viewer}")
	}
	for _, claim := range s.Claims.Subject {
		if slices.Contains(changeableClaims, claim) {
			return Errorf("claims.subject", "%s can change, or pass to someone else along with their metrics; use a claim that cannot, such as sub, and put this one in claims.name", claim)
		}
	}
	for i := range s.Groups {
		g := &s.Groups[i]
		err := g.settle(datasets)
		if err == nil && slices.ContainsFunc(s.Groups[:i], func(other Group) bool { return other.Name == g.Name }) {
			err = Errorf("name", "this group is listed already; give each group one role")
		}
		if err != nil {
			return err.Under("groups[%d]", i)
		}
	}
	return nil
}

func (g *Group) settle(datasets []string) *Error {
	switch {
	case g.Name == "":
		return Errorf("name", "give the group's name or id, as the provider's tokens have it")
	case g.Role == "":
		return Errorf("role", "give one of viewer, analyst and admin")
	case g.Share != 0 && g.Role != "analyst":
		return Errorf("share", "only an analyst has one; leave it out")
	case !(g.Share >= 0 && g.Share <= 1): // NaN fails too
		return Errorf("share", "must be above 0 and at most 1, such as 0.25")
	case g.Datasets != nil && len(g.Datasets) == 0:
		return Errorf("datasets", "list at least one, or leave it out for all")
	case len(g.Addresses) == 0 && (g.Addresses != nil || g.Clearance != ""):
		return Errorf("allowed_addresses", "list the group's networks, such as [10.1.2.0/24]; a group with a clearance must have some")
	}
	for i, name := range g.Datasets {
		if err := oneOf(fmt.Sprintf("datasets[%d]", i), name, datasets...); err != nil {
			return err
		}
	}
	for i, text := range g.Addresses {
		network, err := ParseNetwork(text)
		if err != nil {
			return Errorf(fmt.Sprintf("allowed_addresses[%d]", i), "must be an address or a network, such as 10.1.2.3 or 10.1.2.0/24")
		}
		g.Addresses[i] = network.Masked().String()
	}
	return cmp.Or(
		oneOf("role", g.Role, "viewer", "analyst", "admin"),
		oneOf("clearance", g.Clearance, append([]Class{""}, classes...)...),
	)
}

// withGroupsOf returns s with the groups of next. If next has no provider, or takes its groups from elsewhere,
// they say nothing of those who sign in through s, who then get nothing.
func (s *SignIn) withGroupsOf(next *SignIn) *SignIn {
	if s == nil {
		return nil
	}
	merged := *s
	merged.Groups = nil
	if next != nil && next.Issuer == s.Issuer && next.ClientID == s.ClientID && next.Audience == s.Audience && next.Claims.Groups == s.Claims.Groups {
		merged.Groups = next.Groups
	}
	return &merged
}

// ParseNetwork reads a network, or an address as the network of it alone.
func ParseNetwork(text string) (netip.Prefix, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return netip.ParsePrefix(text)
	}
	address = address.Unmap()
	return address.Prefix(address.BitLen())
}

// isSafeBase reports whether paths can be added to an address, and secrets sent to it.
func isSafeBase(address string) bool {
	u, err := url.Parse(address)
	return err == nil && IsHTTP(address) && u.User == nil && !strings.ContainsAny(address, "?#") && IsProtected(u)
}

// IsProtected reports whether what is sent to a URL is encrypted, or stays on this machine.
func IsProtected(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname()) // the zero address is not loopback
	isLocal := u.Hostname() == "localhost" || address.IsLoopback()
	return u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && isLocal
}
