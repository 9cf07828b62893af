package engine

import (
	"context"
	"sync"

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
	if err := context.Cause(e.failed); err != nil {
		return err
	}
	b := e.Store.NewBatch()
	b.DeleteRange(store.Range{From: receiptKey, To: receiptsOf(now.Unix()/day - 1)})
	if err := e.Store.Commit(b); err != nil {
		e.fail(err)
		return err
	}
	return e.Releases.Expire(now.Add(-e.Config().Limits.KeepReleases.Duration))
}

// Sweep destroys the keys of exports' records that have been delivered, and of
// erasures' lists whose time has passed.
func (e *Engine) Sweep() error {
	if err := context.Cause(e.failed); err != nil {
		return err
	}
	if err := e.Outbox.Sweep(); err != nil {
		return err
	}
	if e.Held() { // a clock that has jumped must not let erased people back in
		return nil
	}
	for _, d := range e.datasets {
		if err := d.unblock(); err != nil {
			return err
		}
	}
	return nil
}

// unblock does nothing while a purge or a load is under way, since those need the lists.
func (d *Dataset) unblock() error {
	for _, lock := range []*sync.RWMutex{&d.reading, &d.gate} {
		if !lock.TryRLock() {
			return nil
		}
		defer lock.RUnlock()
	}
	return d.archive.Unblock(d.takesFrom())
}

// Copy notes the store as it is, with every event that has been acknowledged.
func (e *Engine) Copy(by string) (*store.Copy, error) {
	for _, d := range e.datasets { // so that no period's key is destroyed meanwhile
		d.reading.RLock()
		defer d.reading.RUnlock()
	}
	if err := e.Flush(); err != nil {
		return nil, err
	}
	if err := e.Audit.Write(audit.Record{Principal: by, Action: "backup", Masked: true}); err != nil {
		return nil, err
	}
	return e.Store.Copy(archive.KeyPrefix)
}
