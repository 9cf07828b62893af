package engine

import (
	"math"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/loads"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// This file is what differs for a dataset whose windows await their files. Its metrics
// are live ones like any other, but its time passes only as files come.

// reached returns the latest event time that the dataset has had the chance to read.
// It needs the dataset's lock.
func (d *Dataset) reached() int64 {
	if d.files != nil {
		return d.files.Frontier() - 1
	}
	return d.now()
}

// loaded returns the time whose events have come, or false if the clock closes the dataset's windows.
func (d *Dataset) loaded() (spans.Set, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files == nil {
		return nil, false
	}
	return d.files.Archived(), true
}

// takesFrom returns the earliest time for which events are still expected.
func (d *Dataset) takesFrom() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files == nil {
		return d.engine.Now().Add(-d.grace()).Unix()
	}
	return d.files.Settled().Gaps(spans.From(d.files.Since))[0].Start
}

// followClosing starts or ends the waiting for files, as the configuration now says.
//
// Events that came one way must not meet those that come the other in one window,
// where they would count twice, or be missed unmarked. So the open windows are lost.
func (d *Dataset) followClosing(b *store.Batch) {
	if d.settings.ClosesOnLoad() == (d.files != nil) {
		return
	}
	today := d.settings.FileDays().At(d.now())
	lostUntil := d.now()
	if d.files != nil {
		d.files = nil
		b.Delete(loadsKey + d.Name)
	} else {
		d.files = &loads.Record{Since: today.Start}
		// Whether it had any event is exact, so this asks only whether it could have.
		if len(d.live) > 0 || d.archive.Marks().Expired != math.MinInt64 {
			lostUntil = today.End
			d.files = &loads.Record{Since: today.End, Streamed: new(d.now())}
		}
		b.Put(loadsKey+d.Name, d.files)
	}
	for _, l := range d.live {
		d.engine.Log.Warn("a metric's open windows are lost, because closing has changed", "metric", l.Name())
		d.giveUp(l, l.Awaited)
		d.engine.apply(b, l.Version, catalog.Change{Event: catalog.Lose, At: lostUntil})
	}
}

// nextLoaded returns what becomes of a metric's next windows, or false if they wait for files.
func (d *Dataset) nextLoaded(l *liveMetric) (loads.Step, bool) {
	return d.files.Next(l.Version, l.Closed, d.settings.FileDays())
}

// passOver marks scopes that no file has touched, at no charge.
func (d *Dataset) passOver(b *store.Batch, l *liveMetric, step loads.Step) {
	d.destroy(b, l, step.Span)
	// One row for many windows would still stand beside their releases, once those came.
	if step.Status == sink.Lost || l.Metric().Windows.Count(step.Span) <= mostLostRows {
		d.mark(l, step.Span, step.Status)
	}
	if step.Status == sink.Waiting {
		l.Awaited = l.Awaited.With(window.Span{Start: l.Metric().Scopes.At(step.Span.Start).Start, End: step.Span.End})
	}
}

// mark has the next commit give a status to each of a metric's windows in a span, or one to all if they are many.
func (d *Dataset) mark(l *liveMetric, span window.Span, status sink.Status) {
	m := l.Metric()
	if m.Windows.Count(span) > mostLostRows {
		d.closed = append(d.closed, closedWindow{metric: m, span: span, status: status})
		return
	}
	for w := range m.Windows.Over(span) {
		d.closed = append(d.closed, closedWindow{metric: m, span: w, status: status})
	}
}

// lacking returns whether a window lacks some missing time itself, and the part of
// what it reads that is missing, joined with what was known to be.
func lacking(m *metric.Metric, w window.Span, missing spans.Set, known window.Span) (isPartial bool, unreached window.Span) {
	covered := m.Covers(w)
	if m.Steps > 0 { // a running total holds all of its period so far
		covered.Start = m.Scopes.At(w.Start).Start
	}
	read := missing.Within(window.Span{Start: m.ReadsFrom(w.Start), End: w.End})
	return missing.Meets(covered), read.With(known).Hull()
}

// Loads is what operators do with a dataset whose windows wait for their files.
type Loads struct{ d *Dataset }

func (ls Loads) check() error {
	if !ls.d.settings.ClosesOnLoad() {
		return config.Errorf("", "the clock closes the windows of %s, so it takes no files while it is served; give it closing: load, and restart the service", ls.d.Name)
	}
	return nil
}

// Report says which files have come and which have not. It reports false for a dataset that the clock closes.
func (ls Loads) Report() (report.Loads, bool) {
	d := ls.d
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files == nil {
		return report.Loads{}, false
	}
	missing := d.files.Missing(d.files.Since, d.settings.FileDays(), d.now())
	r := report.Loads{
		Loaded:  report.Ranges(d.files.Loaded),
		Waiting: report.Ranges(missing),
		Skipped: report.Ranges(d.files.Skipped),
	}
	if len(missing) > 0 {
		r.Due = new(d.fileDue(missing[0].Start))
	}
	return r, true
}

// fileDue returns when the file that holds a time is overdue.
func (d *Dataset) fileDue(t int64) time.Time {
	return utc(d.settings.FileDays().At(t).End).Add(d.settings.FileGrace())
}

// reportAwaited tells a reader what a running version waits for.
func (d *Dataset) reportAwaited(v *catalog.Version, r *report.Version) {
	missing := d.files.Missing(v.Open().Start, d.settings.FileDays(), d.now())
	r.Waiting = report.Ranges(missing.Within(v.Open()).With(v.Awaited...))
	r.NextDue = new(d.fileDue(v.NextWindow().End - 1))
}

// Skip gives up waiting for the files of a range that has none. Windows that lie
// wholly in it are lost, at no charge, and those that needed it are released as partial.
func (ls Loads) Skip(span window.Span, by string) error {
	d := ls.d
	if err := ls.check(); err != nil {
		return err
	}
	if span.Start >= span.End || span.End > d.now() {
		return &RangeError{"only a range that has ended can be skipped, and --from must be before --to"}
	}
	d.gate.RLock()
	defer d.gate.RUnlock()
	err := d.commit(func(b *store.Batch) error {
		skipped := d.files.Loaded.Gaps(span)
		if len(skipped) == 0 {
			return &RangeError{"the files of this range have been loaded, so nothing waits for them"}
		}
		d.files.Skipped = d.files.Skipped.With(skipped...)
		b.Put(loadsKey+d.Name, d.files)
		for _, l := range d.live {
			d.giveUpSettled(b, l)
		}
		d.engine.Audit.Add(b, audit.Record{Principal: by, Action: "load.skip", Dataset: d.Name, Target: d.local(span.Start) + "/" + d.local(span.End)})
		return nil
	})
	if err != nil {
		return err
	}
	return d.closeAll(d.engine.Now())
}

// giveUpSettled gives up the scopes that a metric has passed over, and whose files have
// since been skipped, or have come and could not be released.
func (d *Dataset) giveUpSettled(b *store.Batch, l *liveMetric) {
	if len(l.Awaited) == 0 {
		return
	}
	var settled spans.Set
	for _, awaited := range l.Awaited {
		for _, span := range d.files.Settled().Within(awaited) {
			settled = settled.With(widen(span, l.Metric()))
		}
	}
	d.giveUp(l, settled)
	l.SaveProgress(b)
	d.account.Shrink(b, l.Version)
}

// giveUp marks as lost some scopes that a metric has passed over, so that no row waits for ever.
func (d *Dataset) giveUp(l *liveMetric, scopes spans.Set) {
	for _, span := range scopes {
		d.mark(l, span, sink.Lost)
		l.Awaited = l.Awaited.Without(span)
	}
}
