package engine_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

const (
	vast      = "k: 0, archive: {keep: 30d}, budget: {period: 1d, epsilon: 100000, delta: 0.01"
	askedDays = 6
	byPages   = "name: m, group_by: [page], totals: true, share: 0.2, max_cells: 12, "
)

// questions has each way to lay windows out, with every measure that it allows, and the values in its rows of six days.
var questions = []struct {
	name, settings string
	values         int
}{
	{"days", "window: 1d, measures: [" + Filtered + ", " + Funnels + ", " + Returns + "]", 6 * 4 * 15},
	{"half days", "window: 12h, measures: [" + Filtered + ", " + Funnels + ", " + Returns + "]", 12 * 4 * 15},
	{"half days apart", "window: 12h, per: window, measures: [" + Filtered + ", " + Returns + "]", 12 * 4 * 9},
	{"running", "window: 12h, cumulative: true, measures: [" + Filtered + "]", 12 * 4 * 5},
	{"sliding", "window: 3d, every: 1d, measures: [" + Filtered + ", " + Funnels + "]", 6 * 4 * 11},
	{"sliding people", "window: 2d, every: 12h, measures: [{name: visitors, kind: people}, {name: buyers, kind: people, where: amount == 3}]", 12 * 4 * 2},
}

func hoursOn(days int) string { return fmt.Sprint(24*days, "h") }

// runRows is a run over some days.
func (r *rig) runRows(settings string, from, to int, events fmt.Stringer) (rows []sink.Row) {
	r.t.Helper()
	r.clock.Set("1000h")
	Check(r.t, r.open())
	run, err := r.shop().NewRun([]*metric.Metric{r.compile(settings)}, Between(hoursOn(from), hoursOn(to)), false)
	Check(r.t, err)
	if router, stages := run.Intake(); len(stages) > 0 {
		Must(router.ReadFiles(r.t.Context(), ingest.Files{Names: []string{"-"}, Stdin: strings.NewReader(events.String())}, stages...))
	}
	return committedRows(run)
}

// liveDays sends each half day's events, with a crash before it closes.
func (r *rig) liveDays(visits Visits, from, to int) {
	r.t.Helper()
	for hour := 24 * from; hour < 24*to; hour += 12 {
		r.clock.Set(fmt.Sprint(hour+11, "h59m"))
		r.send(visits.In(At(fmt.Sprint(hour, "h")), At(fmt.Sprint(hour+12, "h"))).String())
		r.restart()
		r.advance(fmt.Sprint(hour+12, "h1m"))
	}
}

// Each way of asking returns the rows of the days from 0 up to askedDays.
var waysOfAsking = map[string]func(t *testing.T, dataset, settings string, visits Visits) []sink.Row{
	"run": func(t *testing.T, dataset, settings string, visits Visits) []sink.Row {
		r := newRig(t, Shop(dataset))
		// The second reads back to before its range, and finds a day of it stored.
		first := r.runRows(settings, 0, 3, visits)
		second := r.runRows(settings, 2, askedDays, visits)
		return append(first, second[len(second)/4:]...)
	},
	"live": func(t *testing.T, dataset, settings string, visits Visits) []sink.Row {
		r := newRig(t, Shop(dataset, settings))
		r.clock.Set("0h")
		r.restart()
		r.liveDays(visits, 0, askedDays)
		return r.rows("m")
	},
	"query": func(t *testing.T, dataset, settings string, visits Visits) (rows []sink.Row) {
		r := newRig(t, Shop(dataset))
		r.clock.Set(hoursOn(askedDays))
		r.restart()
		r.send(visits.String())
		a, err := r.askAs(admin, settings, "0h", hoursOn(askedDays))
		Check(t, err)
		for _, release := range a.Releases {
			rows = append(rows, release.Rows()...)
		}
		return rows
	},
	"backfill": func(t *testing.T, dataset, settings string, visits Visits) []sink.Row {
		r := newRig(t, Shop(dataset))
		r.clock.Set("72h")
		r.restart()
		r.send(visits.In(Day, At("72h")).String())
		Check(t, r.register(settings+", backfill_from: 2026-03-02", admin))
		r.liveDays(visits, 3, askedDays)
		return r.rows("m")
	},
}

