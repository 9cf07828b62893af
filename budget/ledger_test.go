package budget_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/noisefloor-dp/noisefloor/budget"
)

// Periods, by their starts.
const (
	monday int64 = 1772409600 + iota*24*60*60 // 2 March 2026
	tuesday
	wednesday
	thursday
)

func daily(epsilon float64) budget.Limit {
	return budget.Limit{Period: cost(epsilon, 1e-5), Lifetime: budget.Unlimited()}
}

func charge(holder string, epsilon float64, periods ...int64) budget.Charge {
	return budget.Charge{Holder: holder, Lifetime: eps(epsilon), Period: eps(epsilon), Periods: periods}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, cause budget.Cause) budget.Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*budget.Refusal](err)
	if !ok || refusal.Cause != cause {
		t.Fatalf("got %v, want a refusal with the cause %q", err, cause)
	}
	return *refusal
}

// stored is all that a ledger holds, in the form in which it is kept.
type stored struct {
	Account budget.Account
	Periods map[int64]budget.Spending
}

func snapshot(l *budget.Ledger) stored {
	s := stored{l.Account(), map[int64]budget.Spending{}}
	for _, start := range l.Periods() {
		s.Periods[start] = l.Period(start)
	}
	return s
}

func restart(t *testing.T, l *budget.Ledger) *budget.Ledger {
	t.Helper()
	text, err := json.Marshal(snapshot(l))
	must(t, err)
	var s stored
	must(t, json.Unmarshal(text, &s))
	return budget.RestoreLedger(s.Account, s.Periods)
}

