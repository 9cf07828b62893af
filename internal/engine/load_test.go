package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	nightly     = "closing: load, max_catchup: 100d, " + Roomy
	countsViews = "epsilon: 10, max_cells: 1, renoise: 0, measures: [{name: views, kind: count, max_events: 50}]"
	eachDay     = "name: daily, window: 1d, " + countsViews
	eachTwoDays = "name: sliding, window: 2d, every: 1d, " + countsViews
)

func dayAt(n int) string { return fmt.Sprint(24*n, "h") }

func days(from, to int) window.Span { return Between(dayAt(from), dayAt(to)) }

// fileOf has one event from each of some people, at noon on a day.
func fileOf(day, people int) string {
	return Crowd("p", people, At(fmt.Sprint(24*day+12, "h")), "/")
}

func (r *rig) tryLoad(load engine.Load, files ...string) (engine.Loaded, error) {
	spool := Must(ingest.NewSpool(r.t.TempDir()))
	defer spool.Close()
	for i, text := range files {
		Check(r.t, spool.Add(fmt.Sprint("file", i), strings.NewReader(text)))
	}
	load.Files = spool.Files()
	load.By = "admin"
	return r.shop().Loads.Take(r.t.Context(), load)
}

// loadDay loads a day on which some people came.
func (r *rig) loadDay(day, people int) engine.Loaded {
	r.t.Helper()
	loaded, err := r.tryLoad(engine.Load{Span: days(day, day+1)}, fileOf(day, people))
	Check(r.t, err)
	return loaded
}

// daysShow checks a metric's rows, each named by the day on which its window ends.
func (r *rig) daysShow(metric, want string) {
	r.t.Helper()
	Equal(r.t, "the rows of "+metric, byDay(r.rows(metric)), want)
}

func byDay(rows []sink.Row) string {
	var texts []string
	for _, row := range rows {
		day := (row.End.Unix() - 1 - Day.Unix() + 100*86400) / 86400
		texts = append(texts, fmt.Sprint(day-100, strings.TrimPrefix(Brief([]sink.Row{row}), "00:00")))
	}
	return strings.Join(texts, "; ")
}

func (r *rig) waitsFor(want ...window.Span) {
	r.t.Helper()
	loads, _ := r.shop().Loads.Report()
	Equal(r.t, "what is waited for", loads.Waiting, report.Ranges(want))
}

func TestADayWaitsForItsFileAndIsPaidForOnce(t *testing.T) {
	r := started(t, Shop(nightly, eachDay))
	r.advance("26h")
	r.daysShow("daily", "")
	r.hasSpent(0)
	r.waitsFor(days(0, 1))

	loaded := r.loadDay(0, 3)
	Equal(t, "the cost", loaded.Cost.Epsilon, 10)
	Equal(t, "printed as new", loaded.Results[0].Stored, false)
	r.restart()
	r.waitsFor()

	again := r.loadDay(0, 5)
	Equal(t, "printed from the store", again.Results[0].Stored, true)
	r.daysShow("daily", "0 views=3")
	r.hasSpent(10)
}

func TestAFileIsOverdueOnlyAfterItsGrace(t *testing.T) {
	r := started(t, With(Shop(nightly, eachDay), "grace: 10s, ", ""))
	for at, want := range map[string]bool{"23h": false, "35h": false, "37h": true} {
		r.clock.Set(at)
		loads, _ := r.shop().Loads.Report()
		Equal(t, "overdue at "+at, loads.IsOverdue(r.clock.Now()), want)
	}
}

func TestAMissingDayHoldsUpOnlyWhatNeedsIt(t *testing.T) {
	r := started(t, Shop(nightly, eachDay, eachTwoDays))
	analyst := catalog.Owner{Name: "ann", Analyst: true, Share: 0.015}
	Check(t, r.register(With(eachDay, "daily", "anns"), analyst))
	r.clock.Set("73h")
	r.loadDay(0, 1)
	r.loadDay(2, 4)
	r.daysShow("daily", "0 views=1; 1 waiting; 2 views=4")
	r.daysShow("sliding", "0 views=1 partial")
	r.waitsFor(days(1, 2))
	Equal(t, "what the metric waits for", Must(r.Metrics.Report("daily")).Waiting, report.Ranges([]window.Span{days(1, 2)}))

	r.restart()
	r.loadDay(1, 2)
	r.daysShow("daily", "0 views=1; 1 views=2; 2 views=4")
	r.daysShow("anns", "0 views=1; 1 views=2; 2 views=4")
	r.daysShow("sliding", "0 views=1 partial; 1 views=3; 2 views=6")
	r.waitsFor()
	Empty(t, "what the metric waits for", Must(r.Metrics.Report("daily")).Waiting)
}

