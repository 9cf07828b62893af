package engine_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	archived = Roomy + ", archive: {keep: 10d}"
	daily    = "name: daily, window: 1d, epsilon: 50, max_cells: 2, measures: [{name: people, kind: people}, {name: views, kind: count, max_events: 3}]"
)

func (r *rig) payFor(by catalog.Owner, settings, from, to string) (*engine.PaidQuery, error) {
	return r.shop().Queries.PayFor(engine.Query{Metric: r.compile(settings), Span: window.Span{Start: At(from).Unix(), End: At(to).Unix()}, By: by})
}

func (r *rig) askAs(by catalog.Owner, settings, from, to string) (engine.Answer, error) {
	q, err := r.payFor(by, settings, from, to)
	if err != nil {
		return engine.Answer{}, err
	}
	return q.Answer(r.t.Context())
}

// ask returns a query's rows, or its error.
func (r *rig) ask(settings, from, to string) string {
	a, err := r.askAs(admin, settings, from, to)
	if err != nil {
		return err.Error()
	}
	var rows []sink.Row
	for _, release := range a.Releases {
		rows = append(rows, release.Rows()...)
	}
	return Brief(rows)
}

func TestAQuerySeesEachAcknowledgedEventOnceAndPaysForEachPeriodThatItReads(t *testing.T) {
	r := started(t, Shop(archived))
	r.send(Crowd("a", 30, At("-30h"), "/"), Crowd("a", 20, At("9h"), "/"), Crowd("old", 5, At("-300h"), "/"))
	r.shop().Add(r.batch(Crowd("unacknowledged", 7, At("9h"), "/")))
	r.restart()
	r.send(Crowd("a", 10, At("8h"), "/"))
	Equal(t, "the rows", r.ask(daily, "-48h", "240h"), "00:00 people=30 views=30; 00:00 people=0 views=0; 00:00 people=20 views=30 partial")
	Equal(t, "the periods", len(r.budget().Periods), 3)
	r.hasSpent(150)
	Equal(t, "part of a window", r.ask(daily, "8h", "8h30m"), "00:00 people=10 views=10 partial")
	Contains(t, r.ask(daily, "-400h", "-280h"), "has nothing in this range")
	Empty(t, "releases that sinks would get", r.rows("daily"))
}

func TestAQueryReadsOldValuesUnderThePresentPolicy(t *testing.T) {
	r := started(t, Shop(archived))
	r.send(Crowd("a", 30, At("9h"), "13812341234"))
	r.yaml = With(r.yaml, "page: public", "page: {class: sensitive, mask: partial}")
	r.reload()
	r.send(Crowd("b", 20, At("9h"), "13812341234"))
	Equal(t, "the rows", r.ask(daily+", group_by: [page]", "0h", "10h"), "00:00 138****1234 people=50 views=50 partial")
}

func TestRepeatingAQueryIsWarnedAndThenRefusedWhileMetricsGoOn(t *testing.T) {
	r := started(t, Shop(With(archived, "1000", "600"), Hourly))
	var warnings []string
	for {
		a, err := r.askAs(admin, daily, "0h", "24h")
		if _, refused := errors.AsType[*budget.Refusal](err); refused {
			break
		}
		Check(t, err)
		warnings = append(warnings, a.Warning[:min(len(a.Warning), 8)])
	}
	Equal(t, "the warnings", fmt.Sprintf("%q", warnings[7:]), `["" "Over 80%" "Over 95%"]`)
	r.send(Crowd("a", 10, At("9h"), "/"))
	r.advance("10h1m")
	r.shows("09:00 people=10 views=10 partial")
	Equal(t, "the breaker", r.budget().Breaker, "warning")
}

func TestConcurrentQueriesOverdrawNeitherAPeriodNorAShareNorWhatMetricsNeedOfTheLifetime(t *testing.T) {
	for _, c := range []struct {
		budget string
		share  float64
		want   float64
	}{{"epsilon: 320", 0, 200}, {"epsilon: 1000", 0.16, 150}, {"epsilon: 1000, lifetime_epsilon: 210", 0, 100}} {
		r := started(t, Shop(With(archived, "epsilon: 1000", c.budget), Hourly))
		var askers sync.WaitGroup
		for range 8 {
			askers.Go(func() { _, _ = r.askAs(catalog.Owner{Name: "ann", Analyst: true, Share: c.share}, daily, "0h", "24h") })
		}
		askers.Wait()
		r.hasSpent(c.want)
	}
}

func TestABackfillFillsHistoryAndPaysOnceForTheScopeUnderWay(t *testing.T) {
	r := started(t, Shop(With(archived, "1000", "100")))
	r.send(Crowd("a", 30, At("-2h"), "/"), Crowd("a", 20, At("0h"), "/"), Crowd("a", 20, At("1h"), "/"))
	r.clock.Set("2h30m")
	settings := Hourly + ", backfill_from: 2026-03-01T22:00:00Z"
	Contains(t, Must(r.Metrics.Quote(r.compile(settings), admin)).Words[0], "history costs epsilon 100 in all")
	Check(t, r.register(settings, admin))
	r.restart()
	r.send(Crowd("a", 25, At("2h"), "/")) // twenty of them have used their two cells
	r.advance("3h1m")
	r.shows("22:00 people=30 views=30; 23:00 people=0 views=0; 00:00 people=20 views=20; 01:00 people=20 views=20; 02:00 people=5 views=5")
	r.hasSpent(200)
	Check(t, r.register(settings, admin))
	r.hasSpent(200)
}

func TestABackfillThatDoesNotFitRegistersNothing(t *testing.T) {
	r := started(t, Shop(With(archived, "1000", "120")))
	r.ask(daily, "-24h", "0h")
	Contains(t, r.register(Hourly+", backfill_from: 2026-02-28", admin), "queries of admin")
	r.hasSpent(50)
	Empty(t, "metrics", r.Metrics.Names())
	Contains(t, started(t, Shop(Roomy)).register(Hourly+", backfill_from: 2026-02-28", admin), "keeps no archive")
}

func TestAQueryPaysForNoPeriodThatHasYetToBeginAndIsOfBoundedSize(t *testing.T) {
	r := started(t, Shop(archived))
	r.ask(With(daily, "1d", "10y", "50", "1"), "-24h", "90000h")
	Equal(t, "the periods charged", len(r.budget().Periods), 2)
	Contains(t, r.ask(With(daily, "1d", "1s")+", group_by: [page], groups: [a, b, c]", "0h", "24h"), "more than 200000 windows")
}

func TestABackfillLeavesRunningMetricsTheirLifetimeBudget(t *testing.T) {
	r := started(t, Shop(With(archived, "1000", "1000, lifetime_epsilon: 240"), Hourly))
	Contains(t, r.register(daily+", backfill_from: 2026-02-28", admin), "lifetime")
	Check(t, r.register(daily+", backfill_from: 2026-03-01", admin))
}

func TestEventsThatWereRoutedJustBeforeABackfillAreInItsWindow(t *testing.T) {
	r := started(t, Shop(archived))
	early := r.batch(Crowd("a", 20, At("9h"), "/"))
	Check(t, r.register(Hourly+", backfill_from: 2026-03-02T09:00:00Z", admin))
	r.shop().Add(early)
	r.advance("10h1m")
	r.shows("09:00 people=20 views=20")
}
