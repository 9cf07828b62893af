package engine

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/window"
)

const noArchive = "%s keeps no archive; an operator can add one, as in archive: {keep: 30d}"

// archived returns a dataset that has an archive.
func (e *Engine) archived(name string) (*dataset, error) {
	d, err := e.dataset(name)
	if err == nil && d.Archive == nil {
		return nil, config.Errorf("dataset", noArchive, name)
	}
	return d, err
}

// keptFrom returns the start of the oldest period that the archive keeps.
func (d *dataset) keptFrom(now time.Time) int64 {
	return d.archive.Periods.At(now.Add(-d.Archive.Keep.Duration).Unix()).Start
}

// ArchivedFrom returns the earliest time that a dataset's archive takes events for, if it has one.
func (e *Engine) ArchivedFrom(dataset string) (int64, bool) {
	d := e.datasets[dataset]
	if d.Archive == nil {
		return 0, false
	}
	return max(d.keptFrom(e.Now()), d.archive.ClosedBefore()), true
}

// agedAt returns the start of the first period that is not yet due to be anonymised.
func (d *dataset) agedAt(now time.Time) int64 {
	if d.Archive.AnonymizeAfter == nil {
		return math.MinInt64
	}
	return d.archive.Periods.At(now.Add(-max(d.Archive.AnonymizeAfter.Duration, d.Grace.Duration)).Unix()).Start
}

// startArchive sets a new archive's schedule going. Its first run comes with the
// next period that is due, which leaves time to send history.
func (e *Engine) startArchive(b *store.Batch, d *dataset) {
	if d.Archive == nil {
		if len(d.archive.Held()) > 0 {
			e.Log.Warn("the store holds an archive that is no longer configured, and so never expires; to delete it, run once with archive: {keep: 0s}", "dataset", d.Name)
		}
		return
	}
	if marks := d.archive.Marks(); marks.Expired == math.MinInt64 {
		marks.Aged, marks.Expired = d.agedAt(e.Now()), d.keptFrom(e.Now())
		d.archive.SetMarks(b, marks)
		if len(d.live) == 0 {
			d.saveAlive(b, e.Now().Unix())
		}
	} else if from := d.keptFrom(e.Now()); from < marks.Expired { // keep has been raised
		marks.Expired = from
		d.archive.SetMarks(b, marks)
	}
}

// snapshot returns the archive with every event that has been acknowledged.
func (e *Engine) snapshot(d *dataset) (s archive.Snapshot, err error) {
	err = e.commit(func(b *store.Batch) error {
		d.archive.Checkpoint(b)
		s = d.archive.Snapshot()
		return nil
	})
	return s, err
}

// checkAnonymised refuses a scope that joins a period that retention may have
// anonymised to another. One person can have a different token in each, and so
// two allowances. An erasure refuses nothing: a scan passes over its events instead.
func (d *dataset) checkAnonymised(m *metric.Metric, span window.Span) error {
	closed := d.archive.Marks().Closed
	for scope := range m.Scopes.Over(window.Span{Start: span.Start, End: max(span.Start, min(span.End, closed))}) {
		if read := overlap(scope, span); read.Start < closed && d.archive.Periods.At(read.Start).End < read.End {
			return config.Errorf("window", "periods before %s have been anonymised, so people cannot be followed from one to the next; start from there, or use windows that lie within a period of %v",
				d.local(closed), d.archive.Periods.Size)
		}
	}
	return nil
}

func overlap(a, b window.Span) window.Span {
	return window.Span{Start: max(a.Start, b.Start), End: min(a.End, b.End)}
}

// checkArchives fails closed on an archive whose key is lost.
func (e *Engine) checkArchives() error {
	var err error
	for _, d := range e.datasets {
		if lost := d.archive.Unreadable(); len(lost) > 0 {
			err = errors.Join(err, &store.NeedsRecovery{Why: fmt.Sprintf("the keys of %d archived periods of %s are lost", len(lost), d.Name)})
		}
	}
	return err
}
