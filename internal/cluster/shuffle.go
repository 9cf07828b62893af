package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/window"
)

// shuffle is the rows of one transaction, on their way to their shards. It is
// the only way in which an event reaches Kafka, from a topic or from a request.
type shuffle struct {
	transaction
	worker  *worker
	routing *routing
	writers map[label][]wire.Writer // for each shard
	ended   []string                // routes that the releaser no longer has
}

func (w *worker) newShuffle(r *routing) *shuffle {
	return &shuffle{transaction: transaction{keyset: w.keys.current.Load()}, worker: w, routing: r, writers: map[label][]wire.Writer{}}
}

// add takes a batch that the routing has made, and counts its late events in drops.
// openFrom may give, for some routes, a time before which they take no events.
func (s *shuffle) add(ctx context.Context, b *ingest.Batch, openFrom map[string]int64, drops *drop.Tally) error {
	for i, rt := range s.routing.routes {
		from, given := openFrom[rt.name]
		if !given {
			from = rt.span.Start
		}
		late, err := s.addRows(ctx, rt, b, &b.Selections[i], from)
		if err != nil {
			return err
		}
		drops.AddMany(drop.Key{Reason: drop.Late, Metric: rt.metric.Name()}, late)
	}
	return nil
}

// addRows adds a route's rows to those of their shards, which keep their order.
func (s *shuffle) addRows(ctx context.Context, rt route, b *ingest.Batch, selection *ingest.Selection, from int64) (late int64, _ error) {
	var scope window.Span
	var writers []wire.Writer
	for i, row := range selection.Rows {
		event := &b.Events[row.Event]
		if !rt.span.Contains(event.Time) {
			if event.Time < rt.span.Start && s.isEarliest(rt) {
				late++
			}
			continue
		}
		if event.Time < from {
			late++
			continue
		}
		if !scope.Contains(event.Time) {
			scope = rt.metric.Scopes.At(event.Time)
			l := label{Kind: rowsKind, Name: rt.name, Hour: engine.KeyHour(scope)}
			if err := s.ensureKey(ctx, l, scope); err != nil {
				return late, err
			}
			writers = s.writersFor(l)
		}
		if writers == nil {
			late++
			continue
		}
		w := &writers[sharded.Of(event.Person, len(writers))]
		w.Buf = b.AppendRow(w.Buf, selection, i)
		w.Cut()
	}
	return late, nil
}

// isEarliest reports whether no other route takes its metric's earlier events.
func (s *shuffle) isEarliest(rt route) bool {
	return !slices.ContainsFunc(s.routing.routes, func(other route) bool {
		return other.span.Start < rt.span.Start && other.metric.Name() == rt.metric.Name()
	})
}

// ensureKey makes sure that the transaction has a scope's key, unless that scope has closed.
func (s *shuffle) ensureKey(ctx context.Context, l label, scope window.Span) (err error) {
	if s.keyset.settles(l.Name, l.Hour, scope.Start) || slices.Contains(s.ended, l.Name) {
		return nil
	}
	s.flush() // while their keys are at hand
	s.keyset, err = s.worker.keys.refresh(ctx)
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
func (s *shuffle) writersFor(l label) []wire.Writer {
	if s.writers[l] == nil && s.keyset.Hours[l.Hour] != nil {
		s.writers[l] = make([]wire.Writer, s.worker.cluster.Shards)
		for shard := range s.writers[l] {
			s.writers[l][shard].Emit = func(rows []byte) { s.put(s.worker.events, int32(shard), l, rows) }
		}
	}
	return s.writers[l]
}

func (s *shuffle) flush() {
	for _, writers := range s.writers {
		for i := range writers {
			writers[i].Flush()
		}
	}
	clear(s.writers)
}
