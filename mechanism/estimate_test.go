package mechanism_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// seeded is quick and repeatable, so nothing in this file fails by luck.
func seeded() mechanism.Noise {
	r := rand.New(rand.NewPCG(1, 2))
	return func(d mechanism.Draw) int64 {
		if d.Law == mechanism.Gaussian {
			return int64(math.Round(r.NormFloat64() * d.Scale))
		}
		return int64(math.Round((r.ExpFloat64() - r.ExpFloat64()) * d.Scale))
	}
}

func TestAMeansIntervalHoldsForFewEventsAndAtItsBounds(t *testing.T) {
	const cells, lowest, highest = 2000, 2.0 / 3, 28.0 / 3 // both round inwards
	plan := calibrate(t, showing(1, mean(lowest, highest, 1)))
	centre := plan.Bounds().Measures[0].Centre()
	for _, events := range []int64{0, 3, 20, 1000} {
		for _, truth := range []float64{lowest, 2, 5, highest} {
			var covered, width float64
			for _, cell := range releaseCopies(plan, seeded(), cells, 0, events*(plan.Units(0, truth)-centre), events) {
				e := cell.Values[0]
				if !(lowest <= e.Low && e.Low <= e.Value && e.Value <= e.High && e.High <= highest && e.Scale > 0) {
					t.Fatalf("%d events of %v: %+v is out of order or out of bounds", events, truth, e)
				}
				if width += (e.High - e.Low) / cells; e.Low <= truth && truth <= e.High {
					covered += 1.0 / cells
				}
			}
			if covered < 0.935 || events == 1000 && width > 0.1 {
				t.Errorf("%d events of %.2f: intervals %.2f wide cover %.3f", events, truth, width, covered)
			}
		}
	}
}

func TestCountsAreWholeAndAreNotCutOffAtZero(t *testing.T) {
	plan := calibrate(t, showing(0.3, people, count(1), capped)) // a scale of 10 each
	for _, e := range releaseCopies(plan, fixed(-7), 1, 2, 2, 2)[0].Values {
		if e.Value != -5 || e.Low != -35 || e.High != 25 {
			t.Errorf("got %+v, want -5 with 30 either side", e)
		}
	}
}
