package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// TokenRequest asks for a token.
type TokenRequest struct {
	Name      string    `json:"name" minLength:"1" maxLength:"100" doc:"Who it is for; tokens with one name own the same metrics"`
	Role      auth.Role `json:"role" enum:"admin,analyst,viewer,ingest"`
	Datasets  []string  `json:"datasets,omitempty" minItems:"1" doc:"By default, all that the asking token reaches"`
	Share     float64   `json:"share,omitempty" exclusiveMinimum:"0" maximum:"1" doc:"Holds an analyst to this part of each budget"`
	ExpiresIn string    `json:"expires_in,omitempty" example:"30d" doc:"90d by default, or 3650d if it is public, and never past the asking token's end"`
	Public    bool      `json:"public,omitempty" doc:"Makes an ingest token a write key for pages and apps: it works only on the trackers' routes, and is limited by address"`

	Clearance config.Class `json:"clearance,omitempty" enum:"public,internal,sensitive,confidential" doc:"The highest class that it may unmask; this needs allowed_addresses"`
	Addresses []string     `json:"allowed_addresses,omitempty" minItems:"1" maxItems:"100" doc:"The only addresses or networks from which it may be used"`
}

// NewToken is a token, which is shown this once.
type NewToken struct {
	Token string `json:"token"`
	auth.Grant
}

// Grants is the live tokens, without their secrets.
type Grants struct {
	Tokens []auth.Grant `json:"tokens"`
}

func (s *server) tokenRoutes() {
	issue := operation("issue-token", http.MethodPost, "/v1/tokens", "Make a token", admins...)
	issue.DefaultStatus = http.StatusCreated
	route(s, issue, s.issueToken)
	route(s, operation("list-tokens", http.MethodGet, "/v1/tokens", "List the live tokens", admins...),
		func(ctx context.Context, _ *struct{}) (*reply[Grants], error) {
			outOfReach := func(g auth.Grant) bool { return !grantOf(ctx).Covers(g) }
			visible := slices.DeleteFunc(s.tokens.List(), outOfReach)
			return &reply[Grants]{Grants{visible}}, nil
		})
	route(s, operation("revoke-token", http.MethodDelete, "/v1/tokens/{name}", "Revoke a token by its id, or all with a name", admins...), s.revokeToken)
	route(s, operation("whoami", http.MethodGet, "/v1/whoami", "Say who this token stands for", everyone...),
		func(ctx context.Context, _ *struct{}) (*reply[auth.Grant], error) {
			return &reply[auth.Grant]{grantOf(ctx)}, nil
		})
}

// issueToken makes a token that lasts no longer than its issuer's, and reaches no more datasets or addresses.
func (s *server) issueToken(ctx context.Context, in *struct{ Body TokenRequest }) (*reply[NewToken], error) {
	ask := in.Body
	issuer := grantOf(ctx)
	var lifetime config.Duration
	err := lifetime.UnmarshalText([]byte(cmp.Or(ask.ExpiresIn, ask.defaultLifetime())))
	if err != nil || lifetime.Duration <= 0 {
		return nil, config.Errorf("expires_in", "must be a length of time, such as 12h or 30d")
	}
	if auth.IsKeptName(ask.Name) {
		return nil, config.Errorf("name", "the audit log keeps this name for the service itself, or for a user who signs in; choose another")
	}
	if ask.Share > 0 && ask.Role != auth.Analyst {
		return nil, config.Errorf("share", "only an analyst has one; leave it out")
	}
	if ask.Public && (ask.Role != auth.Ingest || len(ask.Datasets) != 1 || ask.Clearance != "") {
		return nil, config.Errorf("public", "anyone can read such a key, so it needs the role ingest, exactly one dataset and no clearance")
	}
	grant := auth.Grant{Name: ask.Name, Role: ask.Role, Datasets: ask.Datasets, Share: ask.Share, Public: ask.Public}
	grant.Expires = new(s.engine.Now().Add(lifetime.Duration).UTC().Truncate(time.Millisecond))
	if !ask.mayOutlast(issuer) {
		grant.TiedTo = issuer.Tie()
		if issuer.Expires != nil && issuer.Expires.Before(*grant.Expires) {
			grant.Expires = issuer.Expires
		}
	}
	if grant.Datasets == nil {
		grant.Datasets = issuer.Datasets
	}
	if !issuer.Covers(grant) {
		return nil, huma.Error403Forbidden("a token cannot give more datasets than it has")
	}
	for i, name := range ask.Datasets {
		if s.engine.Config().Dataset(name) == nil {
			return nil, config.Errorf(fmt.Sprintf("datasets[%d]", i), "there is no dataset %q; GET /v1/datasets lists them", name)
		}
	}
	grant.Clearance = ask.Clearance
	grant.Addresses, err = ask.networks()
	if err != nil {
		return nil, err
	}
	if grant.Addresses == nil {
		grant.Addresses = issuer.Addresses
	}
	if !issuer.Surrounds(grant) {
		return nil, huma.Error403Forbidden("a token cannot give more addresses than it has")
	}
	token, grant, err := s.tokens.Issue(grant, issuer.Name)
	return &reply[NewToken]{NewToken{token, grant}}, err
}

// mayOutlast reports whether the token may last longer than its issuer's access. A
// sign-in lasts hours, which is of no use to a program. But it must not be turned into
// lasting power to make tokens or to unmask, which would survive the user's leaving.
func (ask TokenRequest) mayOutlast(issuer auth.Grant) bool {
	return issuer.IsUser() && ask.Role != auth.Admin && ask.Clearance == ""
}

// defaultLifetime is long for a public key. It is no secret, so its end would
// protect nothing, and would stop the events of every page and installed app.
func (ask TokenRequest) defaultLifetime() string {
	if ask.Public {
		return "3650d"
	}
	return "90d"
}

// networks returns the allowed addresses as networks, or nil if the request gives none.
func (ask TokenRequest) networks() ([]string, error) {
	if ask.Clearance != "" && ask.Addresses == nil {
		return nil, config.Errorf("allowed_addresses", `a token that can unmask must be tied to its networks, such as ["10.1.2.0/24"]`)
	}
	var networks []string
	for i, text := range ask.Addresses {
		network, err := config.ParseNetwork(text)
		if err != nil {
			return nil, config.Errorf(fmt.Sprintf("allowed_addresses[%d]", i), "must be an address or a network, such as 10.1.2.3 or 10.1.2.0/24")
		}
		networks = append(networks, network.Masked().String())
	}
	return networks, nil
}

func (s *server) revokeToken(ctx context.Context, in *named) (*struct{}, error) {
	revoker := grantOf(ctx)
	n, err := s.tokens.Revoke(revoker.Name, func(g auth.Grant) bool {
		return (g.ID == in.Name || g.Name == in.Name) && revoker.Covers(g)
	})
	if err == nil && n == 0 {
		err = fmt.Errorf("token %q: %w", in.Name, engine.ErrNotFound)
	}
	return nil, err
}
