package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/base/wait"
	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

// idleAfter is how long the increments can be silent before their topic is looked at.
const idleAfter = 5 * time.Second

// report ends each of a shard's transactions.
type report struct {
	Followed int64    `json:"followed"` // the number of its newest tables
	Bytes    int64    `json:"bytes"`
	Lost     []string `json:"lost,omitempty"` // tables whose allowances it could not read
}

// intake is a worker's counts for the operator.
type intake struct {
	ops.Intake
	Drops     []*drop.Count      `json:"drops,omitempty"`
	Findings  []drift.Finding    `json:"findings,omitempty"`
	Stretches []stretch          `json:"stretches,omitempty"`
	Read      map[int32][2]int64 `json:"read,omitempty"` // the stretches of kafka.topic, in records that have no Stretches. It is only read
	Losses    []kafka.Loss       `json:"losses,omitempty"`
	Skipped   int64              `json:"skipped,omitempty"` // lost offsets, in records that have no Losses. It is only read
}

// stretch is the offsets that one transaction has re-keyed, in one partition of the source.
type stretch struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
}

// position is how far the increments have been read. It is stored with the accumulators.
type position struct {
	kafka.Position
	Links map[int32]string `json:"links"` // the last from each shard
	// Rekeyed holds how far each partition of the source has been re-keyed, by topic.
	Rekeyed map[string]map[int32]int64 `json:"rekeyed"`
	// Source is the same for kafka.topic, in a position that has no Rekeyed. It is only read.
	Source map[int32]int64 `json:"source,omitempty"`
	// Reported holds the newest of the losses that workers have told of.
	Reported []kafka.Loss `json:"reported,omitempty"`
}

// collect gives the engine the increments as they come, until something fails.
func (r *Releaser) collect(ctx context.Context) error {
	at, seen, err := r.resume(ctx)
	if err != nil {
		return err
	}
	client, err := r.consumer(r.increments, at.Position)
	if err != nil {
		return err
	}
	defer client.Close()
	r.reportFor("collect")(nil)
	r.advance(at, nil)

	for {
		short, cancel := context.WithTimeout(ctx, idleAfter)
		fetches := client.PollFetches(short)
		cancel()
		if errors.Is(fetches.Err0(), context.DeadlineExceeded) {
			// A client keeps the first id that it saw, and can fall silent if the topic loses that.
			end, err := kafka.End(ctx, r.adminClient, r.increments)
			if err == nil && end.Topic != seen {
				return errChanged
			}
			continue
		}
		if loss, found := kafka.AsLoss(kafka.Truncation(fetches)); found {
			at.Set(loss.Partition, loss.Resume, loss.Epoch)
			r.moveTo(at, loss)
			return loss
		}
		c := collector{Releaser: r, at: &at, keys: r.keys.current.Load(), newest: map[int32]report{}}
		if err := c.take(fetches.Records()); err != nil {
			return fatal{err}
		}
		if err := fetches.Err(); err != nil {
			return err
		}
	}
}

// resume fits the stored position to the topic as it now is. Whatever that
// skips or repeats shows as a break in a chain. seen is the Topic that the brokers give.
func (r *Releaser) resume(ctx context.Context) (at position, seen string, err error) {
	at = position{Links: map[int32]string{}, Rekeyed: map[string]map[int32]int64{}}
	if stored := r.engine.Dataset(r.dataset.Name).Position(); stored != nil {
		if err := json.Unmarshal(stored, &at); err != nil {
			return at, "", fatal{err}
		}
	}
	if at.Source != nil {
		at.Rekeyed[r.dataset.Kafka.Topic] = at.Source
		at.Source = nil
	}
	fitted, err := kafka.Fit(ctx, r.adminClient, r.increments, at.Position)
	if err != nil {
		return at, "", err
	}
	at.Position = fitted.Position
	if len(fitted.Losses) > 0 {
		r.moveTo(at, fitted.Losses...)
	}
	return at, fitted.End.Topic, nil
}

// moveTo reports losses of the increments topic, and stores the position that
// they lead to, so that they are reported once. The chains stay as they were.
func (r *Releaser) moveTo(at position, losses ...kafka.Loss) {
	for _, loss := range losses {
		loss.Report(r.monitor, r.dataset.Name)
	}
	r.engine.Dataset(r.dataset.Name).Shards.Combine(nil, encode(at))
}

// advance shows the shards' reports to a window that waits. The engine must
// already have every increment before them, since the window may close at once.
func (r *Releaser) advance(to position, reports map[int32]report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for shard, newest := range reports {
		r.reports[shard] = newest
	}
	r.read = kafka.Position{Offsets: maps.Clone(to.Offsets)}
	close(r.news)
	r.news = make(chan struct{})
}

// collector takes one poll of the increments topic.
type collector struct {
	*Releaser
	at    *position
	keys  *keyset
	fresh bool // the keys were read during this poll

	taken  []sharded.Increments
	newest map[int32]report // by shard
	lost   []string         // tables that cannot be trusted
	broken bool             // a chain has a break, so no table can be
}

