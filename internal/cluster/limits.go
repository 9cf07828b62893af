package cluster

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

const (
	// wantedLimit is the max.message.bytes that the releaser asks for when it creates a topic.
	wantedLimit = 8 << 20
	// leastLimit is the lowest that will do. Rows and increments are cut into
	// records of a little over 256 KiB, and allowances into pieces to suit the limit.
	leastLimit = 512 << 10
)

// limits holds the max.message.bytes of the internal topics.
type limits map[string]int

// askLimits is called for each new producer. A write that the brokers refuse ends
// its producer, so the next follows a limit that has changed.
func (b *brokers) askLimits(ctx context.Context) limits {
	return kafka.Limits(ctx, b.adminClient, b.control, b.events, b.state, b.increments)
}

// of returns a topic's limit. One that the brokers have not told is taken to be
// the least, since the releaser has checked that it is no lower.
func (l limits) of(topic string) int {
	limit, told := l[topic]
	if !told {
		return leastLimit
	}
	return max(limit, 512) // the client takes no less
}

// check refuses a transaction that has a record which its topic would not take.
// No record can be left out of one, so it waits until the limit is raised.
func (l limits) check(records []*kgo.Record) error {
	for _, r := range records {
		if size := kafka.BatchSize(r); size > l.of(r.Topic) {
			return fmt.Errorf("topic %s: a %s record of %d bytes is over its max.message.bytes, which is %d or may not be described; raise that to %d",
				r.Topic, labelOf(r).Kind, size, l.of(r.Topic), max(wantedLimit, 2*size))
		}
	}
	return nil
}
