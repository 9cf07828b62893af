package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
)

// consumer turns polls into batches.
type consumer struct {
	*Source
	at           Position
	router       *ingest.Router
	batch, spare *ingest.Batch
	adding       sync.WaitGroup
}

func (s *Source) consume(ctx context.Context) error {
	s.mu.Lock()
	at := s.read.Clone()
	s.mu.Unlock()
	client, err := NewConsumer(s.dataset.Kafka.Topic, at, s.options...)
	if err != nil {
		return err
	}
	defer client.Close()

	c := consumer{Source: s, at: at}
	defer c.adding.Wait()
	// The starting point is stored too, so that offsets lost from here on are noticed.
	err = c.take(ctx, nil)
	for err == nil {
		// All that is buffered is taken, so that the next fetch is under way meanwhile.
		fetches := client.PollFetches(ctx)
		if err := Truncation(fetches); err != nil {
			return err
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			for records := range slices.Chunk(p.Records, RecordsPerBatch) {
				if err == nil {
					err = cmp.Or(c.take(ctx, records), c.waitForRoom(ctx))
				}
			}
		})
		err = cmp.Or(err, fetches.Err())
	}
	return err
}

// take gives some records of one partition to the engine, all or none, and moves past them.
func (c *consumer) take(ctx context.Context, records []*kgo.Record) error {
	if err := c.prepare(); err != nil {
		return err
	}
	if err := c.decoder.Route(ctx, c.router, records, c.batch); err != nil {
		return err
	}
	if len(records) > 0 {
		c.at.Pass(records[len(records)-1])
	}
	stored, err := json.Marshal(c.at)
	if err != nil {
		return err
	}
	// The engine takes this batch while the next is parsed.
	batch := c.batch
	reached := c.at.Clone()
	c.adding.Wait()
	c.batch, c.spare = c.spare, batch
	c.adding.Go(func() {
		c.engine.Add(c.dataset.Name, batch, stored)
		c.monitor.Count(c.dataset.Name, batch)
		c.log.Debug("read from Kafka", "records", batch.Records)
		c.update(func() { c.read = reached })
	})
	return nil
}

// prepare empties the batch, and follows any change to the dataset's metrics.
func (c *consumer) prepare() error {
	router, err := c.engine.Router(c.dataset.Name)
	if err != nil {
		return err
	}
	if router != c.router {
		c.router, c.batch, c.spare = router, router.NewBatch(), router.NewBatch()
	}
	c.batch.Reset()
	return nil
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
