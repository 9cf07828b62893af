// Package deliver feeds sinks from the stored releases. Each sink follows them
// at its own pace, so one that is down or hangs never holds up a window.
//
// A sink's cursor moves only after its write has returned. So a crash can deliver
// a release twice, but never skips one, and never makes a new one.
package deliver

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/sink"
)

const (
	writeTimeout = 10 * time.Second
	retryEvery   = 500 * time.Millisecond
)

// Log is the stored releases, numbered in the order in which they were made.
type Log interface {
	Newest() (number uint64, newer <-chan struct{})
	After(number uint64, since time.Time) (releases []sink.Release, last uint64, err error)
	Latest(metric string) (latest sink.Release, ok bool, err error)
	Cursor(name string) (uint64, error)
	SetCursor(name string, number uint64) error
}

// Writer is a sink.
type Writer interface {
	Write(ctx context.Context, releases []sink.Release) error
}

// Follow gives a sink every release at least once, in order, until ctx ends. It
// keeps its place under the given name, and tells report how each try went.
func Follow(ctx context.Context, log Log, name string, w Writer, report func(error)) {
	for ctx.Err() == nil {
		// The channel is taken before the step, so a release that comes during it is not slept through.
		newest, newer := log.Newest()
		last, err := step(ctx, log, name, w)
		if ctx.Err() == nil {
			report(err)
		}
		if err != nil {
			wait.For(ctx, retryEvery)
		} else if last >= newest {
			wait.ForNews(ctx, newer, time.Hour)
		}
	}
}

// Drain gives a sink what it still lacks, until that fails or ctx ends.
func Drain(ctx context.Context, log Log, name string, w Writer) error {
	newest, _ := log.Newest()
	for {
		if last, err := step(ctx, log, name, w); err != nil || last >= newest {
			return err
		}
	}
}

// step gives a sink the next few releases, and returns the number that it has reached.
func step(ctx context.Context, log Log, name string, w Writer) (last uint64, err error) {
	cursor, err := log.Cursor(name)
	if err != nil {
		return 0, err
	}
	releases, last, err := log.After(cursor, time.Time{})
	if err != nil || len(releases) == 0 {
		return last, err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := w.Write(ctx, releases); err != nil {
		return 0, err
	}
	return last, log.SetCursor(name, last)
}

// Cache is a sink whose copies expire.
type Cache interface {
	Writer
	Refresh(ctx context.Context, latest []sink.Release) error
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

	cursor uint64                  // the last release written
	latest map[string]sink.Release // by metric, so that a refresh need not read the log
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
		err := k.step(ctx, refresh)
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

func (k *Keeper) step(ctx context.Context, refresh bool) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	releases, last, err := k.Log.After(k.cursor, k.Now().Add(-k.TTL))
	if err != nil {
		return err
	}
	if err := k.Cache.Write(ctx, releases); err != nil {
		return err
	}
	if last-k.cursor > uint64(len(releases)) { // some were skipped, and any may be its metric's latest
		clear(k.latest)
	}
	k.cursor = last
	for _, r := range releases {
		k.latest[r.Metric] = r
	}
	if !refresh {
		return nil
	}
	return k.refresh(ctx)
}

// refresh rewrites the latest release of each metric that is registered.
func (k *Keeper) refresh(ctx context.Context) error {
	metrics := k.Metrics()
	maps.DeleteFunc(k.latest, func(name string, _ sink.Release) bool { return !slices.Contains(metrics, name) })
	for _, name := range metrics {
		if _, known := k.latest[name]; known {
			continue
		}
		r, ok, err := k.Log.Latest(name)
		if err != nil {
			return err
		}
		if ok {
			k.latest[name] = r
		}
	}
	return k.Cache.Refresh(ctx, slices.Collect(maps.Values(k.latest)))
}
