package engine

import (
	"context"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// A change runs under a commit's locks, and adds its records to the batch. If it
// returns an error it must have changed nothing.
type change func(*store.Batch) error

func noChange(*store.Batch) error { return nil }

// commit makes a change, checkpoints the metrics that it has touched, logs the events of
// the others up to the same cut, and syncs it all as one batch.
func (d *Dataset) commit(c change) error {
	d.committing.Lock()
	defer d.committing.Unlock()
	return d.engine.commitLocked([]*Dataset{d}, d.lock, c)
}

// commitAcross is commit for a change that must look at other datasets' metrics.
func (d *Dataset) commitAcross(c change) error {
	d.committing.Lock()
	defer d.committing.Unlock()
	return d.engine.commitLocked([]*Dataset{d}, d.engine.lockAll, c)
}

// commitAll is commit for a change to every dataset at one cut.
func (e *Engine) commitAll(c change) error {
	for _, d := range e.datasets {
		d.committing.Lock()
		defer d.committing.Unlock()
	}
	return e.commitLocked(e.datasets, e.lockAll, c)
}

// lock has the dataset to itself: it waits until no events are being bounded.
func (d *Dataset) lock() (unlock func()) {
	d.bounding.Lock()
	d.mu.Lock()
	return d.unlock
}

func (d *Dataset) unlock() {
	d.mu.Unlock()
	d.bounding.Unlock()
}

func (e *Engine) lockAll() (unlock func()) {
	e.across.Lock()
	for _, d := range e.datasets {
		d.lock()
	}
	return func() {
		for _, d := range e.datasets {
			d.unlock()
		}
		e.across.Unlock()
	}
}

// commitLocked is every commit but that of [Dataset.Sync]. The caller holds each dataset's committing.
func (e *Engine) commitLocked(datasets []*Dataset, lock func() (unlock func()), c change) error {
	b := e.Store.NewBatch()

	// Under the lock: all that must be at one cut.
	unlock := lock()
	err := context.Cause(e.failed)
	if err == nil {
		err = c(b)
	}
	if err != nil {
		unlock()
		return err
	}
	var cuts []*cut
	for _, d := range datasets {
		cuts = append(cuts, d.cut(b))
	}
	unlock()

	// Outside it: noise, compression and the disk. Events are taken meanwhile.
	for _, cut := range cuts {
		cut.draw(b)
	}
	err = e.Store.Commit(b) // this is what lets readers see the releases
	for _, cut := range cuts {
		if err == nil {
			err = cut.stored()
		}
	}
	if err != nil {
		e.fail(err)
	}
	return err
}

// cut is one dataset's part in a commit that is under way.
type cut struct {
	dataset *Dataset
	added   uint64          // the batches of events that it covers
	keys    map[string]bool // the purposes of the keys that open scopes still need

	closed       []closedWindow
	surveys      []*survey
	lent         []*liveMetric // whose windows have changed, and are the commit's until it has drawn
	writeArchive func()
}

// cut adds to a batch all that has changed and needs no noise, and takes what
// does out of the dataset's hands. It needs the dataset to itself.
func (d *Dataset) cut(b *store.Batch) *cut {
	c := d.cutEvents(b)
	c.closed = d.closed
	c.surveys = d.surveys
	d.closed = nil
	d.surveys = nil

	d.log.Append(b, d.takeUnlogged())
	for _, id := range d.destroyed {
		d.log.Forgive(id)
	}
	d.destroyed = nil
	if d.retiresLog {
		d.log.Retire()
		d.retiresLog = false
	}
	d.chooseOverdue()
	for _, l := range d.live {
		// A key must outlive this commit even if its scope is unchanged, or the
		// scope's stored parts could not be read after a restart.
		if err := d.keyScopes(l, c.keys); err != nil {
			b.Fail(err)
			continue
		}
		if l.changed {
			l.changed = false
			l.allowances.Checkpoint(l.places(b))
			l.lendWindows()
			c.lent = append(c.lent, l)
			d.log.Forgive(l.id)
		}
	}
	d.log.Trim(b)
	d.loggedEvents.Store(int64(d.log.Events())) // which is 0 if no metric needs the log any more
	d.log.Keys(c.keys)
	d.lanes.KeepOnly(d.allowances())
	return c
}

// cutEvents is the part of a cut that reads no metric's state.
func (d *Dataset) cutEvents(b *store.Batch) *cut {
	c := &cut{dataset: d, added: d.added, keys: map[string]bool{}}
	d.repeats.checkpoint(b, c.keys)
	c.writeArchive = d.archive.Checkpoint(b)

	d.auditPolicy(b)
	d.account.Checkpoint(b, audit.System)

	for _, copies := range d.copies {
		if d.engine.hasQueue(d.Name, copies.Queue) { // the policy may have changed since they were masked
			d.engine.Outbox.Append(b, d.Name, copies)
		}
	}
	d.copies = nil
	if d.positionMoved {
		b.Put(positionKey+d.Name, d.position)
		d.positionMoved = false
	}
	for key, r := range d.receipts {
		b.Put(key, r.text)
	}
	return c
}

// draw adds to the batch all that takes noise: the releases, the surveys, and the cells that have changed.
func (c *cut) draw(b *store.Batch) {
	d := c.dataset
	// Releases come first, since a running total's checkpoint must hold their draws.
	c.release(b)
	for _, s := range c.surveys {
		s.take(b)
	}
	for _, l := range c.lent {
		l.windows.Checkpoint(l.places(b))
	}
	c.writeArchive()

	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range c.lent {
		l.takeBackWindows()
	}
}

// release adds the closed windows' releases to the batch.
func (c *cut) release(b *store.Batch) {
	log := c.dataset.engine.Releases
	type place struct {
		name, fingerprint string
		start             int64
	}
	made := map[place]sink.Release{} // which the log does not show yet
	for _, w := range c.closed {
		m := w.metric
		r := w.release(func(start int64) (sink.Release, bool) {
			if r, found := made[place{m.Name(), m.Fingerprint, start}]; found {
				return r, true
			}
			r, found, err := log.PaidAt(m.Name(), m.Fingerprint, start)
			b.Fail(err)
			return r, found
		})
		made[place{m.Name(), m.Fingerprint, r.Start.Unix()}] = r
		log.Append(b, r, m.Fingerprint)
	}
}

// stored follows a commit that is on disk.
func (c *cut) stored() error {
	c.synced()
	// This is what erases the allowances of scopes that have ended.
	return c.dataset.engine.keys.keepOnly(c.dataset.Name, c.keys)
}

func (c *cut) synced() {
	c.dataset.synced = c.added
	c.dataset.forgetReceipts(c.added)
}
