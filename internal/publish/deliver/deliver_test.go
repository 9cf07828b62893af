package deliver_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/publish/deliver"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// log has one release for each of its metrics, and gives them one at a time.
type log struct {
	metrics []string
	cursors map[string]uint64
}

func (l *log) Newest() (uint64, <-chan struct{}) { return uint64(len(l.metrics)), nil }

func (l *log) After(number uint64, _ time.Time) ([]sink.Release, uint64, error) {
	if number == uint64(len(l.metrics)) {
		return nil, number, nil
	}
	return []sink.Release{{Metric: l.metrics[number]}}, number + 1, nil
}

func (l *log) Latest(metric string) (sink.Release, bool, error) {
	return sink.Release{Metric: metric}, true, nil
}

func (l *log) Cursor(name string) (uint64, error) { return l.cursors[name], nil }

func (l *log) SetCursor(name string, number uint64) error {
	l.cursors[name] = number
	return nil
}

var errDown = errors.New("the sink is down")

// recorder is a sink that notes the metrics that it is given.
type recorder struct {
	failsAt            string
	written, refreshed []string
}

func (r *recorder) Write(_ context.Context, releases []sink.Release) error {
	for _, release := range releases {
		if release.Metric == r.failsAt {
			return errDown
		}
		r.written = append(r.written, release.Metric)
	}
	return nil
}

func (r *recorder) Update(ctx context.Context, releases, latest []sink.Release) error {
	for _, release := range latest {
		r.refreshed = append(r.refreshed, release.Metric)
	}
	return r.Write(ctx, releases)
}

func TestASinkThatFailedGoesOnFromWhereItStopped(t *testing.T) {
	l := &log{metrics: []string{"a", "b", "c"}, cursors: map[string]uint64{}}
	file := &recorder{failsAt: "b"}
	if err := deliver.ToWriter(l, "file", file).Drain(t.Context()); !errors.Is(err, errDown) {
		t.Fatalf("a sink that is down gave %v", err)
	}
	Equal(t, "before the failure", file.written, []string{"a"})

	file.failsAt = ""
	Check(t, deliver.ToWriter(l, "file", file).Drain(t.Context()))
	Equal(t, "after it", file.written, []string{"a", "b", "c"})
	Equal(t, "the cursors", l.cursors, map[string]uint64{"file": 3})
}

func TestACacheIsRefreshedForRegisteredMetricsOnly(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	cache := &recorder{}
	k := deliver.Keeper{
		Log:     &log{metrics: []string{"registered", "deleted"}},
		Cache:   cache,
		TTL:     time.Hour,
		Metrics: func() []string { return []string{"registered"} },
		Now:     new(Clock).Now,
		Report: func(err error) {
			Check(t, err)
			stop()
		},
	}
	k.Run(ctx, 1)
	Equal(t, "written", cache.written, []string{"deleted"})
	Equal(t, "refreshed", cache.refreshed, []string{"deleted", "registered"}) // one with its release, and one by the refresh
}

// slow is a sink that needs a minute for each write.
type slow struct{}

func (slow) Write(ctx context.Context, _ []sink.Release) error {
	wait.For(ctx, time.Minute)
	return ctx.Err()
}

func TestAWriteThatRunsOutOfTimeIsGivenMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // on a clock of its own
		feed := deliver.ToWriter(&log{metrics: []string{"a"}, cursors: map[string]uint64{}}, "slow", slow{})
		for _, limit := range []string{"10s", "20s", "40s"} {
			Contains(t, feed.Drain(t.Context()), "gave up after "+limit)
		}
		Check(t, feed.Drain(t.Context()))
	})
}
