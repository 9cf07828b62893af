package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
)

// RecordsPerBatch is how many records to give a [Decoder] at once.
const RecordsPerBatch = 4096

// Decoder turns the records of a dataset's topic into batches. It is not safe for concurrent use.
type Decoder struct {
	dataset *config.Dataset
	schemas *schemaCache
	opener  *envelope.Opener

	router  *ingest.Router // that the worker is for
	worker  *ingest.Worker
	records []decode.Record
}

// NewDecoder returns a decoder, which asks admin how far the topic reaches. An
// error's path is under the kafka block.
func NewDecoder(d *config.Dataset, admin *kgo.Client, opener *envelope.Opener, log *slog.Logger) (*Decoder, *config.Error) {
	schemas, err := newSchemaCache(d.Kafka, admin, log)
	if err != nil {
		return nil, config.Errorf("schema_registry", "%v", err)
	}
	return &Decoder{dataset: d, schemas: schemas, opener: opener}, nil
}

// Route adds some records of one partition to a router's batch, all or none.
func (d *Decoder) Route(ctx context.Context, router *ingest.Router, records []*kgo.Record, b *ingest.Batch) error {
	d.records = d.records[:0]
	for _, r := range records {
		if !r.Attrs.IsControl() {
			d.records = append(d.records, decode.Record{Data: r.Value, Line: r.Offset})
		}
	}
	if len(d.records) == 0 {
		return nil
	}
	d.decrypt()
	if err := d.schemas.learn(ctx, records[0].Partition, d.records); err != nil {
		return err
	}
	if router != d.router {
		options := router.Options()
		parser := decode.NewMessageParser(options.Paths, d.schemas.known)
		d.worker = router.NewWorker(parser, decode.JSON, options.Decimal)
		d.router = router
	}
	d.worker.Route(fmt.Sprintf("%s/%d", records[0].Topic, records[0].Partition), d.records, b)
	return nil
}

// decrypt opens the records that are envelopes, on every core, since each takes
// hundreds of times as long as to parse it.
func (d *Decoder) decrypt() {
	required := d.dataset.Kafka.Encrypted
	if !required && !slices.ContainsFunc(d.records, func(r decode.Record) bool { return envelope.Is(r.Data) }) {
		return
	}
	var openers sync.WaitGroup
	for part := range slices.Chunk(d.records, len(d.records)/runtime.GOMAXPROCS(0)+1) {
		openers.Go(func() {
			for i := range part {
				r := &part[i]
				if !required && !envelope.Is(r.Data) {
					continue
				}
				event, opened := d.opener.Open(r.Data)
				r.Data = event
				if !opened {
					r.Fault = drop.NotDecrypted
				}
			}
		})
	}
	openers.Wait()
}
