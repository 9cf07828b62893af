package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

const (
	// A transaction costs several requests, so a trickle is gathered for this long.
	gatherFor = 100 * time.Millisecond
	trickle   = 256 << 10
	// leaveWithin is how long a worker that stops has to commit and leave its groups.
	leaveWithin = 3 * time.Second
)

// job turns what a consumer group reads into what a transaction writes.
type job interface {
	// take is given the records of some partitions, each in its order.
	take(ctx context.Context, f *follower, polled map[int32][]*kgo.Record) (*transaction, error)
	// forget drops what it holds for a partition, which may no longer be what Kafka has.
	forget(partition int32)
	// pauses reports whether it reads nothing while the releaser is short of room.
	pauses() bool
}

// session is one job's membership of its group. What a job writes commits with
// the offsets that it read, and only if this worker still has those partitions.
type session struct {
	*worker
	job              job
	group, topic, id string
	report           func(error)

	mu      sync.Mutex
	moved   []int32 // assigned, revoked or lost since the last poll
	revoked bool
	losses  []kafka.Loss // that the releaser has yet to be told of
	cut     *kafka.Loss  // in the topic, if that is what ended the last run
}

// run works until something fails. The next run starts from what was committed.
func (s *session) run(ctx context.Context) error {
	tail, err := s.tail(ctx, s.control, 0)
	if err != nil {
		return err
	}
	defer tail.client.Close()
	f := &follower{tail: tail, keys: s.keys}
	if err := f.catchUp(ctx); err != nil { // before joining, so that a misconfigured worker disturbs nobody
		return err
	}

	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	leave := func() { time.AfterFunc(leaveWithin, kill) }
	defer context.AfterFunc(ctx, leave)()
	group, err := kgo.NewGroupTransactSession(s.groupOptions(life)...)
	if err != nil {
		return err
	}
	defer group.CloseAllowingRebalance()
	defer leave()

	short, cancel := s.patience(ctx)
	defer cancel()
	if _, _, err := group.Client().ProducerID(short); err != nil { // this aborts what the last run left open
		return err
	}
	for ctx.Err() == nil {
		if err := s.step(ctx, life, group, f); err != nil {
			return err
		}
		s.report(nil)
	}
	return ctx.Err()
}

func (s *session) groupOptions(life context.Context) []kgo.Opt {
	note := func(revoked bool) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.moved, s.revoked = append(s.moved, partitions[s.topic]...), s.revoked || revoked
		}
	}
	timeout := s.cluster.SessionTimeout.Duration
	return slices.Concat(s.producing(s.id), kafka.Committed(), []kgo.Opt{
		kgo.WithContext(life), kgo.ClientID(s.Name),
		kgo.ConsumerGroup(s.group), kgo.ConsumeTopics(s.topic),
		kgo.SessionTimeout(timeout), kgo.HeartbeatInterval(timeout / 10),
		kgo.BlockRebalanceOnPoll(), kgo.RebalanceTimeout(5 * time.Minute), // a poll may have to restore shards
		kgo.OnPartitionsAssigned(note(false)), kgo.OnPartitionsRevoked(note(true)), kgo.OnPartitionsLost(note(true)),
		kgo.AdjustFetchOffsetsFn(s.fitOffsets),
		kgo.FetchMaxWait(time.Second),
		kgo.MetadataMaxAge(10 * time.Second), // a window waits for any partition that has been added
	})
}

// step polls once, and commits what follows. life outlasts ctx a little, so
// that a worker that is stopped leaves no transaction open.
func (s *session) step(ctx, life context.Context, group *kgo.GroupTransactSession, f *follower) error {
	if f.claim.Paused && s.job.pauses() {
		wait.For(ctx, gatherFor)
		return f.catchUp(ctx)
	}
	short, cancel := context.WithTimeout(ctx, time.Second) // so that an idle worker also lets go of what it has lost
	defer cancel()
	fetches := group.PollFetches(short)
	if err := kafka.Truncation(fetches); err != nil {
		return err
	}
	began, polled, size := time.Now(), map[int32][]*kgo.Record{}, 0
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) > 0 {
			polled[p.Partition] = append(polled[p.Partition], p.Records...)
		}
		for _, r := range p.Records {
			size += len(r.Value)
		}
	})
	err := s.process(ctx, life, group, f, polled)
	group.AllowRebalance()
	for _, failed := range fetches.Errors() {
		// The client joins again by itself, and says so through its callbacks.
		if _, rejoins := errors.AsType[*kgo.ErrGroupSession](failed.Err); err == nil && !rejoins && !errors.Is(failed.Err, short.Err()) {
			err = failed.Err
		}
	}
	if err == nil && size < trickle {
		wait.For(ctx, gatherFor-time.Since(began))
	}
	return err
}

func (s *session) process(ctx, life context.Context, group *kgo.GroupTransactSession, f *follower, polled map[int32][]*kgo.Record) error {
	s.mu.Lock()
	moved := s.moved
	revoked := s.revoked
	losses := slices.Clone(s.losses)
	s.moved, s.revoked = nil, false
	s.mu.Unlock()
	for _, partition := range moved {
		s.job.forget(partition)
	}
	if revoked {
		// After a rebalance the client aborts the next transaction, whatever it
		// holds. An empty one spares the shards that stayed from being restored.
		_, err := s.end(life, group, nil, kgo.TryAbort)
		return err
	}
	// Whatever was ordered before these records were written applies to them.
	if err := f.catchUp(ctx); err != nil || len(polled)+len(losses) == 0 {
		return err
	}
	committed := false
	t, err := s.job.take(ctx, f, polled)
	if err == nil {
		s.tellLosses(t, losses)
		committed, err = s.end(life, group, t.records, kgo.TryCommit)
	}
	if !committed {
		for partition := range polled {
			s.job.forget(partition)
		}
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.losses = s.losses[len(losses):]
	return nil
}

// end makes one transaction. If that does not commit, the client goes back to the committed offsets.
func (s *session) end(ctx context.Context, group *kgo.GroupTransactSession, records []*kgo.Record, try kgo.TransactionEndTry) (committed bool, err error) {
	ctx, cancel := s.patience(ctx)
	defer cancel()
	if err := group.Begin(); err != nil {
		return false, err
	}
	if err := produce(ctx, group.Client(), records); err != nil {
		return false, err
	}
	// End waits for a heartbeat or a callback. If the group has dropped this
	// member, only the callback can come, and the poll holds that back.
	defer time.AfterFunc(time.Second, group.AllowRebalance).Stop()
	return group.End(ctx, try)
}
