package engine

import (
	"context"
	"slices"
)

// syncGroup is the callers of [Dataset.Sync] who wait for one commit.
type syncGroup struct {
	done chan struct{}
	err  error
}

// Sync returns once every event that was added before the call is on disk.
// Callers that wait together share one commit, which the first of them makes.
func (d *Dataset) Sync() error {
	d.mu.Lock()
	group := d.nextSync
	isFirst := group == nil
	if isFirst {
		group = &syncGroup{done: make(chan struct{})}
		d.nextSync = group
	}
	d.mu.Unlock()

	if isFirst {
		group.err = d.commitEvents()
		close(group.done)
	}
	<-group.done
	return group.err
}

// commitEvents is the commit that most events get. It logs them, and checkpoints no metric.
//
// Like any commit, it cuts only where no batch is being bounded. A later batch could otherwise
// use up an allowance first, and a row of this cut would be refused for one that a crash then lost.
func (d *Dataset) commitEvents() error {
	e := d.engine
	d.committing.Lock()
	defer d.committing.Unlock()

	unlock := d.lock()
	d.nextSync = nil // whoever comes from now on may have missed the cut
	switch {
	case d.synced == d.added || e.failed.Err() != nil:
		unlock()
		return context.Cause(e.failed)
	case slices.ContainsFunc(d.live, func(l *liveMetric) bool { return l.changed }): // by what is not in the log
		unlock()
		return e.commitLocked([]*Dataset{d}, d.lock, noChange)
	}
	b := e.Store.NewBatch()
	c := d.cutEvents(b)
	entries := d.takeUnlogged()
	unlock()

	d.log.Append(b, entries)
	c.writeArchive()
	if err := e.Store.Commit(b); err != nil {
		e.fail(err)
		return err
	}
	c.synced()
	return nil
}
