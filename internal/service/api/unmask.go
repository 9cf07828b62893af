package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

const unmask = "unmask"

// Masked is values of one field, as the mask fpe left them.
type Masked struct {
	Field  string         `json:"field"`
	Values []config.Label `json:"values" minItems:"1" maxItems:"10000"`
}

// Unmasked is the same values as they were.
type Unmasked struct {
	Values []*string `json:"values" doc:"null for one that the mask cannot have made"`
}

func (s *server) unmaskRoutes() {
	op := operation(unmask, http.MethodPost, "/v1/datasets/{name}/unmask", "Reverse the mask fpe", readers...)
	op.Description = "It needs a token with a clearance, and is audited. A token that unmasks in a burst, or from outside its addresses, is suspended."
	route(s, op, s.unmask)
}

func (s *server) unmask(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body Masked
},
) (*reply[Unmasked], error) {
	grant := grantOf(ctx)
	d, err := s.dataset(ctx, in.Name)
	if err != nil {
		return nil, err
	}
	policy := d.Policy()
	field, listed := policy.Dataset.Fields[in.Body.Field]
	if listed {
		recordOf(ctx).Fields = []string{in.Body.Field}
	}
	switch {
	case !s.isCleared(grant, field.Mask) && grant.IsUser():
		return nil, groupMayNot(grant, "has no clearance for every field that shares this one's domain, in every dataset")
	case !s.isCleared(grant, field.Mask):
		return nil, huma.Error403Forbidden("this needs a token whose clearance reaches every field that shares this one's domain, in every dataset; ask an admin for one")
	case field.Mask.Kind != config.MaskFPE:
		return nil, config.Errorf("field", "only a field with mask: fpe can be unmasked; name one as the configuration does")
	}
	limit := s.engine.Config().Limits.UnmaskPerMinute
	if !s.unmasks.allow(grant.ID, len(in.Body.Values), limit, s.engine.Now()) {
		return nil, s.suspend(grant, fmt.Sprintf("unmasking more than %d values in a minute", limit))
	}

	authority := "token " + grant.ID
	if grant.IsUser() {
		authority = "group " + grant.Group
	}
	// The record is on disk before anything is told.
	err = s.engine.Audit.Write(audit.Record{
		Principal: grant.Name,
		Action:    unmask,
		Dataset:   in.Name,
		Fields:    []string{in.Body.Field},
		Count:     int64(len(in.Body.Values)),
		Detail:    authority,
	})
	if err != nil {
		return nil, err
	}
	out := Unmasked{make([]*string, len(in.Body.Values))}
	for i, masked := range in.Body.Values {
		if plain, ok := policy.Unmask(field.Mask, string(masked)); ok {
			out.Values[i] = &plain
		}
	}
	return &reply[Unmasked]{out}, nil
}

// isCleared looks at the whole domain, since a value from one of its fields can
// be passed off as another's.
func (s *server) isCleared(grant auth.Grant, m config.Mask) bool {
	for _, d := range s.engine.Config().Datasets {
		for _, f := range d.Fields {
			sameDomain := f.Mask.Kind == config.MaskFPE && f.Mask.Domain == m.Domain
			if sameDomain && (!grant.Sees(d.Name) || !grant.Clearance.Clears(f.Class)) {
				return false
			}
		}
	}
	return grant.Clearance != ""
}

func (s *server) suspend(grant auth.Grant, why string) error {
	if grant.IsUser() {
		if err := s.tokens.Users.Suspend(grant.Name, why); err != nil {
			return err
		}
		return huma.Error403Forbidden("you are now suspended, for " + why + "; ask an admin to resume you")
	}
	if err := s.tokens.Suspend(grant.ID, why); err != nil {
		return err
	}
	return huma.Error403Forbidden("this token is now suspended, for " + why + "; ask an admin for a new one")
}

// unmaskLimiter holds when each token unmasked each of its values of the last minute.
type unmaskLimiter struct {
	mu    sync.Mutex
	times map[string][]time.Time
}

// allow counts a request's values, even if it is refused, and reports whether the token is within limit.
func (u *unmaskLimiter) allow(id string, values, limit int, now time.Time) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	recent := slices.DeleteFunc(u.times[id], func(t time.Time) bool { return now.Sub(t) >= time.Minute })
	u.times[id] = append(recent, slices.Repeat([]time.Time{now}, values)...)
	return len(u.times[id]) <= limit
}
