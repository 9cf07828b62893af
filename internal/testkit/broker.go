package testkit

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Broker is a Kafka cluster with the topics orders, results, masked and audit.
type Broker struct {
	T         testing.TB
	Addresses []string
	Options   []kgo.Opt      // of its clients
	Close     func()         // nil for a real one
	fake      *kfake.Cluster // likewise
	prefix    string
}

// NewBroker starts kfake on loopback, until the test ends. If NOISEFLOOR_TEST_KAFKA
// names a broker, and the test needs none of kfake's options, it uses that one.
func NewBroker(t testing.TB, options ...kfake.Opt) *Broker {
	b, topics := &Broker{T: t}, []string{"orders", "results", "masked", "audit"}
	if given := os.Getenv("NOISEFLOOR_TEST_KAFKA"); given != "" && options == nil {
		b.Addresses, b.prefix = strings.Split(given, ","), fmt.Sprintf("test-%s-", strings.ToLower(rand.Text()[:8]))
		b.makeTopics(topics)
		return b
	}
	fake := Must(kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(3, topics...))...))
	b.Addresses, b.Close = fake.ListenAddrs(), fake.Close
	b.fake = fake
	t.Cleanup(b.Close)
	return b
}

// NewFakeBroker starts kfake even if a real broker is named, for a test that injects faults.
func NewFakeBroker(t testing.TB) *Broker { return NewBroker(t, kfake.NumBrokers(1)) }

// FreePort returns the option that keeps kfake at one address when it is started again.
func FreePort() kfake.Opt {
	_, port, _ := net.SplitHostPort(FreeAddress())
	return kfake.Ports(Must(strconv.Atoi(port)))
}

// Elect starts a new leader epoch in a partition of kfake.
func (b *Broker) Elect(topic string, partition int32) {
	Check(b.T, b.fake.MoveTopicPartition(topic, partition, 0))
}

// Cut elects a leader which says that the earlier epochs of a partition end at an
// offset. kfake cannot drop the records from there on, so they stand for the new leader's.
func (b *Broker) Cut(topic string, partition int32, offset int64) {
	last := b.fake.PartitionInfo(topic, partition).Epoch
	b.fake.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.KeepControl()
		request := r.(*kmsg.OffsetForLeaderEpochRequest)
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		for _, t := range request.Topics {
			answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic}
			for _, p := range t.Partitions {
				answer := kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: p.Partition, LeaderEpoch: p.LeaderEpoch, EndOffset: math.MaxInt64}
				if t.Topic == topic && p.Partition == partition && p.LeaderEpoch <= last {
					answer.EndOffset = offset
				}
				answers.Partitions = append(answers.Partitions, answer)
			}
			response.Topics = append(response.Topics, answers)
		}
		return response, nil, true
	})
	b.Elect(topic, partition)
}

// makeTopics makes the test's own topics on a shared broker, and at its end deletes all with their prefix.
func (b *Broker) makeTopics(topics []string) {
	admin := kadm.NewClient(b.Client())
	for _, topic := range topics {
		Must(admin.CreateTopic(b.T.Context(), 3, -1, nil, b.Name(topic)))
	}
	b.T.Cleanup(func() {
		ctx := context.WithoutCancel(b.T.Context())
		ours := slices.DeleteFunc(Must(admin.ListTopics(ctx)).Names(), func(name string) bool { return !strings.HasPrefix(name, b.prefix) })
		Must(admin.DeleteTopics(ctx, ours...))
	})
}

// Name returns what this test calls a topic, or a cluster, on the broker.
func (b *Broker) Name(name string) string { return b.prefix + name }

// Topic returns the settings for a topic, without their braces.
func (b *Broker) Topic(name string) string {
	return fmt.Sprintf("brokers: [%q], topic: %s", b.Addresses[0], b.Name(name))
}

// Source returns the dataset's settings for reading orders.
func (b *Broker) Source(more string) string { return ", kafka: {" + b.Topic("orders") + more + "}" }

