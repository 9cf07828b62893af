package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/window"
)

// These tests draw no noise, so all that they can differ from the truth by is what bounding cuts off.

const (
	learningShop = "k: 5, archive: {keep: 30d}, budget: {period: 1d, epsilon: 100, delta: 1e-5}"
	revenue      = "name: hourly, window: 6h, epsilon: 8, noise: gaussian, renoise: 0, measures: [{name: revenue, kind: sum, field: amount}]"
)

func purchase(user string, at time.Time, amount float64) string {
	return fmt.Sprintf(`{"user":%q,"ts":%d,"page":"/","amount":%v}`+"\n", user, at.Unix(), amount)
}

// shoppers returns a purchase by each of so many people, with a long tail about a usual amount.
func shoppers(n int, at string, usual float64) (events string, total float64) {
	random := rand.New(rand.NewPCG(uint64(At(at).Unix()), 1))
	var lines strings.Builder
	for i := range n {
		amount := math.Round(usual*math.Exp(random.NormFloat64()/2)*100) / 100
		lines.WriteString(purchase(fmt.Sprint(at, "/", i), At(at), amount))
		total += amount
	}
	return lines.String(), total
}

// shopFor sends some shoppers at a time, closes their window of six hours, and returns its row.
func (r *rig) shopFor(hour, people int, usual float64) (row sink.Row, truth float64) {
	r.t.Helper()
	at := fmt.Sprint(hour, "h")
	r.clock.Set(at)
	events, truth := shoppers(people, at, usual)
	r.send(events)
	r.advance(fmt.Sprint(hour/6*6+6, "h10s"))
	rows := r.rows("hourly")
	return rows[len(rows)-1], truth
}

func isNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
		t.Errorf("%s is %v, and not within %v%% of %v", what, got, 100*tolerance, want)
	}
}

// runDays releases the configured metrics over some days from Day on.
func (r *rig) runDays(days int64, events ...string) (rows []sink.Row) {
	r.t.Helper()
	run := Must(r.shop().NewRun(Must(metric.CompileAll(r.config)), window.Span{Start: Day.Unix(), End: Day.Unix() + days*86400}, false))
	router, stages := run.Intake()
	batch := collect(router, events...)
	for _, stage := range stages {
		stage(batch)
	}
	return committedRows(run)
}

func opened(t *testing.T, yaml string) *rig {
	t.Helper()
	r := newRig(t, yaml)
	r.clock.Set("1000h")
	Check(t, r.open())
	return r
}

func TestALiveMetricShowsItsFirstWindowWithNoBoundTyped(t *testing.T) {
	r := started(t, Shop(learningShop, revenue))
	row, truth := r.shopFor(9, 1000, 40)
	isNear(t, "the first window's revenue", row.Values["revenue"].Value, truth, 0.01)
	Equal(t, "that its bound is provisional", row.Bounds["revenue"].Provisional, true)

	r.shopFor(13, 1000, 40)
	r.shopFor(19, 1000, 40)
	row, truth = r.shopFor(25, 1000, 40)
	isNear(t, "the second day's revenue", row.Values["revenue"].Value, truth, 0.01)
	Equal(t, "that its bound is provisional", row.Bounds["revenue"].Provisional, false)
}

func TestALiveMetricFollowsValuesThatGrowTenfoldOvernight(t *testing.T) {
	r := started(t, Shop(learningShop, revenue))
	for hour := 9; hour < 72; hour += 6 {
		r.shopFor(hour, 500, 40)
	}
	for hour := 73; hour < 104; hour += 6 {
		row, truth := r.shopFor(hour, 500, 400)
		isNear(t, fmt.Sprint("the revenue at hour ", hour), row.Values["revenue"].Value, truth, 0.02)
		Equal(t, "that its bound is provisional", row.Bounds["revenue"].Provisional, hour < 91)
	}
}

func TestSparseRevenueIsNotLearnedAsZero(t *testing.T) {
	events, truth := shoppers(400, "9h", 40)
	var visits strings.Builder
	for i := range 19_600 {
		visits.WriteString(purchase(fmt.Sprint("visitor", i), At("9h"), 0))
	}
	rows := opened(t, Shop(learningShop, revenue)).runDays(1, events, visits.String())
	isNear(t, "the revenue", rows[1].Values["revenue"].Value, truth, 0.03)
}

