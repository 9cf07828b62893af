package provider

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// ErrTooManyGroups is Microsoft Entra's mark in place of a long list of groups.
var ErrTooManyGroups = errors.New("the provider left out the groups, because there are too many; an admin must have it send only those that are assigned to this application, or app roles")

// claims is what a token or the userinfo endpoint says.
type claims map[string]any

// at returns a claim, or nil. A dot leads into an object, as in realm_access.roles,
// unless it is part of a name, as in https://example.com/groups.
func (c claims) at(path string) any {
	if value, found := c[path]; found {
		return value
	}
	for i, char := range path {
		if inner, isObject := c[path[:i]].(map[string]any); isObject && char == '.' {
			if value := claims(inner).at(path[i+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}

// text returns the first of some claims that is there as text, or "".
func (c claims) text(paths ...string) string {
	for _, path := range paths {
		if text, _ := c.at(path).(string); text != "" {
			return text
		}
	}
	return ""
}

// label is [claims.text], but passes over an e-mail address that the provider does not vouch for.
func (c claims) label(paths []string) string {
	verified := c["email_verified"] == true || c["email_verified"] == "true"
	for _, path := range paths {
		if text := strings.TrimSpace(c.text(path)); text != "" && (path != "email" || verified) {
			return text
		}
	}
	return ""
}

// list returns the texts in a claim. A single text is one item, whatever commas or
// spaces it has: if it were split, whoever can name a group could pass it off as another.
func (c claims) list(path string) (texts []string) {
	items, isList := c.at(path).([]any)
	if !isList {
		items = []any{c.at(path)}
	}
	for _, item := range items {
		if text, isText := item.(string); isText {
			texts = append(texts, text)
		}
	}
	return texts
}

// identify reads a checked token. It calls userInfo only if the token has no groups.
func (p *Provider) identify(token claims, userInfo func() (claims, error)) (auth.Identity, error) {
	names := p.settings.Claims
	subject := token.text(names.Subject...)
	if subject == "" {
		return auth.Identity{}, fmt.Errorf("the provider's token does not say who it stands for; it needs the claim %s", strings.Join(names.Subject, " or "))
	}
	withGroups := token
	if token.at(names.Groups) == nil {
		if token.at("_claim_names."+names.Groups) != nil || names.Groups == "groups" && token["hasgroups"] != nil {
			return auth.Identity{}, ErrTooManyGroups
		}
		var err error
		withGroups, err = userInfo()
		if err != nil {
			return auth.Identity{}, err
		}
	}
	return auth.Identity{
		Issuer:  p.settings.Issuer,
		Subject: subject,
		Label:   cmp.Or(token.label(names.Name), withGroups.label(names.Name), subject),
		Groups:  withGroups.list(names.Groups),
	}, nil
}