func TestEveryQuestionHasTheRightAnswerHoweverItIsAsked(t *testing.T) {
	visits := RandomVisits(1, 9000, askedDays)
	for _, q := range questions {
		for way, ask := range waysOfAsking {
			t.Run(q.name+"/"+way, func(t *testing.T) {
				t.Parallel()
				typed := visits.Check(t, ask(t, vast+"}", byPages+q.settings, visits), 0)
				learned := visits.Check(t, ask(t, vast+", accounting: zcdp}", Unbounded(byPages+q.settings), visits), 0.04)
				// The first days have no retention rate, and live they have no retention.
				if min(typed, learned) < q.values*9/10 {
					t.Errorf("there are %d values with typed bounds and %d with learned ones, of %d", typed, learned, q.values)
				}
			})
		}
	}
}

func TestAReturnHasNoValueUntilItsOriginHasBeenSeen(t *testing.T) {
	r := started(t, Shop(Roomy, "name: hourly, window: 1d, epsilon: 50, measures: [{name: p, kind: people}, {name: back, kind: retention, after: [1d]}]"))
	for day := range 3 {
		r.send(Crowd("a", 5+day, At(fmt.Sprint(24*day+9, "h")), "/"))
		r.advance(fmt.Sprint(24*day+33, "h"))
	}
	r.shows("00:00 p=5 partial; 00:00 back.1d=5 p=6 partial; 00:00 back.1d=6 p=7")
}

func TestASlidingWindowIsPartialUntilAllOfItHasBeenSeen(t *testing.T) {
	r := started(t, Shop(Roomy, "name: hourly, window: 3h, every: 1h, epsilon: 10, measures: [{name: p, kind: people}]"))
	for hour := 9; hour < 16; hour++ {
		if hour == 13 {
			Check(t, r.shop().Budget.Trip("admin"))
			Check(t, r.shop().Budget.Reset("admin"))
		}
		r.send(Crowd(fmt.Sprint(hour, "-"), 1, At(fmt.Sprint(hour, "h1m")), "/"), Event("ann", At(fmt.Sprint(hour, "h1m")), "/"))
		r.advance(fmt.Sprint(hour+1, "h1m"))
	}
	r.shows("07:00 p=2 partial; 08:00 p=3 partial; 09:00 p=4 partial; 10:00 p=4; 11:00 p=2 partial; 12:00 p=3 partial; 13:00 p=4 partial")
}

// spentByDay returns the epsilon that each day has been charged, by its number.
func (r *rig) spentByDay() map[int]float64 {
	spent := map[int]float64{}
	for _, p := range r.budget().Periods {
		if p.EpsilonSpent > 0 {
			spent[int(p.Start.Sub(Day)/(24*time.Hour))] = p.EpsilonSpent
		}
	}
	return spent
}

