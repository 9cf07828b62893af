// Package kafka writes releases to a Kafka topic, one message for each row.
package kafka

import (
	"context"
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// Sink writes to one topic.
type Sink struct {
	client *kgo.Client
	topic  string
}

// New returns a sink that produces through client.
func New(client *kgo.Client, topic string) *Sink { return &Sink{client, topic} }

// Write returns once the brokers have every row. The client's own limit on a
// batch must be no more than the topic's max.message.bytes.
func (s *Sink) Write(ctx context.Context, releases []sink.Release) error {
	messages, err := Messages(s.topic, releases)
	if err != nil {
		return err
	}
	return s.client.ProduceSync(ctx, messages...).FirstErr()
}

// Messages returns a message for each row. They are keyed by metric, so each
// metric's stay in order. They hold the release itself, with no serving noise, so
// one that is delivered twice is the same both times.
func Messages(topic string, releases []sink.Release) ([]*kgo.Record, error) {
	var messages []*kgo.Record
	for _, r := range releases {
		for _, row := range r.Rows() {
			value, err := json.Marshal(row)
			if err != nil {
				return nil, err
			}
			messages = append(messages, &kgo.Record{Topic: topic, Key: []byte(r.Metric), Value: value})
		}
	}
	return messages, nil
}
