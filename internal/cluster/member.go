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
	// listEvery is how often the topics that fit a pattern are listed.
	listEvery = 5 * time.Second
)

var errOtherTopics = errors.New("other topics fit the pattern now")

// place is one partition of one topic.
type place struct {
	topic     string
	partition int32
}

// processor turns what a consumer group reads into what a transaction writes.
type processor interface {
	// topics returns those that it reads, in order.
	topics(ctx context.Context) ([]string, error)
	// process is given the records of some partitions, each in its order.
	process(ctx context.Context, control *controlReader, l limits, polled map[place][]*kgo.Record) (*transaction, error)
	// forget drops what it holds for a partition, which may no longer be what Kafka has.
	forget(partition int32)
	// pauses reports whether it reads nothing while the releaser is short of room.
	pauses() bool
}

// member runs one processor in its consumer group. What that writes
// commits with the offsets that it read, and only if this worker still has those partitions.
type member struct {
	*worker
	processor processor
	group, id string
	report    func(error)

	// These are set as each run starts.
	topics []string
	limits limits

	// mu guards the rest, since the client's callbacks run on goroutines of their own.
	mu      sync.Mutex
	moved   []int32 // assigned, revoked or lost since the last poll
	revoked bool
	losses  []kafka.Loss // that the releaser has yet to be told of
	cut     *kafka.Loss  // in one of its topics, if that is what ended the last run
}

// run works until something fails. The next run starts from what was committed.
func (m *member) run(ctx context.Context) error {
	tail, err := m.tail(ctx, m.control, 0)
	if err != nil {
		return err
	}
	defer tail.close()
	control := &controlReader{tail: tail, keys: m.keys}
	if err := control.catchUp(ctx); err != nil { // before joining, so that a misconfigured worker disturbs nobody
		return err
	}
	if m.topics, err = m.processor.topics(ctx); err != nil {
		return err
	}
	listed := time.Now()
	m.limits = m.askLimits(ctx)

	// The client outlasts ctx by leaveWithin, to finish its transaction and leave the group.
	clientCtx, stopClient := context.WithCancel(context.WithoutCancel(ctx))
	defer stopClient()
	leave := func() { time.AfterFunc(leaveWithin, stopClient) }
	defer context.AfterFunc(ctx, leave)()
	group, err := kgo.NewGroupTransactSession(m.groupOptions(clientCtx)...)
	if err != nil {
		return err
	}
	defer group.CloseAllowingRebalance()
	defer leave()

	short, cancel := m.withTimeout(ctx)
	defer cancel()
	if _, _, err := group.Client().ProducerID(short); err != nil { // this aborts what the last run left open
		return err
	}
	for ctx.Err() == nil {
		if err := m.step(ctx, clientCtx, group, control); err != nil {
			return err
		}
		m.report(nil)
		if time.Since(listed) >= listEvery {
			if err := m.checkTopics(ctx); err != nil {
				return err
			}
			listed = time.Now()
		}
	}
	return ctx.Err()
}

// checkTopics ends the run if the processor has other topics now. Workers need not
// agree at each moment, since the releaser lists them itself, and waits for them all.
func (m *member) checkTopics(ctx context.Context) error {
	topics, err := m.processor.topics(ctx)
	if err == nil && !slices.Equal(topics, m.topics) {
		return errOtherTopics
	}
	return err
}

func (m *member) groupOptions(clientCtx context.Context) []kgo.Opt {
	note := func(revoked bool) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			m.mu.Lock()
			defer m.mu.Unlock()
			for _, ofTopic := range partitions {
				m.moved = append(m.moved, ofTopic...)
			}
			m.revoked = m.revoked || revoked
		}
	}
	timeout := m.cluster.SessionTimeout.Duration
	return slices.Concat(m.producing(m.id, m.limits), kafka.Committed(), []kgo.Opt{
		kgo.WithContext(clientCtx), kgo.ClientID(m.Name),
		kgo.ConsumerGroup(m.group), kgo.ConsumeTopics(m.topics...),
		kgo.SessionTimeout(timeout), kgo.HeartbeatInterval(timeout / 10),
		kgo.BlockRebalanceOnPoll(), kgo.RebalanceTimeout(5 * time.Minute), // a poll may have to restore shards
		kgo.OnPartitionsAssigned(note(false)), kgo.OnPartitionsRevoked(note(true)), kgo.OnPartitionsLost(note(true)),
		kgo.AdjustFetchOffsetsFn(m.fitOffsets),
		kgo.FetchMaxWait(time.Second),
		kgo.MetadataMaxAge(10 * time.Second), // a window waits for any partition that has been added
	})
}

