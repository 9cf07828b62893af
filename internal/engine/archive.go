package engine

import (
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/window"
)

// needArchive blames a setting if the dataset has no archive.
func (d *Dataset) needArchive(setting string) error {
	if d.settings.Archive == nil {
		return config.Errorf(setting, "%s keeps no archive; an operator can add one, as in archive: {keep: 30d}", d.Name)
	}
	return nil
}

// keptFrom returns the start of the oldest period that the archive keeps.
func (d *Dataset) keptFrom() int64 {
	return d.archive.Periods.At(d.engine.Now().Add(-d.settings.Archive.Keep.Duration).Unix()).Start
}

// followsFrom returns the time from which the archive can follow a person from one period to the next.
func (d *Dataset) followsFrom() int64 { return max(d.keptFrom(), d.archive.Marks().Closed) }

// agedBefore returns the start of the first period that is not yet due to be anonymised.
func (d *Dataset) agedBefore() int64 {
	after := d.settings.Archive.AnonymizeAfter
	if after == nil {
		return math.MinInt64
	}
	return d.archive.Periods.At(d.engine.Now().Add(-max(after.Duration, d.grace())).Unix()).Start
}

// ArchivedFrom returns the earliest time that the dataset's archive takes events for, if it has one.
func (d *Dataset) ArchivedFrom() (int64, bool) {
	if d.settings.Archive == nil {
		return 0, false
	}
	return max(d.keptFrom(), d.archive.ClosedBefore()), true
}

// startArchive sets a new archive's schedule going. Its first run comes with the
// next period that is due, which leaves time to send history.
func (d *Dataset) startArchive(b *store.Batch) {
	if d.settings.Archive == nil {
		if len(d.archive.Held()) > 0 {
			d.engine.Log.Warn("the store holds an archive that is no longer configured, and so never expires; to delete it, run once with archive: {keep: 0s}", "dataset", d.Name)
		}
		return
	}
	marks := d.archive.Marks()
	switch {
	case marks.Expired == math.MinInt64: // it is new
		marks.Aged = d.agedBefore()
		marks.Expired = d.keptFrom()
		d.archive.SetMarks(b, marks)
		if len(d.live) == 0 {
			d.clock.saveRunAt(b, d.now())
		}
	case d.keptFrom() < marks.Expired: // keep has been raised
		marks.Expired = d.keptFrom()
		d.archive.SetMarks(b, marks)
	}
}

// snapshot returns the archive with every event that has been acknowledged.
func (d *Dataset) snapshot() (archive.Snapshot, error) {
	// No other commit may begin before it is taken, or it could name blocks that are not yet on disk.
	d.committing.Lock()
	defer d.committing.Unlock()
	if err := d.engine.commitLocked([]*Dataset{d}, d.lock, noChange); err != nil {
		return archive.Snapshot{}, err
	}
	return d.archive.Snapshot(), nil
}

// checkAnonymised refuses a scope that joins a period that retention may have
// anonymised to another. One person can have a different token in each, and so
// two allowances. An erasure refuses nothing: a scan passes over its events instead.
func (d *Dataset) checkAnonymised(m *metric.Metric, span window.Span) error {
	closed := d.archive.Marks().Closed
	if m.LooksBack() && span.Start < min(closed, span.End) {
		return config.Errorf("from", "periods before %s have been anonymised, so a sliding window or a retention cannot follow people through them; start from there", d.local(closed))
	}
	anonymised := window.Span{Start: span.Start, End: max(span.Start, min(span.End, closed))}
	for scope := range m.Scopes.Over(anonymised) {
		read := spans.Overlap(scope, span)
		if read.Start < closed && d.archive.Periods.At(read.Start).End < read.End {
			return config.Errorf("window", "periods before %s have been anonymised, so people cannot be followed from one to the next; start from there, or use windows that lie within a period of %v",
				d.local(closed), d.archive.Periods.Size)
		}
	}
	return nil
}
