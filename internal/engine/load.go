package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// ErrLoading means that the dataset is taking another load.
var ErrLoading = errors.New("another load of this dataset is under way; run this one again when it has ended")

// mostArchived bounds, in bytes, what one load adds to the archive. All of it goes in one batch.
const mostArchived = 2 << 30

// Load is an operator's files for a range, and their word that there are no others.
type Load struct {
	Span  window.Span
	Files ingest.Files // which are read up to three times, so they must not change
	By    string

	Only       []string // if set, no other of the configuration's metrics is given history
	Again      bool     // the configuration's metrics pay for new releases, and the archive takes these files in place of the old
	AllowEmpty bool     // a day with no event in the files is truly empty
}

// Loaded is what became of a load. Its counts are exact, and for operators.
type Loaded struct {
	Read    ingest.Summary
	Results []Result // of the configuration's metrics, by metric and oldest first
	Cost    report.Cost
	// IsRepeat is set if the range had been loaded before, so that no open window took its events.
	IsRepeat bool
	// Unreleased is the configuration's metrics with windows that have closed, and that
	// the load could not release, since it brought only a part of their scope.
	Unreleased []string
}

// loading is one load under way. It has three readings of the files, and only the last changes anything:
//
//  1. The configuration's metrics check them, as for any run.
//  2. Runs take the windows that have closed without a release (loadhistory.go).
//  3. The live metrics and the archive take the time that they have not had (loadcommit.go).
type loading struct {
	Load
	dataset *Dataset
	policy  *mask.Policy
	ended   window.Span // the part of the range that has passed

	isRepeat        bool
	replacesArchive bool
	cutsAwaited     *window.Span // scopes that a metric has passed over, and that the range has only part of

	configured []*metric.Metric
	runs       []historyRun
	shed       []*liveMetric // analysts' metrics that the load is too large for
	unreleased []string
	released   map[string]map[int64]bool // by metric, the windows that had a release before
}

// Take counts some files in every metric of the dataset, all or nothing, and closes
// the windows that they complete. The summary is filled in even if it fails.
func (ls Loads) Take(ctx context.Context, request Load) (Loaded, error) {
	d := ls.d
	if err := cmp.Or(ls.check(), context.Cause(d.engine.failed)); err != nil {
		return Loaded{}, err
	}
	if !d.loading.TryLock() {
		return Loaded{}, ErrLoading
	}
	defer d.loading.Unlock()
	l := &loading{Load: request, dataset: d, policy: d.Policy()}
	l.ended = window.Span{Start: l.Span.Start, End: min(l.Span.End, d.now())}
	l.look()
	// No erasure may come between the readings, and no query may read a period that is replaced.
	if l.replacesArchive {
		d.reading.Lock()
		defer d.reading.Unlock()
	} else {
		d.reading.RLock()
		defer d.reading.RUnlock()
	}

	out := Loaded{IsRepeat: l.isRepeat}
	steps := []func() error{
		l.checkRange,
		l.plan,
		func() error { return l.checkFiles(ctx, &out.Read) },
		func() error { return l.readHistory(ctx) },
		func() (err error) {
			out.Cost, err = l.commit(ctx)
			return err
		},
		func() (err error) {
			out.Results, err = l.results()
			return err
		},
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return out, err
		}
	}
	out.Unreleased = l.unreleased
	return out, nil
}

// CheckRange refuses a range before its files are sent.
func (ls Loads) CheckRange(span window.Span, again bool) error {
	l := &loading{Load: Load{Span: span, Again: again}, dataset: ls.d}
	if err := ls.check(); err != nil {
		return err
	}
	l.look()
	return l.checkRange()
}

// look notes how the range stands to earlier loads.
func (l *loading) look() {
	d := l.dataset
	d.mu.Lock()
	defer d.mu.Unlock()
	l.isRepeat = d.files.Loaded.Covers(l.ended)
	isKept := d.settings.Archive != nil && l.Span.End > d.keptFrom()
	l.replacesArchive = isKept && (l.Again || d.files.Replaces(l.Span))
	for _, live := range d.live {
		for _, awaited := range live.Awaited.Within(l.Span) {
			if whole := widen(awaited, live.Metric()); whole != awaited && live.Owner.Configuration {
				l.cutsAwaited = &whole
			}
		}
	}
}

