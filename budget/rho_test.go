package budget_test

import (
	"math/rand/v2"
	"testing"

	"github.com/noisefloor-dp/noisefloor/budget"
)

// The exact values are from Canonne, Kamath and Steinke's bound on delta, solved for
// epsilon or rho and searched over alpha in 50-digit decimal arithmetic.
func TestConversionsAreTightAndRoundTheSafeWay(t *testing.T) {
	for _, c := range []struct {
		epsilon budget.Epsilon
		delta   budget.Delta
		below   budget.Rho // the exact value, rounded down
	}{
		{4e9, 5e12, 352078740740},
		{1e9, 5e12, 28396703220},
		{1e8, 5e11, 297413626},
		{100e9, 1, 30349974374655},
	} {
		if got := c.epsilon.Rho(c.delta); got > c.below || got < c.below-5 {
			t.Errorf("epsilon %v at delta %v gives %d steps of rho, not %d", c.epsilon, c.delta, got, c.below)
		}
	}
	for _, c := range []struct {
		rho   budget.Rho
		delta budget.Delta
		above budget.Epsilon // the exact value, rounded up
	}{
		{5e11, 1e12, 5221534445},
		{256e10, 1e8, 17158308713},
		{1e6, 1e9, 6804061},
		{5000e12, 5e15, 5321082234248},
		{1, 0, budget.Unlimited().Epsilon},
	} {
		if got := c.rho.Epsilon(c.delta); got < c.above || got-1 > c.above {
			t.Errorf("rho %v at delta %v gives %d steps of epsilon, not %d", c.rho, c.delta, got, c.above)
		}
	}
}

func TestNoChargesBreakAPromiseAcrossAMove(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := budget.Limit{Period: budget.Cost{Epsilon: 4e9, Delta: 1e13}, Lifetime: budget.Cost{Epsilon: 12e9, Delta: budget.Unlimited().Delta}}
		l := budget.NewLedger(limit)
		for step := range 100 {
			if step == 5 {
				limit.ZCDP = true
				l.SetLimit(limit)
				l = restart(t, l)
			}
			cost := budget.Cost{Epsilon: budget.Epsilon(1 + random.Int64N(1e9)), Delta: budget.Delta(random.Int64N(1e12))}
			period := random.Int64N(3)
			if limit.ZCDP {
				period = random.Int64N(6)
			}
			if limit.ZCDP && step%10 != 0 { // a few charges still come in epsilon
				cost = budget.Cost{Rho: budget.Rho(1 + random.Int64N(1e11)), Delta: cost.Delta}
			}
			_ = l.Spend(budget.Charge{Holder: "a", Lifetime: cost, Period: cost, Periods: []int64{period}}) // many are refused
		}
		for _, start := range l.Periods() {
			spent := l.Period(start).Total()
			if !limit.Loss(spent).Within(limit.Period) || spent.Epsilon > 0 && spent.Rho > 0 {
				t.Errorf("seed %d: period %d has spent %v", seed, start, spent)
			}
		}
		if spent := l.Account().Lifetime.Total(); !limit.Loss(spent).Within(limit.Lifetime) || spent.Rho == 0 {
			t.Errorf("seed %d: the lifetime has spent %v", seed, spent)
		}
		limit.ZCDP = false
		l.SetLimit(limit)
		if !l.Limit().ZCDP {
			t.Errorf("seed %d: the ledger went back to basic", seed)
		}
	}
}

func TestSharesAskedTogetherFitABasicPeriod(t *testing.T) {
	limit := budget.Limit{Period: budget.Cost{Epsilon: 4e9, Delta: 1e13}, Lifetime: budget.Unlimited(), ZCDP: true}
	l := budget.NewLedger(limit)
	l.KeepBasic(1)
	var charges []budget.Charge
	for _, holder := range "abcdefghijkl" {
		cost := limit.Room().Part(1. / 12)
		charges = append(charges, budget.Charge{Holder: string(holder), Lifetime: cost, Period: cost, Periods: []int64{0}})
	}
	must(t, l.Spend(charges...))
	if spent := l.Period(0).Total(); spent.Rho != 0 || spent.Epsilon < 4e9-2 || spent.Delta < 1e13-1000 {
		t.Errorf("the period was charged %v", spent)
	}
}