func TestEveryPeriodThatIsReadIsCharged(t *testing.T) {
	for _, c := range []struct {
		settings string
		want     map[int]float64
	}{
		// One cell, and nothing negative: a missing period costs no more than a missing person.
		{"window: 3d, every: 1d, measures: [{name: p, kind: people}]", map[int]float64{3: 1, 4: 2, 5: 2, 6: 1}},
		{"window: 3d, every: 1d, group_by: [page], max_cells: 2, measures: [{name: p, kind: people}]", map[int]float64{3: 2, 4: 4, 5: 4, 6: 2}},
		// Each offset is a quarter of the scope, and is charged again where it looks.
		{"window: 1d, measures: [{name: p, kind: people, weight: 2}, {name: back, kind: retention, after: [1d, 3d]}]", map[int]float64{2: 0.25, 3: 0.25, 4: 0.25, 5: 1.25, 6: 1}},
		// Of a day's two origins, only that of the next morning lies outside it.
		{"window: 12h, per: window, measures: [{name: p, kind: people}, {name: back, kind: retention, after: [12h]}]", map[int]float64{4: 0.5, 5: 2.5, 6: 2}},
	} {
		r := newRig(t, Shop(Roomy))
		r.runRows("name: m, epsilon: 1, "+c.settings, 5, 7, RandomVisits(1, 10, 7))
		got := r.spentByDay()
		Equal(t, c.settings+": the days", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(c.want)))
		for day, want := range c.want {
			if got[day] < want || got[day] > want+1e-6 {
				t.Errorf("%s: day %d is charged %v, and should be %v", c.settings, day, got[day], want)
			}
		}
	}
}

func TestAMetricThatLooksBackLivesWithinAWholeBudget(t *testing.T) {
	visits := RandomVisits(2, 500, 8)
	for _, accounting := range []string{"basic", "zcdp"} {
		for _, q := range questions {
			settings := With(Unbounded(byPages+q.settings), "share: 0.2", "share: 1")
			r := newRig(t, Shop("max_catchup: 200h, budget: {period: 1d, epsilon: 4, delta: 1e-5, accounting: "+accounting+"}", settings))
			r.clock.Set("0h")
			r.restart()
			for day := range 8 {
				r.send(visits.In(Day, At(hoursOn(day))).String())
				r.advance(fmt.Sprint(24*day+24, "h1m"))
			}
			if slices.ContainsFunc(r.rows("m"), func(row sink.Row) bool { return row.Status == sink.Exhausted }) {
				t.Errorf("%s, %s: its share does not pay for it", q.name, accounting)
			}
			if spent := r.spentByDay()[3]; spent < 3.9 || spent > 4 {
				t.Errorf("%s, %s: a day that nothing will read again is charged %v of its 4", q.name, accounting, spent)
			}
		}
	}
}

func TestErasureReachesWhatIsKeptForLaterWindows(t *testing.T) {
	visits := RandomVisits(3, 4000, 4)
	for _, q := range questions {
		r := newRig(t, Shop(vast+"}", byPages+q.settings))
		r.clock.Set("0h")
		r.restart()
		r.liveDays(visits, 0, 2)
		r.clock.Set("49h")
		for user := range 3 {
			r.erase(config.Label(fmt.Sprint("u", user)))
		}
		others := visits.Where(func(v Visit) bool { return v.User >= 3 })
		r.liveDays(others, 2, 4)
		later := slices.DeleteFunc(r.rows("m"), func(row sink.Row) bool { return !row.End.After(At("48h")) })
		for _, row := range later {
			delete(row.Values, "kept") // whose divisor was released before
		}
		if others.Check(t, later, 0) == 0 {
			t.Errorf("%s has no values", q.name)
		}
	}
}

func TestWhatIsKeptGoesWithItsKeyOnceNoWindowReadsIt(t *testing.T) {
	for settings, lastRead := range map[string]int{
		"window: 3d, every: 1d, measures: [{name: p, kind: people}]":         5,
		"window: 1d, measures: [{name: back, kind: retention, after: [2d]}]": 3,
	} {
		r := started(t, Shop(Roomy+", max_catchup: 200h", "name: m, epsilon: 10, "+settings))
		r.send(Crowd("a", 5, At("9h"), "/"))
		kept := r.compile("name: m, epsilon: 10, " + settings).KeptAt(Day.Unix())
		if kept.Life.End > At(hoursOn(lastRead)).Unix() {
			t.Errorf("%s: it is kept for %v", settings, kept.Life)
		}
		stored := func() int { return len(r.records("state/")) + len(r.store.Ring().Secrets("scopes-")) }
		r.advance(fmt.Sprint(kept.Life.End-Day.Unix()-60, "s"))
		Equal(t, settings+": whether anything is stored before the last window", stored() > 0, true)
		r.advance(fmt.Sprint(kept.Life.End-Day.Unix()+60, "s"))
		Equal(t, settings+": the records and keys after it", stored(), 0)
	}
}

