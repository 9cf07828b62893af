// Package deliver feeds sinks from the stored releases. Each sink follows them
// at its own pace, so one that is down or hangs never holds up a window.
//
// A sink's cursor moves only after its write has returned. So a crash can deliver
// a release twice, but never skips one, and never makes a new one.
package deliver

import (
	"context"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/sink"
)

const (
	retryEvery   = 500 * time.Millisecond // at first
	retryAtLeast = 4 * time.Second
	// checkEvery is how soon an idle feed notices that its database has been emptied, or is down.
	checkEvery = time.Minute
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

// Feed gives one sink every release, in order. It is not safe for concurrent use.
type Feed struct {
	newest func() (number uint64, newer <-chan struct{})
	// step gives the sink the next few releases, and returns the number that it has reached.
	step func(context.Context) (last uint64, err error)
}

// ToWriter returns a feed that gives each release at least once. It keeps its place under a name.
func ToWriter(log Log, name string, w Writer) *Feed {
	var p patience
	step := func(ctx context.Context) (uint64, error) {
		cursor, err := log.Cursor(name)
		if err != nil {
			return 0, err
		}
		releases, last, err := log.After(cursor, time.Time{})
		if err != nil || len(releases) == 0 {
			return last, err
		}
		err = p.try(ctx, values(releases...), func(ctx context.Context) error { return w.Write(ctx, releases) })
		if err != nil {
			return 0, err
		}
		return last, log.SetCursor(name, last)
	}
	return &Feed{log.Newest, step}
}

// Follow gives the sink releases as they are made, until ctx ends. It tells report how each try went.
func (f *Feed) Follow(ctx context.Context, report func(error)) {
	pause := retryEvery
	for ctx.Err() == nil {
		// The channel is taken before the step, so a release that comes during it is not slept through.
		newest, newer := f.newest()
		last, err := f.step(ctx)
		if ctx.Err() == nil {
			report(err)
		}
		if err != nil {
			wait.For(ctx, pause)
			pause = min(2*pause, retryAtLeast)
			continue
		}
		pause = retryEvery
		if last >= newest {
			wait.ForNews(ctx, newer, checkEvery)
		}
	}
}

// Drain gives the sink what it still lacks, until that fails or ctx ends.
func (f *Feed) Drain(ctx context.Context) error {
	newest, _ := f.newest()
	for {
		if last, err := f.step(ctx); err != nil || last >= newest {
			return err
		}
	}
}
