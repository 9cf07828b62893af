package mechanism_test

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

var (
	people = mechanism.Measure{Kind: mechanism.People}
	capped = mechanism.Measure{Kind: mechanism.Capped}
)

func count(events int64) mechanism.Measure {
	return mechanism.Measure{Kind: mechanism.Count, MaxEvents: events}
}

func sum(low, high float64) mechanism.Measure {
	return mechanism.Measure{Kind: mechanism.Sum, Min: low, Max: high}
}

func mean(low, high float64, events int64) mechanism.Measure {
	return mechanism.Measure{Kind: mechanism.Mean, Min: low, Max: high, MaxEvents: events}
}

func weighted(m mechanism.Measure, weight float64) mechanism.Measure {
	m.Weight = weight
	return m
}

// hiding gives parameters under which groups of fewer than 5 are hidden.
func hiding(epsilon float64, measures ...mechanism.Measure) mechanism.Params {
	return mechanism.Params{Epsilon: epsilon, Delta: 1e-6, K: 5, MaxCells: 1, Measures: measures}
}

// showing gives parameters under which every declared group shows.
func showing(epsilon float64, measures ...mechanism.Measure) mechanism.Params {
	return mechanism.Params{Epsilon: epsilon, Declared: true, MaxCells: 1, Measures: measures}
}

func calibrate(t *testing.T, params mechanism.Params) *mechanism.Plan {
	t.Helper()
	plan, err := mechanism.Calibrate(params)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-9*math.Abs(want) }

func TestTheDrawsOfACellShareEpsilonByWeight(t *testing.T) {
	const tiny = math.SmallestNonzeroFloat64
	for name, c := range map[string]struct {
		params mechanism.Params
		want   []float64
	}{
		"the threshold takes a share":    {hiding(3, count(1), sum(0, 1)), []float64{1, 1, 1}},
		"people is that same share":      {hiding(3, people, count(1), people), []float64{1.5, 1.5}},
		"no threshold takes none":        {showing(3, count(1), capped), []float64{1.5, 1.5}},
		"a mean halves its share":        {hiding(4, mean(0, 1, 1)), []float64{2, 1, 1}},
		"weights":                        {hiding(5, weighted(count(1), 3), sum(0, 1)), []float64{1, 3, 1}},
		"a weight on people":             {hiding(5, weighted(people, 4), count(1)), []float64{4, 1}},
		"shares that floats round up":    {showing(1, count(1), weighted(count(1), 4)), []float64{0.2, 0.8}},
		"weights too small for products": {showing(0.6, weighted(count(1), tiny), weighted(count(1), tiny)), []float64{0.3, 0.3}},
	} {
		plan, noise := calibrate(t, c.params), &spy{}
		a := mechanism.NewAggregate(plan, noise.draw)
		join(a, plan, "g", 1000)
		a.Release([]string{"g"})

		total := new(big.Rat) // floats would round an excess away
		sensitivities := plan.Bounds().Sensitivities()
		sensitivities = sensitivities[len(sensitivities)-len(c.want):]
		for i, d := range noise.draws {
			total.Add(total, new(big.Rat).Quo(big.NewRat(sensitivities[i], 1), new(big.Rat).SetFloat64(d.Scale)))
			if i < len(c.want) && !near(float64(sensitivities[i])/d.Scale, c.want[i]) {
				t.Errorf("%s: draw %d is %+v, want sensitivity %d at epsilon %v", name, i, d, sensitivities[i], c.want[i])
			}
		}
		if len(noise.draws) != len(c.want) || total.Cmp(new(big.Rat).SetFloat64(c.params.Epsilon)) > 0 {
			t.Errorf("%s: %d draws spend %v of %v", name, len(noise.draws), total.FloatString(20), c.params.Epsilon)
		}
	}
}

func TestTheThresholdLiesFarEnoughAboveK(t *testing.T) {
	// want is max(k, 1) + ceil(b*ln(cells/(2*delta)) + 0.5), with b = cells/epsilon.
	for _, c := range []struct {
		epsilon, delta float64
		k, cells       int
		want           int64
	}{
		{1, 1e-6, 5, 1, 19}, {1, 1e-6, 1, 1, 15}, {1, 1e-6, 0, 1, 15}, {1, 1e-5, 5, 1, 17},
		{0.5, 1e-5, 20, 3, 93}, {100, 1e-6, 5, 1, 6}, {1, 1e-18, 1, 100, 4538}, {1, 1e-300, 1, 1, 692},
	} {
		plan := calibrate(t, mechanism.Params{Epsilon: c.epsilon, Delta: c.delta, K: c.k, MaxCells: c.cells, Measures: []mechanism.Measure{people}})
		b := float64(c.cells) / c.epsilon
		if plan.Threshold() != c.want || !near(plan.Scale(0), b) {
			t.Errorf("%+v: threshold %d at scale %v", c, plan.Threshold(), plan.Scale(0))
		}
		// Where a cell holds k people, one of them decides whether it can show.
		gap := float64(plan.Threshold() - int64(max(c.k, 1)))
		if chance := math.Exp(-(gap-0.5)/b) / 2; chance*float64(c.cells) > c.delta {
			t.Errorf("%+v: a cell of k shows with chance %g", c, chance)
		}
	}
	if plan := calibrate(t, showing(1, people)); plan.Threshold() != 0 {
		t.Errorf("every cell shows, yet the threshold is %d", plan.Threshold())
	}
}