func TestAMissingDayKeepsItsReservation(t *testing.T) {
	r := started(t, Shop("closing: load, k: 0, archive: {keep: 30d}, budget: {period: 1d, epsilon: 10, delta: 0.01}", eachDay))
	r.clock.Set("73h")
	r.loadDay(0, 1)
	r.loadDay(2, 1)
	_, err := r.shop().Queries.PayFor(engine.Query{Metric: r.compile(eachDay), Span: days(1, 2), By: admin})
	_, isRefused := errors.AsType[*budget.Refusal](err)
	Equal(t, "a query of the missing day is refused", isRefused, true)
	r.loadDay(1, 2)
	r.daysShow("daily", "0 views=1; 1 views=2; 2 views=1")
}

func TestASkippedDayIsLostAndWhatNeededItIsPartial(t *testing.T) {
	r := started(t, Shop(nightly, eachDay, eachTwoDays))
	r.clock.Set("121h")
	r.loadDay(0, 1)
	r.loadDay(2, 4)
	r.loadDay(3, 8)
	Check(t, r.shop().Loads.Skip(days(0, 5), "admin"))
	r.daysShow("daily", "0 views=1; 1 lost; 2 views=4; 3 views=8; 4 lost")
	r.daysShow("sliding", "0 views=1 partial; 1 views=1 partial; 2 views=4 partial; 3 views=12; 4 views=8 partial")
	r.waitsFor()

	r.loadDay(1, 2)
	r.daysShow("daily", "0 views=1; 1 views=2; 2 views=4; 3 views=8; 4 lost")
}

func TestNightlyFilesShareTheAllowanceOfALongerPeriod(t *testing.T) {
	settings := With(nightly, "period: 1d", "period: 1mo")
	r := started(t, Shop(settings, With(eachDay, "max_cells: 1", "max_cells: 2")))
	r.clock.Set("73h")
	for day := range 3 {
		r.loadDay(day, day+1)
		r.restart()
	}
	// The first person has used both of their cells by the third day.
	r.daysShow("daily", "0 views=1; 1 views=2; 2 views=2")
	r.hasSpent(10)
}

func TestMetricsBeginWithTheFirstLoad(t *testing.T) {
	r := started(t, Shop(nightly, eachDay, eachTwoDays))
	r.loadDay(-5, 1)
	r.loadDay(-4, 2)
	r.daysShow("sliding", "-5 views=1 partial; -4 views=3")
	r.waitsFor(days(-3, 0))

	r.loadDay(-8, 7)
	r.daysShow("daily", "-8 views=7; -5 views=1; -4 views=2")
	r.daysShow("sliding", "-8 views=7 partial; -5 views=1 partial; -4 views=3")
}

func TestALoadThatFailsLeavesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		span  window.Span
		files []string
		want  string
	}{
		"a day with no event": {days(-3, -1), []string{fileOf(-3, 2)}, "no event from"},
		"a file twice":        {days(-3, -2), []string{fileOf(-3, 2), fileOf(-3, 2)}, "count its events twice"},
		"a file cut short":    {days(-3, -2), []string{fileOf(-3, 2), "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03abc"}, "file1"},
		"the future":          {days(0, 2), []string{fileOf(0, 2)}, "reaches into the future"},
		"too dear":            {days(-4, -1), []string{fileOf(-4, 1), fileOf(-3, 1), fileOf(-2, 1)}, "lifetime"},
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t, Shop(With(nightly, "epsilon: 1000", "epsilon: 25, lifetime_epsilon: 25"), eachDay))
			_, err := r.tryLoad(engine.Load{Span: c.span}, c.files...)
			Contains(t, err, c.want)
			Check(t, r.Checkpoint())
			r.restart()
			r.hasSpent(0)
			r.waitsFor()
			r.loadDay(-3, 5)
			r.daysShow("daily", "-3 views=5")
		})
	}
}

func TestAnAnalystsMetricCannotStopALoad(t *testing.T) {
	r := started(t, Shop(nightly, eachDay))
	unsuited := "name: anns, window: 1d, epsilon: 10, max_cells: 1, measures: [{name: spent, kind: sum, field: amount, max_total: 9}]"
	Check(t, r.register(unsuited, catalog.Owner{Name: "ann", Analyst: true}))
	r.clock.Set("25h")
	_, err := r.tryLoad(engine.Load{Span: days(0, 1)}, "user,ts\nbob,"+At("12h").Format("2006-01-02 15:04")+"\n")
	Check(t, err)
	r.daysShow("daily", "0 views=1")
}

func TestARangeThatHasNotEndedIsPartial(t *testing.T) {
	r := started(t, Shop(nightly, eachDay))
	r.clock.Set("13h")
	r.loadDay(0, 2)
	r.daysShow("daily", "0 views=2 partial")
}

