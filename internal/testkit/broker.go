package testkit

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Broker is a Kafka cluster on loopback, with the topics orders, results, masked and audit.
type Broker struct {
	*kfake.Cluster
	T       testing.TB
	Options []kgo.Opt // of its clients
}

// NewBroker starts a broker, which is closed when the test ends.
func NewBroker(t testing.TB, options ...kfake.Opt) *Broker {
	b := &Broker{T: t, Cluster: Must(kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(3, "orders", "results", "masked", "audit"))...))}
	t.Cleanup(b.Close)
	return b
}

// Topic returns the settings for a topic, without their braces.
func (b *Broker) Topic(name string) string {
	return fmt.Sprintf("brokers: [%q], topic: %s", b.ListenAddrs()[0], name)
}

// Source returns the dataset's settings for reading orders.
func (b *Broker) Source(more string) string { return ", kafka: {" + b.Topic("orders") + more + "}" }

// Client returns a client that writes to orders.
func (b *Broker) Client(options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(b.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic("orders"))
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

// Await reads a topic from its start until it has at least n messages.
func (b *Broker) Await(topic string, n int) (messages []*kgo.Record) {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.T.Context(), 90*time.Second) // only to end a test that would hang
	defer cancel()
	for client := b.Client(kgo.ConsumeTopics(topic)); len(messages) < n; Check(b.T, ctx.Err()) {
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
