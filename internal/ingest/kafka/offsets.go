package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// What to ask the brokers for.
const (
	highWatermark = -1
	logStart      = -2
)

// askWithin bounds a question to the brokers.
const askWithin = 10 * time.Second

// End returns a topic's high watermarks.
func End(ctx context.Context, client *kgo.Client, topic string) (Position, error) {
	ends, err := look(ctx, client, []string{topic}, highWatermark)
	return ends[topic], err
}

// Extent returns where a topic's partitions start and end.
func Extent(ctx context.Context, client *kgo.Client, topic string) (start, end Position, err error) {
	starts, ends, err := extents(ctx, client, []string{topic})
	return starts[topic], ends[topic], err
}

func extents(ctx context.Context, client *kgo.Client, topics []string) (starts, ends Positions, err error) {
	starts, err = look(ctx, client, topics, logStart)
	if err != nil {
		return nil, nil, err
	}
	ends, err = look(ctx, client, topics, highWatermark)
	return starts, ends, err
}

// look asks the brokers where the partitions of topics start or end. It never uses
// cached metadata, which could miss a partition added a moment ago.
func look(ctx context.Context, client *kgo.Client, topics []string, which int64) (Positions, error) {
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()

	ask := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		ask.Topics = append(ask.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	metadata, err := ask.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}

	found := Positions{}
	list := kmsg.NewPtrListOffsetsRequest()
	for _, t := range metadata.Topics {
		if t.Topic == nil {
			continue
		}
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
			return nil, fmt.Errorf("topic %s: %w", *t.Topic, err)
		}
		position := Position{Topic: fmt.Sprintf("%s/%x", *t.Topic, t.TopicID)}.Clone()
		wanted := kmsg.ListOffsetsRequestTopic{Topic: *t.Topic}
		for _, p := range t.Partitions {
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition = p.Partition
			partition.Timestamp = which
			wanted.Partitions = append(wanted.Partitions, partition)
			if which == highWatermark && p.LeaderEpoch >= 0 {
				position.Epochs[p.Partition] = p.LeaderEpoch
			}
		}
		found[*t.Topic] = position
		list.Topics = append(list.Topics, wanted)
	}
	if len(found) != len(topics) {
		return nil, errors.New("the broker did not describe every topic")
	}
	return found, listOffsets(ctx, client, list, found)
}

// listOffsets fills in the offset of every partition that a request names.
func listOffsets(ctx context.Context, client *kgo.Client, list *kmsg.ListOffsetsRequest, into Positions) error {
	listed, err := list.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, t := range listed.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("topic %s, partition %d: %w", t.Topic, p.Partition, err)
			}
			if position, asked := into[t.Topic]; asked {
				position.Offsets[p.Partition] = p.Offset
			}
		}
	}
	for _, wanted := range list.Topics {
		if len(into[wanted.Topic].Offsets) != len(wanted.Partitions) {
			return errors.New("the brokers did not answer for every partition")
		}
	}
	return nil
}
