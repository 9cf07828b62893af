package auth

import (
	"cmp"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// MappedGroups returns the configured groups that someone is in: those of the
// highest role first, and otherwise in the file's order.
func MappedGroups(configured []config.Group, id Identity) []config.Group {
	mapped := slices.DeleteFunc(slices.Clone(configured), func(g config.Group) bool { return !slices.Contains(id.Groups, g.Name) })
	rank := func(g config.Group) int { return slices.Index([]Role{Admin, Analyst, Viewer}, Role(g.Role)) }
	slices.SortStableFunc(mapped, func(a, b config.Group) int { return cmp.Compare(rank(a), rank(b)) })
	return mapped
}

// As returns what a user may do as a member of one group.
//
// Groups are never merged. One's role or clearance with another's datasets or
// addresses would be access that nobody has granted.
func (u User) As(g config.Group) Grant {
	return Grant{
		ID:        u.Name, // so that limits hold across their sessions, tokens and groups
		Name:      u.Name,
		Suspended: u.Suspended,
		Group:     g.Name,
		Role:      Role(g.Role),
		Datasets:  g.Datasets,
		Share:     g.Share,
		Clearance: g.Clearance,
		Addresses: g.Addresses,
		signedOut: u.SignedOut,
	}
}
