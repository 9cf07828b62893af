package cluster

import (
	"context"
	"crypto/rand"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// shard is one partition's people. As JSON it is the manifest, which commits with each change.
type shard struct {
	engine.Shard
	Next     int64  `json:"next"`     // in the events topic
	Followed int64  `json:"followed"` // the number of its newest tables
	Link     string `json:"link"`     // the last that it sent
	// Pieces counts the records of each part that needs several, as one person's allowance can.
	Pieces map[string]int `json:"pieces,omitempty"`
}

// holder keeps the allowances of a worker's shards.
type holder struct {
	*worker
	held  map[int32]*shard
	batch ingest.Batch
}

func (h *holder) forget(partition int32) { delete(h.held, partition) }
func (*holder) pauses() bool             { return false }

func (h *holder) take(ctx context.Context, f *follower, polled map[int32][]*kgo.Record) (*transaction, error) {
	metrics := map[string]*metric.Metric{}
	for _, rt := range f.orders.routes {
		metrics[rt.name] = rt.metric
	}
	t := &transaction{grant: h.keys.current.Load()}
	for partition, records := range polled {
		out := &output{holder: h, transaction: t, partition: partition, shard: h.held[partition], metrics: metrics}
		if err := out.take(ctx, f.orders, records); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// output is one shard's part of a transaction.
type output struct {
	*holder
	*transaction
	partition int32
	shard     *shard
	metrics   map[string]*metric.Metric // by route
	lost      []string
	drops     drop.Tally
}

func (o *output) take(ctx context.Context, orders *orders, records []*kgo.Record) error {
	labels, needed := make([]label, len(records)), false
	for i, r := range records {
		if !r.Attrs.IsControl() {
			labels[i], needed = labelOf(r), true
		}
	}
	if !needed {
		return nil
	}
	if o.shard == nil {
		if err := o.restore(ctx); err != nil {
			return err
		}
	}
	if err := o.needKeys(ctx, labels); err != nil {
		return err
	}

	s := o.shard
	for i, r := range records {
		if r.Offset < s.Next { // the topic or the group's offsets have gone back, which the releaser must see
			s.Link = rand.Text()
		}
		var next tables
		switch l := labels[i]; {
		case l.Kind == rowsKind:
			o.add(orders, r, l)
		case l.Kind == tablesKind && o.grant.decode(r, l, &next) && next.Number > s.Followed:
			s.Follow(next.Tables, o)
			s.Followed = next.Number
		}
		s.Next = r.Offset + 1
	}
	o.send(label{Kind: reportKind}, encode(report{s.Followed, s.Checkpoint(o), o.lost}))
	o.put(o.state, o.partition, label{Kind: manifestKind}, encode(s))
	if counts := o.drops.Counts(); len(counts) > 0 {
		o.put(o.increments, o.partition, label{Kind: intakeKind}, encode(intake{Drops: counts}))
	}
	return nil
}

// needKeys fetches keys if any of the rows may be newer than those at hand. A
// key that is missing after that has been destroyed.
func (o *output) needKeys(ctx context.Context, labels []label) (err error) {
	for _, l := range labels {
		if l.Kind == rowsKind && o.metrics[l.Name] != nil && !o.grant.settles(l.Name, l.Hour, (l.Hour+1)*3600-1) {
			o.grant, err = o.keys.refresh(ctx)
			return err
		}
	}
	return nil
}

func (o *output) add(orders *orders, r *kgo.Record, l label) {
	m := o.metrics[l.Name]
	if m == nil || o.grant.Hours[l.Hour] == nil { // its metric or its scope has ended
		return
	}
	if rows := o.grant.open(r, l); rows == nil || o.batch.SetRows(m, rows, orders.policy.Tokeniser) != nil {
		o.drops.Add(drop.Key{Reason: drop.NotDecrypted, Metric: m.Name()}, drop.Place{Source: r.Topic, Line: r.Offset})
		return
	}
	o.drops.AddMany(drop.Key{Reason: drop.Late, Metric: m.Name()}, o.shard.Add(l.Name, &o.batch))
}

// send adds a link to the shard's chain.
func (o *output) send(l label, value []byte) {
	if l.After, l.Link = o.shard.Link, rand.Text()[:16]; o.put(o.increments, o.partition, l, value) {
		o.shard.Link = l.Link
	}
}

func (o *output) Send(scope window.Span, in engine.Increments) {
	o.send(label{Kind: incrementsKind, Name: in.Table, Hour: engine.KeyHour(scope)}, in.Part)
}
