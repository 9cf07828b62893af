package mechanism_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

func under(law mechanism.Law, steps int, p mechanism.Params) mechanism.Params {
	if p.Law, p.Steps = law, steps; law != mechanism.Laplace {
		p.Delta = 1e-6
	}
	return p
}

// deltaOf is the exact delta of a Gaussian mechanism whose change is so many deviations long.
func deltaOf(length, epsilon float64) float64 {
	below := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	return below(length/2-epsilon/length) - math.Exp(epsilon)*below(-length/2-epsilon/length)
}

func TestGaussianMeasuresShareOneBoundAndTheThresholdTakesTheRestOfDelta(t *testing.T) {
	histogram := mechanism.Measure{Kind: mechanism.Histogram, Bins: []float64{1, 2}, MaxEvents: 4, Weight: 3}
	for _, epsilon := range []float64{0.01, 1, 100} {
		params := under(mechanism.Gaussian, 0, hiding(epsilon, count(7), sum(-30, 10), mean(10, 20, 3), histogram))
		params.MaxCells = 9
		plan, noise := calibrate(t, params), &spy{step: 1 << 40}
		releaseCopies(plan, noise.draw, 1, slices.Repeat([]int64{1000}, plan.Width())...)
		var squares float64
		for i, most := range plan.Bounds().Sensitivities()[:plan.Width()-2] { // all of a person's events in one bin
			squares += 9 * math.Pow(float64(most)/9/noise.draws[i].Scale, 2)
		}
		forNoise := deltaOf(math.Sqrt(squares), epsilon)
		shows := func(threshold int64) float64 {
			return 9 * math.Erfc((float64(threshold-int64(params.K))-0.5)/noise.draws[0].Scale/math.Sqrt2) / 2
		}
		if forNoise > 5e-7 || forNoise < 4e-7 || shows(plan.Threshold()) > 5e-7 || shows(plan.Threshold()-1) < 5e-7 {
			t.Errorf("at epsilon %v the noise takes delta %v, and the threshold %v", epsilon, forNoise, shows(plan.Threshold()))
		}
	}
}

func TestAutoPicksTheNarrowerLawAndPaysDeltaOnlyIfItMust(t *testing.T) {
	for cells, want := range map[int]mechanism.Law{1: mechanism.Laplace, 90: mechanism.Gaussian} {
		params := under(mechanism.Auto, 0, showing(4, people))
		params.MaxCells = cells
		if plan := calibrate(t, params); plan.Law() != want || plan.Delta() > 0 != (want == mechanism.Gaussian) {
			t.Errorf("for %d cells it picks %s, at delta %v", cells, plan.Law(), plan.Delta())
		}
	}
}

// Of 4,000 draws, the mean square is off by 25% with a chance below 2e-8 under any
// of these laws, and the coverage by 0.025 with one below 1e-9. Ten of each stay
// under one in a million.
func TestRealNoiseMatchesTheoryForEachNewMechanism(t *testing.T) {
	const groups, steps = 4000, 30
	check := func(name string, cells []mechanism.Cell, truth, variance float64) {
		var squares, covered float64
		for _, cell := range cells {
			e := cell.Values[0]
			if squares += (e.Value - truth) * (e.Value - truth) / groups; e.Low <= truth && truth <= e.High {
				covered += 1.0 / groups
			}
		}
		if !(math.Abs(squares/variance-1) <= 0.25) || !(math.Abs(covered-0.95) <= 0.025) {
			t.Errorf("%s: the variance is %.0f and should be %.0f; the intervals cover %.3f", name, squares, variance, covered)
		}
	}
	const deviation = 36.3047 // for (0.1, 1e-6), from the formula in deltaOf
	check("Gaussian", releaseCopies(calibrate(t, under(mechanism.Gaussian, 0, showing(0.1, people))), mechanism.Secure, groups, 500), 500, deviation*deviation)

	squares := func(n int) (sum float64) {
		for i, c := 0, 1.0; i < n; i, c = i+1, c*float64(2*i+1)/float64(2*i+2) {
			sum += c * c
		}
		return sum
	}
	// The tree has one level of 61, so each step adds a draw.
	for law, variance := range map[mechanism.Law]func(step int) float64{
		mechanism.Gaussian: func(step int) float64 { return deviation * deviation * squares(steps) * squares(step+1) },
		mechanism.Laplace:  func(step int) float64 { return 200 * float64(step+1) },
	} {
		totals, names := mechanism.NewTotals(calibrate(t, under(law, steps, showing(0.1, people))), mechanism.Secure), make([]string, groups)
		for i := range names {
			names[i] = strconv.Itoa(i)
			totals.Add([]byte(names[i]), 3, []int64{500})
		}
		for _, step := range []int{2, 3, 4, 29} {
			check(string(law)+" at step "+strconv.Itoa(step), totals.Release(step, names), 500*float64(min(step/3, 1)), variance(step))
		}
	}
}

func TestARunningTotalsThresholdLeavesEachStepItsPartOfDelta(t *testing.T) {
	for _, law := range []mechanism.Law{mechanism.Laplace, mechanism.Gaussian} {
		params := under(law, 288, hiding(1, people))
		params.MaxCells = 3
		plan, allowed := calibrate(t, params), params.Delta/3/288
		if law == mechanism.Gaussian {
			allowed /= 2
		}
		if got := plan.ChanceToShow(int64(params.K)); got > allowed || got < allowed/2 {
			t.Errorf("%s: k people show at the noisiest step with the chance %v, of %v", law, got, allowed)
		}
		totals := mechanism.NewTotals(plan, fixed(1<<50))
		totals.Add([]byte("few"), 0, []int64{int64(params.K - 1)})
		totals.Add([]byte("few"), 200, []int64{1})
		if early, late := totals.Release(199, nil), totals.Release(200, nil); len(early) > 0 || len(late) != 1 {
			t.Errorf("%s: below k it shows as %v, and at k as %v", law, early, late)
		}
	}
}