func TestALearnedSumCountsRefundsInFull(t *testing.T) {
	events, truth := shoppers(2000, "9h", -40)
	rows := opened(t, Shop(learningShop, revenue)).runDays(1, events)
	isNear(t, "the revenue", rows[1].Values["revenue"].Value, truth, 0.01)
}

func TestEveryKindOfMeasureLearnsItsBounds(t *testing.T) {
	const measures = `measures: [{name: people, kind: people}, {name: events, kind: count}, {name: total, kind: sum, field: amount},
		{name: mean, kind: mean, field: amount}, {name: variance, kind: variance, field: amount}, {name: capped, kind: capped},
		{name: p75, kind: quantile, q: 0.75, field: amount}, {name: bins, kind: histogram, field: amount, bins: [1000]}]`
	// Each person buys twice. The amounts are spread evenly from 900 to 1,100, far from 0.
	const people = 4000
	var events strings.Builder
	for i := range 2 * people {
		events.WriteString(purchase(fmt.Sprint(i%people), At("9h"), 900+200*(float64(i)+0.5)/(2*people)))
	}
	want := map[string]float64{
		"people": people, "events": 2 * people, "total": 2000 * people, "mean": 1000, "variance": 200 * 200 / 12.0,
		"p75": 1050, "bins[-inf,1000)": people, "bins[1000,inf)": people,
	}
	for _, settings := range []string{"noise: gaussian", "noise: laplace", "noise: gaussian, cumulative: true"} {
		yaml := Shop(learningShop, "name: hourly, window: 6h, epsilon: 50, "+settings+", "+measures)
		live := started(t, yaml)
		live.send(events.String())
		live.restart()
		live.advance("12h10s")
		for how, row := range map[string]sink.Row{"live": live.rows("hourly")[0], "run": opened(t, yaml).runDays(1, events.String())[1]} {
			for name, value := range want {
				isNear(t, fmt.Sprint(name, " (", how, ", ", settings, ")"), row.Values[name].Value, value, 0.02)
			}
			if capped, shown := row.Values["capped"]; !shown || capped.Value > people/20 {
				t.Errorf("%s, %s: capped is %v", how, settings, capped)
			}
		}
	}
}

func TestACrowdTooSmallForOneDayIsLearnedOverMany(t *testing.T) {
	const daily = "name: hourly, window: 1d, epsilon: 1, noise: gaussian, measures: [{name: revenue, kind: sum, field: amount}]"
	const shop = "k: 0, archive: {keep: 90d}, budget: {period: 1d, epsilon: 100, delta: 1e-3}"
	var days []string
	var first float64
	for day := range 30 {
		events, total := shoppers(40, fmt.Sprint(24*day+9, "h"), 40)
		days = append(days, events)
		if day == 0 {
			first = total
		}
	}
	alone := opened(t, Shop(shop, daily)).runDays(1, days[0])
	Equal(t, "one day's status", alone[0].Status, sink.Suppressed)
	isNear(t, "the first of thirty days", opened(t, Shop(shop, daily)).runDays(30, days...)[0].Values["revenue"].Value, first, 0.1)

	r := newRig(t, Shop(shop))
	r.clock.Set("800h")
	r.restart()
	r.send(days...)
	query := Must(r.shop().Queries.PayFor(engine.Query{Metric: r.compile(daily), Span: window.Span{Start: Day.Unix(), End: At("720h").Unix()}, By: admin}))
	isNear(t, "the same from the archive", Must(query.Answer(t.Context())).Releases[0].Rows()[0].Values["revenue"].Value, first, 0.1)
}