func (r *rig) queryDays(span window.Span) string {
	r.t.Helper()
	paid := Must(r.shop().Queries.PayFor(engine.Query{Metric: r.compile(eachDay), Span: span, By: admin}))
	var rows []sink.Row
	for _, release := range Must(paid.Answer(r.t.Context())).Releases {
		rows = append(rows, release.Rows()...)
	}
	return byDay(rows)
}

func TestTheArchiveHasEachDayOnceAndSaysWhichItLacks(t *testing.T) {
	r := started(t, Shop("archive: {keep: 30d}, "+nightly, eachDay))
	r.clock.Set("97h")
	r.loadDay(0, 1)
	r.loadDay(0, 1)
	r.loadDay(2, 4)
	Equal(t, "the archive", r.queryDays(days(-5, 5)), "0 views=1; 1 views=0 partial; 2 views=4")

	_, err := r.tryLoad(engine.Load{Span: days(2, 3), Again: true}, fileOf(2, 6))
	Check(t, err)
	r.restart()
	r.daysShow("daily", "0 views=1; 1 waiting; 2 views=6")
	Equal(t, "the archive after --again", r.queryDays(days(2, 3)), "2 views=6")
}

func TestALateFileDoesNotBringBackSomeoneErased(t *testing.T) {
	r := started(t, Shop("archive: {keep: 30d}, "+nightly, eachDay))
	Must(r.shop().Retention.Erase([]config.Label{"p0"}, "admin", false))
	r.advance("30h")
	Check(t, r.Sweep())
	r.loadDay(0, 3)
	r.daysShow("daily", "0 views=2")
	Equal(t, "the archive", r.queryDays(days(0, 1)), "0 views=2")
}

func TestANewDefinitionTakesOverWithTheNextFile(t *testing.T) {
	r := started(t, Shop(nightly, eachDay))
	r.clock.Set("49h")
	r.loadDay(0, 2)
	r.yaml = Shop(nightly, With(eachDay, "views", "visits"))
	r.restart()
	r.loadDay(1, 3)
	r.daysShow("daily", "0 views=2; 1 visits=3")
	r.hasSpent(20)
}

func TestChangingClosingNeverMixesTheTwoKindsOfInput(t *testing.T) {
	streamed := With(nightly, "closing: load", "closing: clock")
	r := started(t, Shop(streamed, eachDay))
	r.send(Crowd("p", 2, At("9h"), "/"))
	r.yaml = Shop(nightly, eachDay)
	r.restart()
	_, err := r.shop().Accept(engine.Request{Batch: r.batch(Crowd("p", 2, At("9h"), "/"))})
	Contains(t, err, "wait for their files")
	r.advance("25h")
	r.loadDay(0, 3)
	r.daysShow("daily", "0 views=3")

	r.clock.Set("60h")
	r.yaml = Shop(streamed, eachDay)
	r.restart()
	r.advance("73h")
	r.daysShow("daily", "0 views=3; 1 lost; 2 views=0 partial")
}

func TestALearnedMetricTakesLoads(t *testing.T) {
	learned := "name: daily, window: 1d, share: 0.5, renoise: 0, measures: [{name: views, kind: count}]"
	r := started(t, Shop(nightly, learned))
	r.clock.Set("73h")
	for _, day := range []int{0, 2, 1} {
		r.loadDay(day, 200+day)
	}
	r.daysShow("daily", "0 views=200; 1 views=201; 2 views=202")
}

func TestCorrectingADayKeepsTheWindowsThatNeedOthers(t *testing.T) {
	r := started(t, Shop(nightly, eachDay, eachTwoDays))
	r.clock.Set("73h")
	for day := range 3 {
		r.loadDay(day, 10<<day)
	}
	loaded, err := r.tryLoad(engine.Load{Span: days(1, 3), Again: true}, fileOf(1, 21), fileOf(2, 41))
	Check(t, err)
	r.daysShow("daily", "0 views=10; 1 views=21; 2 views=41")
	r.daysShow("sliding", "0 views=10 partial; 1 views=30; 2 views=62")
	var stored []bool
	for _, result := range loaded.Results {
		stored = append(stored, result.Stored)
	}
	Equal(t, "which are from the store", stored, []bool{false, false, true, false})
}

func TestFilesTakeThePlaceOfLiveEventsInTheArchive(t *testing.T) {
	settings := "archive: {keep: 30d}, " + nightly
	r := started(t, Shop(With(settings, "closing: load", "closing: clock"), eachDay))
	r.send(fileOf(-3, 2), fileOf(-2, 2))
	r.yaml = Shop(settings, eachDay)
	r.restart()
	r.loadDay(-2, 7)
	r.loadDay(-1, 9)
	r.daysShow("daily", "-2 views=7; -1 views=9")
	Equal(t, "the archive", r.queryDays(days(-3, 0)), "-3 views=2; -2 views=7; -1 views=9")
}

