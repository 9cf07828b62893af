package api

import (
	"context"
	"net/http"

	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/store/rotation"
)

func (s *server) keyRoutes() {
	route(s, operation("get-keys", http.MethodGet, "/v1/keys", "List the versions of the master key", admins...),
		func(ctx context.Context, _ *struct{}) (*reply[rotation.Status], error) {
			return s.keysAfter(ctx, func(string) error { return nil })
		})
	route(s, operation("rotate-keys", http.MethodPost, "/v1/keys/rotate", "Make a new version of the master key; data keys are rewrapped in the background", admins...),
		func(ctx context.Context, _ *struct{}) (*reply[rotation.Status], error) {
			return s.keysAfter(ctx, s.engine.Keys().Rotate)
		})
	route(s, operation("retire-keys", http.MethodPost, "/v1/keys/retire", "Destroy old versions of the master key", admins...),
		func(ctx context.Context, in *struct {
			Version int `query:"version" minimum:"0" doc:"By default, all but the current one"`
		},
		) (*reply[rotation.Status], error) {
			return s.keysAfter(ctx, func(by string) error { return s.engine.Keys().Retire(by, in.Version) })
		})
	route(s, operation("get-public-key", http.MethodGet, "/v1/datasets/{name}/public-key", "Get the Tink keyset to which Kafka messages can be encrypted", auth.Admin, auth.Ingest),
		func(ctx context.Context, in *named) (*document, error) {
			d, err := s.dataset(ctx, in.Name)
			if err != nil {
				return nil, err
			}
			opener, err := d.Opener()
			if err != nil {
				return nil, err
			}
			return &document{ContentType: "application/json", Body: opener.PublicKey()}, nil
		})
}

// keysAfter does an action in the token's name, and replies with the keys as that leaves them.
func (s *server) keysAfter(ctx context.Context, action func(by string) error) (*reply[rotation.Status], error) {
	if err := maySeeAll(ctx); err != nil {
		return nil, err
	}
	if err := action(grantOf(ctx).Name); err != nil {
		return nil, err
	}
	status, err := s.engine.Keys().Status()
	return &reply[rotation.Status]{status}, err
}
