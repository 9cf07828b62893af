package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

const (
	retryEvery = 500 * time.Millisecond
	lookEvery  = 5 * time.Second
)

var errChanged = errors.New("the topics or their partitions have changed")

// Source is the [ingest.LiveSource] for a dataset's topics.
type Source struct {
	dataset *config.Dataset
	monitor *ops.Monitor
	log     *slog.Logger
	options []kgo.Opt
	admin   *kgo.Client
	decoder *Decoder

	// mu guards the rest. It is never held during a request or a stage. Only Feed
	// and its consumer write read; CatchUp looks at it from other goroutines.
	mu      sync.Mutex
	read    Positions               // all before it has been through the pipeline. Each position is replaced whole, never changed
	aligned bool                    // read has been fitted to the topics, which are not known to have changed since
	seen    Positions               // the topics that the brokers gave then, and the last that is known of their ends
	moved   chan struct{}           // closed when read or reading changes
	reading context.Context         // of the consumer at work, or nil
	restart context.CancelCauseFunc // ends it
	awaited int                     // how many wait for the source, such as a window
}

// NewSource prepares a dataset's source, to resume from the position of the last
// batch that was committed, or nil. An error's path is under the kafka block.
func NewSource(d *config.Dataset, from json.RawMessage, opener *envelope.Opener, monitor *ops.Monitor, log *slog.Logger) (*Source, *config.Error) {
	options, mistake := ClientOptions(&d.Kafka.Kafka)
	if mistake != nil {
		return nil, mistake
	}
	s := &Source{dataset: d, monitor: monitor, log: log.With("dataset", d.Name), options: options, moved: make(chan struct{})}
	read, err := parsePositions(from)
	if err != nil {
		return nil, config.Errorf("", "%v", err)
	}
	s.read = read
	admin, err := NewAdmin(options)
	if err != nil {
		return nil, config.Errorf("", "%v", err)
	}
	s.admin = admin
	s.decoder, mistake = NewDecoder(d, admin, opener, s.log)
	if mistake != nil {
		admin.Close()
		return nil, mistake
	}
	return s, nil
}

// Feed reads until ctx ends, and may be called only once. After any trouble it
// starts again from what the pipeline has taken, so nothing is skipped or taken twice.
func (s *Source) Feed(ctx context.Context, to ingest.Pipeline) error {
	defer s.admin.Close()
	for ctx.Err() == nil {
		err := s.readUntilTrouble(ctx, to)
		if ctx.Err() == nil && !errors.Is(err, errChanged) {
			s.monitor.SourceState(s.dataset.Name, err)
			wait.For(ctx, retryEvery)
		}
	}
	return ctx.Err()
}

// readUntilTrouble runs one consumer. It returns errChanged if the next can start at once.
func (s *Source) readUntilTrouble(ctx context.Context, to ingest.Pipeline) error {
	if err := s.align(ctx); err != nil {
		return err
	}
	service := ctx
	ctx, restart := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer restart(nil)

	s.update(func() {
		s.reading = ctx
		s.restart = restart
	})
	defer s.update(func() {
		s.reading = nil
		if service.Err() == nil { // whatever went wrong may have been a change to the topic
			s.aligned = false
		}
	})
	watcher.Go(func() { // a broker that is down looks idle to the consumer
		for wait.For(ctx, lookEvery) {
			_, _ = s.reach(ctx) // it reports its own errors
		}
	})
	err := s.consume(ctx, to)
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	loss, found := AsLoss(err)
	if !found {
		return err
	}
	loss.Report(s.monitor, s.dataset.Name)
	s.update(func() {
		moved := s.read[loss.Topic].Clone()
		moved.Set(loss.Partition, loss.Resume, loss.Epoch)
		s.read[loss.Topic] = moved
		s.aligned = false // at once, since other partitions may have been cut too
	})
	return errChanged
}

// align fits the positions to the topics as they now are, and reports any offsets
// that are gone. No consumer is at work meanwhile.
func (s *Source) align(ctx context.Context) error {
	topics, err := Topics(ctx, s.admin, s.dataset.Kafka)
	if err != nil {
		return err
	}
	fitted, ends, losses, err := FitAll(ctx, s.admin, topics, s.read)
	if err != nil {
		return err
	}
	var before Positions
	s.update(func() {
		before = s.seen
		maps.Copy(s.read, fitted)
		s.seen = ends
		s.aligned = true
	})
	losses = append(losses, Removals(s.read, before, ends)...)
	for _, loss := range losses {
		loss.Report(s.monitor, s.dataset.Name)
	}
	LogTopics(s.log, s.dataset.Kafka, before, ends)
	s.monitor.SourceState(s.dataset.Name, nil)
	return nil
}

// reach returns the topics' high watermarks. It restarts the consumer if that is
// not reading just those partitions, or if one has been cut below what was read.
// The consumer would notice a cut too, but perhaps only after a window had closed.
func (s *Source) reach(ctx context.Context) (Positions, error) {
	s.mu.Lock()
	read := maps.Clone(s.read)
	reading := s.reading
	s.mu.Unlock()

	end, err := sourceEnds(ctx, s.admin, s.dataset.Kafka)
	var cut *Loss
	if err == nil && reading != nil && read.covers(end) {
		cut, err = s.findCut(ctx, read, end)
	}
	if ctx.Err() != nil {
		return end, ctx.Err()
	}
	if err != nil {
		s.monitor.SourceState(s.dataset.Name, err)
		return end, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.monitor.SourceLag(s.dataset.Name, s.read.Lag(end))
	if s.reading != nil {
		s.monitor.SourceState(s.dataset.Name, nil)
	}
	switch {
	case cut != nil && s.reading != reading:
		return end, errChanged // that consumer has ended, and the next is aligned before it starts
	case cut != nil:
		s.aligned = false
		s.restart(*cut)
	case s.reading != nil && (!end.sameTopics(s.seen) || !s.read.covers(end)):
		// Even if a topic has only gained or lost its id, since a client keeps the first that it saw.
		s.aligned = false
		s.restart(errChanged)
	case s.reading != nil:
		s.seen = end
	}
	return end, nil
}

// findCut returns nil unless a partition has been cut below a position.
func (s *Source) findCut(ctx context.Context, read, ends Positions) (*Loss, error) {
	epochs := newEpochAsker(ctx, s.admin)
	for topic, end := range ends {
		at := read[topic].Clone()
		epochEnds, err := epochs.ask(ctx, topic, at, end)
		for partition, e := range epochEnds {
			if e.EndOffset < at.Offsets[partition] {
				return new(e.loss(topic, at, end)), nil
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// CatchUp notes which topics there are and how far they reach, and returns once the
// pipeline has all of that. An idle partition is caught up at once. An open
// transaction holds it, because only committed records are read.
func (s *Source) CatchUp(ctx context.Context) error {
	end, err := s.reach(ctx)
	if err != nil {
		return err
	}
	s.update(func() { s.awaited++ })
	defer s.update(func() { s.awaited-- })

	var first context.Context // of the first consumer that was seen at work
	for {
		s.mu.Lock()
		done := s.aligned && s.read.covers(end) && s.read.Lag(end) == 0
		moved := s.moved
		reading := s.reading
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

// update makes a change under the lock, and wakes whoever waits in [Source.CatchUp].
func (s *Source) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.moved)
	s.moved = make(chan struct{})
}