func TestAnAnalystSpendsOnlyWhatALoadLeaves(t *testing.T) {
	r := newRig(t, Shop(With(nightly, "epsilon: 1000", "epsilon: 45, lifetime_epsilon: 45")))
	Check(t, r.start())
	Check(t, r.register(With(eachDay, "daily", "anns"), catalog.Owner{Name: "ann", Analyst: true, Share: 0.5}))
	r.yaml += "  - {dataset: shop, " + eachDay + "}\n"
	r.restart()
	r.clock.Set("97h")
	loaded, err := r.tryLoad(engine.Load{Span: days(0, 4)}, fileOf(0, 1), fileOf(1, 2), fileOf(2, 3), fileOf(3, 4))
	Check(t, err)
	r.daysShow("daily", "0 views=1; 1 views=2; 2 views=3; 3 views=4")
	Equal(t, "the cost", loaded.Cost.Epsilon, 40)
}

func TestALongLoadIsKeptFromAnAnalystsMetricThatItWouldOverload(t *testing.T) {
	r := started(t, "limits: {max_state: 32MiB}\n"+Shop(nightly, eachDay))
	Check(t, r.register(With(eachDay, "daily", "anns", "1d", "10m"), catalog.Owner{Name: "ann", Analyst: true}))
	r.clock.Set("121h")
	_, err := r.tryLoad(engine.Load{Span: days(0, 4)}, fileOf(0, 1), fileOf(1, 2), fileOf(2, 3), fileOf(3, 4))
	Check(t, err)
	r.loadDay(4, 5)
	rows := r.rows("anns")
	Equal(t, "the last of the long load", rows[4*144-1].Status, sink.Lost)
	Equal(t, "noon on the next day", Brief(rows[4*144+72:][:1]), "12:00 views=5")
	r.hasSpent(60)
}

func TestABackfillBeforeAnyLoadChangesNothing(t *testing.T) {
	r := started(t, Shop("archive: {keep: 30d}, "+nightly, eachTwoDays))
	Check(t, r.register(With(eachDay, "daily", "anns")+", backfill_from: 2026-01-01", catalog.Owner{Name: "ann", Analyst: true}))
	r.hasSpent(0)
	r.loadDay(-4, 10)
	r.loadDay(-3, 20)
	r.daysShow("sliding", "-4 views=10 partial; -3 views=30")
}

func TestNoRowWaitsForAFileThatHasCome(t *testing.T) {
	ann := catalog.Owner{Name: "ann", Analyst: true}
	anns := With(eachDay, "daily", "anns")
	for name, meanwhile := range map[string]func(*rig) error{
		"a new definition": func(r *rig) error { return r.register(With(anns, "50", "40"), ann) },
		"a suspension":     func(r *rig) error { return r.Metrics.Suspend("anns", ann) },
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t, Shop(nightly, eachDay))
			Check(t, r.register(anns, ann))
			r.clock.Set("73h")
			r.loadDay(0, 1)
			r.loadDay(2, 4)
			Check(t, meanwhile(r))
			_, err := r.tryLoad(engine.Load{Span: Between("24h", "40h")}, fileOf(1, 2))
			Contains(t, err, "must come whole")
			r.loadDay(1, 2)
			r.daysShow("anns", "0 views=1; 1 lost; 2 views=4")
		})
	}
}

func TestAPowerCutLeavesAllOfALoadOrNone(t *testing.T) {
	load := engine.Load{Span: days(0, 3), AllowEmpty: true}
	files := []string{fileOf(0, 2), fileOf(2, 5)}
	const whole = "0 views=2; 1 views=0; 2 views=5"

	// Noise is drawn both as the load's own batch is made and as its windows close, so the power is cut at each draw.
	var disks []*vfs.MemFS
	r := newRig(t, Shop("archive: {keep: 30d}, "+nightly, eachDay))
	r.noise = func(mechanism.Draw) int64 {
		disks = append(disks, r.disk.CrashClone(vfs.CrashCloneCfg{}))
		return 0
	}
	Check(t, r.start())
	r.clock.Set("73h")
	Must(r.tryLoad(load, files...))
	r.noise = NoNoise

	found := map[string]bool{}
	for _, r.disk = range disks {
		r.restart()
		r.advance("73h")
		found[byDay(r.rows("daily"))] = true
		Must(r.tryLoad(load, files...))
		r.daysShow("daily", whole)
		r.hasSpent(30)
		Equal(t, "the archive", r.queryDays(days(0, 3)), whole)
	}
	Equal(t, "what the cuts left", found, map[string]bool{"": true, whole: true})
}