func TestABackfillLeavesTheLiveMetricItsBounds(t *testing.T) {
	r := started(t, Shop(learningShop))
	yesterday, truth := shoppers(1000, "-15h", 40)
	r.send(yesterday)
	Check(t, r.register(revenue+", backfill_from: 2026-03-01", admin))
	isNear(t, "yesterday's revenue", r.rows("hourly")[1].Values["revenue"].Value, truth, 0.02)

	r.restart()
	row, truth := r.shopFor(9, 30, 40) // too few to learn from
	isNear(t, "today's revenue", row.Values["revenue"].Value, truth, 0.05)
	Equal(t, "that its bound is provisional", row.Bounds["revenue"].Provisional, false)
}

func TestACrashAfterASurveyNeverTakesItAgain(t *testing.T) {
	var surveyDraws atomic.Int64
	var crashAtRelease atomic.Bool
	drawsOf := func(crash bool) int64 {
		surveyDraws.Store(0)
		crashAtRelease.Store(crash)
		r := newRig(t, Shop(learningShop, revenue))
		r.noise = func(d mechanism.Draw) int64 {
			if d.Running { // which here only a survey's are
				surveyDraws.Add(1)
			} else if crashAtRelease.Swap(false) {
				panic("the power is cut")
			}
			return 0
		}
		r.restart()
		events, truth := shoppers(1000, "9h", 40)
		r.send(events)
		if crash {
			func() {
				defer func() { Equal(t, "what stopped the close", recover(), any("the power is cut")) }()
				r.advance("12h10s")
			}()
			r.restart()
			Empty(t, "the rows before the release", r.rows("hourly"))
		}
		r.advance("12h10s")
		isNear(t, "the revenue", r.rows("hourly")[0].Values["revenue"].Value, truth, 0.01)
		r.hasSpent(8)
		return surveyDraws.Load()
	}
	undisturbed := drawsOf(false)
	if undisturbed == 0 {
		t.Fatal("no survey was taken")
	}
	Equal(t, "the surveys' draws", drawsOf(true), undisturbed)
}

func TestARunningTotalWaitsUntilItHasABound(t *testing.T) {
	r := started(t, Shop(learningShop, revenue+", cumulative: true"))
	row, few := r.shopFor(9, 6, 40)
	Equal(t, "the first step's status", row.Status, sink.Suppressed)
	r.restart()
	row, many := r.shopFor(13, 1000, 40)
	isNear(t, "the total, with the first step's", row.Values["revenue"].Value, few+many, 0.002)
	bound := row.Bounds["revenue"].Learned

	row, _ = r.shopFor(19, 1000, 4000)
	Equal(t, "the bound later in the period", row.Bounds["revenue"].Learned, bound)
}

func TestATotalRunsLowWhereManyPassItsBound(t *testing.T) {
	events, truth := shoppers(4000, "9h", 40)
	const typed = "name: hourly, window: 6h, epsilon: 8, noise: gaussian, measures: [{name: revenue, kind: sum, field: amount, max_total: %v}]"
	for most, runsLow := range map[int]bool{40: true, 1000: false} {
		row := opened(t, Shop(learningShop, fmt.Sprintf(typed, most))).runDays(1, events)[1]
		Equal(t, fmt.Sprint("that it runs low under ", most), row.Bounds["revenue"].RunsLow, runsLow)
		Equal(t, "that it is low", row.Values["revenue"].Value < 0.9*truth, runsLow)
		if runsLow {
			isNear(t, "the share that passed", row.Bounds["revenue"].Passed, 0.5, 0.1)
		}
	}
}

func TestACrowdThatComesInEveryWindowShowsAllDay(t *testing.T) {
	const shop = "k: 5, budget: {period: 1d, epsilon: 8, delta: 1e-5, accounting: zcdp}"
	const typed = "name: hourly, window: 1h, share: 0.9, max_cells: 24, measures: [{name: revenue, kind: sum, field: amount, max_total: 10}]"
	const people = 300
	r := newRig(t, Shop(shop, typed))
	r.clock.Set("0h")
	r.restart()
	for hour := range 24 {
		var events strings.Builder
		for person := range people {
			events.WriteString(purchase(fmt.Sprint(person), At(fmt.Sprint(hour, "h")), 10))
		}
		r.send(events.String())
		r.advance(fmt.Sprint(hour+1, "h10s"))
		isNear(t, fmt.Sprint("the revenue at hour ", hour), r.rows("hourly")[hour].Values["revenue"].Value, 10*people, 0.001)
	}
}

