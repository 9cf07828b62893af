package kafka

import (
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
	router  *ingest.Router
	worker  *ingest.Worker
	batch   *ingest.Batch
	records []decode.Record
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

	c := consumer{Source: s}
	// The starting point is stored too, so that offsets lost from here on are noticed.
	for fetches := kgo.Fetches(nil); ; fetches = client.PollRecords(ctx, recordsPerBatch) {
		if err := c.take(ctx, fetches, at); err != nil {
			return err
		}
		if err := fetches.Err(); err != nil {
			return err
		}
		c.waitForRoom(ctx)
	}
}

// take gives one poll to the engine, whole or not at all, and moves at past it.
func (c *consumer) take(ctx context.Context, fetches kgo.Fetches, at position) (err error) {
	if err := c.prepare(); err != nil {
		return err
	}
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		c.records = c.records[:0]
		for _, r := range p.Records {
			if !r.Attrs.IsControl() {
				c.records = append(c.records, decode.Record{Data: r.Value, Line: r.Offset})
			}
		}
		c.decrypt()
		for i := 0; i < len(c.records) && err == nil; i++ {
			err = c.registry.learn(ctx, c.records[i].Data)
		}
		if len(p.Records) > 0 {
			at.Offsets[p.Partition] = p.Records[len(p.Records)-1].Offset + 1
			c.worker.Route(fmt.Sprintf("%s/%d", p.Topic, p.Partition), c.records, c.batch)
		}
	})
	if err != nil {
		return err
	}
	stored, err := json.Marshal(at)
	if err != nil {
		return err
	}
	c.engine.Add(c.dataset.Name, c.batch, stored)
	c.monitor.Count(c.dataset.Name, c.batch)
	c.log.Debug("read from Kafka", "records", c.batch.Records)
	c.update(func() { maps.Copy(c.read.Offsets, at.Offsets) })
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
				if r, ok := &part[i], false; required || envelope.Is(r.Data) {
					if r.Data, ok = c.opener.Open(r.Data); !ok {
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
		c.router, c.batch = router, router.NewBatch()
		c.worker = router.NewWorker(decode.NewMessageParser(options.Paths, c.registry.schemas), decode.JSON, options.Decimal)
	}
	c.batch.Reset()
	return nil
}

// waitForRoom pauses while memory or disk is short. It reads on for a window
// that waits, since closing windows is what frees memory.
func (c *consumer) waitForRoom(ctx context.Context) {
	for c.monitor.Shortage() != nil {
		c.mu.Lock()
		awaited := c.awaited
		c.mu.Unlock()
		if awaited || !wait.For(ctx, 50*time.Millisecond) {
			return
		}
	}
}
