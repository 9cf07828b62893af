package main

import (
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// quick is the audit at a small size, with seeded noise of the scale that the engine asks for.
func quick(t *testing.T) audit {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	return audit{pairs: 1000, near: 0.45, short: true, out: t.Output(), noise: func(d mechanism.Draw) int64 {
		mu.Lock()
		defer mu.Unlock()
		x := random.ExpFloat64() - random.ExpFloat64()
		if d.Law == mechanism.Gaussian {
			x = random.NormFloat64()
		}
		return int64(math.Floor(x*d.Scale + 0.5))
	}}
}

// Whatever the order of the draws, a sound engine is accused less than once in
// 10^7 runs. The plain count's bound is over six deviations above what it must reach.
func TestNoScenarioLeaksMoreThanWasCharged(t *testing.T) { Check(t, quick(t).checkClaims()) }

// Each bug's bound is over six deviations above its claim.
func TestEachPlantedBugIsCaught(t *testing.T) { Check(t, quick(t).catchBugs()) }

func TestALimitHoldsTheExactBinomialOne(t *testing.T) {
	// With no success in n trials, the exact limit is 1 - doubt^(1/n), and Chernoff's is the same.
	if got, want := limit(0, 1000, 1), 1-math.Pow(doubt, 1.0/1000); math.Abs(got-want) > 1e-9 {
		t.Errorf("got %v, want %v", got, want)
	}
	Equal(t, "the lower limit of 0", limit(0, 1000, 0), 0)
}

func TestAGuessShowsMostOfTheRhoOfGaussianNoiseAndNeverMore(t *testing.T) {
	above := func(x float64) float64 { return math.Erfc(x/math.Sqrt2) / 2 }
	for _, rho := range []float64{0.01, 1, 4} {
		apart := math.Sqrt(2 * rho) // the two inputs' totals, in deviations
		var most float64
		for cut := -2.0; cut < 6; cut += 0.1 {
			most = max(most, claim{inRho: true}.leastLoss(above(cut-apart), above(cut)))
		}
		if most > rho || most < 0.6*rho {
			t.Errorf("the best guess shows a rho of %v, where it is %v", most, rho)
		}
	}
	Equal(t, "the loss where delta explains every guess", claim{inRho: true, delta: 0.01}.leastLoss(0.01, 1e-9), 0)
}
