// Package redis keeps short-lived, re-noised copies of releases in Redis.
//
// A window's rows stand at noisefloor:{metric}:{start in Unix seconds} and, for
// the newest, at noisefloor:{metric}:latest, each as {"rows": [...]}.
package redis

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// Channel gets a notice, with no values, of each release.
const Channel = "noisefloor:releases"

// askAgainAfter is how long no notice is sent once one is refused. The server logs each refusal.
const askAgainAfter = 10 * time.Minute

// Sink writes to one Redis, or to a cluster.
type Sink struct {
	// OnRefusal, if it is set, is called when the server starts to refuse notices,
	// because the user has no right to [Channel]. The keys are still written.
	OnRefusal func(error)

	client goredis.Cmdable
	ttl    time.Duration

	mu      sync.Mutex
	refused time.Time // zero while notices get through
}

// New returns a sink whose keys expire after ttl. Give the client
// ContextTimeoutEnabled, or it will ignore the deadlines of contexts.
func New(client goredis.Cmdable, ttl time.Duration) *Sink { return &Sink{client: client, ttl: ttl} }

// Write stores and announces releases. Pass them oldest first, since the last of
// each metric becomes its latest.
func (s *Sink) Write(ctx context.Context, releases []sink.Release) error {
	return s.Update(ctx, releases, releases)
}

// Refresh rewrites the latest key of each release's metric with new serving
// noise. Call it more often than the keys expire.
func (s *Sink) Refresh(ctx context.Context, releases []sink.Release) error {
	return s.Update(ctx, nil, releases)
}

// Update stores and announces releases, and makes each of latest its metric's
// latest. It is for releases that may be of older windows than earlier ones were.
func (s *Sink) Update(ctx context.Context, releases, latest []sink.Release) error {
	_, err := s.client.Pipelined(ctx, func(p goredis.Pipeliner) error {
		for _, r := range releases {
			if err := s.set(ctx, p, r, r.Start.Unix()); err != nil {
				return err
			}
		}
		for _, r := range latest {
			if err := s.set(ctx, p, r, "latest"); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Only now, since in a cluster a notice could overtake the keys that it tells of.
	return s.announce(ctx, releases)
}

// set queues one key. Each key draws its own serving noise.
func (s *Sink) set(ctx context.Context, p goredis.Pipeliner, r sink.Release, suffix any) error {
	value, err := json.Marshal(map[string][]sink.Row{"rows": r.Renoised()})
	if err != nil {
		return err
	}
	p.Set(ctx, fmt.Sprintf("noisefloor:%s:%v", r.Metric, suffix), value, s.ttl)
	return nil
}

// announce publishes a notice of each release, if the user may.
func (s *Sink) announce(ctx context.Context, releases []sink.Release) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(releases) == 0 || time.Since(s.refused) < askAgainAfter {
		return nil
	}
	// The first goes alone, so that a backlog is refused only once.
	err := s.publish(ctx, releases[:1])
	if err == nil {
		s.refused = time.Time{}
		err = s.publish(ctx, releases[1:])
	}
	if !goredis.HasErrorPrefix(err, "NOPERM") {
		return err
	}
	if s.refused.IsZero() && s.OnRefusal != nil {
		s.OnRefusal(err)
	}
	s.refused = time.Now()
	return nil
}

func (s *Sink) publish(ctx context.Context, releases []sink.Release) error {
	_, err := s.client.Pipelined(ctx, func(p goredis.Pipeliner) error {
		for _, r := range releases {
			status := r.Status
			if r.Total != nil && r.Total.Status == sink.Released { // there is a value to read, though every group may be hidden
				status = sink.Released
			}
			notice, err := json.Marshal(sink.Row{Metric: r.Metric, Start: r.Start.UTC(), End: r.End.UTC(), Status: status, Partial: r.Partial})
			if err != nil {
				return err
			}
			p.Publish(ctx, Channel, notice)
		}
		return nil
	})
	return err
}
