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
)

// sampleIdle ends a sample whose last offsets never come, as after compaction.
const sampleIdle = 10 * time.Second

// Sampled is how many of a topic's messages were looked at.
type Sampled struct {
	Read, Unreadable int
	NoSchema         int // of the unreadable: Avro whose schema is not known
}

// Sample passes on the newest messages of each partition, about limit in all, or
// every message if limit is 0. It joins no group, commits nothing, and waits for
// no new message. An event is valid only during its call.
func Sample(ctx context.Context, source *config.KafkaSource, limit int, each func(decode.Node)) (n Sampled, err error) {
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
	schemas, err := newSchemaCache(source, client, slog.New(slog.DiscardHandler))
	if err != nil {
		return n, config.Errorf("kafka.schema_registry", "%v", err)
	}
	ends, err := seekNewest(ctx, client, source.Topic, limit)
	if err != nil {
		return n, fmt.Errorf("kafka: %w; check the brokers and the topic's name", err)
	}

	parser := decode.NewMessageParser(nil, schemas.known)
	for len(ends) > 0 {
		poll, cancel := context.WithTimeout(ctx, sampleIdle)
		fetches := client.PollFetches(poll)
		cancel()
		err := fetches.Err()
		if errors.Is(err, context.DeadlineExceeded) && n.Read > 0 {
			break
		}
		if err != nil {
			return n, fmt.Errorf("kafka: reading %s: %w", source.Topic, err)
		}
		for r := range fetches.RecordsAll() {
			end := ends[r.Partition]
			if r.Offset+1 >= end {
				delete(ends, r.Partition)
			}
			if r.Offset >= end || r.Attrs.IsControl() || r.Value == nil {
				continue
			}
			if err := schemas.learn(ctx, r.Partition, []decode.Record{{Data: r.Value, Line: r.Offset}}); err != nil {
				return n, err
			}
			n.count(parser, r.Value, each)
		}
	}
	return n, nil
}

func (n *Sampled) count(parser decode.Parser, message []byte, each func(decode.Node)) {
	event, reason := parser.Whole(message)
	switch reason {
	case drop.None:
		n.Read++
		each(event)
	case drop.UnknownSchema:
		n.NoSchema++
		fallthrough
	default:
		n.Unreadable++
	}
}

// seekNewest starts the client near the end of each partition that holds
// anything, and returns those ends.
func seekNewest(ctx context.Context, client *kgo.Client, topic string, limit int) (map[int32]int64, error) {
	first, last, err := Extent(ctx, client, topic)
	if err != nil {
		return nil, err
	}
	for partition, end := range last.Offsets {
		if end <= first.Offsets[partition] {
			delete(last.Offsets, partition)
		}
	}
	starts := map[int32]kgo.Offset{}
	for partition, end := range last.Offsets {
		start := first.Offsets[partition]
		if limit > 0 {
			share := (limit-1)/len(last.Offsets) + 1 // rounded up
			start = max(start, end-int64(share))
		}
		starts[partition] = kgo.NewOffset().At(start)
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: starts})
	return last.Offsets, nil
}

// LatestSchema returns the newest schema of a topic's values, from the source's registry.
func LatestSchema(ctx context.Context, source *config.KafkaSource) (avro.Schema, error) {
	registry, err := newRegistry(source)
	if err != nil {
		return nil, config.Errorf("kafka.schema_registry", "%v", err)
	}
	schema, err := registry.latest(ctx)
	if err != nil {
		return nil, fmt.Errorf("schema registry: subject %s: %w", registry.subject, err)
	}
	return schema, nil
}
