package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Why a request of events is not taken.
var (
	ErrKeyReused = errors.New("this Idempotency-Key was already used with a different body; use a new key for each request")
	ErrTripped   = errors.New("an admin has tripped the breaker; send the events again once it is reset")
)

// Add takes a batch from a source that can be read again, with the position
// that follows it. The next commit stores both. Events that come too late are
// added to the batch's drops.
func (e *Engine) Add(dataset string, b *ingest.Batch, position json.RawMessage) {
	d := e.datasets[dataset]
	d.gate.RLock()
	defer d.gate.RUnlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.add(d, b)
	d.position, d.positionMoved = position, true
}

// Position returns the position that was last given to [Engine.Add], or nil.
func (e *Engine) Position(dataset string) json.RawMessage {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.datasets[dataset].position
}

func (e *Engine) add(d *dataset, b *ingest.Batch) {
	e.added++
	if d.ledger.Tripped() {
		b.Drops.AddMany(drop.Key{Reason: drop.Stopped}, int64(len(b.Events)))
		return
	}
	if d.Archive != nil {
		d.archive.Add(b, d.keptFrom(e.Now()))
	}
	for _, c := range b.Copies {
		if c.Records > 0 {
			c.Data = slices.Clone(c.Data)
			d.copies = append(d.copies, c)
		}
	}
	for _, v := range d.live {
		for i := range b.Selections {
			e.addTo(v, b, &b.Selections[i])
		}
		e.addMissed(d, v, b)
	}
}

// addTo gives a version a selection, if that was made for it.
func (e *Engine) addTo(v *version, b *ingest.Batch, s *ingest.Selection) {
	i := slices.IndexFunc(v.Maskings, func(m masking) bool { return m.metric == s.Metric })
	if i < 0 || len(s.Rows) == 0 {
		return
	}
	open := v.open()
	if open.Start = max(open.Start, v.Maskings[i].From); i+1 < len(v.Maskings) {
		open.End = min(open.End, v.Maskings[i+1].From)
	}
	outside := v.job.add(b, s, open)
	v.changed = true
	// Around a takeover, each version or masking leaves the other's events to it.
	if v.Until == forever && v.From <= e.Now().Unix() && len(v.Maskings) == 1 {
		b.Drops.AddMany(drop.Key{Reason: drop.Late, Metric: v.name()}, outside)
	}
}

// receipt remembers a request with an idempotency key, by tokens of the key and
// of the body. It is kept through the next whole day.
type receipt struct {
	body  string
	added uint64
}

const day = 24 * 60 * 60

// Accept takes the batch of one request, and returns once it is on disk. If key
// is not empty and has been seen, the batch is not added again.
func (e *Engine) Accept(dataset string, b *ingest.Batch, key string, bodyHash []byte) (repeated bool, err error) {
	if err := context.Cause(e.failed); err != nil {
		return false, err
	}
	d := e.datasets[dataset]
	if e.clustered(d) {
		return false, config.Errorf("", "workers hold the allowances of %s, so it takes no events over HTTP; produce them to its Kafka topic", dataset)
	}
	d.gate.RLock()
	e.mu.Lock()
	if d.ledger.Tripped() {
		err = ErrTripped
	} else if key != "" {
		repeated, err = e.checkReceipt(d, key, bodyHash)
	}
	if !repeated && err == nil {
		e.add(d, b)
	}
	e.mu.Unlock()
	d.gate.RUnlock()
	if err != nil {
		return false, err
	}
	return repeated, e.Sync()
}

func (e *Engine) checkReceipt(d *dataset, key string, bodyHash []byte) (seen bool, err error) {
	token := func(text []byte) string {
		return fmt.Sprintf("%016x", d.tokeniser.Value(append([]byte("receipt\x00"+d.Name+"\x00"), text...)))
	}
	name, body, today := token([]byte(key)), token(bodyHash), e.Now().Unix()/day
	for _, n := range []int64{today, today - 1} {
		earlier := e.receipts[receiptsOf(n)+name].body
		if _, err := (records{store: e.store}).get(receiptsOf(n)+name, &earlier); err != nil {
			return false, err
		}
		if earlier == body {
			return true, nil
		}
		if earlier != "" {
			return false, ErrKeyReused
		}
	}
	e.receipts[receiptsOf(today)+name] = receipt{body, e.added + 1}
	return false, nil
}

func receiptsOf(day int64) string { return receiptKey + store.TimeKey(day) + "/" }

// forgetReceipts lets go of those that a commit has stored.
func (e *Engine) forgetReceipts(cut uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.receipts, func(_ string, r receipt) bool { return r.added <= cut })
}

// Expire deletes old receipts and releases. Ledger totals never expire.
func (e *Engine) Expire() error {
	now := e.Now()
	if e.Held() { // a clock that has jumped must not sweep away the history
		return nil
	}
	err := e.commit(func(b *store.Batch) error {
		b.DeleteRange(store.Range{From: receiptKey, To: receiptsOf(now.Unix()/day - 1)})
		return nil
	})
	if err != nil {
		return err
	}
	return e.releases.Expire(now.Add(-e.Config().Limits.KeepReleases.Duration))
}

// Held reports whether any dataset's closing waits for recover.
func (e *Engine) Held() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, d := range e.datasets {
		if d.held || d.alive != 0 && e.Now().Sub(time.Unix(d.alive, 0)) > d.MaxCatchup.Duration+time.Minute {
			return true
		}
	}
	return false
}

// StateBytes returns the memory that open scopes and windows hold.
func (e *Engine) StateBytes() (total int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, d := range e.datasets {
		for _, v := range d.live {
			total += v.job.bytes()
		}
	}
	return total
}

// Shortage returns why input should pause, or nil. Nothing is ever evicted to
// make room, since that would let some people's events affect others'.
func (e *Engine) Shortage() error {
	limits := e.Config().Limits
	if e.StateBytes() > int64(limits.MaxState) {
		return errors.New("open windows hold more than limits.max_state; raise it, or suspend a metric")
	}
	if free, known := e.store.FreeDisk(); known && free < uint64(limits.MinFreeDisk) {
		return errors.New("the disk has less free than limits.min_free_disk; free some")
	}
	return nil
}
