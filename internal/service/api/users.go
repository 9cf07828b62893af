package api

import (
	"context"
	"net/http"

	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// ListedUser is a user, and how many browsers they are signed in with.
type ListedUser struct {
	auth.User
	Sessions int `json:"sessions"`
}

// Users is everyone who has come through the provider.
type Users struct {
	Users []ListedUser `json:"users"`
}

// userRoutes is for admins of the whole store, since a user may belong to any dataset.
func (s *server) userRoutes() {
	route(s, operation("list-users", http.MethodGet, "/v1/users", "List those who have signed in", admins...), s.listUsers)
	route(s, operation("end-sessions", http.MethodDelete, "/v1/users/{name}/sessions", "End a user's sessions and the tokens that are tied to them, and refuse the tokens that the provider has given them so far", admins...), s.endSessions)
	route(s, operation("resume-user", http.MethodPost, "/v1/users/{name}/resume", "Lift a user's suspension", admins...),
		func(ctx context.Context, in *named) (*struct{}, error) {
			if err := maySeeAll(ctx); err != nil {
				return nil, err
			}
			return nil, s.tokens.Users.Resume(in.Name, grantOf(ctx).Name)
		})
}

func (s *server) listUsers(ctx context.Context, _ *struct{}) (*reply[Users], error) {
	if err := maySeeAll(ctx); err != nil {
		return nil, err
	}
	var sessions map[string]int
	if s.signIn != nil {
		sessions = s.signIn.sessions.Counts()
	}
	out := Users{[]ListedUser{}}
	for _, user := range s.tokens.Users.List() {
		out.Users = append(out.Users, ListedUser{user, sessions[user.Name]})
	}
	return &reply[Users]{out}, nil
}

func (s *server) endSessions(ctx context.Context, in *named) (*struct{}, error) {
	if err := maySeeAll(ctx); err != nil {
		return nil, err
	}
	if s.signIn != nil {
		s.signIn.sessions.EndAll(in.Name)
	}
	return nil, s.tokens.Users.SignOut(in.Name, grantOf(ctx).Name)
}
