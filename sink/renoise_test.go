package sink_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// With this many answers, Chernoff bounds put the chance that any one check in
// this file fails by luck below 1e-8, and that of the whole file below 2e-7.
const answers = 20_000

var (
	count = sink.Measure{Name: "m", Whole: true}
	sum   = sink.Measure{Name: "m"}
	mean  = sink.Measure{Name: "m", Within: &[2]float64{0, 1000}}
)

// estimate is what a release holds for a noised value.
func estimate(m sink.Measure, value, scale float64) sink.Estimate {
	margin, fit := scale*math.Log(20), func(x float64) float64 { return x }
	if m.Whole {
		fit = math.Round
	} else if m.Within != nil {
		fit = func(x float64) float64 { return min(max(x, m.Within[0]), m.Within[1]) }
	}
	return sink.Estimate{Value: fit(value), Low: fit(fit(value) - margin), High: fit(fit(value) + margin), Scale: scale, Draws: 1}
}

func answer(m sink.Measure, e sink.Estimate, renoise float64) sink.Value {
	r := sink.Release{Measures: []sink.Measure{m}, Renoise: renoise, Cells: []sink.Cell{{Estimates: []sink.Estimate{e}}}}
	return r.Renoised()[0].Values[m.Name]
}

func TestAnswersScatterAroundTheReleaseAtTheStatedScale(t *testing.T) {
	const released, scale, renoise = 500, 80, 0.25
	for _, m := range []sink.Measure{count, sum, mean} {
		var bias, spread float64
		for range answers {
			v := answer(m, estimate(m, released, scale), renoise)
			if m.Whole && (v != sink.Value{Value: math.Round(v.Value), Low: math.Round(v.Low), High: math.Round(v.High)}) {
				t.Fatalf("%+v is not whole", v)
			}
			bias += (v.Value - released) / (renoise * scale) / answers
			spread += math.Abs(v.Value-released) / (renoise * scale) / answers
		}
		if !(math.Abs(bias) <= 0.065) || !(math.Abs(spread-1) <= 0.05) {
			t.Errorf("%+v: bias %.3f and spread %.3f of the serving scale", m, bias, spread)
		}
	}
}

func TestWidenedIntervalsCoverTheTruth(t *testing.T) {
	const scale, renoise = 20, 1 // intervals that were not widened would cover 88%
	for name, c := range map[string]struct {
		measure     sink.Measure
		truth, most float64
	}{
		"a count":                   {count, 500, 0.961},
		"a sum":                     {sum, -12.5, 0.961},
		"a mean":                    {mean, 500, 0.961},
		"a mean near a bound":       {mean, 10, 1},
		"a mean at its lower bound": {mean, 0, 1},
		"a mean at its upper bound": {mean, 1000, 1},
	} {
		var hits float64
		for range answers {
			released := estimate(c.measure, c.truth+scale*(rand.ExpFloat64()-rand.ExpFloat64()), scale)
			if v := answer(c.measure, released, renoise); v.Low <= c.truth && c.truth <= v.High {
				hits++
			}
		}
		if covered := hits / answers; covered < 0.939 || covered > c.most {
			t.Errorf("%s: covered %.3f", name, covered)
		}
	}
}

func TestAMeanStaysInBoundsWithoutBias(t *testing.T) {
	for _, released := range []float64{0, 5, 995} {
		var average float64
		for range answers {
			v := answer(mean, estimate(mean, released, 80), 0.25)
			if !slices.IsSorted([]float64{0, v.Low, v.Value, v.High, 1000}) {
				t.Fatalf("%+v is out of order or out of bounds", v)
			}
			average += v.Value / answers
		}
		if !(math.Abs(average-released) <= 0.25) {
			t.Errorf("answers average %.2f, want %v", average, released)
		}
	}
}

func TestServingNoiseTouchesOnlyTheValuesOfAnAnswer(t *testing.T) {
	r := sales(sink.Released, spain, france)
	want := r.Rows()
	if got := r.Renoised(); !reflect.DeepEqual(got, want) {
		t.Errorf("with no serving noise got %v, want %v", got, want)
	}

	r.Renoise = 100
	got := r.Renoised()
	if got[1].Values = want[1].Values; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if after := r.Rows(); !reflect.DeepEqual(after, want) {
		t.Errorf("answering changed the release to %v", after)
	}
}