func TestRegularsShowNoFalseTrendOnTheirFirstDay(t *testing.T) {
	const shop = "k: 5, budget: {period: 1d, epsilon: 8, delta: 1e-5, accounting: zcdp}"
	const hourly = "window: 1h, share: 0.3, measures: [{name: people, kind: people}, {name: revenue, kind: sum, field: amount}]"
	const people = 1000
	r := newRig(t, Shop(shop, "name: hourly, "+hourly, "name: running, cumulative: true, "+hourly))
	r.clock.Set("0h")
	r.restart()
	for hour := range 48 {
		r.clock.Set(fmt.Sprint(hour, "h30m"))
		var events strings.Builder
		for person := range people {
			events.WriteString(purchase(fmt.Sprint(person), r.clock.Now(), 10))
		}
		r.send(events.String())
		r.advance(fmt.Sprint(hour+1, "h10s"))

		row := r.rows("hourly")[hour]
		isNear(t, fmt.Sprint("the people at hour ", hour), row.Values["people"].Value, people, 0.02)
		isNear(t, fmt.Sprint("the revenue at hour ", hour), row.Values["revenue"].Value, 10*people, 0.02)
		Equal(t, "that it runs low", row.Bounds["revenue"].RunsLow, false)

		// A running total's bound cannot be raised within a period, so there its rows must own up.
		row = r.rows("running")[hour]
		truth := float64(10 * people * (hour%24 + 1))
		if total := row.Values["revenue"]; total.Value < 0.98*truth && (hour >= 24 || !row.Bounds["revenue"].RunsLow || total.High < 0.9*truth) {
			t.Errorf("at hour %d the running total of %v is %v, with %+v", hour, truth, total, row.Bounds["revenue"])
		}
	}
}

func TestABurstAfterAQuietStartShows(t *testing.T) {
	r := started(t, Shop(learningShop, strings.Replace(revenue, "6h", "5s", 1)))
	r.advance("9h3m")
	events, truth := shoppers(1000, "9h3m", 40)
	r.send(events)
	r.advance("9h3m15s")
	rows := r.rows("hourly")
	isNear(t, "the burst's revenue", rows[len(rows)-1].Values["revenue"].Value, truth, 0.01)
}

func TestALongTailMarksItsTotalThoughItsEndCannotBeSeen(t *testing.T) {
	const daily = "name: hourly, window: 1d, epsilon: 0.5, noise: gaussian, measures: [{name: revenue, kind: sum, field: amount}]"
	const people = 10_000
	for exponent, runsLow := range map[float64]bool{1.1: true, 4: false} {
		var events strings.Builder
		var truth float64
		for i := range people {
			amount := math.Pow(people/float64(i+1), 1/exponent)
			events.WriteString(purchase(fmt.Sprint(i), At("9h"), amount))
			truth += amount
		}
		row := opened(t, Shop(learningShop, daily)).runDays(1, events.String())[0]
		Equal(t, fmt.Sprint("that it runs low with an exponent of ", exponent), row.Bounds["revenue"].RunsLow, runsLow)
		if v := row.Values["revenue"]; v.Low > truth || v.High < 0.95*truth {
			t.Errorf("with an exponent of %v, %v is far from %v", exponent, v, truth)
		}
	}
}

func TestErasureTakesOutWhatWaitsAndBlocksThePerson(t *testing.T) {
	for _, settings := range []string{"", ", cumulative: true"} {
		r := started(t, Shop(learningShop, With(revenue, "measures: [", "measures: [{name: people, kind: people}, ")+settings))
		r.send(Crowd("a", 1000, At("9h"), "/"), Event("annabel", At("9h"), "/"))
		r.erase("annabel")
		r.restart()
		r.send(Event("annabel", At("9h"), "/"))
		r.advance("12h10s")
		row := r.rows("hourly")[0]
		Equal(t, "the people"+settings, row.Values["people"].Value, 1000.0)
		isNear(t, "the revenue"+settings, row.Values["revenue"].Value, 10_000, 0.0005)
	}
}