func TestUnsafeParametersAreRefusedByName(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	with := func(delta float64, k, cells int) mechanism.Params {
		return mechanism.Params{Epsilon: 1, Delta: delta, K: k, MaxCells: cells, Measures: []mechanism.Measure{people}}
	}
	for name, cases := range map[string][]mechanism.Params{
		"epsilon": {
			hiding(0, people), hiding(-1, people), hiding(nan, people), hiding(100.1, people), hiding(710, people), hiding(inf, people),
			// Each of these needs a scale above 2^39.
			hiding(0x1p-40, people), showing(1.0/129, count(1<<32)), hiding(1, people, weighted(count(1), 5e-324)),
		},
		"delta":      {with(0, 5, 1), with(0, 0, 1), with(1, 5, 1), with(nan, 5, 1)},
		"k":          {with(1e-6, -1, 1), with(1e-6, math.MaxInt, 1)},
		"max_cells":  {with(1e-6, 5, 0), with(1e-6, 5, window.MaxCells+1)},
		"measures":   {hiding(1), hiding(1, slices.Repeat([]mechanism.Measure{median(0, 1)}, 16)...)},
		"window":     {under(mechanism.Gaussian, 86_400, hiding(1, people)), under(mechanism.Gaussian, 8640, hiding(1, median(0, 1)))},
		"kind":       {hiding(1, mechanism.Measure{Kind: "median"})},
		"weight":     {hiding(1, weighted(people, -1)), hiding(1, weighted(people, nan)), hiding(1, weighted(people, inf))},
		"max_events": {hiding(1, count(0)), hiding(1, count(math.MaxInt64)), hiding(1, mean(0, 1, 0))},
		"max": {
			hiding(1, sum(1, 1)), hiding(1, sum(nan, 1)), hiding(1, mean(0, nan, 1)),
			hiding(1, sum(0, inf)), hiding(1, sum(-1e308, 1e308)), hiding(1, sum(0, 1e10)), // could overflow
			hiding(1, sum(0, 1e-17)), hiding(1, mean(0, 1, 1<<32)), // rounding would show
			hiding(1, median(0, 1e-310)), hiding(1, median(-1e300, 1)), hiding(1, median(0, inf)),
			showing(1e-10, sum(0, 1)), // too noisy at any precision
		},
	} {
		for _, params := range cases {
			_, err := mechanism.Calibrate(params)
			if refusal, ok := errors.AsType[*mechanism.ParamError](err); !ok || refusal.Name != name {
				t.Errorf("%+v: got %v, want a refusal of %s", params, err, name)
			}
		}
	}
	_, err := mechanism.Calibrate(hiding(1, people, count(0)))
	if want := "measure 1: max_events: must be from 1 to 4294967296"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestPrecisionGivesWayToKeepTheScaleSafe(t *testing.T) {
	for _, epsilon := range []float64{100, 1, 1e-3, 1e-6} {
		plan := calibrate(t, showing(epsilon, sum(0, 500)))
		units := plan.Bounds().Sensitivities()[1]
		if units < 1000 || float64(units)/epsilon > 1<<39 || !near(plan.Scale(0), 500/epsilon) {
			t.Errorf("at epsilon %v the bound is %d units and the scale %v", epsilon, units, plan.Scale(0))
		}
	}
}

func TestWildValuesCountAsTheirBoundOrNotAtAll(t *testing.T) {
	plan := calibrate(t, showing(100, sum(-2, 3), mean(10, 20, 3)))
	for _, c := range []struct{ value, sum, mean float64 }{
		{math.NaN(), 0, 15}, {math.Inf(1), 3, 20}, {1e308, 3, 20}, {math.Inf(-1), -2, 10}, {-1e308, -2, 10}, {0.25, 0.75, 10},
	} {
		allowances, err := window.NewAllowances(plan.Bounds())
		if err != nil {
			t.Fatal(err)
		}
		a, increment := mechanism.NewAggregate(plan, fixed(0)), make([]int64, plan.Width())
		for range 3 { // three of the largest value overflow an int64
			if allowances.Add(window.Person{}, 0, []int64{plan.Units(0, c.value), plan.Units(1, c.value)}, increment) {
				a.Add([]byte("g"), increment)
			}
		}
		if got := a.Release([]string{"g"})[0].Values; got[0].Value != c.sum || got[1].Value != c.mean {
			t.Errorf("%+v: got sum %v and mean %v", c, got[0].Value, got[1].Value)
		}
	}
}
