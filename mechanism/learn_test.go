package mechanism_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// The noise in these tests is seeded, so they cannot fail by luck.

func noiseFrom(r *rand.Rand) mechanism.Noise {
	return func(d mechanism.Draw) int64 {
		if d.Law == mechanism.Gaussian {
			return int64(d.Scale * r.NormFloat64())
		}
		return int64(d.Scale * (r.ExpFloat64() - r.ExpFloat64()))
	}
}

// surveyOf returns a survey of people who each have one total, for a plan with one learned sum.
func surveyOf(plan *mechanism.Plan, r *rand.Rand, people int, total func() float64) mechanism.Survey {
	layout := plan.Layout()
	exact := layout.Blank(window.Ask{})
	grid := layout.Questions[0].Grid
	for range people {
		exact[0][int(math.Ceil((math.Log2(total())-float64(grid.Lowest))*float64(grid.PerDoubling)))]++
	}
	return mechanism.Survey{Answers: plan.Answer(exact, false, noiseFrom(r))}
}

func boundFrom(plan *mechanism.Plan, last mechanism.Learned, surveys ...mechanism.Survey) float64 {
	bound, shows := plan.Shows(plan.Learn(surveys, last, false), 0)
	if !shows {
		return 0
	}
	return bound.Lengths[0]
}

func TestNoiseAloneGivesNoBound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, law := range []mechanism.Law{mechanism.Gaussian, mechanism.Laplace} {
		p := learning(learned(mechanism.Sum))
		p.Law = law
		plan := planOf(t, p)
		for range 500 {
			empty := surveyOf(plan, r, 0, nil)
			if bound := boundFrom(plan, nil, empty); bound != 0 {
				t.Fatalf("%s noise gave the bound %v", law, bound)
			}
			if bound := boundFrom(plan, boundsOf(plan, 7), empty); bound != 7 {
				t.Fatalf("%s noise turned the last bound into %v", law, bound)
			}
		}
	}
}

func TestALearnedBoundIsSteadyAndFewPassIt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	plan := planOf(t, learning(learned(mechanism.Sum)))
	for _, usual := range []float64{1e-4, 40, 1e9} {
		for range 60 {
			bound := boundFrom(plan, nil, surveyOf(plan, r, 20_000, func() float64 { return usual * math.Exp(r.NormFloat64()) }))
			// These are the totals that 1 in 100 people pass, and 1 in 10,000.
			if deviations := math.Log(bound / usual); deviations < 2.33 || deviations > 3.72 {
				t.Errorf("the bound is %v times the usual total of %v", bound/usual, usual)
			}
		}
	}
}

func TestSurveysArePooledUntilTheCrowdChanges(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	plan := planOf(t, learning(learned(mechanism.Sum)))
	days := func(n, people int, usual float64) (surveys []mechanism.Survey) {
		for range n {
			surveys = append(surveys, surveyOf(plan, r, people, func() float64 { return usual * math.Exp(r.NormFloat64()/2) }))
		}
		return surveys
	}

	small := days(64, 40, 10)
	if one, all := boundFrom(plan, nil, small[0]), boundFrom(plan, nil, small...); one != 0 || all < 15 || all > 80 {
		t.Errorf("a small crowd's bound is %v from one day, and %v from all", one, all)
	}
	for _, today := range []float64{1, 100} {
		bound := boundFrom(plan, nil, append(days(1, 400, today), days(30, 400, 10)...)...)
		if bound < 1.5*today || bound > 8*today {
			t.Errorf("after totals went from about 10 to %v, the bound is %v", today, bound)
		}
	}
}
