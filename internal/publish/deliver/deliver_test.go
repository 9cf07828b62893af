package deliver_test

import (
	"context"
	"errors"
	"testing"
	"time"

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

func (r *recorder) Refresh(_ context.Context, releases []sink.Release) error {
	for _, release := range releases {
		r.refreshed = append(r.refreshed, release.Metric)
	}
	return nil
}

func TestASinkThatFailedGoesOnFromWhereItStopped(t *testing.T) {
	l := &log{metrics: []string{"a", "b", "c"}, cursors: map[string]uint64{}}
	file := &recorder{failsAt: "b"}
	if err := deliver.Drain(t.Context(), l, "file", file); !errors.Is(err, errDown) {
		t.Fatalf("a sink that is down gave %v", err)
	}
	Equal(t, "before the failure", file.written, []string{"a"})

	file.failsAt = ""
	Check(t, deliver.Drain(t.Context(), l, "file", file))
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
	Equal(t, "refreshed", cache.refreshed, []string{"registered"})
}