func TestRestoredTotalsGoOnWithTheDrawsThatTheyHad(t *testing.T) {
	for _, law := range []mechanism.Law{mechanism.Laplace, mechanism.Gaussian} {
		plan, r := calibrate(t, under(law, 200, hiding(20, people, count(3)))), rand.New(rand.NewPCG(3, 4))
		noise := seeded()
		steady, restored := mechanism.NewTotals(plan, seeded()), mechanism.NewTotals(plan, noise)
		var parts [][]byte
		lap, laps := 0, 0
		for step := range 200 {
			for range 3 {
				at, increment := min(step+r.IntN(3), 199), []int64{r.Int64N(2), r.Int64N(4)}
				steady.Add([]byte("g"), at, increment)
				restored.Add([]byte("g"), at, increment)
				group := []byte(strconv.Itoa(r.IntN(30))) // these never reach k, so they take no draws
				steady.Add(group, at, []int64{0, 1})
				restored.Add(group, at, []int64{0, 1})
			}
			if want, got := steady.Release(step, nil), restored.Release(step, nil); !reflect.DeepEqual(got, want) || step > 100 && len(got) != 1 {
				t.Fatalf("%s at step %d:\n got %v\nwant %v", law, step, got, want)
			}
			if restored.Checkpoint(func(part []byte) { parts = append(parts, slices.Clone(part)) }) {
				parts, laps = parts[lap:], laps+1
				lap = len(parts)
			}
			if step%67 == 66 {
				restored, lap = mechanism.NewTotals(plan, noise), len(parts)
				for _, part := range parts {
					if err := restored.Restore(part); err != nil {
						t.Fatal(err)
					}
				}
			}
		}
		if laps < 3 {
			t.Errorf("%s: only %d laps", law, laps)
		}
	}
}

// These use seeded noise, so they cannot fail by luck.
func TestQuantilesAndVariancesAreNearTheTruthAndTheirIntervalsHold(t *testing.T) {
	const crowd, cells = 3000, 1000
	r, values := rand.New(rand.NewPCG(5, 6)), make([]float64, crowd)
	var total, squares float64
	for i := range values {
		values[i] = min(math.Exp(5+0.7*r.NormFloat64()), 2000)
		total, squares = total+values[i], squares+values[i]*values[i]
	}
	slices.Sort(values)
	quantile := func(q float64) mechanism.Measure {
		return mechanism.Measure{Kind: mechanism.Quantile, Q: q, Field: "ms", Max: 2000, MaxEvents: 1}
	}
	variance := mechanism.Measure{Kind: mechanism.Variance, Max: 2000, MaxEvents: 1}
	truths := []float64{values[crowd/2], values[crowd*95/100], squares/crowd - total*total/crowd/crowd}
	for _, law := range []mechanism.Law{mechanism.Laplace, mechanism.Gaussian} {
		plan := calibrate(t, under(law, 0, showing(8, quantile(0.5), quantile(0.95), variance)))
		allowances, _ := window.NewAllowances(plan.Bounds())
		totals, increment := make([]int64, plan.Width()), make([]int64, plan.Width())
		for i, v := range values {
			allowances.Add(window.Person{Hi: r.Uint64(), Lo: uint64(i)}, 0, []int64{plan.Units(0, v), plan.Units(2, v)}, increment)
			for j := range totals {
				totals[j] += increment[j]
			}
		}
		released := releaseCopies(plan, seeded(), cells, totals...)
		for i, truth := range truths {
			var off, covered, width float64
			for _, cell := range released {
				e := cell.Values[i]
				if off, width = off+math.Abs(e.Value/truth-1)/cells, width+(e.High-e.Low)/truth/cells; e.Low <= truth && truth <= e.High {
					covered += 1.0 / cells
				}
			}
			if covered < 0.93 || i == 2 && covered > 0.97 || off > 0.06 || width > 0.3 || plan.Width() != 1+64+3 {
				t.Errorf("%s, measure %d: off by %.3f, with intervals of %.3f that cover %.3f", law, i, off, width, covered)
			}
		}
	}
}

func median(lowest, highest float64) mechanism.Measure {
	return mechanism.Measure{Kind: mechanism.Quantile, Q: 0.5, Min: lowest, Max: highest, MaxEvents: 5}
}

// Where many bins lie empty beside the median, any of their edges can mislead. The draws are seeded.
func TestAMediansIntervalHoldsBetweenTwoCrowds(t *testing.T) {
	const cells = 1000
	plan := calibrate(t, under(mechanism.Gaussian, 0, showing(1, median(0, 100))))
	totals := make([]int64, plan.Width())
	totals[1+plan.Units(0, 1)], totals[1+plan.Units(0, 99)] = 196, 204
	covered := 0
	for _, cell := range releaseCopies(plan, seeded(), cells, totals...) {
		if e := cell.Values[0]; e.Low <= 99 && 99 <= e.High {
			covered++
		}
	}
	if covered < 0.95*cells {
		t.Errorf("%d of %d intervals hold the median", covered, cells)
	}
}

func TestAutoWeighsTheThresholdToo(t *testing.T) {
	params := under(mechanism.Auto, 0, hiding(1, people))
	params.MaxCells = 6
	if plan := calibrate(t, params); plan.Law() != mechanism.Gaussian {
		t.Errorf("it picks %s, with a threshold of %d", plan.Law(), plan.Threshold())
	}
}
