package engine_test

import (
	"fmt"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// Day is a Monday, so the week before it runs from -168h.
const weekly = "name: weekly, window: 1w, epsilon: 20, measures: [{name: people, kind: people}, {name: views, kind: count, max_events: 9}]"

func (r *rig) sendLastWeek() {
	for _, at := range []string{"-100h", "-50h", "-6h"} {
		r.send(Crowd("a", 10, At(at), "/"), Event("annabel", At(at), "/"))
	}
}

func TestAnErasureLeavesEveryoneElsesHistoryUsable(t *testing.T) {
	r := started(t, Shop(archived))
	r.sendLastWeek()
	r.erase("nobody")
	Equal(t, "the week, once a stranger is erased", r.ask(weekly, "-168h", "0h"), "00:00 people=11 views=33")

	r.erase("annabel")
	r.erase("a9")
	r.restart()
	Equal(t, "the week", r.ask(weekly, "-168h", "0h"), "00:00 people=9 views=27")
	Equal(t, "a day", r.ask(daily, "-24h", "0h"), "00:00 people=11 views=11")
	Equal(t, "a week that is cut to a day", r.ask(weekly, "-24h", "0h"), "00:00 people=11 views=11 partial")

	Check(t, r.register(weekly+", backfill_from: 2026-02-23", admin))
	Equal(t, "a backfill", Brief(r.rows("weekly")), "00:00 people=9 views=27")
}

func TestWhatIsSentLaterForAnErasedPersonNeverMakesThemTwo(t *testing.T) {
	r := started(t, Shop(archived))
	r.sendLastWeek()
	r.erase("annabel")
	r.advance("23h")
	r.advance("30h") // the period of the erasure has ended, and their block with it
	Check(t, r.Sweep())
	r.restart()
	Check(t, r.register(With(weekly, "1w", "1mo")+", backfill_from: 2026-03-01", admin))

	r.send(Event("annabel", At("-6h"), "/"), Event("newcomer", At("-6h"), "/"))
	Equal(t, "the day", r.ask(daily, "-24h", "0h"), "00:00 people=12 views=12")
	for hour := 41; hour <= 721; hour += 20 { // in steps that are within max_catchup
		r.advance(fmt.Sprint(hour, "h"))
	}
	Equal(t, "the month that was open", Brief(r.rows("weekly")), "00:00 people=11 views=11")

	Equal(t, "the bars", len(r.records("barred/")), 1)
	Must(r.shop().Retention.Apply("admin", false))
	Check(t, r.Sweep())
	Equal(t, "the bars, once their periods have expired", len(r.records("barred/")), 0)
}
