package engine

import (
	"context"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Expire deletes old receipts and releases. Ledger totals never expire.
func (e *Engine) Expire() error {
	now := e.Now()
	if !e.TrustsClock() {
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

// Sweep destroys the keys of exports' records that have been delivered, and of
// erasures' lists whose period has ended.
func (e *Engine) Sweep() error {
	err := e.sweepOutbox()
	if e.Held() { // a clock that has jumped must not let erased people back in
		return err
	}
	for _, d := range e.datasets {
		if err == nil && d.gate.TryRLock() { // a job that is under way needs its list
			err = d.archive.Unblock(e.Now().Add(-d.Grace.Duration).Unix())
			d.gate.RUnlock()
		}
	}
	return err
}

func (e *Engine) sweepOutbox() error {
	e.committing.Lock()
	defer e.committing.Unlock()
	if err := context.Cause(e.failed); err != nil {
		return err
	}
	return e.outbox.Sweep()
}

// Copy notes the store as it is, with every event that has been acknowledged.
func (e *Engine) Copy(by string) (*store.Copy, error) {
	for _, name := range e.Config().DatasetNames() { // so that no period's key is destroyed meanwhile
		e.datasets[name].reading.RLock()
		defer e.datasets[name].reading.RUnlock()
	}
	err := e.commit(func(b *store.Batch) error {
		e.audit.Add(b, audit.Record{Principal: by, Action: "backup", Masked: true})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return e.store.Copy(archive.KeyPrefix)
}