// In floating point, 0.1 + 0.1 + 0.1 is more than 0.3.
func TestThreeTenthsFitExactlyAndTheFourthIsToldWhoSpent(t *testing.T) {
	tenth, err := budget.RoundUp(0.1, 0)
	must(t, err)
	limit, err := budget.RoundDown(0.3, 0)
	must(t, err)
	l := budget.NewLedger(budget.Limit{Lifetime: limit})
	for _, holder := range []string{"a", "b", "b"} {
		must(t, l.Spend(budget.Charge{Holder: holder, Lifetime: tenth}))
	}
	got := refused(t, l.Spend(budget.Charge{Holder: "c", Lifetime: tenth}), budget.CauseLifetime)
	want := budget.Refusal{
		Cause: budget.CauseLifetime, Need: tenth, Limit: limit,
		Holders: []budget.Holding{{Holder: "b", Spent: eps(0.2)}, {Holder: "a", Spent: eps(0.1)}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	refused(t, l.Spend(budget.Charge{Holder: "c", Lifetime: steps(1, 0)}), budget.CauseLifetime)
}

func TestChargesAreMadeAllTogetherOrNotAtAll(t *testing.T) {
	for name, c := range map[string]struct {
		charges []budget.Charge
		cause   budget.Cause
	}{
		"the last is too much":   {[]budget.Charge{charge("a", 1, monday), charge("a", 1, tuesday)}, budget.CausePeriod},
		"each fits, but not all": {[]budget.Charge{charge("a", 0.6, monday), charge("b", 0.6, monday)}, budget.CausePeriod},
		"one period of several":  {[]budget.Charge{charge("a", 1, monday, tuesday, wednesday)}, budget.CausePeriod},
		"too much delta":         {[]budget.Charge{{Holder: "a", Period: cost(0.1, 2e-5), Periods: []int64{monday}}}, budget.CausePeriod},
		"the lifetime runs out":  {[]budget.Charge{charge("a", 1, monday), charge("a", 1, wednesday), charge("a", 1, thursday)}, budget.CauseLifetime},
		"a refund":               {[]budget.Charge{charge("earlier", -0.5, tuesday)}, budget.CauseLifetime},
	} {
		t.Run(name, func(t *testing.T) {
			l := budget.NewLedger(budget.Limit{Period: cost(1, 1e-5), Lifetime: eps(3)})
			must(t, l.Spend(charge("earlier", 0.5, tuesday)))
			before := snapshot(l)
			must(t, l.Check(charge("a", 1, monday)))
			refused(t, l.Spend(c.charges...), c.cause)
			if after := snapshot(l); !reflect.DeepEqual(after, before) {
				t.Errorf("the ledger went from %v to %v", before, after)
			}
		})
	}
}

func TestAScopeAcrossPeriodsChargesEachAndTheLifetimeOnce(t *testing.T) {
	l := budget.NewLedger(daily(4))
	must(t, l.Spend(budget.Charge{Holder: "a", Lifetime: eps(1), Period: eps(2), Periods: []int64{monday, tuesday}}))
	want := map[int64]budget.Spending{monday: {"a": eps(2)}, tuesday: {"a": eps(2)}}
	if got := snapshot(l); !reflect.DeepEqual(got.Periods, want) || got.Account.Lifetime.Total() != eps(1) {
		t.Errorf("got %v", got)
	}
}

func TestALedgerSharesNothingWithItsCaller(t *testing.T) {
	l := budget.NewLedger(daily(1))
	must(t, l.Spend(charge("a", 1, monday)))
	s := snapshot(l)
	restored := budget.RestoreLedger(s.Account, s.Periods)
	clear(s.Account.Lifetime)
	clear(s.Periods[monday])
	for _, l := range []*budget.Ledger{l, restored} {
		if l.Period(monday).Total() != eps(1) || l.Account().Lifetime.Total() != eps(1) {
			t.Errorf("clearing a copy refunded the ledger: %v", snapshot(l))
		}
	}
}

func TestSpendingNeverFallsOrPassesALimit(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		amount := func(most int64) budget.Cost {
			return steps(budget.Epsilon(r.Int64N(most)), budget.Delta(r.Int64N(most)))
		}
		l := budget.NewLedger(budget.Limit{Period: steps(100, 100), Lifetime: steps(400, 400)})
		for step := range 150 {
			before, holder, start := snapshot(l), string(rune('a'+r.IntN(3))), r.Int64N(8)
			c := budget.Charge{Holder: holder, Lifetime: amount(20), Period: amount(30), Periods: []int64{start, start + 1}[:1+r.IntN(2)]}
			var paid budget.Cost
			switch r.IntN(12) {
			case 0:
				l.SetLimit(budget.Limit{Period: amount(200), Lifetime: amount(1000)})
			case 1:
				l.Reset()
			case 2, 3:
				_ = l.Reserve(map[string]budget.Reservation{holder: {Cost: amount(60), From: start, Until: r.Int64N(12)}})
			case 4:
				if l = restart(t, l); !reflect.DeepEqual(snapshot(l), before) {
					t.Fatalf("seed %d: a restart turned %v into %v", seed, before, snapshot(l))
				}
			case 5:
				if l.SpendOrOpen(c) == nil {
					paid = c.Lifetime
				}
			default:
				if l.Spend(c, c) == nil {
					paid = c.Lifetime.Times(2)
				}
			}

			after := snapshot(l)
			check := func(was, is budget.Spending, limit budget.Cost) {
				for holder, spent := range was {
					if !spent.Within(is[holder]) {
						t.Fatalf("seed %d, step %d: %s went from %d to %d", seed, step, holder, spent, is[holder])
					}
				}
				// A lowered limit can lie below what was spent, but nothing is added then.
				if !is.Total().Within(limit.Max(was.Total())) {
					t.Fatalf("seed %d, step %d: %d is spent of %d", seed, step, is.Total(), limit)
				}
			}
			check(before.Account.Lifetime, after.Account.Lifetime, after.Account.Limit.Lifetime)
			for start := range int64(9) {
				check(before.Periods[start], after.Periods[start], after.Account.Limit.Period)
			}
			if got, want := after.Account.Lifetime.Total(), before.Account.Lifetime.Total().Plus(paid); got != want {
				t.Fatalf("seed %d, step %d: the lifetime total is %d, want %d", seed, step, got, want)
			}
		}
	}
}