func TestTheTotalHasTheGroupsThatAreHiddenOrNotListed(t *testing.T) {
	r := newRig(t, Shop(With(Roomy, "k: 0", "k: 5")))
	events := Visits{}
	for user := range 20 {
		events = append(events, Visit{User: user, At: Day, Page: []string{"/a", "/a", "/a", "/b", "/c"}[user%5]})
	}
	rows := r.runRows("name: m, window: 1d, epsilon: 100, group_by: [page], groups: [[/a], [/b]], totals: true, max_cells: 1, measures: [{name: p, kind: people}]", 0, 1, events)
	Equal(t, "the rows", Brief(rows), "00:00 /a p=12; 00:00 /b suppressed; 00:00 p=20")
	Equal(t, "whether the last is the total", rows[2].Total, true)
}

func TestAnErasedPersonIsNotLeftOnDiskInWhatIsKept(t *testing.T) {
	for _, settings := range []string{"window: 3d, every: 1d, measures: [{name: p, kind: people}]", "window: 1d, measures: [{name: p, kind: retention, after: [5d]}]"} {
		r := started(t, Shop(Roomy+", max_catchup: 200h", "name: m, epsilon: 10, group_by: [page], totals: true, max_cells: 2, "+settings))
		r.send(Crowd("a", 50, At("9h"), "/"), Event("annabel", At("9h"), "/clinic"))
		ended := r.compile("name: m, epsilon: 10, "+settings).KeptAt(Day.Unix()).Takes.End - Day.Unix()
		r.advance(fmt.Sprint(ended+60, "s"))
		before := r.records("state/")
		holdsHer := func(records map[string][]byte) bool {
			for name, sealed := range records {
				plain, _ := r.store.Unseal(name, sealed) // nothing, if its key is gone
				if strings.Contains(name, store.TimeKey(ended+Day.Unix())) {
					continue // the scope under way, in which she is blocked
				}
				if bytes.Contains(plain, r.tokensOf("annabel")[1]) || bytes.Contains(plain, []byte("/clinic")) {
					return true
				}
			}
			return false
		}
		Equal(t, settings+": whether she is stored at first", holdsHer(before), true)
		r.erase("annabel")
		r.restart()
		Equal(t, settings+": whether the store has her", holdsHer(r.records("state/")), false)
		Equal(t, settings+": whether a copy of its old records gives her away", holdsHer(before), false)
	}
}

func TestARunningTotalsTotalDoesNotShowBeforeItHasItsEvents(t *testing.T) {
	r := newRig(t, Shop("k: 0, budget: {period: 1d, epsilon: 4, delta: 1e-5}",
		"name: m, window: 1h, cumulative: true, group_by: [page], totals: true, share: 1, measures: [{name: p, kind: people}]"))
	r.clock.Set("0h")
	r.restart()
	r.send(Crowd("a", 150, At("1m"), "/"))
	r.advance("2h1m")
	rows := r.rows("m")
	Equal(t, "the rows", len(rows), 4)
	for _, row := range rows {
		if v, shows := row.Values["p"]; shows && v.Value < 140 {
			t.Errorf("150 people show as %v", v)
		}
	}
}

func TestARateIsPartialIfItsDivisorIsAndThatGoesNoFurther(t *testing.T) {
	const rate = "name: m, window: 1d, epsilon: 50, measures: [{name: p, kind: people}, {name: rate, kind: ratio, of: p, to: p, lag: 1d}]"
	r := newRig(t, Shop(Roomy+", archive: {keep: 10d}"))
	r.clock.Set("96h")
	r.restart()
	r.send(Crowd("a", 80, At("9h"), "/"), Crowd("b", 20, At("15h"), "/"), Crowd("a", 10, At("33h"), "/"), Crowd("a", 20, At("57h"), "/"))
	Equal(t, "the rows", r.ask(rate, "12h", "72h"), "00:00 p=20 partial; 00:00 p=10 rate=0.5 partial; 00:00 p=20 rate=2")
}

