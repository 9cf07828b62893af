package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ops"
	"github.com/noisefloor-dp/noisefloor/internal/wait"
)

const (
	retryEvery = 500 * time.Millisecond
	lookEvery  = 5 * time.Second
)

var errChanged = errors.New("the topic's partitions have changed")

// Source feeds one dataset from its topic.
type Source struct {
	dataset *config.Dataset
	engine  *engine.Engine
	monitor *ops.Monitor
	log     *slog.Logger
	options []kgo.Opt
	admin   *kgo.Client
	decoder *Decoder

	mu      sync.Mutex
	read    Position                // all before it is in the engine
	moved   chan struct{}           // closed when read or reading changes
	reading context.Context         // of the consumer at work, or nil
	restart context.CancelCauseFunc // ends it
	awaited int                     // how many wait for the source, such as a window
}

// NewSource prepares a dataset's source. An error's path is under the kafka block.
func NewSource(d *config.Dataset, e *engine.Engine, monitor *ops.Monitor) (*Source, *config.Error) {
	s := &Source{dataset: d, engine: e, monitor: monitor, log: e.Log.With("dataset", d.Name), moved: make(chan struct{})}
	var mistake *config.Error
	if s.options, mistake = ClientOptions(&d.Kafka.Kafka); mistake != nil {
		return nil, mistake
	}
	opener, err := e.Opener(d.Name)
	if s.decoder, mistake = NewDecoder(d, opener, s.log); mistake != nil {
		return nil, mistake
	}
	if stored := e.Position(d.Name); stored != nil && err == nil {
		err = json.Unmarshal(stored, &s.read)
	}
	if err == nil {
		s.admin, err = NewAdmin(s.options)
	}
	if err != nil {
		return nil, config.Errorf("", "%v", err)
	}
	return s, nil
}

// Run reads until ctx ends. After any trouble it starts again from what the
// engine has taken, so nothing is skipped or taken twice.
func (s *Source) Run(ctx context.Context) {
	defer s.admin.Close()
	for ctx.Err() == nil {
		if err := s.session(ctx); ctx.Err() == nil && !errors.Is(err, errChanged) {
			s.monitor.SourceState(s.dataset.Name, err)
			wait.For(ctx, retryEvery)
		}
	}
}

func (s *Source) session(ctx context.Context) error {
	if err := s.align(ctx); err != nil {
		return err
	}
	ctx, restart := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer restart(nil)

	s.update(func() { s.reading, s.restart = ctx, restart })
	defer s.update(func() { s.reading = nil })
	watcher.Go(func() { // a broker that is down looks idle to the consumer
		for wait.For(ctx, lookEvery) {
			_, _ = s.reach(ctx) // it reports its own errors
		}
	})
	err := s.consume(ctx)
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

// align fits the position to the topic as it now is, and reports any offsets
// that are gone.
func (s *Source) align(ctx context.Context) error {
	start, end, err := Extent(ctx, s.admin, s.dataset.Kafka.Topic)
	if err != nil {
		return err
	}
	if !end.covers(start) {
		return errChanged
	}
	s.update(func() {
		if s.read.Topic != start.Topic {
			if s.read.Topic != "" {
				s.monitor.OffsetsLost(s.dataset.Name, 0, "the topic is not the one that was being read, so whatever that still held is lost; reading from the start")
			}
			s.read = Position{start.Topic, map[int32]int64{}}
		}
		for partition, first := range start.Offsets {
			at, known := s.read.Offsets[partition]
			switch last := end.Offsets[partition]; {
			case !known:
				at = first
			case at < first:
				s.monitor.OffsetsLost(s.dataset.Name, first-at, "offsets were deleted before they were read; those events are lost, and reading goes on from the oldest left", "partition", partition, "from", at, "to", first)
				at = first
			case at > last:
				s.monitor.OffsetsLost(s.dataset.Name, at-last, "the partition has lost offsets that were already read; reading goes on from its end", "partition", partition, "from", last, "to", at)
				at = last
			}
			s.read.Offsets[partition] = at
		}
	})
	s.monitor.SourceState(s.dataset.Name, nil)
	return nil
}

// reach returns the topic's high watermarks, and restarts the consumer if it is
// not reading all of those partitions.
func (s *Source) reach(ctx context.Context) (Position, error) {
	end, err := End(ctx, s.admin, s.dataset.Kafka.Topic)
	if ctx.Err() != nil {
		return end, ctx.Err()
	}
	if err != nil {
		s.monitor.SourceState(s.dataset.Name, err)
		return end, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reading != nil {
		s.monitor.SourceState(s.dataset.Name, nil)
		if !s.read.covers(end) {
			s.restart(errChanged)
		}
	}
	s.monitor.SourceLag(s.dataset.Name, s.read.Lag(end))
	return end, nil
}

// CatchUp notes how far the topic reaches, and returns once the engine has all
// of that. An idle partition is caught up at once. An open transaction holds it,
// because only committed records are read.
func (s *Source) CatchUp(ctx context.Context) error {
	end, err := s.reach(ctx)
	if err != nil {
		return err
	}
	s.update(func() { s.awaited++ })
	defer s.update(func() { s.awaited-- })

	var first context.Context
	for {
		s.mu.Lock()
		done, moved, reading := s.read.covers(end) && s.read.Lag(end) == 0, s.moved, s.reading
		s.mu.Unlock()
		switch {
		case done:
			return nil
		case first == nil:
			first = reading
		case reading != first: // the topic may have changed, and the target with it
			return errChanged
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Source) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.moved)
	s.moved = make(chan struct{})
}
