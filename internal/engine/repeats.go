package engine

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/repeat"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/window"
)

const hour = 60 * 60

// repeats is the ids that a dataset's live events have had: a table for each period
// of event time, stored at the same cut as the allowances. The dataset's lock guards it.
//
// How long a table lasts follows from its period and the clock. If it followed from
// its first event, one person would decide whether another's repeat is caught.
type repeats struct {
	dataset *Dataset
	tables  map[int64]*periodIDs // by the period's start
	swept   int64                // the tables that expired by then are gone
	changed bool
}

type periodIDs struct {
	*repeat.Table
	expires int64
	journal journal.Journal
	key     *keyring.Key
}

func newRepeats(d *Dataset) *repeats {
	return &repeats{dataset: d, tables: map[int64]*periodIDs{}, swept: d.clock.alive - int64(d.grace().Seconds())}
}

// expiry returns when a period's table goes: an hour after its windows have closed.
// Events may come later still, for the archive or a longer window, and their ids are kept to the end of the day.
func (r *repeats) expiry(period window.Span) int64 {
	if expires := period.End + hour; expires > r.swept {
		return expires
	}
	return (r.swept/day + 1) * day
}

// leaveOut takes the repeats out of a batch. Events before from count nowhere, and
// are not remembered: one person could otherwise open a table in every past period.
func (r *repeats) leaveOut(b *ingest.Batch, from int64) {
	periods := r.dataset.archive.Periods
	var period window.Span
	b.LeaveOutRepeats(func(e ingest.Event) *repeat.Table {
		if e.Time < from {
			return nil
		}
		if !period.Contains(e.Time) {
			period = periods.At(e.Time)
		}
		if r.tables[period.Start] == nil {
			r.tables[period.Start] = &periodIDs{Table: repeat.NewStored(), expires: r.expiry(period)}
		}
		r.changed = true
		return r.tables[period.Start].Table
	})
}

// isDue reports whether a sweep at a time would destroy anything.
func (r *repeats) isDue(at int64) bool {
	for _, t := range r.tables {
		if t.expires <= at {
			return true
		}
	}
	return false
}

// sweep destroys the tables that have expired by a time.
func (r *repeats) sweep(b *store.Batch, at int64) {
	r.swept = max(r.swept, at)
	for start, t := range r.tables {
		if t.expires <= at {
			b.DeleteRange(store.Prefix(r.prefix(start, t)))
			delete(r.tables, start)
		}
	}
}

// erase forgets people. The next checkpoint seals what is left under new keys.
func (r *repeats) erase(people []window.Person) {
	for _, t := range r.tables {
		t.Erase(people)
		t.key = nil
	}
	r.changed = true
}

func (r *repeats) bytes() (total int64) {
	for _, t := range r.tables {
		total += t.Bytes()
	}
	return total
}

func (r *repeats) prefix(start int64, t *periodIDs) string {
	return repeatsKey + r.dataset.Name + "/" + store.TimeKey(start) + "/" + store.TimeKey(t.expires) + "/"
}

// checkpoint stores what has changed, and adds the purposes of the tables' keys to inUse.
func (r *repeats) checkpoint(b *store.Batch, inUse map[string]bool) {
	d := r.dataset
	for start, t := range r.tables {
		if t.key == nil {
			var err error
			if t.key, err = d.scopeKey(fmt.Sprintf("%d-ids", t.expires/hour)); err != nil {
				b.Fail(err)
				return
			}
		}
		inUse[t.key.Purpose()] = true
		if r.changed {
			t.journal.Append(journal.Place{Parts: sealedParts{b, t.key}, Prefix: r.prefix(start, t)}, t.Checkpoint)
		}
	}
	r.changed = false
}

// restore reads the tables back. Allowances bound people whether or not a repeat is
// caught, so ids that cannot be read are forgotten, and keep nothing from starting.
func (r *repeats) restore() error {
	d := r.dataset
	s := d.engine.Store
	prefix := repeatsKey + d.Name + "/"
	var unreadable bool
	err := s.Scan(store.Prefix(prefix), func(name string, sealed []byte) error {
		unreadable = unreadable || !r.restorePart(strings.Split(name[len(prefix):], "/"), name, sealed)
		return nil
	})
	if err != nil || !unreadable {
		return err
	}
	d.engine.Log.Warn("the ids of recent events cannot be read, so a repeat of one of them will count", "dataset", d.Name)
	clear(r.tables)
	b := s.NewBatch()
	b.DeleteRange(store.Prefix(prefix))
	return s.Commit(b)
}

// restorePart takes a path of the period, its expiry and the part's number.
func (r *repeats) restorePart(path []string, name string, sealed []byte) (ok bool) {
	d := r.dataset
	part, sealErr := d.engine.Store.Unseal(name, sealed)
	start, startErr := store.ParseTimeKey(path[0])
	expires, expiresErr := store.ParseTimeKey(path[1])
	number, numberErr := strconv.ParseUint(path[2], 16, 64)
	if sealErr != nil || startErr != nil || expiresErr != nil || numberErr != nil {
		return false
	}
	t := r.tables[start]
	if t == nil {
		t = &periodIDs{Table: repeat.NewStored(), expires: expires, key: d.engine.Store.Ring().SealerOf(sealed)}
		r.tables[start] = t
		d.engine.keys.hold(d.Name, t.key.Purpose())
	}
	return t.journal.Restored(number) == nil && t.Restore(part) == nil
}

// countsFrom returns the earliest time at which an event can still count, in a metric or in the archive.
func (d *Dataset) countsFrom() int64 {
	from := int64(math.MaxInt64)
	if d.settings.Archive != nil {
		from = d.keptFrom()
	}
	for _, l := range d.live {
		from = min(from, l.Open().Start)
	}
	return from
}

// ForgetIDs destroys the ids of the periods whose windows have closed. The dataset's
// sources must have been read as far as they reached at the given time.
func (d *Dataset) ForgetIDs(at time.Time) error {
	d.mu.Lock()
	longest := d.grace()
	for _, l := range d.live {
		longest = max(longest, l.Grace())
	}
	by := at.Add(-longest).Unix()
	isDue := d.repeats.isDue(by)
	if !isDue {
		d.repeats.swept = max(d.repeats.swept, by)
	}
	d.mu.Unlock()
	if !isDue {
		return nil
	}
	return d.commit(func(b *store.Batch) error {
		d.repeats.sweep(b, by)
		return nil
	})
}
