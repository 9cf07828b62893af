package auth

import (
	"net/netip"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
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
//
// A nil Datasets or Addresses means no limit, whereas an empty one allows nothing.
type Grant struct {
	ID       string     `json:"id"`
	Name     string     `json:"name"`
	Role     Role       `json:"role" enum:"admin,analyst,viewer,ingest"`
	Datasets []string   `json:"datasets,omitempty" doc:"All, if left out"`
	Share    float64    `json:"share,omitempty" doc:"Of each budget, for an analyst"`
	Expires  *time.Time `json:"expires_at,omitempty"`
	Public   bool       `json:"public,omitempty" doc:"Whether it is a write key for pages and apps, which anyone may know"`

	Clearance config.Class `json:"clearance,omitempty" doc:"The highest class that it may unmask"`
	Addresses []string     `json:"allowed_addresses,omitempty" doc:"The only networks from which it may be used"`
	Suspended string       `json:"suspended,omitempty" doc:"Why it no longer works"`

	MadeBy string `json:"made_by,omitempty" doc:"The name of the token or user that asked for it"`
	TiedTo *Tie   `json:"tied_to,omitempty" doc:"The user on whose access it depends"`

	Group  string   `json:"group,omitempty" doc:"For a user who has signed in, the one group that they act as"`
	Groups []string `json:"groups,omitempty" doc:"All that they could act as"`

	signedOut time.Time // a user's, when their grant was worked out
}

// IsUser reports whether the grant comes from the provider's groups, and not from a token of the service's.
func (g Grant) IsUser() bool { return g.Group != "" }

// Sees reports whether the grant reaches a dataset.
func (g Grant) Sees(dataset string) bool {
	return g.Datasets == nil || slices.Contains(g.Datasets, dataset)
}

// Covers reports whether the grant reaches every dataset that other does.
func (g Grant) Covers(other Grant) bool {
	if g.Datasets == nil {
		return true
	}
	if other.Datasets == nil {
		return false
	}
	for _, dataset := range other.Datasets {
		if !g.Sees(dataset) {
			return false
		}
	}
	return true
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
