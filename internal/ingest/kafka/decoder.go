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

// ExportHeader is on every message that an export writes, and is the same in one that is delivered twice.
const ExportHeader = "noisefloor-id"

// RecordsPerBatch is how many records to give a [Decoder] at once.
const RecordsPerBatch = 4096

// mostHeld bounds the text of the events that wait to be routed. With its defaults
// written out, a message of Protobuf can be a thousand times its size.
const mostHeld = 8 << 20

// Decoder turns the records of a dataset's topics into batches. It is not safe for concurrent use.
type Decoder struct {
	dataset *config.Dataset
	schemas *schemaCache
	opener  *envelope.Opener

	router  *ingest.Router // that the worker is for
	worker  *ingest.Worker
	records []decode.Record
}

// NewDecoder returns a decoder, which asks admin how far the topics reach. An
// error's path is under the kafka block.
func NewDecoder(d *config.Dataset, admin *kgo.Client, opener *envelope.Opener, log *slog.Logger) (*Decoder, *config.Error) {
	schemas, err := newSchemaCache(d, admin, log)
	if err != nil {
		return nil, config.Errorf("schema_registry", "%v", err)
	}
	return &Decoder{dataset: d, schemas: schemas, opener: opener}, nil
}

// Route adds some records of one partition to a router's batch, all or none.
func (d *Decoder) Route(ctx context.Context, router *ingest.Router, records []*kgo.Record, b *ingest.Batch) error {
	if len(records) == 0 {
		return nil
	}
	topic := records[0].Topic
	partition := records[0].Partition
	d.unwrap(records, !d.dataset.Kafka.Names(topic))
	d.decrypt()
	if err := d.schemas.learn(ctx, topic, partition, d.records); err != nil {
		return err
	}
	if router != d.router {
		options := router.Options()
		parser := d.schemas.known.NewParser(options.Paths)
		d.worker = router.NewWorker(parser, decode.JSON, options.Decimal)
		d.router = router
	}
	source := fmt.Sprintf("%s/%d", topic, partition)
	for left := d.records; len(left) > 0; {
		left = d.routeSome(source, left, b)
	}
	return nil
}

// routeSome routes messages until their events come to mostHeld, and returns the rest.
func (d *Decoder) routeSome(source string, messages []decode.Record, b *ingest.Batch) (rest []decode.Record) {
	events := messages[:0] // each is written over a message that has been read
	rest = messages
	for held := 0; len(rest) > 0 && held < mostHeld; {
		r := rest[0]
		rest = rest[1:]
		if r.Fault == drop.None {
			r.Data, r.Fault = d.schemas.known.Event(r.Data)
		}
		if r.Fault.Routine() {
			b.Drops.Add(drop.Key{Reason: r.Fault}, drop.Place{Source: source, Line: r.Line})
			continue
		}
		events = append(events, r)
		held += len(r.Data)
	}
	d.worker.Route(source, events, b)
	clear(events)
	return rest
}

// unwrap takes the values of the records that are messages.
func (d *Decoder) unwrap(records []*kgo.Record, byPattern bool) {
	isExports := func(h kgo.RecordHeader) bool { return h.Key == ExportHeader }
	d.records = d.records[:0]
	for _, r := range records {
		switch {
		case r.Attrs.IsControl():
		case r.Value == nil:
			d.records = append(d.records, decode.Record{Line: r.Offset, Fault: drop.Tombstone})
		case byPattern && slices.ContainsFunc(r.Headers, isExports):
			// The configuration forgets an export that is removed, and its copies would count again.
			d.records = append(d.records, decode.Record{Line: r.Offset, Fault: drop.Exported})
		default:
			d.records = append(d.records, decode.Record{Data: r.Value, Line: r.Offset})
		}
	}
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
				if r.Fault != drop.None || !required && !envelope.Is(r.Data) {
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
