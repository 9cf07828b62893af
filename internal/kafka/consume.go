package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/drop"
	"github.com/noisefloor-dp/noisefloor/internal/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/wait"
)

const recordsPerBatch = 4096

// consumer turns polls into batches.
type consumer struct {
	*Source
	at           position
	router       *ingest.Router
	worker       *ingest.Worker
	batch, spare *ingest.Batch
	adding       sync.WaitGroup
	records      []decode.Record
}

func (s *Source) consume(ctx context.Context) error {
	s.mu.Lock()
	at := position{s.read.Topic, maps.Clone(s.read.Offsets)}
	s.mu.Unlock()
	start := map[int32]kgo.Offset{}
	for partition, offset := range at.Offsets {
		start[partition] = kgo.NewOffset().At(offset)
	}
	client, err := kgo.NewClient(slices.Concat(s.options, []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.dataset.Kafka.Topic: start}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), // or lost offsets are skipped in silence
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // or a partition that ends in a transaction's marker is never caught up
		kgo.FetchMaxBytes(16 << 20),
	})...)
	if err != nil {
		return err
	}
	defer client.Close()

	c := consumer{Source: s, at: at}
	defer c.adding.Wait()
	// The starting point is stored too, so that offsets lost from here on are noticed.
	err = c.take(ctx, 0, nil)
	for err == nil {
		// All that is buffered is taken, so that the next fetch is under way meanwhile.
		fetches := client.PollFetches(ctx)
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			for records := range slices.Chunk(p.Records, recordsPerBatch) {
				if err == nil {
					err = cmp.Or(c.take(ctx, p.Partition, records), c.waitForRoom(ctx))
				}
			}
		})
		err = cmp.Or(err, fetches.Err())
	}
	return err
}

// take gives some records of one partition to the engine, all or none, and moves past them.
func (c *consumer) take(ctx context.Context, partition int32, records []*kgo.Record) error {
	if err := c.prepare(); err != nil {
		return err
	}
	for _, r := range records {
		if !r.Attrs.IsControl() {
			c.records = append(c.records, decode.Record{Data: r.Value, Line: r.Offset})
		}
	}
	c.decrypt()
	for _, r := range c.records {
		if err := c.registry.learn(ctx, r.Data); err != nil {
			return err
		}
	}
	if len(records) > 0 {
		c.at.Offsets[partition] = records[len(records)-1].Offset + 1
		c.worker.Route(fmt.Sprintf("%s/%d", c.dataset.Kafka.Topic, partition), c.records, c.batch)
	}
	stored, err := json.Marshal(c.at)
	if err != nil {
		return err
	}
	// The engine takes this batch while the next is parsed.
	batch, reached := c.batch, maps.Clone(c.at.Offsets)
	c.adding.Wait()
	c.batch, c.spare = c.spare, batch
	c.adding.Go(func() {
		c.engine.Add(c.dataset.Name, batch, stored)
		c.monitor.Count(c.dataset.Name, batch)
		c.log.Debug("read from Kafka", "records", batch.Records)
		c.update(func() { maps.Copy(c.read.Offsets, reached) })
	})
	return nil
}

// decrypt opens the records that are envelopes, on every core, since each takes
// hundreds of times as long as to parse it.
func (c *consumer) decrypt() {
	required := c.dataset.Kafka.Encrypted
	if !required && !slices.ContainsFunc(c.records, func(r decode.Record) bool { return envelope.Is(r.Data) }) {
		return
	}
	var openers sync.WaitGroup
	for part := range slices.Chunk(c.records, len(c.records)/runtime.GOMAXPROCS(0)+1) {
		openers.Go(func() {
			for i := range part {
				if r := &part[i]; required || envelope.Is(r.Data) {
					event, ok := c.opener.Open(r.Data)
					if r.Data = event; !ok {
						r.Fault = drop.NotDecrypted
					}
				}
			}
		})
	}
	openers.Wait()
}

// prepare empties the batch, and follows any change to the dataset's metrics.
func (c *consumer) prepare() error {
	router, err := c.engine.Router(c.dataset.Name)
	if err != nil {
		return err
	}
	if router != c.router {
		options := router.Options()
		c.router, c.batch, c.spare = router, router.NewBatch(), router.NewBatch()
		c.worker = router.NewWorker(decode.NewMessageParser(options.Paths, c.registry.schemas), decode.JSON, options.Decimal)
	}
	c.batch.Reset()
	c.records = c.records[:0]
	return nil
}

// waitForRoom pauses while memory or disk is short. It reads on for a window
// that waits, since closing windows is what frees memory.
func (c *consumer) waitForRoom(ctx context.Context) error {
	for c.monitor.Shortage() != nil {
		c.mu.Lock()
		awaited := c.awaited > 0
		c.mu.Unlock()
		if awaited || !wait.For(ctx, 50*time.Millisecond) {
			break
		}
	}
	return ctx.Err()
}