func (l *loading) checkRange() error {
	d := l.dataset
	zone := d.settings.Time.Zone.Location
	today := d.settings.FileDays().At(d.now())
	periods := d.archive.Periods
	whole := window.Span{Start: periods.At(l.Span.Start).Start, End: periods.At(l.Span.End - 1).End}
	switch {
	case l.Span.Start >= l.Span.End:
		return &RangeError{"--from must be before --to, which is not included"}
	case l.Span.Start >= d.now() || l.Span.End > today.End:
		return &RangeError{"the range reaches into the future, whose windows would close for good with no events; end it by " + report.Bound(utc(today.End), zone)}
	case l.replacesArchive && whole != l.Span:
		return &RangeError{"these files take the place of what the archive has, a period at a time; " + useRange(zone, whole)}
	case l.cutsAwaited != nil:
		return &RangeError{"later days have been released, so this one must come whole; " + useRange(zone, *l.cutsAwaited)}
	}
	return nil
}

// checkFiles refuses files that a run would, and those that leave a day empty.
//
// Only the configuration's metrics have a say. An analyst could otherwise stop every
// load with a metric that no row suits, and learn from which ones it stopped.
func (l *loading) checkFiles(ctx context.Context, summary *ingest.Summary) error {
	d := l.dataset
	router := ingest.NewRouter(l.policy, l.configured, d.engine.Now).Within(l.reads())
	// It reads all that the last reading can, which therefore meets nothing new to fail on.
	router = router.Archiving().Sampling(d.Drift)
	keptFrom := spans.Always.End
	if d.settings.Archive != nil {
		keptFrom = d.keptFrom()
	}

	days := newTouched(d.settings.FileDays(), l.Span)
	var archived int64
	note := func(b *ingest.Batch) {
		if slices.ContainsFunc(b.Events, func(e ingest.Event) bool { return e.Time >= keptFrom }) {
			archived += int64(len(b.Archived.Rows))
		}
		days.add(b)
	}
	files := l.Files
	files.Summary = summary
	files.MayLackFields = l.AllowEmpty
	if err := files.Feed(ctx, router.Into(note)); err != nil {
		return cmp.Or(ctx.Err(), error(&FilesError{err}))
	}

	if most := min(mostArchived, int64(d.engine.Config().Limits.MaxState)); archived > most {
		return &FilesError{fmt.Errorf("one load can archive %d MiB, and these files hold more; load them in parts, each with its own --from and --to", most>>20)}
	}
	untouched, _ := days.gaps(nil)
	if empty := spans.Set(untouched).Within(l.ended); len(empty) > 0 && !l.AllowEmpty {
		return &FilesError{fmt.Errorf("the files have no event %s. Those windows would be paid for, and closed empty. "+
			"Add the missing files, narrow the range, or pass --yes if nothing happened then", report.DescribeRanges(report.Ranges(empty), days.grid.Zone))}
	}
	return nil
}

// FilesError is something wrong with a load's files.
type FilesError struct{ Err error }

func (e *FilesError) Error() string { return e.Err.Error() }

func (e *FilesError) Unwrap() error { return e.Err }

// reread feeds the files, which have been checked, to a router's stages. No erased person's events reach those.
func (l *loading) reread(ctx context.Context, router *ingest.Router, stages ...ingest.Stage) error {
	files := l.Files
	files.IsChecked = true
	leaveOutErased := func(b *ingest.Batch) { l.dataset.archive.LeaveOutErased(b) }
	return files.Feed(ctx, router.Into(slices.Insert(stages, 0, leaveOutErased)...))
}

// refusal returns why the dataset cannot take a load now. It needs the dataset's lock.
func (l *loading) refusal() error {
	switch d := l.dataset; {
	case d.account.Tripped():
		return ErrTripped
	case d.Policy() != l.policy:
		return config.Errorf("", "the policy has just changed; run this again")
	}
	return nil
}
