package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
)

// consumer turns polls into batches. It parses one batch while the pipeline
// takes the one before, so it has two, and swaps them.
type consumer struct {
	*Source
	to     ingest.Pipeline
	parsed Positions      // up to a batch ahead of Source.read
	stored positionWriter // the same

	router *ingest.Router // that the batches were made for
	batch  *ingest.Batch  // the next to be filled
	spare  *ingest.Batch  // the pipeline's, until taking is done
	taking sync.WaitGroup
}

// consume reads from the source's position until something fails. The pipeline
// has finished with every batch when it returns.
func (s *Source) consume(ctx context.Context, to ingest.Pipeline) error {
	s.mu.Lock()
	c := consumer{Source: s, to: to, parsed: maps.Clone(s.read), stored: positionWriter{}}
	from := Positions{}
	for topic := range s.seen {
		from[topic] = s.read[topic]
	}
	s.mu.Unlock()
	for topic, position := range c.parsed {
		if err := c.stored.set(topic, position); err != nil {
			return err
		}
	}
	client, err := NewConsumer(from, s.options...)
	if err != nil {
		return err
	}
	defer client.Close()

	defer c.taking.Wait()
	// The starting point is stored too, so that offsets lost from here on are noticed.
	if err := c.feed(ctx, nil); err != nil {
		return err
	}
	for {
		// All that is buffered is taken, so that the next fetch is under way meanwhile.
		if err := c.feedPoll(ctx, client.PollFetches(ctx)); err != nil {
			return err
		}
	}
}

// feedPoll feeds the records of one poll, and stops at the first error.
func (c *consumer) feedPoll(ctx context.Context, fetches kgo.Fetches) error {
	if err := Truncation(fetches); err != nil {
		return err
	}
	var err error
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if err == nil {
			err = c.feedPartition(ctx, p.Records)
		}
	})
	return cmp.Or(err, fetches.Err())
}

func (c *consumer) feedPartition(ctx context.Context, polled []*kgo.Record) error {
	for records := range slices.Chunk(polled, RecordsPerBatch) {
		failed := c.feed(ctx, records)
		stopped := c.waitForRoom(ctx)
		if err := cmp.Or(failed, stopped); err != nil {
			return err
		}
	}
	return nil
}

// feed gives some records of one partition to the pipeline, all or none, and moves past them.
func (c *consumer) feed(ctx context.Context, records []*kgo.Record) error {
	batch := c.emptyBatch()
	if err := c.decoder.Route(ctx, c.router, records, batch); err != nil {
		return err
	}
	moved := Positions{}
	if len(records) > 0 {
		last := records[len(records)-1]
		reached := c.parsed[last.Topic].Clone()
		reached.Pass(last)
		if err := c.stored.set(last.Topic, reached); err != nil {
			return err
		}
		c.parsed[last.Topic] = reached
		moved[last.Topic] = reached
	}
	batch.Position = c.stored.text()

	// Waiting for the batch before keeps the order, and frees the spare.
	c.taking.Wait()
	c.batch, c.spare = c.spare, c.batch
	c.taking.Go(func() {
		c.to.Take(batch)
		c.log.Debug("read from Kafka", "records", batch.Records)
		// Only now, since a window that waits for this position may close at once.
		c.update(func() { maps.Copy(c.read, moved) })
	})
	return nil
}

// emptyBatch returns the next batch to fill, and follows any change to the dataset's metrics.
func (c *consumer) emptyBatch() *ingest.Batch {
	if router := c.to.Router(); router != c.router {
		c.router = router
		c.batch = router.NewBatch()
		c.spare = router.NewBatch()
	}
	c.batch.Reset()
	return c.batch
}

// waitForRoom pauses while memory or disk is short. It reads on for a window
// that waits, since closing windows is what frees memory.
func (c *consumer) waitForRoom(ctx context.Context) error {
	for c.monitor.Shortage(c.dataset.Name) != nil {
		c.mu.Lock()
		awaited := c.awaited > 0
		c.mu.Unlock()
		if awaited || !wait.For(ctx, 50*time.Millisecond) {
			break
		}
	}
	return ctx.Err()
}
