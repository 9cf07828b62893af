package engine_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

func TestAPeriodsAllowanceCountsClosedCells(t *testing.T) {
	r := started(t, Shop(Roomy, Hourly))
	for hour := 9; hour < 12; hour++ {
		r.send(strings.Repeat(Event("ann", At(fmt.Sprint(hour, "h1m")), "/"), 5))
		r.advance(fmt.Sprint(hour+1, "h1m"))
	}
	r.shows("09:00 people=1 views=3 partial; 10:00 people=1 views=3; 11:00 people=0 views=0")
	r.hasSpent(100)

	r.advance("24h1m")
	r.send(Event("ann", At("24h1m"), "/"))
	r.advance("25h1m")
	Equal(t, "the next period", Brief(r.rows("hourly")[15:]), "00:00 people=1 views=1")
	r.hasSpent(200)
}

func TestEachWindowHasItsOwnAllowanceAndChargePerWindow(t *testing.T) {
	r := started(t, Shop(Roomy, With(Hourly, "epsilon: 100, max_cells: 2", "epsilon: 1, per: window")))
	for hour := 9; hour < 12; hour++ {
		r.send(Event("ann", At(fmt.Sprint(hour, "h1m")), "/"))
		r.advance(fmt.Sprint(hour+1, "h1m"))
	}
	r.shows("09:00 people=1 views=1 partial; 10:00 people=1 views=1; 11:00 people=1 views=1")
	r.hasSpent(3)
}

func TestEveryMeasureGetsItsOwnValue(t *testing.T) {
	r := started(t, Shop(Roomy, `name: hourly, window: 1h, epsilon: 1, max_cells: 1, where: amount != 7, derive: {double: amount * 2}, measures: [
		{name: total, kind: sum, field: double, min_total: -5, max_total: 100}, {name: at_cap, kind: capped},
		{name: typical, kind: mean, field: amount, min: 0, max: 20, max_events: 2}]`))
	event := func(user, amount string) string { return With(Event(user, At("9h"), "/"), ":10,", ":"+amount+",") }
	r.send(event("ann", "1.25"), event("ann", "7"), event("bob", "1e308"), event("bob", `"NaN"`), event("bob", "1e300"), event("cy", "-40"), event("di", "null"))
	r.advance("10h1m")
	// Twice 1e308 is not finite, so bob has one event left. A missing amount fails the filter.
	r.shows("09:00 at_cap=2 total=97.5 typical=7.08 partial")
}

func TestAGroupBelowKNeverShowsWhateverTheNoise(t *testing.T) {
	r := newRig(t, Shop(With(Roomy, "k: 0", "k: 5"), Hourly+", group_by: [page]", With(Hourly, "hourly", "declared")+", group_by: [page], groups: [[four], [five]]"))
	r.noise = func(mechanism.Draw) int64 { return 1000 }
	r.restart()
	r.send(strings.Repeat(Crowd("a", 4, At("9h"), "four"), 50), Crowd("b", 5, At("9h"), "five"))
	r.advance("11h1m")
	r.shows("09:00 five people=1005 views=1005 partial; 10:00 suppressed")
	Equal(t, "declared groups", Brief(r.rows("declared")),
		"09:00 five people=1005 views=1005 partial; 09:00 four suppressed partial; 10:00 five suppressed; 10:00 four suppressed")
}

func TestPeopleAreCountedAfterBounding(t *testing.T) {
	r := newRig(t, Shop(With(Roomy, "k: 0", "k: 5"), Hourly+", group_by: [page]"))
	r.noise = func(mechanism.Draw) int64 { return 1000 }
	r.restart()
	r.send(Event("a4", At("9h"), "x"), Event("a4", At("9h"), "y"), Crowd("a", 5, At("9h"), "five"))
	r.advance("10h1m")
	r.shows("09:00 suppressed partial")
}

func TestRowsDoNotTellWhoCameFirst(t *testing.T) {
	crowds := []string{Crowd("a", 9, At("9h"), " caf\u00e9"), Crowd("b", 9, At("9h"), "cafe\u0301 "), Crowd("c", 9, At("9h"), "bar")}
	for range 2 {
		r := started(t, Shop(Roomy, Hourly+", group_by: [page]"))
		r.send(crowds...)
		r.advance("10h1m")
		r.shows("09:00 bar people=9 views=9 partial; 09:00 caf\u00e9 people=18 views=18 partial")
		slices.Reverse(crowds)
	}
}

// The mean magnitude of 6,000 Laplace draws is within 1.3% of their scale, and
// the share covered within 0.29 points, at one standard deviation. The limits
// are over six of those, so luck fails this less than once in ten million runs.
func TestReleasesCarryTheNoiseThatEpsilonDemands(t *testing.T) {
	const cells = 6000
	var groups, events strings.Builder
	for i := range cells {
		fmt.Fprintf(&groups, "[p%d],", i)
		events.WriteString(Event(fmt.Sprint(i), At("9h"), fmt.Sprint("p", i)))
	}
	r := newRig(t, Shop(Roomy, `name: hourly, window: 1h, epsilon: 0.3, max_cells: 2, group_by: [page], groups: [`+groups.String()+`], measures: [
		{name: people, kind: people}, {name: views, kind: count, max_events: 3}, {name: total, kind: sum, field: amount, min_total: -70, max_total: 50}]`))
	r.noise = nil
	r.restart()
	r.send(events.String())
	r.restart() // noise that was drawn twice, or lost, would show
	r.advance("10h1m")

	rows := r.rows("hourly")
	Equal(t, "rows", len(rows), cells)
	for name, want := range map[string]struct{ truth, scale float64 }{"people": {1, 2 / 0.1}, "views": {1, 2 * 3 / 0.1}, "total": {10, 2 * 70 / 0.1}} {
		var scale, covered float64
		for _, row := range rows {
			v := row.Values[name]
			if scale += math.Abs(v.Value-want.truth) / cells; v.Low <= want.truth && want.truth <= v.High {
				covered += 1.0 / cells
			}
		}
		if math.Abs(scale/want.scale-1) > 0.085 || math.Abs(covered-0.95) > 0.02 {
			t.Errorf("%s: the noise has scale %.1f, not %v, or its intervals cover %.3f", name, scale, want.scale, covered)
		}
	}
}
