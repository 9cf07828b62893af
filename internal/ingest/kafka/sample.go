package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/message"
)

// sampleIdle ends a sample whose last offsets never come, as after compaction.
const sampleIdle = 10 * time.Second

// Sampled is how many of a topic's messages were looked at.
type Sampled struct {
	Read, Unreadable int
	NoSchema         int // of the unreadable: those whose schema is not known
	PassedOver       int // changes of the kinds that are not events
}

// Sample passes on the newest messages of each partition, about limit in all, or
// every message if limit is 0. It joins no group, commits nothing, and waits for
// no new message. An event is valid only during its call.
func Sample(ctx context.Context, d *config.Dataset, limit int, each func(decode.Node)) (n Sampled, err error) {
	source := d.Kafka
	options, mistake := ClientOptions(&source.Kafka)
	if mistake != nil {
		return n, mistake.Under("kafka")
	}
	// It reads uncommitted records too, so that an open transaction cannot hold it.
	client, err := kgo.NewClient(slices.Concat(options, []kgo.Opt{
		kgo.RetryTimeout(2 * time.Second), kgo.KeepControlRecords(), kgo.FetchMaxBytes(16 << 20),
	})...)
	if err != nil {
		return n, err
	}
	defer client.Close()
	schemas, err := newSchemaCache(d, client, slog.New(slog.DiscardHandler))
	if err != nil {
		return n, config.Errorf("kafka.schema_registry", "%v", err)
	}
	ends, err := seekNewest(ctx, client, source, limit)
	if err != nil {
		return n, fmt.Errorf("kafka: %w; check the brokers and the topic's name", err)
	}

	parser := schemas.known.NewParser(nil)
	for len(ends) > 0 {
		poll, cancel := context.WithTimeout(ctx, sampleIdle)
		fetches := client.PollFetches(poll)
		cancel()
		err := fetches.Err()
		if errors.Is(err, context.DeadlineExceeded) && n.Read > 0 {
			break
		}
		if err != nil {
			return n, fmt.Errorf("kafka: reading %s: %w", source.Subscription(), err)
		}
		for r := range fetches.RecordsAll() {
			at := place{r.Topic, r.Partition}
			end := ends[at]
			if r.Offset+1 >= end {
				delete(ends, at)
			}
			if r.Offset >= end || r.Attrs.IsControl() || r.Value == nil {
				continue
			}
			if err := schemas.learn(ctx, r.Topic, r.Partition, []decode.Record{{Data: r.Value, Line: r.Offset}}); err != nil {
				return n, err
			}
			n.count(schemas.known, parser, r.Value, each)
		}
	}
	return n, nil
}

func (n *Sampled) count(reader *message.Reader, parser decode.Parser, value []byte, each func(decode.Node)) {
	var event decode.Node
	record, reason := reader.Event(value)
	if reason == drop.None {
		event, reason = parser.Whole(record)
	}
	switch reason {
	case drop.None:
		n.Read++
		each(event)
	case drop.Tombstone, drop.OtherChange:
		n.PassedOver++
	case drop.UnknownSchema:
		n.NoSchema++
		fallthrough
	default:
		n.Unreadable++
	}
}

// place is one partition of one topic.
type place struct {
	topic     string
	partition int32
}

// seekNewest starts the client near the end of each partition that holds
// anything, and returns those ends.
func seekNewest(ctx context.Context, client *kgo.Client, source *config.KafkaSource, limit int) (map[place]int64, error) {
	topics, err := Topics(ctx, client, source)
	if err != nil {
		return nil, err
	}
	first, last, err := extents(ctx, client, topics)
	if err != nil {
		return nil, err
	}
	ends := map[place]int64{}
	for topic, position := range last {
		for partition, end := range position.Offsets {
			if end > first[topic].Offsets[partition] {
				ends[place{topic, partition}] = end
			}
		}
	}
	starts := map[string]map[int32]kgo.Offset{}
	for at, end := range ends {
		start := first[at.topic].Offsets[at.partition]
		if limit > 0 {
			share := (limit-1)/len(ends) + 1 // rounded up
			start = max(start, end-int64(share))
		}
		if starts[at.topic] == nil {
			starts[at.topic] = map[int32]kgo.Offset{}
		}
		starts[at.topic][at.partition] = kgo.NewOffset().At(start)
	}
	client.AddConsumePartitions(starts)
	return ends, nil
}

// LatestSchema returns the newest Avro schema of a topic's values, from the source's registry.
func LatestSchema(ctx context.Context, source *config.KafkaSource, topic string) (avro.Schema, error) {
	registry, err := newRegistry(source)
	if err != nil {
		return nil, config.Errorf("kafka.schema_registry", "%v", err)
	}
	schema, err := registry.latest(ctx, topic)
	if err != nil {
		return nil, fmt.Errorf("schema registry: subject %s: %w", subjectOf(topic), err)
	}
	if schema.Avro == nil {
		return nil, fmt.Errorf("the topic %s is empty, and its schema is not Avro; try again when it has messages", topic)
	}
	return schema.Avro, nil
}