// take gives up what cannot be trusted, and only then moves the position past the evidence.
func (c *collector) take(records []*kgo.Record) (err error) {
	if len(records) == 0 {
		return nil
	}
	for _, record := range records {
		c.at.Pass(record)
		if record.Attrs.IsControl() {
			continue
		}
		l := labelOf(record)
		plain, err := c.open(record, l)
		if err != nil {
			return err
		}
		if l.Kind == receiptsKind {
			err = c.roster.keepReceipts(plain)
		} else {
			c.note(record.Partition, l, plain)
		}
		if err != nil {
			return err
		}
	}

	name := c.dataset.Name
	if c.broken {
		err = c.engine.Dataset(name).Shards.Lose(nil, "what workers send does not follow on from what came before, so Kafka has lost or repeated some records or offsets")
	} else if c.lost != nil {
		err = c.engine.Dataset(name).Shards.Lose(c.lost, "a shard's allowances or increments cannot be read")
	}
	// The same increments are offered again once the tables that they do not fit are given up.
	for err == nil {
		unfit := c.engine.Dataset(name).Shards.Combine(c.taken, encode(c.at))
		if unfit == nil {
			c.advance(*c.at, c.newest)
			break
		}
		err = c.engine.Dataset(name).Shards.Lose(unfit, "a worker's windows are not the releaser's; check that both have the same time zone database")
	}
	return err
}

// open returns nil only for a record that the engine's present keys do not open.
func (c *collector) open(record *kgo.Record, l label) (plain []byte, err error) {
	if c.keys != nil {
		plain = c.keys.open(record, l)
	}
	if plain != nil || c.fresh {
		return plain, nil
	}
	if c.keys, err = keysetOf(c.engine, c.dataset.Name); err != nil {
		return nil, err
	}
	c.fresh = true
	return c.keys.open(record, l), nil
}

// note files one record of a shard, and checks that it follows on in the shard's chain.
func (c *collector) note(shard int32, l label, plain []byte) {
	if l.Kind == intakeKind {
		var in intake
		if json.Unmarshal(plain, &in) == nil {
			c.count(in)
		}
		return
	}
	chained := l.Kind == incrementsKind || l.Kind == reportKind || l.Kind == recountedKind
	if !chained || int(shard) >= c.cluster.Shards {
		return
	}
	c.broken = c.broken || l.After != c.at.Links[shard]
	c.at.Links[shard] = l.Link

	var r report
	switch {
	case l.Kind == incrementsKind && plain == nil:
		c.lost = append(c.lost, l.Name)
	case l.Kind == incrementsKind:
		c.taken = append(c.taken, sharded.Increments{Table: l.Name, Part: plain, Step: l.Step, Shard: shard})
	case l.Kind == recountedKind && plain != nil:
		c.taken = append(c.taken, sharded.Increments{Part: plain, Step: sharded.Recounted, Shard: shard})
	case json.Unmarshal(plain, &r) == nil:
		c.newest[shard] = r
		c.lost = append(c.lost, r.Lost...)
	default:
		c.broken = true
	}
}

// count passes a worker's counts to the monitor, and checks that no source offset is read twice.
func (c *collector) count(in intake) {
	for _, loss := range in.Losses {
		c.reportLoss(loss)
	}
	for partition, read := range in.Read {
		in.Stretches = append(in.Stretches, stretch{c.dataset.Kafka.Topic, partition, read[0], read[1]})
	}
	for _, s := range in.Stretches {
		if c.at.Rekeyed[s.Topic] == nil {
			c.at.Rekeyed[s.Topic] = map[int32]int64{}
		}
		c.broken = c.broken || s.From < c.at.Rekeyed[s.Topic][s.Partition] // events are being counted again
		c.at.Rekeyed[s.Topic][s.Partition] = s.To
	}
	c.tellOperator(in)
	if in.Skipped > 0 {
		c.monitor.OffsetsLost(c.dataset.Name, in.Skipped, "offsets were gone before a worker could read them; those events are lost, and reading goes on")
	}
}

// tellOperator passes on a worker's counts, and what it has found in its events.
func (r *Releaser) tellOperator(in intake) {
	r.monitor.Add(r.dataset.Name, in.Intake, in.Drops)
	for _, f := range in.Findings {
		r.engine.Dataset(r.dataset.Name).Drift.Remember(f)
	}
}

// awaitIncrements returns once the engine has all that the first partition of the increments topic now holds.
func (r *Releaser) awaitIncrements(ctx context.Context) error {
	ctx, cancel := r.withTimeout(ctx) // the topic may be cut short meanwhile
	defer cancel()
	end, err := kafka.End(ctx, r.adminClient, r.increments)
	if err != nil {
		return err
	}
	for {
		r.mu.Lock()
		read, started := r.read.Offsets[0]
		news := r.news
		r.mu.Unlock()
		if started && read >= end.Offsets[0] {
			return nil
		}
		if !wait.ForNews(ctx, news, time.Second) {
			return ctx.Err()
		}
	}
}