func (r *rig) exhausted(metric string) (windows int) {
	return len(slices.DeleteFunc(r.rows(metric), func(row sink.Row) bool { return row.Status != sink.Exhausted }))
}

func TestARetentionReservesEnoughOfTheDayOfAMove(t *testing.T) {
	r := moved(t)
	Check(t, r.register("name: m, window: 1d, share: 0.02, measures: [{name: back, kind: retention, after: [1d, 2d, 3d, 4d, 5d, 6d, 7d, 8d]}]", admin))
	r.clock.Set("10h")
	for epsilon := 2.0; epsilon > 0.001; epsilon /= 2 { // until nothing is left unreserved
		_, _ = r.askAs(admin, counting("q", fmt.Sprint("window: 1d, epsilon: ", epsilon)), "0h", "24h")
	}
	for day := 1; day <= 10; day++ {
		r.advance(fmt.Sprint(24*day, "h1m"))
	}
	Equal(t, "the windows, and those that are exhausted", []int{len(r.rows("m")), r.exhausted("m")}, []int{10, 0})
}

func TestAFullPeriodStopsOnlyTheMetricThatLooksBackToIt(t *testing.T) {
	yaml := Shop("k: 0, max_catchup: 200h, archive: {keep: 10d}, budget: {period: 1d, epsilon: 4, delta: 1e-5}",
		"name: sliding, window: 4d, every: 1d, epsilon: 0.05, measures: [{name: p, kind: people}]",
		"name: then, window: 1d, epsilon: 0.5, measures: [{name: p, kind: people}]")
	r := started(t, yaml)
	Must(r.askAs(admin, "name: q, window: 1d, epsilon: 2, measures: [{name: p, kind: people}]", "0h", "24h"))
	r.advance("24h1m")
	r.yaml = With(yaml, "epsilon: 4,", "epsilon: 2,")
	r.restart()
	for day := 2; day <= 6; day++ {
		r.advance(fmt.Sprint(24*day, "h1m"))
	}
	Equal(t, "the exhausted windows of each", []int{r.exhausted("sliding"), r.exhausted("then")}, []int{3, 0})
}

func TestAQueryThatWouldBeSlowToPriceIsRefused(t *testing.T) {
	r := started(t, Shop(Roomy+", archive: {keep: 10d}"))
	Contains(t, r.ask("name: m, window: 1s, per: window, measures: [{name: back, kind: retention, after: [1s, 2s, 3s, 4s]}]", "0h", "5h"), "would look back to more than")
}

func TestARunIsPartialWhereItLooksBackToWhatWasNeverReleased(t *testing.T) {
	visits := Visits{{At: At("1h")}, {At: At("25h")}, {At: At("49h")}, {At: At("73h")}}
	for settings, want := range map[string][2]string{
		"window: 3d, every: 1d, measures: [{name: p, kind: people}]":      {"00:00 p=1 partial", "00:00 p=1 partial; 00:00 p=1"},
		"window: 1d, measures: [{name: p, kind: retention, after: [2d]}]": {"00:00 p.2d=0 partial", "00:00 p.2d=1 partial; 00:00 p.2d=1"},
	} {
		r := newRig(t, Shop(Roomy))
		Equal(t, settings+": the first run", Brief(r.runRows("name: m, epsilon: 10, "+settings, 1, 2, visits)), want[0])
		Equal(t, settings+": the next", Brief(r.runRows("name: m, epsilon: 10, "+settings, 2, 4, visits)), want[1])
	}
}
