package engine

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/account"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// historyRun releases windows that a live metric has already gone past.
type historyRun struct {
	*Run
	metric *metric.Metric
	// owedBy is the version that passed over those windows, and has kept its reservation
	// for them. It is nil for history from before the metric began, or that is paid for again.
	owedBy *liveMetric
	again  bool // it pays for new releases of windows that have one
}

// plan finds the configuration's metrics, and lays out the runs.
func (l *loading) plan() error {
	d := l.dataset
	d.mu.Lock()
	err := l.refusal()
	for _, live := range d.live {
		l.planFor(live)
	}
	d.mu.Unlock()
	if err != nil {
		return err
	}

	l.released = map[string]map[int64]bool{}
	for _, m := range l.configured {
		if m.Windows.Count(l.Span) > maxRunWindows {
			return &RangeError{fmt.Sprintf("the range holds more than %d windows of %s; run it in parts", maxRunWindows, m.Name())}
		}
		released := map[int64]bool{}
		l.released[m.Name()] = released
		note := func(head sink.Release) { released[head.Start.Unix()] = true }
		if err := d.engine.Releases.EachPaid(m.Name(), m.Fingerprint, l.firstStart(m), l.Span.End, note); err != nil {
			return err
		}
	}
	for _, r := range l.runs {
		holder := account.RunHolder(r.metric.Name())
		if r.owedBy != nil {
			holder = r.owedBy.Holder()
		}
		if err := r.addPart(r.metric, holder, r.again, math.MinInt64); err != nil {
			return err
		}
		if r.again {
			maps.DeleteFunc(l.released[r.metric.Name()], func(start int64, _ bool) bool { return r.metric.Dated(r.span).Contains(start) })
		}
		// The load vouches for its own range alone.
		r.parts[0].unvouched = window.Span{Start: r.parts[0].reads.Start, End: l.Span.Start}
	}
	return nil
}

// planFor adds one version's runs. It needs the dataset's lock.
func (l *loading) planFor(live *liveMetric) {
	d := l.dataset
	m := live.Newest()
	add := func(span window.Span, owedBy *liveMetric, again bool) {
		whole := window.Span{Start: m.Scopes.At(span.Start - 1).End, End: m.Scopes.At(span.End).Start}
		if whole.Start < whole.End {
			l.runs = append(l.runs, historyRun{&Run{dataset: d, span: whole}, m, owedBy, again})
		}
		// The part of a scope that an earlier load has brought is no news.
		isNews := l.Again || !d.files.Loaded.Covers(span)
		if whole != span && isNews && live.Owner.Configuration && !slices.Contains(l.unreleased, m.Name()) {
			l.unreleased = append(l.unreleased, m.Name())
		}
	}
	if !live.Suspended() && !l.overloads(live, l.Span.End-l.Span.Start) {
		for _, awaited := range live.Awaited.Within(l.Span) {
			add(awaited, live, false)
		}
	}

	isChosen := l.Only == nil || slices.Contains(l.Only, m.Name())
	if !live.Owner.Configuration || live.Succeeded() || !isChosen {
		return
	}
	l.configured = append(l.configured, m)
	if live.Suspended() || l.isFirst() {
		return
	}
	closed := l.Span
	var awaited spans.Set
	for _, other := range d.live {
		if other.Name() == m.Name() {
			closed.End = min(closed.End, other.Closed)
			awaited = awaited.With(other.Awaited...)
		}
	}
	// A window that looks back before the range would lose those events, so it keeps the release that it has.
	renewed := closed
	for l.Again && renewed.Start < renewed.End && m.LooksBack() && m.ReadsFrom(renewed.Start) < l.Span.Start {
		renewed.Start = min(m.Scopes.At(renewed.Start).End, renewed.End)
	}
	for _, span := range awaited.Gaps(window.Span{Start: closed.Start, End: renewed.Start}) {
		add(span, nil, false)
	}
	for _, span := range awaited.Gaps(renewed) {
		add(span, nil, l.Again)
	}
}

// overloads reports whether an analyst's metrics in the dataset would pass their owner's limits,
// if each held so much event time at once. They were registered for a day. It needs the dataset's lock.
func (l *loading) overloads(live *liveMetric, seconds int64) bool {
	d := l.dataset
	if !live.Owner.Analyst || seconds <= live.Metric().OpenSeconds(0) {
		return false
	}
	var workload catalog.Workload
	for _, other := range d.live {
		if other.Owner.IsAnalyst(live.Owner.Name) {
			workload = workload.Plus(catalog.WorkloadOf(other.Newest(), seconds))
		}
	}
	return catalog.CheckWorkload(live.Owner.Name, catalog.Workload{}, workload, d.engine.Config().Limits) != nil
}

// isFirst reports whether the dataset has had no files and no charge, and this load is from
// before its metrics began. They then begin with it. It needs the dataset's lock.
func (l *loading) isFirst() bool {
	d := l.dataset
	// Two versions of one metric, as after a change of closing, must not both begin here.
	hasSuccessor := slices.ContainsFunc(d.live, func(live *liveMetric) bool { return live.Succeeded() })
	return !hasSuccessor && len(d.files.Settled()) == 0 && d.account.Spent() == budget.Cost{} && l.Span.Start < d.files.Since
}

// reads returns the time of the events that any part of the load reads.
func (l *loading) reads() window.Span {
	reads := l.Span
	for _, r := range l.runs {
		reads.Start = min(reads.Start, r.reads().Start)
	}
	return reads
}

// readHistory gives the runs their events, and draws their releases. Nothing may read those before they are paid for.
func (l *loading) readHistory(ctx context.Context) error {
	var runs []*Run
	for _, r := range l.runs {
		runs = append(runs, r.Run)
	}
	if metrics, stages := stagesOf(runs...); len(metrics) > 0 {
		router := ingest.NewRouter(l.policy, metrics, l.dataset.engine.Now).Within(l.reads())
		if err := l.reread(ctx, router, stages...); err != nil {
			return err
		}
	}
	for _, r := range runs {
		if err := r.drawAll(); err != nil {
			return err
		}
	}
	return nil
}

// firstStart returns the start of the first of a metric's rows that the load can complete.
func (l *loading) firstStart(m *metric.Metric) int64 {
	return m.Covers(m.Windows.At(l.Span.Start)).Start
}

// results reads back what the configuration's metrics now have for the windows that end in the range.
func (l *loading) results() (results []Result, err error) {
	e := l.dataset.engine
	for _, m := range l.configured {
		err := e.Releases.Each(m.Name(), l.firstStart(m), l.Span.End, func(r sink.Release) bool {
			if l.Span.Contains(r.End.Unix() - 1) {
				results = append(results, Result{r, l.released[m.Name()][r.Start.Unix()]})
			}
			return true
		})
		if err != nil {
			return nil, err
		}
		e.Audit.Tally(catalog.AuditRecord(m, "results.read", l.By))
	}
	return results, nil
}
