package budget_test

import (
	"testing"

	"github.com/noisefloor-dp/noisefloor/budget"
)

var closed = budget.Status{State: budget.Closed}

func open(cause budget.Cause) budget.Status { return budget.Status{State: budget.Open, Cause: cause} }

func wantStatus(t *testing.T, l *budget.Ledger, period int64, want budget.Status) {
	t.Helper()
	if got := l.Status(period); got != want {
		t.Errorf("the breaker is %+v, want %+v", got, want)
	}
}

func TestWarningsComePast80And95PerCent(t *testing.T) {
	for cause, l := range map[budget.Cause]*budget.Ledger{
		budget.CausePeriod:   budget.NewLedger(daily(1)),
		budget.CauseLifetime: budget.NewLedger(budget.Limit{Period: eps(100), Lifetime: eps(1)}),
	} {
		for _, step := range []struct {
			epsilon float64
			past    int
		}{{0.8, 0}, {1e-9, 80}, {0.15 - 1e-9, 80}, {1e-9, 95}, {0.05 - 1e-9, 95}} {
			must(t, l.SpendOrOpen(charge("a", step.epsilon, monday)))
			want := closed
			if step.past > 0 {
				want = budget.Status{State: budget.Warning, Cause: cause, Past: step.past}
			}
			wantStatus(t, l, monday, want)
		}
	}
}

func TestOnlyUnreservedSpendingRaisesAWarning(t *testing.T) {
	l := budget.NewLedger(daily(10))
	must(t, l.Reserve(changes{"sales": from(monday, 9)}))
	must(t, l.Spend(charge("sales", 9, monday)))
	wantStatus(t, l, monday, closed)

	must(t, l.Spend(charge("query", 0.9, tuesday)))
	wantStatus(t, l, tuesday, budget.Status{State: budget.Warning, Cause: budget.CausePeriod, Past: 80})
}

func TestAPeriodsBreakerClosesWithTheNextPeriod(t *testing.T) {
	l := budget.NewLedger(daily(1))
	refused(t, l.Spend(charge("query", 2, monday)), budget.CausePeriod)
	refused(t, l.Reserve(changes{"new": from(monday, 2)}), budget.CausePeriod)
	wantStatus(t, l, monday, closed)

	refused(t, l.SpendOrOpen(charge("sales", 2, monday)), budget.CausePeriod)
	l = restart(t, l)
	wantStatus(t, l, monday, open(budget.CausePeriod))
	if got := refused(t, l.Spend(charge("small", 0.1, monday)), budget.CausePeriod); !got.BreakerOpen {
		t.Errorf("got %v, want it to blame the breaker", got)
	}

	wantStatus(t, l, tuesday, closed)
	must(t, l.SpendOrOpen(charge("sales", 1, tuesday)))
}

func TestTheLifetimeBreakerStaysOpenUntilAnAdminActs(t *testing.T) {
	l := budget.NewLedger(budget.Limit{Lifetime: eps(2)})
	must(t, l.SpendOrOpen(charge("sales", 1)))
	refused(t, l.SpendOrOpen(charge("sales", 2)), budget.CauseLifetime)
	l.SetLimit(budget.Limit{Lifetime: eps(2)}) // as every start does
	l.SetLimit(budget.Limit{Lifetime: eps(1.5)})
	wantStatus(t, l, thursday, open(budget.CauseLifetime))
	refused(t, l.Spend(charge("small", 0.1)), budget.CauseLifetime)

	l.Reset()
	must(t, l.SpendOrOpen(charge("small", 0.1)))
	refused(t, l.SpendOrOpen(charge("sales", 1)), budget.CauseLifetime) // a reset is no refund

	l.SetLimit(budget.Limit{Lifetime: eps(10)})
	wantStatus(t, l, thursday, closed)
	must(t, l.SpendOrOpen(charge("sales", 1)))
}

func TestOnlyAResetUndoesATrip(t *testing.T) {
	l := budget.NewLedger(daily(1))
	l.Trip()
	l.SetLimit(daily(10))
	l = restart(t, l)
	refused(t, l.SpendOrOpen(charge("sales", 0.1, tuesday)), budget.CauseTripped)
	wantStatus(t, l, wednesday, open(budget.CauseTripped))
	tripped := l.Tripped()

	l.Reset()
	if !tripped || l.Tripped() {
		t.Errorf("Tripped is %v before the reset and %v after", tripped, l.Tripped())
	}
	must(t, l.SpendOrOpen(charge("sales", 0.1, tuesday)))
}
