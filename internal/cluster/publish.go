package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// claimEvery bounds how long an idle releaser can be fenced and not know it.
const claimEvery = 5 * time.Second

// tables is what goes to every shard. Its number grows with each.
type tables struct {
	Number int64          `json:"number"`
	Tables []engine.Table `json:"tables"`
}

// tenure is the store's proof that it made the claim in the control topic. The
// ledger head copies it, so it outlives a restore.
type tenure struct {
	Number   int64  `json:"number"`
	Link     string `json:"link"`     // the newest, which may not have reached Kafka
	Previous string `json:"previous"` // the one that stood before
}

// urge is what to publish even if nothing has changed.
type urge int

const (
	ifChanged urge = iota
	claimAnyway
	tablesAnyway
)

// publisher writes the engine's orders to Kafka, for as long as no other releaser does.
type publisher struct {
	*brokers
	engine *engine.Engine

	mu       sync.Mutex
	producer *kgo.Client // nil until it has taken over, and after any failure
	stop     context.CancelFunc
	closed   bool
	tenure   tenure
	// What Kafka holds.
	claim   claim
	claimed time.Time
	records map[label][]byte
	tables  []byte
}

func (p *publisher) tenureKey() string {
	return store.HeadPrefix + "tenure/" + p.cluster.Name + "/" + p.dataset.Name
}

func (p *publisher) keys() *grant { return &grant{Token: p.engine.Store().TokenKey()} }

// publish brings Kafka into line with the engine's orders, in one transaction,
// and returns its number.
func (p *publisher) publish(ctx context.Context, paused bool, u urge) (_ int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return 0, context.Canceled
	}
	defer func() {
		if err != nil { // the transaction may have committed or not, so Kafka is read again
			p.hangUp()
		}
	}()
	if p.producer == nil {
		if err := p.takeOver(ctx); err != nil {
			return 0, err
		}
	}

	orders, err := p.engine.Orders(p.dataset.Name)
	if err != nil {
		return 0, err
	}
	t := &transaction{grant: p.keys()}
	records, err := p.putChanges(t, orders)
	if err != nil {
		return 0, err
	}
	next, text := tenure{p.tenure.Number + 1, rand.Text(), p.claim.Link}, encode(orders.Tables)
	if u == tablesAnyway || !bytes.Equal(text, p.tables) {
		value := encode(tables{next.Number, orders.Tables})
		for shard := range int32(p.cluster.Shards) {
			t.put(p.events, shard, label{Kind: tablesKind}, value)
		}
	}
	if u == ifChanged && len(t.records) == 0 && paused == p.claim.Paused && orders.Tripped == p.claim.Tripped && p.engine.Now().Sub(p.claimed).Abs() < claimEvery {
		return p.tenure.Number, nil
	}

	b := p.engine.Store().NewBatch()
	b.Put(p.tenureKey(), next)
	if err := p.engine.Store().Commit(b); err != nil {
		return 0, fatal{err}
	}
	p.tenure = next
	c := claim{next.Link, paused, orders.Tripped}
	t.put(p.control, 0, label{Kind: claimKind}, encode(c))
	if err := p.commit(ctx, t); err != nil {
		return 0, err
	}
	p.claim, p.claimed, p.records, p.tables = c, p.engine.Now(), records, text
	return next.Number, nil
}

// putChanges adds what the control topic lacks, and returns what it will then hold.
func (p *publisher) putChanges(t *transaction, orders engine.Orders) (map[label][]byte, error) {
	records := map[label][]byte{
		{Kind: policyKind}: encode(policy{p.settings(), orders.Policy.Version, orders.Policy.Dataset.Fields, orders.Discovery}),
	}
	for name, r := range orders.Routes {
		records[label{Kind: routeKind, Name: name}] = encode(r)
	}
	for _, table := range orders.Tables {
		records[label{Kind: tableKind, Name: table.Name}] = encode(true)
	}
	var unknown []string
	for l, value := range records {
		if p.records[l] == nil {
			unknown = append(unknown, l.Name)
		}
		if !bytes.Equal(value, p.records[l]) {
			t.put(p.control, 0, l, value)
		}
	}
	for l := range p.records {
		if records[l] == nil {
			t.delete(p.control, 0, l)
		}
	}
	if unknown == nil || p.tenure.Number == 0 { // workers read nothing before the first claim
		return records, nil
	}
	return records, p.engine.Announce(p.dataset.Name, unknown)
}

func (p *publisher) commit(ctx context.Context, t *transaction) error {
	ctx, cancel := p.patience(ctx)
	defer cancel()
	if err := p.producer.BeginTransaction(); err != nil {
		return err
	}
	if err := produce(ctx, p.producer, t.records); err != nil {
		return err
	}
	return p.producer.EndTransaction(ctx, kgo.TryCommit)
}

// takeOver fences any earlier releaser, unless the claim shows that this store
// is a stranger or a stale copy. It looks both before, so that one of those
// cannot disturb the right releaser, and after, when the claim can no longer move.
func (p *publisher) takeOver(ctx context.Context) (err error) {
	if _, err := p.engine.Store().Read(p.tenureKey(), &p.tenure); err != nil {
		return fatal{err}
	}
	if err := p.makeTopics(ctx); err != nil {
		return err
	}
	if err := p.readControl(ctx); err != nil {
		return err
	}

	var life context.Context
	life, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	if p.producer, err = kgo.NewClient(append(p.producing(p.releaserID), kgo.WithContext(life))...); err != nil {
		return err
	}
	short, cancel := p.patience(ctx)
	defer cancel()
	if _, _, err := p.producer.ProducerID(short); err != nil {
		return err
	}
	return p.readControl(ctx)
}

func (p *publisher) readControl(ctx context.Context) error {
	found, err := p.readAll(ctx, p.control, 0)
	if err != nil {
		return err
	}
	p.claim, p.claimed, p.records, p.tables = claim{}, time.Time{}, map[label][]byte{}, nil
	for l, record := range found {
		switch {
		case l.Kind != claimKind:
			p.records[l] = p.keys().open(record, l)
		case !p.keys().decode(record, l, &p.claim):
			return fatal{fmt.Errorf("this releaser is fenced: %s belongs to one with another store. Stop here if that is the right one; if it is gone for good, choose a new cluster.name", p.control)}
		case p.claim.Link != p.tenure.Link && p.claim.Link != p.tenure.Previous:
			return fatal{fmt.Errorf("this releaser is fenced: one with a copy of this store has written to %s since. Only that store has the whole ledger, so run no other", p.control)}
		}
	}
	return nil
}

func (p *publisher) hangUp() {
	if p.stop != nil {
		p.stop()
	}
	if p.producer != nil {
		p.producer.Close()
	}
	p.producer = nil
}

func (p *publisher) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hangUp()
	p.closed = true
}
