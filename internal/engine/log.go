package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/engine/bound"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/wal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

const (
	// mostUnlogged bounds the memory of entries that wait for a commit. Formulas can
	// make far more of a batch than it came as, so one that does not fit is not logged.
	// Its metrics are checkpointed instead, which stores only what allowances let in.
	mostUnlogged = 256 << 20

	// mostLogged is how far input may outrun [Dataset.TrimLog] before it must do that itself.
	// The next checkpoint is held in memory whole, and grows with the events that it covers.
	mostLogged = wal.MostEvents * 3 / 2

	// rowsInACommit is about the most logged rows whose metrics one commit chooses to
	// checkpoint. It keeps the commit's size, and the wait of input, in bounds.
	rowsInACommit = 1 << 20
)

func (d *Dataset) newLog() *wal.Log { return wal.New(d.engine.Store, logPrefix(d.Name), d.scopeKey) }

func logPrefix(dataset string) string { return logKey + dataset + "/" }

// makeRoomInLog comes before a batch of some size is taken. No lock may be held.
func (d *Dataset) makeRoomInLog(size int) error {
	switch {
	case size > mostUnlogged: // every metric will be checkpointed at once, so none may have much else to store
		return d.emptyLog()
	case d.loggedEvents.Load() >= mostLogged:
		return d.TrimLog()
	case d.unloggedBytes.Load()+int64(size) > mostUnlogged:
		return d.Sync()
	}
	return nil
}

// logEntry gives a batch its place in the log, or returns nil if it has no room there. It needs the dataset's lock.
func (d *Dataset) logEntry(size int) *wal.Entry {
	if d.unloggedBytes.Load()+int64(size) > mostUnlogged {
		d.markAllChanged()
		return nil
	}
	d.unloggedBytes.Add(int64(size))
	entry := &wal.Entry{}
	d.unlogged = append(d.unlogged, entry)
	return entry
}

// markAllChanged makes the next commit checkpoint every metric, for events that are not in the log.
func (d *Dataset) markAllChanged() {
	for _, l := range d.live {
		l.changed = true
	}
}

// takeUnlogged returns the entries of a commit's cut. It needs the dataset's lock.
func (d *Dataset) takeUnlogged() []*wal.Entry {
	entries := d.unlogged
	d.unlogged = nil
	d.unloggedBytes.Store(0)
	return entries
}

// chooseOverdue has a commit also checkpoint some of the metrics that keep retired records in the log.
func (d *Dataset) chooseOverdue() {
	chosen := d.owedByChanged()
	for _, l := range d.live {
		if rows, isOverdue := d.log.Owed(l.id); isOverdue && !l.changed && chosen < rowsInACommit {
			l.changed = true
			chosen += rows
		}
	}
}

// owedByChanged returns the logged rows of the metrics that the commit under way will checkpoint.
func (d *Dataset) owedByChanged() (total int) {
	for _, l := range d.live {
		if l.changed {
			rows, _ := d.log.Owed(l.id)
			total += rows
		}
	}
	return total
}

// TrimLog stores what has been added, and then checkpoints the metrics that keep the
// log long, or that keep it from being destroyed with a scope. Call it every second or so.
func (d *Dataset) TrimLog() error {
	if err := d.Sync(); err != nil {
		return err
	}
	// Another caller's round ends first, or the first metrics would have their turn again before the last.
	if err := d.dropRetired(); err != nil {
		return err
	}
	d.committing.Lock()
	if d.log.IsLong() {
		d.log.Retire()
		d.loggedEvents.Store(0)
	}
	d.committing.Unlock()
	return d.dropRetired()
}

// emptyLog checkpoints every metric that has logged rows, a few to a commit.
func (d *Dataset) emptyLog() error {
	err := d.commit(func(*store.Batch) error {
		d.retiresLog = true
		return nil
	})
	if err != nil {
		return err
	}
	return d.dropRetired()
}

// dropRetired commits until no live metric needs a retired record. Input is taken between those commits.
func (d *Dataset) dropRetired() error {
	for d.hasOverdue() {
		if err := d.commit(noChange); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dataset) hasOverdue() bool {
	d.committing.Lock()
	defer d.committing.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.ContainsFunc(d.live, func(l *liveMetric) bool {
		_, isOverdue := d.log.Owed(l.id)
		return isOverdue
	})
}

// replayLog gives the live metrics, which have their checkpoints, the events that they took after those.
//
// A version that this configuration cannot run keeps its rows in the log, until it runs again or ends.
func (d *Dataset) replayLog() error {
	live := map[string]*liveMetric{}
	for _, l := range d.live {
		live[l.id] = l
	}
	err := d.log.Replay(d.tokeniser.Group, func(b *ingest.Batch, metrics []string) error {
		var work []bound.Work
		for i, id := range metrics {
			l, s := live[id], &b.Selections[i]
			if l == nil || len(s.Rows) == 0 {
				continue
			}
			s.Metric = l.Metric()
			if len(s.Values) != len(s.Rows)*len(s.Metric.Values) {
				return wire.ErrDamaged
			}
			work = append(work, bound.Work{Allowances: l.allowances, Selection: s, Open: l.Open(), Cells: cells{l}})
		}
		d.lanes.Add(b, work)
		return nil
	})
	if errors.Is(err, keyring.ErrLost) || errors.Is(err, wire.ErrDamaged) {
		return &store.NeedsRecovery{Why: fmt.Sprintf("the open windows of %s cannot be read from its log: %v", d.Name, err)}
	}

	inUse := map[string]bool{}
	d.log.Keys(inUse)
	for purpose := range inUse {
		d.engine.keys.hold(d.Name, purpose)
	}
	for _, v := range d.engine.catalog.All() {
		if v.Ended() {
			d.log.Forgive(v.ID())
		}
	}
	return err
}

// dropFromLog follows a change that has destroyed all of a version's state.
func (d *Dataset) dropFromLog(v *catalog.Version) {
	d.destroyed = append(d.destroyed, v.ID())
	d.retiresLog = true
}
