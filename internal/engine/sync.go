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

// commitEvents is the commit that most events get. It logs them, and checkpoints no
// metric. So it needs only the dataset's lock, briefly, while other events are still being bounded.
func (d *Dataset) commitEvents() error {
	e := d.engine
	d.committing.Lock()
	defer d.committing.Unlock()

	d.mu.Lock()
	d.nextSync = nil // whoever comes from now on may have missed the cut
	switch {
	case d.synced == d.added || e.failed.Err() != nil:
		d.mu.Unlock()
		return context.Cause(e.failed)
	case slices.ContainsFunc(d.live, func(l *liveMetric) bool { return l.changed }): // by what is not in the log
		d.mu.Unlock()
		return e.commitLocked([]*Dataset{d}, d.lock, noChange)
	}
	b := e.Store.NewBatch()
	c := d.cutEvents(b)
	entries := d.takeUnlogged()
	d.mu.Unlock()

	d.log.Append(b, entries)
	c.writeArchive()
	// A batch that could not be read to its end has stopped the engine, and has only half of its entry.
	b.Fail(context.Cause(e.failed))
	if err := e.Store.Commit(b); err != nil {
		e.fail(err)
		return err
	}
	c.synced()
	return nil
}
