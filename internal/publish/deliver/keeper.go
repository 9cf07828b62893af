package deliver

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// Cache is a sink whose copies expire.
type Cache interface {
	// Update stores and announces releases, and makes each of latest its metric's latest.
	Update(ctx context.Context, releases, latest []sink.Release) error
}

// Keeper keeps a cache warm. It skips any backlog older than the TTL, since
// those copies would have expired anyway.
type Keeper struct {
	Log     Log
	Cache   Cache
	TTL     time.Duration
	Metrics func() []string // those that are registered
	Now     func() time.Time
	Report  func(error)

	cursor   uint64                  // the last release written
	latest   map[string]sink.Release // by metric, so that a refresh need not read the log
	patience patience
}

// Run writes the releases after the given number as they are made, and rewrites
// each metric's latest three times in a TTL, until ctx ends.
func (k *Keeper) Run(ctx context.Context, after uint64) {
	k.cursor = after
	k.latest = map[string]sink.Release{}
	var refreshed time.Time
	for ctx.Err() == nil {
		newest, newer := k.Log.Newest()
		refresh := time.Since(refreshed) >= k.TTL/3
		err := k.step(ctx, k.Now().Add(-k.TTL))
		if err == nil && refresh {
			err = k.refresh(ctx)
		}
		if ctx.Err() == nil {
			k.Report(err)
		}
		if err != nil {
			refreshed = time.Time{} // the server may come back empty
			wait.For(ctx, retryEvery)
			continue
		}
		if refresh {
			refreshed = time.Now()
		}
		if k.cursor >= newest {
			wait.ForNews(ctx, newer, k.TTL/3-time.Since(refreshed))
		}
	}
}

// Drain writes the releases after the given number, once, until that fails or ctx ends.
func (k *Keeper) Drain(ctx context.Context, after uint64) error {
	k.cursor = after
	k.latest = map[string]sink.Release{}
	for newest, _ := k.Log.Newest(); k.cursor < newest; {
		if err := k.step(ctx, time.Time{}); err != nil {
			return err
		}
	}
	return nil
}

// step writes the next few releases that were made since a time.
func (k *Keeper) step(ctx context.Context, since time.Time) error {
	releases, last, err := k.Log.After(k.cursor, since)
	if err != nil {
		return err
	}
	if last-k.cursor > uint64(len(releases)) { // some were skipped, and any may be its metric's latest
		clear(k.latest)
	}
	// A load can release an old window after a newer one, so only the log knows which is the latest.
	var metrics []string
	for _, r := range releases {
		metrics = append(metrics, r.Metric)
		delete(k.latest, r.Metric)
	}
	slices.Sort(metrics)
	if err := k.update(ctx, releases, slices.Compact(metrics)); err != nil {
		return err
	}
	k.cursor = last
	return nil
}

// refresh rewrites the latest release of each metric that is registered.
func (k *Keeper) refresh(ctx context.Context) error {
	metrics := k.Metrics()
	maps.DeleteFunc(k.latest, func(name string, _ sink.Release) bool { return !slices.Contains(metrics, name) })
	return k.update(ctx, nil, metrics)
}

// update writes some releases, and the latest of some metrics.
func (k *Keeper) update(ctx context.Context, releases []sink.Release, metrics []string) error {
	var latest []sink.Release
	for _, name := range metrics {
		r, has := k.latest[name]
		if !has {
			var err error
			r, has, err = k.Log.Latest(name)
			if err != nil {
				return err
			}
		}
		if has {
			k.latest[name] = r
			latest = append(latest, r)
		}
	}
	size := values(releases...) + values(latest...)
	return k.patience.try(ctx, size, func(ctx context.Context) error { return k.Cache.Update(ctx, releases, latest) })
}
