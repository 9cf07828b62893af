package cluster

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

var errChanged = errors.New("an internal topic has changed, and is read again")

func (b *brokers) consumer(topic string, from kafka.Position) (*kgo.Client, error) {
	return kafka.NewConsumer(kafka.Positions{topic: from}, b.options...)
}

// tail reads one partition of a compacted topic, and keeps the newest record of each label.
type tail struct {
	*brokers
	topic     string
	partition int32
	newest    map[label]*kgo.Record

	start  kafka.Position
	next   int64
	client *kgo.Client
}

func (b *brokers) tail(ctx context.Context, topic string, partition int32) (*tail, error) {
	start, _, err := kafka.Extent(ctx, b.adminClient, topic)
	if err != nil {
		return nil, err
	}
	t := &tail{brokers: b, topic: topic, partition: partition, newest: map[label]*kgo.Record{}, start: start, next: start.Offsets[partition]}
	return t, t.connect()
}

// connect starts a consumer at the next offset, in place of any earlier one.
func (t *tail) connect() error {
	client, err := t.consumer(t.topic, kafka.Position{Offsets: map[int32]int64{t.partition: t.next}})
	if err != nil {
		return err
	}
	if t.client != nil {
		t.close()
	}
	t.client = client
	return nil
}

func (t *tail) close() { t.client.Close() }

// catchUp reads as far as the partition now reaches. A transaction that is open
// there holds it until that has committed or aborted.
func (t *tail) catchUp(ctx context.Context) error {
	target := int64(-1)
	for {
		// Each round asks again, since a broker that is down looks idle to the consumer.
		end, err := t.end(ctx)
		if err != nil {
			return err
		}
		reach := end.Offsets[t.partition]
		if target < 0 {
			target = reach
		}
		switch {
		case !t.start.SameTopic(end):
			return kafka.Loss{Cause: kafka.Replaced, Topic: t.topic}
		case reach < t.next:
			return kafka.Loss{Cause: kafka.Shortened, Topic: t.topic, Partition: t.partition, Reached: t.next, Resume: reach, Epoch: -1}
		case reach < target || end.Topic != t.start.Topic: // a client keeps the first id that it saw
			return errChanged
		}
		before := t.next
		if err := t.readTo(ctx, target); err != nil || t.next >= target {
			return err
		}
		// The brokers answer, and yet nothing comes. If it is the consumer that has fallen
		// silent, a worker would wait here for ever, and its group would go on without it.
		if t.next == before {
			if err := t.connect(); err != nil {
				return err
			}
		}
	}
}

// end asks how far the topic reaches. It tries several times, since a change of
// leader must not cost a worker its shards.
func (t *tail) end(ctx context.Context) (kafka.Position, error) {
	const retries = 5
	end, err := kafka.End(ctx, t.adminClient, t.topic)
	for range retries {
		if err == nil || !wait.For(ctx, retryEvery) {
			break
		}
		end, err = kafka.End(ctx, t.adminClient, t.topic)
	}
	return end, err
}

// readTo gives up, with no error, after some seconds.
func (t *tail) readTo(ctx context.Context, target int64) error {
	short, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for t.next < target && short.Err() == nil {
		fetches := t.client.PollFetches(short)
		if err := kafka.Truncation(fetches); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			t.next = r.Offset + 1
			if r.Attrs.IsControl() {
				continue
			}
			if r.Value == nil {
				delete(t.newest, labelOf(r))
			} else {
				// A copy, or it would keep its whole fetch in memory.
				t.newest[labelOf(r)] = &kgo.Record{Topic: r.Topic, Partition: r.Partition, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
			}
		}
		if err := fetches.Err(); err != nil && !errors.Is(err, short.Err()) {
			return err
		}
	}
	return ctx.Err()
}

// readAll returns the newest record of each label in a partition.
func (b *brokers) readAll(ctx context.Context, topic string, partition int32) (map[label]*kgo.Record, error) {
	t, err := b.tail(ctx, topic, partition)
	if err != nil {
		return nil, err
	}
	defer t.close()
	return t.newest, t.catchUp(ctx)
}
