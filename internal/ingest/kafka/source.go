package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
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

var errChanged = errors.New("the topic or its partitions have changed")

// Source is the [ingest.LiveSource] for a dataset's topic.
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
	read    Position                // all before it has been through the pipeline
	aligned bool                    // read has been fitted to the topic, which is not known to have changed since
	seen    string                  // the Topic that the brokers gave then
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
	if from != nil {
		if err := json.Unmarshal(from, &s.read); err != nil {
			return nil, config.Errorf("", "%v", err)
		}
	}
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
		s.read.Set(loss.Partition, loss.Resume, loss.Epoch)
		s.aligned = false // at once, since other partitions may have been cut too
	})
	return errChanged
}

// align fits the position to the topic as it now is, and reports any offsets
// that are gone. No consumer is at work meanwhile.
func (s *Source) align(ctx context.Context) error {
	fitted, err := Fit(ctx, s.admin, s.dataset.Kafka.Topic, s.read)
	if err != nil {
		return err
	}
	for _, loss := range fitted.Losses {
		loss.Report(s.monitor, s.dataset.Name)
	}
	s.update(func() {
		s.read = fitted.Position
		s.seen = fitted.End.Topic
		s.aligned = true
	})
	s.monitor.SourceState(s.dataset.Name, nil)
	return nil
}

// reach returns the topic's high watermarks. It restarts the consumer if that is
// not reading all of those partitions, or if one has been cut below what was read.
// The consumer would notice a cut too, but perhaps only after a window had closed.
func (s *Source) reach(ctx context.Context) (Position, error) {
	s.mu.Lock()
	read := s.read.Clone()
	reading := s.reading
	s.mu.Unlock()

	end, err := End(ctx, s.admin, s.dataset.Kafka.Topic)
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
	case s.reading != nil && (end.Topic != s.seen || !s.read.covers(end)):
		// Even if the topic has only gained or lost its id, since a client keeps the first that it saw.
		s.aligned = false
		s.restart(errChanged)
	}
	return end, nil
}

// findCut returns nil unless a partition has been cut below a position.
func (s *Source) findCut(ctx context.Context, read, end Position) (*Loss, error) {
	topic := s.dataset.Kafka.Topic
	epochEnds, err := askEpochs(ctx, s.admin, topic, read, end)
	for partition, e := range epochEnds {
		if e.EndOffset < read.Offsets[partition] {
			return new(e.loss(topic, read, end)), nil
		}
	}
	return nil, err
}

// CatchUp notes how far the topic reaches, and returns once the pipeline has all
// of that. An idle partition is caught up at once. An open transaction holds it,
// because only committed records are read.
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
