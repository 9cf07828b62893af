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
	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// claimEvery bounds how long an idle releaser can be fenced and not know it.
const claimEvery = 5 * time.Second

// tables is what goes to every shard. Its number grows with each.
type tables struct {
	Number  int64            `json:"number"`
	Tables  []sharded.Table  `json:"tables"`
	Erasure *sharded.Erasure `json:"erasure,omitempty"`
}

// storedClaim is the store's proof that it made the claim in the control topic. The
// ledger head copies it, so it outlives a restore.
type storedClaim struct {
	Number   int64  `json:"number"`
	Link     string `json:"link"`     // the newest, which may not have reached Kafka
	Previous string `json:"previous"` // the one that stood before
}

// publishMode is what to publish even if nothing has changed.
type publishMode int

const (
	ifChanged publishMode = iota
	claimAnyway
	tablesAnyway
)

// publisher writes the engine's policy, metrics and tables to Kafka, for as long as no other releaser does.
type publisher struct {
	*brokers
	engine *engine.Engine

	// mu is held for a whole transaction. It is taken before any lock of the engine.
	mu          sync.Mutex
	producer    *kgo.Client // nil until it has taken over, and after any failure
	limits      limits      // that the producer keeps to
	stop        func()      // the producer
	closed      bool
	storedClaim storedClaim
	published
}

// published is what Kafka holds, so that only changes need be sent.
type published struct {
	claim   claim
	claimed time.Time
	records map[label][]byte // of the control topic, apart from the claim
	tables  []byte           // the last that went to the shards
}

// storedClaimKey is the name of a stored record, so its text must not change.
func (p *publisher) storedClaimKey() string {
	return store.HeadPrefix + "tenure/" + p.cluster.Name + "/" + p.dataset.Name
}

func (p *publisher) keys() *keyset { return &keyset{Token: p.engine.Store.TokenKey()} }

// publish brings Kafka into line with the engine, in one transaction,
// and returns its number.
func (p *publisher) publish(ctx context.Context, paused bool, mode publishMode) (_ int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return 0, context.Canceled
	}
	defer func() {
		if err != nil { // the transaction may have committed or not, so Kafka is read again
			p.disconnect()
		}
	}()
	if p.producer == nil {
		if err := p.takeOver(ctx); err != nil {
			return 0, err
		}
	}

	wanted, err := p.engine.Dataset(p.dataset.Name).Shards.Instructions()
	if err != nil {
		return 0, err
	}
	t := &transaction{keyset: p.keys()}
	records, err := p.putChanges(t, wanted)
	if err != nil {
		return 0, err
	}
	next := storedClaim{Number: p.storedClaim.Number + 1, Link: rand.Text(), Previous: p.claim.Link}
	text := encode(tables{Tables: wanted.Tables, Erasure: wanted.Erasure})
	if mode == tablesAnyway || !bytes.Equal(text, p.tables) {
		value := encode(tables{next.Number, wanted.Tables, wanted.Erasure})
		for shard := range int32(p.cluster.Shards) {
			t.put(p.events, shard, label{Kind: tablesKind}, value)
		}
	}
	unchanged := len(t.records) == 0 && paused == p.claim.Paused && wanted.Tripped == p.claim.Tripped
	if mode == ifChanged && unchanged && p.engine.Now().Sub(p.claimed).Abs() < claimEvery {
		return p.storedClaim.Number, nil
	}

	// The store has the claim before Kafka does. The other way round, a crash in
	// between would leave this releaser fenced by a claim of its own.
	b := p.engine.Store.NewBatch()
	b.Put(p.storedClaimKey(), next)
	if err := p.engine.Store.Commit(b); err != nil {
		return 0, fatal{err}
	}
	p.storedClaim = next
	c := claim{Link: next.Link, Paused: paused, Tripped: wanted.Tripped}
	t.put(p.control, 0, label{Kind: claimKind}, encode(c))
	if err := p.commit(ctx, t); err != nil {
		return 0, err
	}
	p.published = published{claim: c, claimed: p.engine.Now(), records: records, tables: text}
	return next.Number, nil
}

// putChanges adds what the control topic lacks, and returns what it will then hold.
func (p *publisher) putChanges(t *transaction, wanted engine.Instructions) (map[label][]byte, error) {
	records := map[label][]byte{
		{Kind: policyKind}: encode(policy{p.settings(), wanted.Policy.Version, wanted.Policy.Dataset.Fields, wanted.Discovery}),
	}
	for name, r := range wanted.Routes {
		records[label{Kind: routeKind, Name: name}] = encode(r)
	}
	for _, table := range wanted.Tables {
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
	if unknown == nil || p.storedClaim.Number == 0 { // workers read nothing before the first claim
		return records, nil
	}
	return records, p.engine.Dataset(p.dataset.Name).Shards.Announce(unknown)
}

func (p *publisher) commit(ctx context.Context, t *transaction) error {
	ctx, cancel := p.withTimeout(ctx)
	defer cancel()
	if err := p.producer.BeginTransaction(); err != nil {
		return err
	}
	if err := produce(ctx, p.producer, p.limits, t.records); err != nil {
		return err
	}
	return p.producer.EndTransaction(ctx, kgo.TryCommit)
}

// takeOver fences any earlier releaser, unless the claim shows that this store
// is a stranger or a stale copy. It looks both before, so that one of those
// cannot disturb the right releaser, and after, when the claim can no longer move.
func (p *publisher) takeOver(ctx context.Context) (err error) {
	if _, err := p.engine.Store.Read(p.storedClaimKey(), &p.storedClaim); err != nil {
		return fatal{err}
	}
	if err := p.makeTopics(ctx); err != nil {
		return err
	}
	if err := p.readControl(ctx); err != nil {
		return err
	}

	p.limits = p.askLimits(ctx)
	p.producer, p.stop, err = p.newProducer(ctx, p.releaserID, p.limits)
	if err != nil {
		return err
	}
	return p.readControl(ctx)
}

// readControl learns what Kafka holds, and fails for good if the claim there is not this store's.
func (p *publisher) readControl(ctx context.Context) error {
	found, err := p.readAll(ctx, p.control, 0)
	if err != nil {
		return err
	}
	p.published = published{records: map[label][]byte{}}
	for l, record := range found {
		switch {
		case l.Kind != claimKind:
			p.records[l] = p.keys().open(record, l)
		case !p.keys().decode(record, l, &p.claim):
			return fatal{fmt.Errorf("this releaser is fenced: %s belongs to one with another store. Stop here if that is the right one; if it is gone for good, choose a new cluster.name", p.control)}
		case p.claim.Link != p.storedClaim.Link && p.claim.Link != p.storedClaim.Previous:
			return fatal{fmt.Errorf("this releaser is fenced: one with a copy of this store has written to %s since. Only that store has the whole ledger, so run no other", p.control)}
		}
	}
	return nil
}

func (p *publisher) disconnect() {
	if p.producer != nil {
		p.stop()
	}
	p.producer = nil
}

func (p *publisher) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnect()
	p.closed = true
}
