package auth

import (
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// Tie makes a token depend on the access of the user from whom its power comes.
// Without it, an admin could make a token that outlives their removal or lifts their suspension.
type Tie struct {
	User  string `json:"user"`
	Group string `json:"group"`
	// SignedOut is the user's, as it was when the asking request was let in. The token ends when
	// that changes, so even one that is made by a request under way at the time does not survive.
	SignedOut time.Time `json:"signed_out_at,omitzero"`
}

// Tie returns what a token depends on if it has its power from this grant, or nil if that is nobody.
func (g Grant) Tie() *Tie {
	if g.IsUser() {
		return &Tie{User: g.Name, Group: g.Group, SignedOut: g.signedOut}
	}
	return g.TiedTo
}

// IsBackedBy reports whether the group that a token is tied to could still make it. One with no tie needs none.
func (g Grant) IsBackedBy(signIn *config.SignIn) bool {
	if g.TiedTo == nil {
		return true
	}
	return signIn != nil && slices.ContainsFunc(signIn.Groups, func(group config.Group) bool {
		maker := User{}.As(group)
		return group.Name == g.TiedTo.Group && maker.Role == Admin && maker.Covers(g) && maker.Surrounds(g)
	})
}
