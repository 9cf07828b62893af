// Package redis keeps short-lived, re-noised copies of releases in Redis.
//
// A window's rows stand at noisefloor:{metric}:{start in Unix seconds} and, for
// the newest, at noisefloor:{metric}:latest, each as {"rows": [...]}.
package redis

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// Channel gets a notice, with no values, of each release.
const Channel = "noisefloor:releases"

// Sink writes to one Redis.
type Sink struct {
	client goredis.Cmdable
	ttl    time.Duration
}

// New returns a sink whose keys expire after ttl. Give the client
// ContextTimeoutEnabled, or it will ignore the deadlines of contexts.
func New(client goredis.Cmdable, ttl time.Duration) *Sink { return &Sink{client, ttl} }

// Write stores and announces releases. Pass them oldest first, since the last of
// each metric becomes its latest.
func (s *Sink) Write(ctx context.Context, releases []sink.Release) error {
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
			for _, suffix := range []any{r.Start.Unix(), "latest"} {
				if err := s.set(ctx, p, r, suffix); err != nil {
					return err
				}
			}
			p.Publish(ctx, Channel, notice)
		}
		return nil
	})
	return err
}

// Refresh rewrites the latest key of each release's metric with new serving
// noise. Call it more often than the keys expire.
func (s *Sink) Refresh(ctx context.Context, releases []sink.Release) error {
	_, err := s.client.Pipelined(ctx, func(p goredis.Pipeliner) error {
		for _, r := range releases {
			if err := s.set(ctx, p, r, "latest"); err != nil {
				return err
			}
		}
		return nil
	})
	return err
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