// Client returns a client that writes to orders.
func (b *Broker) Client(options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(b.Addresses...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic(b.Name("orders")))
	client := Must(kgo.NewClient(append(options, b.Options...)...))
	b.T.Cleanup(client.Close)
	return client
}

// Messages returns a message for each line.
func Messages(partition int32, events ...string) (out []*kgo.Record) {
	for line := range strings.Lines(strings.Join(events, "")) {
		out = append(out, &kgo.Record{Partition: partition, Value: []byte(line)})
	}
	return out
}

// Produce writes lines to orders.
func (b *Broker) Produce(partition int32, events ...string) {
	b.T.Helper()
	Check(b.T, b.Client().ProduceSync(b.T.Context(), Messages(partition, events...)...).FirstErr())
}

// Begin writes lines to orders in a transaction, and returns what ends that.
func (b *Broker) Begin(events string) (end func(kgo.TransactionEndTry)) {
	producer := b.Client(kgo.TransactionalID(b.Name("producer")))
	Check(b.T, producer.BeginTransaction())
	Check(b.T, producer.ProduceSync(b.T.Context(), Messages(0, events)...).FirstErr())
	return func(how kgo.TransactionEndTry) { Check(b.T, producer.EndTransaction(b.T.Context(), how)) }
}

// Await reads a topic from its start until it has at least n messages.
func (b *Broker) Await(topic string, n int) (messages []*kgo.Record) {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.T.Context(), 90*time.Second) // only to end a test that would hang
	defer cancel()
	for client := b.Client(kgo.ConsumeTopics(b.Name(topic))); len(messages) < n; Check(b.T, ctx.Err()) {
		messages = append(messages, client.PollFetches(ctx).Records()...)
	}
	return messages
}

// Header returns the value of a message's header.
func Header(m *kgo.Record, key string) string {
	for _, h := range m.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}

// Create makes a topic of two partitions.
func (b *Broker) Create(topic string, settings map[string]*string) {
	Must(kadm.NewClient(b.Client()).CreateTopic(b.T.Context(), 2, -1, settings, b.Name(topic)))
}

// ProduceTo writes lines to the first partition of a topic.
func (b *Broker) ProduceTo(topic string, events ...string) {
	b.T.Helper()
	messages := Messages(0, events...)
	for _, m := range messages {
		m.Topic = b.Name(topic)
	}
	Check(b.T, b.Client().ProduceSync(b.T.Context(), messages...).FirstErr())
}

// ForbidLargerMessages has kfake refuse a new topic that sets its own max.message.bytes, as hosted brokers may.
func (b *Broker) ForbidLargerMessages() {
	b.fake.ControlKey(int16(kmsg.CreateTopics), func(r kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.KeepControl()
		topic := r.(*kmsg.CreateTopicsRequest).Topics[0]
		refusal := r.ResponseKind().(*kmsg.CreateTopicsResponse)
		refusal.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code}}
		setsLimit := func(c kmsg.CreateTopicsRequestTopicConfig) bool { return c.Name == "max.message.bytes" }
		return refusal, nil, slices.ContainsFunc(topic.Configs, setsLimit)
	})
}

// Compact leaves only the newest message of each key in kfake's compacted topics.
func (b *Broker) Compact() { b.fake.Compact() }

// StallCommit has kfake hold up the next commit whose transactional id contains some
// text. stalled is closed once that has come, and resume lets it go on.
func (b *Broker) StallCommit(id string) (stalled <-chan struct{}, resume func()) {
	came, resumed := make(chan struct{}), make(chan struct{})
	var isTaken atomic.Bool
	b.fake.ControlKey(int16(kmsg.EndTxn), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if strings.Contains(r.(*kmsg.EndTxnRequest).TransactionalID, id) && !isTaken.Swap(true) {
			close(came)
			b.fake.SleepControl(func() { <-resumed })
		}
		return nil, nil, false
	})
	resume = sync.OnceFunc(func() { close(resumed) })
	b.T.Cleanup(resume)
	return came, resume
}
