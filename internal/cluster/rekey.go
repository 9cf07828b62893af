package cluster

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
)

// rekeyer decodes and masks the source topics, and sends what each metric takes
// of an event to the shard of its person. The source's own keys are never read.
type rekeyer struct {
	*worker
	decoder *kafka.Decoder
	drift   *drift.Watch

	routing *routing // that the router is for
	router  *ingest.Router
	batch   *ingest.Batch
}

func (w *worker) newRekeyer() (*rekeyer, error) {
	opener, err := envelope.NewOpener(w.keys.current.Load().Token, w.dataset.Name)
	if err != nil {
		return nil, err
	}
	decoder, mistake := kafka.NewDecoder(w.dataset, w.adminClient, opener, w.Log)
	if mistake != nil {
		return nil, w.config.Locate(mistake.Under("datasets[%d].kafka", w.index))
	}
	return &rekeyer{worker: w, decoder: decoder, drift: drift.New(w.Now)}, nil
}

func (*rekeyer) forget(int32) {}
func (*rekeyer) pauses() bool { return true }

func (r *rekeyer) topics(ctx context.Context) ([]string, error) {
	return kafka.Topics(ctx, r.adminClient, r.dataset.Kafka)
}

// follow makes a new router if the policy or the metrics have changed.
func (r *rekeyer) follow(compiled *routing) {
	if compiled == r.routing {
		return
	}
	r.routing = compiled
	r.router = compiled.newRouter(r.Now).Sampling(r.drift)
	r.batch = r.router.NewBatch()
}

func (r *rekeyer) process(ctx context.Context, control *controlReader, _ limits, polled map[place][]*kgo.Record) (*transaction, error) {
	r.follow(control.routing)
	s := r.newShuffle(r.routing)
	in := intake{}
	var drops drop.Tally
	for at, all := range polled {
		for records := range slices.Chunk(all, kafka.RecordsPerBatch) {
			b := r.batch
			b.Reset()
			if err := r.decoder.Route(ctx, r.router, records, b); err != nil {
				return nil, err
			}
			if control.claim.Tripped {
				b.Drops.AddMany(drop.Key{Reason: drop.Stopped}, int64(len(b.Events)))
			}
			if err := s.add(ctx, b, nil, &b.Drops); err != nil {
				return nil, err
			}
			in.Records += b.Records
			in.Dropped += b.Unused()
			drops.Merge(&b.Drops)
		}
		in.Stretches = append(in.Stretches, stretch{at.topic, at.partition, all[0].Offset, all[len(all)-1].Offset + 1})
	}
	s.flush()
	in.Drops = drops.Counts()
	in.Findings = r.drift.Findings(r.routing.policy)
	s.put(r.increments, 0, label{Kind: intakeKind}, encode(in)) // in one partition, so that they stay in order
	return &s.transaction, nil
}