// step polls once, and commits what follows. clientCtx outlasts ctx a little,
// so that a worker that is stopped leaves no transaction open.
func (m *member) step(ctx, clientCtx context.Context, group *kgo.GroupTransactSession, control *controlReader) error {
	if control.claim.Paused && m.processor.pauses() {
		wait.For(ctx, gatherFor)
		return control.catchUp(ctx)
	}
	short, cancel := context.WithTimeout(ctx, time.Second) // so that an idle worker also lets go of what it has lost
	defer cancel()
	fetches := group.PollFetches(short)
	if err := kafka.Truncation(fetches); err != nil {
		return err
	}
	began := time.Now()
	polled := map[place][]*kgo.Record{}
	size := 0
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) > 0 {
			at := place{p.Topic, p.Partition}
			polled[at] = append(polled[at], p.Records...)
		}
		for _, r := range p.Records {
			size += len(r.Value)
		}
	})
	err := m.transact(ctx, clientCtx, group, control, polled)
	group.AllowRebalance()
	for _, failed := range fetches.Errors() {
		// The client joins again by itself, and says so through its callbacks.
		_, rejoins := errors.AsType[*kgo.ErrGroupSession](failed.Err)
		idle := errors.Is(failed.Err, short.Err())
		if err == nil && !rejoins && !idle {
			err = failed.Err
		}
	}
	if err == nil && size < trickle {
		wait.For(ctx, gatherFor-time.Since(began))
	}
	return err
}

// transact makes one transaction of a poll. Unless that commits, the processor
// forgets those partitions, since what it holds would be ahead of Kafka.
func (m *member) transact(ctx, clientCtx context.Context, group *kgo.GroupTransactSession, control *controlReader, polled map[place][]*kgo.Record) error {
	m.mu.Lock()
	moved := m.moved
	revoked := m.revoked
	losses := slices.Clone(m.losses)
	m.moved = nil
	m.revoked = false
	m.mu.Unlock()
	for _, partition := range moved {
		m.processor.forget(partition)
	}
	if revoked {
		// After a rebalance the client aborts the next transaction, whatever it
		// holds. An empty one spares the shards that stayed from being restored.
		_, err := m.end(clientCtx, group, nil, kgo.TryAbort)
		return err
	}
	// Whatever the releaser published before these records were written applies to them.
	if err := control.catchUp(ctx); err != nil || len(polled)+len(losses) == 0 {
		return err
	}
	committed := false
	t, err := m.processor.process(ctx, control, m.limits, polled)
	if err == nil {
		m.putLosses(t, losses)
		committed, err = m.end(clientCtx, group, t.records, kgo.TryCommit)
	}
	if !committed {
		for at := range polled {
			m.processor.forget(at.partition)
		}
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.losses = m.losses[len(losses):]
	return nil
}

// end makes one transaction. If that does not commit, the client goes back to the committed offsets.
func (m *member) end(ctx context.Context, group *kgo.GroupTransactSession, records []*kgo.Record, try kgo.TransactionEndTry) (committed bool, err error) {
	ctx, cancel := m.withTimeout(ctx)
	defer cancel()
	if err := group.Begin(); err != nil {
		return false, err
	}
	if err := produce(ctx, group.Client(), m.limits, records); err != nil {
		return false, err
	}
	// End waits for a heartbeat or a callback. If the group has dropped this
	// member, only the callback can come, and the poll holds that back.
	defer time.AfterFunc(time.Second, group.AllowRebalance).Stop()
	return group.End(ctx, try)
}
