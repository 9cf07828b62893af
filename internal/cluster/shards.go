package cluster

import (
	"context"
	"crypto/rand"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// shard is one partition's people. As JSON it is the manifest, which commits with each change.
type shard struct {
	sharded.Shard
	Next     int64  `json:"next"`     // in the events topic
	Followed int64  `json:"followed"` // the number of its newest tables
	Link     string `json:"link"`     // the last that it sent
	// Pieces counts the records of each part that needs several, as one person's allowance can.
	Pieces map[string]int `json:"pieces,omitempty"`
}

// shardProcessor keeps the allowances of a worker's shards.
type shardProcessor struct {
	*worker
	held  map[int32]*shard
	batch ingest.Batch
}

func (p *shardProcessor) forget(partition int32) { delete(p.held, partition) }
func (*shardProcessor) pauses() bool             { return false }

func (p *shardProcessor) topics(context.Context) ([]string, error) { return []string{p.events}, nil }

func (p *shardProcessor) process(ctx context.Context, control *controlReader, l limits, polled map[place][]*kgo.Record) (*transaction, error) {
	metrics := map[string]*metric.Metric{}
	for _, rt := range control.routing.routes {
		metrics[rt.name] = rt.metric
	}
	t := &transaction{keyset: p.keys.current.Load()}
	for at, records := range polled {
		out := &shardWriter{shardProcessor: p, transaction: t, partition: at.partition, shard: p.held[at.partition], metrics: metrics}
		out.pieceSize = min(l.of(p.state), wantedLimit) / 2
		if err := out.take(ctx, control.routing, records); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// shardWriter writes one shard's part of a transaction.
type shardWriter struct {
	*shardProcessor
	*transaction
	partition int32
	pieceSize int // of a part in the changelog
	shard     *shard
	metrics   map[string]*metric.Metric // by route
	lost      []string                  // tables whose allowances could not be restored
	drops     drop.Tally
}

// take bounds a shard's new rows, and writes its increments, its changed
// allowances and its manifest. They commit together or not at all.
func (w *shardWriter) take(ctx context.Context, routing *routing, records []*kgo.Record) error {
	labels := make([]label, len(records))
	hasData := false
	for i, r := range records {
		if !r.Attrs.IsControl() {
			labels[i] = labelOf(r)
			hasData = true
		}
	}
	if !hasData {
		return nil
	}
	if w.shard == nil {
		if err := w.restore(ctx); err != nil {
			return err
		}
	}
	if err := w.needKeys(ctx, labels); err != nil {
		return err
	}

	s := w.shard
	for i, r := range records {
		if r.Offset < s.Next { // the topic or the group's offsets have gone back, which the releaser must see
			s.Link = rand.Text()
		}
		var next tables
		l := labels[i]
		switch {
		case l.Kind == rowsKind:
			w.add(routing, r, l)
		case l.Kind == tablesKind && w.keyset.decode(r, l, &next) && next.Number > s.Followed:
			s.Follow(next.Tables, w)
			s.Followed = next.Number
			if err := w.erase(ctx, next.Erasure); err != nil {
				return err
			}
		}
		s.Next = r.Offset + 1
	}
	// The checkpoint sends the increments, so the report comes after them in the chain.
	stateBytes := s.Checkpoint(w)
	w.send(label{Kind: reportKind}, encode(report{Followed: s.Followed, Bytes: stateBytes, Lost: w.lost}))
	w.put(w.state, w.partition, label{Kind: manifestKind}, encode(s))
	if counts := w.drops.Counts(); len(counts) > 0 {
		w.put(w.increments, w.partition, label{Kind: intakeKind}, encode(intake{Drops: counts}))
	}
	return nil
}

// erase takes the steps of an erasure, if there is one, that the shard has not taken.
func (w *shardWriter) erase(ctx context.Context, e *sharded.Erasure) (err error) {
	if e == nil || e.Recount == w.shard.Recounted {
		return nil
	}
	// The releaser gives out the list until this shard has answered.
	if w.keyset.Erasure != e.ID {
		w.keyset, err = w.keys.refresh(ctx)
	}
	if err != nil || w.keyset.Erasure != e.ID { // it ended long ago, and the topic is being read again
		return err
	}
	w.shard.Erase(*e, w.keyset.People.Of(int(w.partition), w.cluster.Shards), w.metrics, w)
	w.shard.Recount(*e, w)
	return nil
}

// needKeys fetches keys if any of the rows may be newer than those at hand. A
// key that is missing after that has been destroyed.
func (w *shardWriter) needKeys(ctx context.Context, labels []label) (err error) {
	for _, l := range labels {
		if l.Kind == rowsKind && w.metrics[l.Name] != nil && !w.keyset.settles(l.Name, l.Hour, (l.Hour+1)*3600-1) {
			w.keyset, err = w.keys.refresh(ctx)
			return err
		}
	}
	return nil
}

func (w *shardWriter) add(routing *routing, r *kgo.Record, l label) {
	m := w.metrics[l.Name]
	if m == nil || w.keyset.Hours[l.Hour] == nil { // its metric or its scope has ended
		return
	}
	rows := w.keyset.open(r, l)
	if rows == nil || w.batch.SetRows(m, rows, routing.policy.Tokeniser) != nil {
		w.drops.Add(drop.Key{Reason: drop.NotDecrypted, Metric: m.Name()}, drop.Place{Source: r.Topic, Line: r.Offset})
		return
	}
	w.drops.AddMany(drop.Key{Reason: drop.Repeated, Metric: m.Name()}, w.shard.LeaveOutRepeats(l.Name, &w.batch))
	late := w.shard.Add(l.Name, &w.batch)
	w.drops.AddMany(drop.Key{Reason: drop.Late, Metric: m.Name()}, late)
}

// send adds a link to the shard's chain.
func (w *shardWriter) send(l label, value []byte) {
	l.After = w.shard.Link
	l.Link = rand.Text()[:16]
	// A record whose key is gone is left out, and the chain must not wait for it.
	sent := w.put(w.increments, w.partition, l, value)
	if sent {
		w.shard.Link = l.Link
	}
}

func (w *shardWriter) Send(scope window.Span, in sharded.Increments) {
	if in.Step == sharded.Recounted { // it belongs to no scope
		w.send(label{Kind: recountedKind}, in.Part)
		return
	}
	w.send(label{Kind: incrementsKind, Name: in.Table, Hour: engine.KeyHour(scope), Step: in.Step}, in.Part)
}
