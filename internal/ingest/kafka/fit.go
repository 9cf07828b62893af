package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Fitted is a position that a topic still has.
type Fitted struct {
	Position          // in every partition
	End      Position // the high watermarks
	Losses   []Loss   // that moved it
}

// Fit fits a position to its topic as that now is. A partition that the position
// lacks starts at its oldest offset. A position with no Topic, such as a group's
// committed offsets, is taken to be in this one.
func Fit(ctx context.Context, client *kgo.Client, topic string, at Position) (Fitted, error) {
	start, end, err := Extent(ctx, client, topic)
	if err != nil {
		return Fitted{}, err
	}
	return fit(ctx, newEpochAsker(ctx, client), topic, at, start, end)
}

// FitAll does as [Fit] does for each of some topics, with few requests.
func FitAll(ctx context.Context, client *kgo.Client, topics []string, at Positions) (fitted, ends Positions, losses []Loss, err error) {
	starts, ends, err := extents(ctx, client, topics)
	if err != nil {
		return nil, nil, nil, err
	}
	fitted = Positions{}
	epochs := newEpochAsker(ctx, client)
	for _, topic := range topics {
		f, err := fit(ctx, epochs, topic, at[topic], starts[topic], ends[topic])
		if err != nil {
			return nil, nil, nil, err
		}
		fitted[topic] = f.Position
		losses = append(losses, f.Losses...)
	}
	return fitted, ends, losses, nil
}

func fit(ctx context.Context, epochs epochAsker, topic string, at, start, end Position) (Fitted, error) {
	if !end.covers(start) || !start.covers(end) {
		return Fitted{}, errChanged
	}
	f := Fitted{Position: at.Clone(), End: end}
	if replaced(at, end) {
		f.Position = Position{}.Clone()
		f.Losses = []Loss{{Cause: Replaced, Topic: topic}}
	}
	if f.Topic == "" || end.hasID() { // else the last real id is kept, to compare with the next
		f.Topic = end.Topic
	}
	for partition, first := range start.Offsets {
		if f.Offsets[partition] <= first { // the record that had the epoch is gone
			delete(f.Epochs, partition)
		}
	}
	epochEnds, err := epochs.ask(ctx, topic, f.Position, end)
	if err != nil {
		return Fitted{}, err
	}
	for partition, first := range start.Offsets {
		reached, known := f.Offsets[partition]
		if !known {
			f.Set(partition, first, -1)
			continue
		}
		epochEnd, answered := epochEnds[partition]
		switch {
		case answered && epochEnd.EndOffset < reached:
			f.move(epochEnd.loss(topic, f.Position, end))
		case !answered && end.Offsets[partition] < reached:
			// With an answer, the records are there, and only the high watermark lags.
			f.move(Loss{Cause: Shortened, Topic: topic, Partition: partition, Reached: reached, Resume: end.Offsets[partition], Epoch: -1})
		}
		if f.Offsets[partition] < first {
			f.move(Loss{Cause: Deleted, Topic: topic, Partition: partition, Reached: f.Offsets[partition], Resume: first, Epoch: -1})
		}
	}
	return f, nil
}

func (f *Fitted) move(l Loss) {
	f.Set(l.Partition, l.Resume, l.Epoch)
	f.Losses = append(f.Losses, l)
}

// replaced reports whether a topic is not the one that a position was in.
func replaced(at, end Position) bool {
	if at.Topic == "" || at.Topic == end.Topic {
		return false
	}
	if !at.SameTopic(end) {
		return true
	}
	// It has gained or lost its id, which leaves a topic's records in place. If it
	// is also shorter in every partition that was read, it was made again meanwhile.
	shorter := false
	for partition, offset := range at.Offsets {
		if offset == 0 {
			continue
		}
		if end.Offsets[partition] >= offset {
			return false
		}
		shorter = true
	}
	return shorter
}

// epochEnd is where a leader's log of some epoch ends.
type epochEnd kmsg.OffsetForLeaderEpochResponseTopicPartition

// loss returns what a position that lies past the epoch's end has lost.
func (e epochEnd) loss(topic string, at, end Position) Loss {
	cause := Truncated
	if at.epoch(e.Partition) == end.epoch(e.Partition) { // there has been no election
		cause = Shortened
	}
	return Loss{Cause: cause, Topic: topic, Partition: e.Partition, Reached: at.Offsets[e.Partition], Resume: e.EndOffset, Epoch: e.LeaderEpoch}
}

// epochAsker asks where epochs end. It asks only once whether the brokers can say.
type epochAsker struct {
	client   *kgo.Client
	versions func() (*kmsg.ApiVersionsResponse, error)
}

func newEpochAsker(ctx context.Context, client *kgo.Client) epochAsker {
	return epochAsker{client, sync.OnceValues(func() (*kmsg.ApiVersionsResponse, error) {
		ctx, cancel := context.WithTimeout(ctx, askWithin)
		defer cancel()
		return kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, client)
	})}
}

// ask asks where the position's epoch ends, in each partition that has had
// an election since or that ends too soon. It leaves out those whose leaders
// cannot say. It also takes from the position the epochs that these brokers
// cannot check at all, since a consumer that was given one would never start.
func (a epochAsker) ask(ctx context.Context, topic string, at, end Position) (map[int32]epochEnd, error) {
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()

	wanted := kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic}
	for partition, epoch := range at.Epochs {
		leaders := end.epoch(partition)
		if leaders < 0 {
			delete(at.Epochs, partition)
		} else if leaders != epoch || end.Offsets[partition] < at.Offsets[partition] {
			p := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
			p.Partition = partition
			p.LeaderEpoch = epoch
			p.CurrentLeaderEpoch = leaders // so that a deposed leader does not answer
			wanted.Partitions = append(wanted.Partitions, p)
		}
	}
	if len(at.Epochs) == 0 {
		return nil, nil
	}
	versions, err := a.versions()
	if err != nil {
		return nil, err
	}
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	// Before version 3, in Kafka 2.3, the request needs a broker's rights.
	if version, _ := kversion.FromApiVersionsResponse(versions).LookupMaxKeyVersion(request.Key()); version < 3 {
		clear(at.Epochs)
		return nil, nil
	}
	if len(wanted.Partitions) == 0 {
		return nil, nil
	}
	request.ReplicaID = -1 // a consumer
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{wanted}
	response, err := request.RequestWith(ctx, a.client)
	if err != nil {
		return nil, err
	}
	ends := map[int32]epochEnd{}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if refused := kerr.ErrorForCode(p.ErrorCode); refused != nil {
				err = errors.Join(err, fmt.Errorf("partition %d: %w", p.Partition, refused))
			} else if p.EndOffset >= 0 {
				ends[p.Partition] = epochEnd(p)
			}
		}
	}
	return ends, err
}
