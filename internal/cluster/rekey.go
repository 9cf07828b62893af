package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
	"github.com/noisefloor-dp/noisefloor/window"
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
	metrics := make([]*metric.Metric, len(compiled.routes))
	for i, rt := range compiled.routes {
		metrics[i] = rt.metric
	}
	r.routing = compiled
	r.router = ingest.NewRouter(compiled.policy, metrics, r.Now).Sampling(r.drift)
	r.batch = r.router.NewBatch()
}

// shuffle is the rows of one transaction, on their way to their shards.
type shuffle struct {
	transaction
	writers map[label][]wire.Writer // for each shard
	ended   []string                // routes that the releaser no longer has
}

func (r *rekeyer) process(ctx context.Context, control *controlReader, _ limits, polled map[place][]*kgo.Record) (*transaction, error) {
	r.follow(control.routing)
	s := &shuffle{transaction: transaction{keyset: r.keys.current.Load()}, writers: map[label][]wire.Writer{}}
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
			for i, rt := range r.routing.routes {
				if err := r.shuffleRows(ctx, s, rt, &b.Selections[i]); err != nil {
					return nil, err
				}
			}
			in.Records += b.Records
			in.Dropped += b.Unused()
			drops.Merge(&b.Drops)
		}
		in.Stretches = append(in.Stretches, stretch{at.topic, at.partition, all[0].Offset, all[len(all)-1].Offset + 1})
	}
	r.flush(s)
	in.Drops = drops.Counts()
	in.Findings = r.drift.Findings(r.routing.policy)
	s.put(r.increments, 0, label{Kind: intakeKind}, encode(in)) // in one partition, so that they stay in order
	return &s.transaction, nil
}

// shuffleRows adds a route's rows to those of their shards, which keep their order.
func (r *rekeyer) shuffleRows(ctx context.Context, s *shuffle, rt route, selection *ingest.Selection) error {
	var scope window.Span
	var writers []wire.Writer
	var late int64
	for i, row := range selection.Rows {
		event := &r.batch.Events[row.Event]
		if !rt.span.Contains(event.Time) {
			if event.Time < rt.span.Start && r.isEarliest(rt) {
				late++
			}
			continue
		}
		if !scope.Contains(event.Time) {
			scope = rt.metric.Scopes.At(event.Time)
			l := label{Kind: rowsKind, Name: rt.name, Hour: engine.KeyHour(scope)}
			if err := r.ensureKey(ctx, s, l, scope); err != nil {
				return err
			}
			writers = r.writersFor(s, l)
		}
		if writers == nil {
			late++
			continue
		}
		// The token alone picks the shard, so all of a person's events meet one allowance.
		w := &writers[event.Person.Lo%uint64(len(writers))]
		w.Buf = r.batch.AppendRow(w.Buf, selection, i)
		w.Cut()
	}
	r.batch.Drops.AddMany(drop.Key{Reason: drop.Late, Metric: rt.metric.Name()}, late)
	return nil
}

// isEarliest reports whether no other route takes its metric's earlier events.
func (r *rekeyer) isEarliest(rt route) bool {
	return !slices.ContainsFunc(r.routing.routes, func(other route) bool {
		return other.span.Start < rt.span.Start && other.metric.Name() == rt.metric.Name()
	})
}

// ensureKey makes sure that the transaction has a scope's key, unless that scope has closed.
func (r *rekeyer) ensureKey(ctx context.Context, s *shuffle, l label, scope window.Span) (err error) {
	if s.keyset.settles(l.Name, l.Hour, scope.Start) || slices.Contains(s.ended, l.Name) {
		return nil
	}
	r.flush(s) // while their keys are at hand
	s.keyset, err = r.keys.refresh(ctx)
	if err != nil || s.keyset.settles(l.Name, l.Hour, scope.Start) {
		return err
	}
	if !slices.Contains(s.keyset.Routes, l.Name) {
		s.ended = append(s.ended, l.Name)
		return nil
	}
	return fmt.Errorf("the releaser has no keys past %s; check the clocks, and whether it waits for noisefloor recover", time.Unix(s.keyset.Until, 0).UTC().Format(time.RFC3339))
}

// writersFor returns nil if the label's key is gone.
func (r *rekeyer) writersFor(s *shuffle, l label) []wire.Writer {
	if s.writers[l] == nil && s.keyset.Hours[l.Hour] != nil {
		s.writers[l] = make([]wire.Writer, r.cluster.Shards)
		for shard := range s.writers[l] {
			s.writers[l][shard].Emit = func(rows []byte) { s.put(r.events, int32(shard), l, rows) }
		}
	}
	return s.writers[l]
}

func (r *rekeyer) flush(s *shuffle) {
	for _, writers := range s.writers {
		for i := range writers {
			writers[i].Flush()
		}
	}
	clear(s.writers)
}
