package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Stretch is the messages of some topics from one position up to another.
type Stretch struct{ Start, End Positions }

// StretchOf returns what topics hold now, from their first message stamped at or after
// one time up to the first at or after another. A zero time stands for their start, or their end.
func StretchOf(ctx context.Context, admin *kgo.Client, topics []string, from, to time.Time) (Stretch, error) {
	first, last, err := extents(ctx, admin, topics)
	if err != nil {
		return Stretch{}, err
	}
	at := func(t time.Time, otherwise Positions) (Positions, error) {
		if t.IsZero() {
			return otherwise, nil
		}
		found, err := look(ctx, admin, topics, max(t.UnixMilli(), 0))
		for topic, position := range found {
			for partition, offset := range position.Offsets {
				if end := last[topic].Offsets[partition]; offset < 0 || offset > end { // no message is that late
					position.Offsets[partition] = end
				}
			}
		}
		return found, err
	}
	start, startErr := at(from, first)
	end, endErr := at(to, last)
	return Stretch{start, end}, errors.Join(startErr, endErr)
}

// Holds reports whether an offset of a partition lies in the stretch.
func (s Stretch) Holds(topic string, partition int32, offset int64) bool {
	return s.Start[topic].Offsets[partition] <= offset && offset < s.End[topic].Offsets[partition]
}

// Len returns how many offsets the stretch has.
func (s Stretch) Len() int64 { return s.Start.Lag(s.End) }

// Read gives each the stretch's committed records, some of one partition at a time and
// in its order. It joins no group. It fails unless it has read all of them.
func (s Stretch) Read(ctx context.Context, options []kgo.Opt, each func([]*kgo.Record) error) error {
	from := Positions{}
	unread := map[place]bool{}
	for topic, end := range s.End {
		for partition := range end.Offsets {
			start := s.Start[topic].Offsets[partition]
			if !s.Holds(topic, partition, start) {
				continue
			}
			if _, known := from[topic]; !known {
				from[topic] = Position{}.Clone()
			}
			from[topic].Offsets[partition] = start
			unread[place{topic, partition}] = true
		}
	}
	if len(unread) == 0 {
		return nil
	}
	client, err := NewConsumer(from, options...)
	if err != nil {
		return err
	}
	defer client.Close()

	for len(unread) > 0 && err == nil {
		poll, cancel := context.WithTimeout(ctx, askWithin)
		fetches := client.PollRecords(poll, RecordsPerBatch)
		cancel()
		err = fetches.Err()
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			at := place{p.Topic, p.Partition}
			if err != nil || len(p.Records) == 0 || !unread[at] {
				return
			}
			end := s.End[p.Topic].Offsets[p.Partition]
			if p.Records[len(p.Records)-1].Offset+1 >= end {
				delete(unread, at)
				client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Partition}})
			}
			var inside []*kgo.Record
			for _, r := range p.Records {
				if r.Offset < end && !r.Attrs.IsControl() {
					inside = append(inside, r)
				}
			}
			err = each(inside)
		})
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the brokers stopped with %d partitions unfinished; a producer's transaction may be open, so try again or end the stretch sooner", len(unread))
	}
	return err
}
