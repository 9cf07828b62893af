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

// End returns a topic's high watermarks.
func End(ctx context.Context, client *kgo.Client, topic string) (Position, error) {
	return look(ctx, client, topic, highWatermark)
}

// Extent returns where a topic's partitions start and end.
func Extent(ctx context.Context, client *kgo.Client, topic string) (start, end Position, err error) {
	start, err = look(ctx, client, topic, logStart)
	if err != nil {
		return start, end, err
	}
	end, err = End(ctx, client, topic)
	return start, end, err
}

// look asks the brokers where a topic's partitions start or end. It never uses
// cached metadata, which could miss a partition added a moment ago.
func look(ctx context.Context, client *kgo.Client, topic string, which int64) (Position, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()

	ask := kmsg.NewPtrMetadataRequest()
	ask.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	metadata, err := ask.RequestWith(ctx, client)
	if err != nil {
		return Position{}, err
	}
	if len(metadata.Topics) != 1 {
		return Position{}, errors.New("the broker did not describe the topic")
	}
	if err := kerr.ErrorForCode(metadata.Topics[0].ErrorCode); err != nil {
		return Position{}, fmt.Errorf("topic %s: %w", topic, err)
	}

	wanted := kmsg.ListOffsetsRequestTopic{Topic: topic}
	for _, p := range metadata.Topics[0].Partitions {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition = p.Partition
		partition.Timestamp = which
		wanted.Partitions = append(wanted.Partitions, partition)
	}
	list := kmsg.NewPtrListOffsetsRequest()
	list.Topics = []kmsg.ListOffsetsRequestTopic{wanted}
	listed, err := list.RequestWith(ctx, client)
	if err != nil {
		return Position{}, err
	}

	found := Position{Topic: fmt.Sprintf("%s/%x", topic, metadata.Topics[0].TopicID)}.Clone()
	for _, p := range metadata.Topics[0].Partitions {
		if which == highWatermark && p.LeaderEpoch >= 0 {
			found.Epochs[p.Partition] = p.LeaderEpoch
		}
	}
	for _, t := range listed.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return Position{}, fmt.Errorf("partition %d: %w", p.Partition, err)
			}
			found.Offsets[p.Partition] = p.Offset
		}
	}
	if len(found.Offsets) != len(wanted.Partitions) {
		return Position{}, errors.New("the brokers did not answer for every partition")
	}
	return found, nil
}
