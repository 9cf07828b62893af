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

// rekeyer decodes and masks the source topic, and sends what each metric takes
// of an event to the shard of its person. The source's own keys are never read.
type rekeyer struct {
	*worker
	decoder *kafka.Decoder
	drift   *drift.Watch

	orders *orders // that the router is for
	router *ingest.Router
	batch  *ingest.Batch
}

func (w *worker) newRekeyer() (*rekeyer, error) {
	opener, err := envelope.NewOpener(w.keys.current.Load().Token, w.dataset.Name)
	if err != nil {
		return nil, err
	}
	decoder, mistake := kafka.NewDecoder(w.dataset, w.asker, opener, w.Log)
	if mistake != nil {
		return nil, w.config.Locate(mistake.Under("datasets[%d].kafka", w.index))
	}
	return &rekeyer{worker: w, decoder: decoder, drift: drift.New(w.Now)}, nil
}

func (*rekeyer) forget(int32) {}
func (*rekeyer) pauses() bool { return true }

func (r *rekeyer) follow(o *orders) {
	if o == r.orders {
		return
	}
	metrics := make([]*metric.Metric, len(o.routes))
	for i, rt := range o.routes {
		metrics[i] = rt.metric
	}
	r.orders, r.router = o, ingest.NewRouter(o.policy, metrics, r.Now).Sampling(r.drift)
	r.batch = r.router.NewBatch()
}

// sorting is the rows of one transaction, on their way to their shards.
type sorting struct {
	transaction
	writers map[label][]wire.Writer // for each shard
	ended   []string                // routes that the releaser no longer has
}

func (r *rekeyer) take(ctx context.Context, f *follower, polled map[int32][]*kgo.Record) (*transaction, error) {
	r.follow(f.orders)
	s := &sorting{transaction: transaction{grant: r.keys.current.Load()}, writers: map[label][]wire.Writer{}}
	in := intake{Read: map[int32][2]int64{}}
	var drops drop.Tally
	for partition, all := range polled {
		for records := range slices.Chunk(all, kafka.RecordsPerBatch) {
			b := r.batch
			b.Reset()
			if err := r.decoder.Route(ctx, r.router, records, b); err != nil {
				return nil, err
			}
			if f.claim.Tripped {
				b.Drops.AddMany(drop.Key{Reason: drop.Stopped}, int64(len(b.Events)))
			}
			for i, rt := range r.orders.routes {
				if err := r.sort(ctx, s, rt, &b.Selections[i]); err != nil {
					return nil, err
				}
			}
			in.Records, in.Dropped = in.Records+b.Records, in.Dropped+b.Unused()
			drops.Merge(&b.Drops)
		}
		in.Read[partition] = [2]int64{all[0].Offset, all[len(all)-1].Offset + 1}
	}
	r.flush(s)
	in.Drops, in.Findings = drops.Counts(), r.drift.Findings(r.orders.policy)
	s.put(r.increments, 0, label{Kind: intakeKind}, encode(in)) // in one partition, so that they stay in order
	return &s.transaction, nil
}

// sort adds a route's rows to those of their shards, which keep their order.
func (r *rekeyer) sort(ctx context.Context, s *sorting, rt route, selection *ingest.Selection) error {
	var scope window.Span
	var writers []wire.Writer
	var late int64
	for i, row := range selection.Rows {
		event := &r.batch.Events[row.Event]
		if !rt.span.Contains(event.Time) {
			if event.Time < rt.span.Start && r.alone(rt) {
				late++
			}
			continue
		}
		if !scope.Contains(event.Time) {
			scope = rt.metric.Scopes.At(event.Time)
			l := label{Kind: rowsKind, Name: rt.name, Hour: engine.KeyHour(scope)}
			if err := r.settle(ctx, s, l, scope); err != nil {
				return err
			}
			writers = r.writersFor(s, l)
		}
		if writers == nil {
			late++
			continue
		}
		w := &writers[event.Person.Lo%uint64(len(writers))]
		w.Buf = r.batch.AppendRow(w.Buf, selection, i)
		w.Cut()
	}
	r.batch.Drops.AddMany(drop.Key{Reason: drop.Late, Metric: rt.metric.Name()}, late)
	return nil
}

// alone reports whether no other route takes its metric's earlier events.
func (r *rekeyer) alone(rt route) bool {
	return !slices.ContainsFunc(r.orders.routes, func(other route) bool {
		return other.span.Start < rt.span.Start && other.metric.Name() == rt.metric.Name()
	})
}

// settle makes sure that the transaction has a scope's key, unless that scope has closed.
func (r *rekeyer) settle(ctx context.Context, s *sorting, l label, scope window.Span) (err error) {
	if s.grant.settles(l.Name, l.Hour, scope.Start) || slices.Contains(s.ended, l.Name) {
		return nil
	}
	r.flush(s) // while their keys are at hand
	if s.grant, err = r.keys.refresh(ctx); err != nil || s.grant.settles(l.Name, l.Hour, scope.Start) {
		return err
	}
	if !slices.Contains(s.grant.Routes, l.Name) {
		s.ended = append(s.ended, l.Name)
		return nil
	}
	return fmt.Errorf("the releaser has no keys past %s; check the clocks, and whether it waits for noisefloor recover", time.Unix(s.grant.Until, 0).UTC().Format(time.RFC3339))
}

// writersFor returns nil if the label's key is gone.
func (r *rekeyer) writersFor(s *sorting, l label) []wire.Writer {
	if s.writers[l] == nil && s.grant.Hours[l.Hour] != nil {
		s.writers[l] = make([]wire.Writer, r.cluster.Shards)
		for shard := range s.writers[l] {
			s.writers[l][shard].Emit = func(rows []byte) { s.put(r.events, int32(shard), l, rows) }
		}
	}
	return s.writers[l]
}

func (r *rekeyer) flush(s *sorting) {
	for _, writers := range s.writers {
		for i := range writers {
			writers[i].Flush()
		}
	}
	clear(s.writers)
}
