package budget_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/budget"
)

type changes = map[string]budget.Reservation

func from(start int64, epsilon float64) budget.Reservation {
	return budget.Reservation{Cost: eps(epsilon), From: start, Until: budget.Forever}
}

func TestAReservationIsKeptForItsHolderInEveryLaterPeriod(t *testing.T) {
	l := budget.NewLedger(daily(4))
	must(t, l.Reserve(changes{"sales": from(tuesday, 3)}))
	must(t, l.Spend(charge("query", 4, monday)))
	for _, start := range []int64{tuesday, thursday} {
		got := refused(t, l.Spend(charge("query", 1.5, start)), budget.CausePeriod)
		if got.Period != start || got.Left != cost(1, 1e-5) || !slices.Equal(got.Holders, []budget.Holding{{Holder: "sales", Reserved: eps(3)}}) {
			t.Errorf("got %v", got)
		}
		must(t, l.Spend(charge("query", 1, start)))
		must(t, l.Spend(charge("sales", 3, start)))
	}
	must(t, l.Spend(charge("sales", 4, wednesday))) // its own, and what nobody holds
}

func TestAReservationNeedsRoomInEveryPeriodThatItCovers(t *testing.T) {
	for name, fill := range map[string]func(*budget.Ledger) error{
		"already charged":  func(l *budget.Ledger) error { return l.Spend(charge("other", 3, wednesday)) },
		"already reserved": func(l *budget.Ledger) error { return l.Reserve(changes{"other": from(wednesday, 3)}) },
	} {
		t.Run(name, func(t *testing.T) {
			l := budget.NewLedger(daily(4))
			must(t, fill(l))
			if got := refused(t, l.Reserve(changes{"sales": from(monday, 2)}), budget.CausePeriod); got.Period != wednesday {
				t.Errorf("got %v, want a refusal for Wednesday", got)
			}
			must(t, l.Reserve(changes{"sales": {Cost: eps(4), From: monday, Until: wednesday}}))
		})
	}
}

func TestANewVersionTakesOverTheOldOnesRoomOrNothingChanges(t *testing.T) {
	l := budget.NewLedger(daily(4))
	must(t, l.Reserve(changes{"v1": from(monday, 3)}))
	ended, before := budget.Reservation{Cost: eps(3), From: monday, Until: tuesday}, snapshot(l)

	refused(t, l.Reserve(changes{"v1": ended, "v2": from(tuesday, 5)}), budget.CausePeriod)
	refused(t, l.Reserve(changes{"v1": from(monday, 5)}), budget.CausePeriod)
	refused(t, l.Reserve(changes{"a": from(monday, 1), "b": from(monday, 1)}), budget.CausePeriod)
	if after := snapshot(l); !reflect.DeepEqual(after, before) {
		t.Errorf("refusals turned %v into %v", before, after)
	}
	must(t, l.Reserve(changes{"v1": ended, "v2": from(tuesday, 4)}))
}

func TestDeletingFreesOnlyWhatIsNotYetCharged(t *testing.T) {
	l := budget.NewLedger(daily(4))
	must(t, l.Reserve(changes{"sales": from(monday, 4)}))
	must(t, l.Spend(charge("sales", 1, monday)))
	must(t, l.Reserve(changes{"sales": {}}))

	refused(t, l.Reserve(changes{"visits": from(monday, 3.5)}), budget.CausePeriod)
	must(t, l.Spend(charge("query", 3, monday), charge("query", 4, tuesday)))
}

func TestALoweredLimitWinsOverAReservation(t *testing.T) {
	l := budget.NewLedger(daily(4))
	must(t, l.Reserve(changes{"sales": from(monday, 4)}))
	l.SetLimit(daily(1))
	refused(t, l.Spend(charge("sales", 2, monday)), budget.CausePeriod)
	must(t, l.Reserve(changes{"sales": from(monday, 3)})) // giving some up is never refused
}
