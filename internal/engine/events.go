package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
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
	outside := v.job.add(b, s, overlap(v.open(), v.maskedSpan(i)))
	v.changed = true
	// Around a takeover, each version or masking leaves the other's events to it.
	if v.Until == forever && v.From <= e.Now().Unix() && len(v.Maskings) == 1 {
		b.Drops.AddMany(drop.Key{Reason: drop.Late, Metric: v.name()}, outside)
	}
}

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
