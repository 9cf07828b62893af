package mechanism_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

func learned(kind mechanism.Kind) mechanism.Measure {
	m := mechanism.Measure{Kind: kind, Learn: true, Min: -window.Unbounded, Max: window.Unbounded, Q: 0.5, Field: "x"}
	if kind == mechanism.Histogram {
		m.Bins = []float64{1, 2}
	}
	return m
}

func learning(measures ...mechanism.Measure) mechanism.Params {
	return mechanism.Params{Rho: 0.03, Delta: 1e-6, K: 5, MaxCells: 24, LearnCells: true, Windows: 24, Groups: 1, Declared: true, Law: mechanism.Gaussian, Measures: measures}
}

func planOf(t *testing.T, p mechanism.Params) *mechanism.Plan {
	t.Helper()
	plan, err := mechanism.Calibrate(p)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// boundsOf returns the same length for every part.
func boundsOf(plan *mechanism.Plan, length float64) (bounds mechanism.Learned) {
	for _, track := range plan.Layout().Tracks {
		b := mechanism.Bound{High: 100}
		b.Lengths = slices.Repeat([]float64{length}, track.Parts())
		for edge := 1; edge < track.Bins; edge++ {
			b.Edges = append(b.Edges, float64(edge))
		}
		bounds = append(bounds, b)
	}
	return bounds
}

// The cost is worked out from the draws that are really made, and from the
// sensitivities that package window's tests hold.
func TestAPlanThatWaitsSpendsItsRhoAndNoMore(t *testing.T) {
	kinds := []mechanism.Kind{mechanism.People, mechanism.Count, mechanism.Sum, mechanism.Mean, mechanism.Variance, mechanism.Histogram, mechanism.Quantile, mechanism.Capped}
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		p := learning()
		p.LearnCells = r.IntN(2) == 0
		p.Shared = r.IntN(2) == 0
		p.K = r.IntN(2) * 5
		p.Groups = 1 + r.IntN(2)
		p.MaxCells = 1 + r.IntN(30)
		p.Law = []mechanism.Law{mechanism.Gaussian, mechanism.Laplace}[r.IntN(2)]
		for range 1 + r.IntN(4) {
			m := learned(kinds[r.IntN(len(kinds))])
			m.Weight = 1 + 3*r.Float64()
			if r.IntN(2) == 0 {
				m.Learn, m.MaxEvents, m.Min, m.Max = false, 1+r.Int64N(3), 0, 10
			}
			p.Measures = append(p.Measures, m)
		}
		plan := planOf(t, p)
		layout := plan.Layout()

		var draws []mechanism.Draw
		note := func(d mechanism.Draw) int64 {
			draws = append(draws, d)
			return 0
		}
		var epsilon, rho float64
		spend := func(sensitivity float64, count int) {
			for _, d := range draws[:count] {
				if d != draws[0] || d.Law != p.Law {
					t.Fatalf("seed %d: the draws of one part are %v", seed, draws[:count])
				}
			}
			epsilon += sensitivity / draws[0].Scale
			rho += sensitivity * sensitivity / draws[0].Scale / draws[0].Scale / 2
			draws = draws[count:]
		}

		cell := mechanism.NewAggregate(plan, note)
		cell.Add(nil, slices.Repeat([]int64{1 << 55}, layout.Width()))
		cell.ReleaseUnder(boundsOf(plan, 1), []string{""})
		for _, track := range layout.Tracks {
			for range track.Parts() {
				spend(float64(layout.Unit), max(track.Bins, 1))
			}
		}
		paced := r.IntN(2) == 0
		for round := range map[bool]int{false: 1, true: 2}[paced] {
			for stage := range 3 {
				exact := layout.Blank(window.Ask{Arrivals: stage == 0, Values: stage == 1, Early: round == 1})
				plan.Answer(exact, paced, note)
				for _, counts := range exact {
					if counts != nil {
						spend(1<<24, len(counts)) // a survey draws in steps of 2^-24 of a person
					}
				}
			}
		}
		if p.Law == mechanism.Laplace {
			rho = epsilon * epsilon / 2
		}
		// Of several questions about lengths, only the first's last tenth goes to arrivals.
		least := map[bool]float64{false: 0.999999, true: 0.97}[paced]
		if len(draws) > 0 || rho > p.Rho || rho < p.Rho*least {
			t.Errorf("seed %d: it spends %v of %v, with %d draws unaccounted for", seed, rho, p.Rho, len(draws))
		}
	}
}

func TestACellOfKPeopleWhoAddTheirMostStaysHidden(t *testing.T) {
	smallCount := learning(mechanism.Measure{Kind: mechanism.Count, MaxEvents: 2})
	smallCount.LearnCells = false
	smallCount.MaxCells = 2
	for name, c := range map[string]struct {
		mechanism.Params
		length, most float64 // of the tested track, and what one person adds to a cell of it
	}{
		"a hidden count":          {learning(learned(mechanism.Sum)), 1, 1},
		"a learned count":         {learning(mechanism.Measure{Kind: mechanism.People}), 3, 1},
		"a count of a few events": {smallCount, 2 * math.Sqrt2, 2},
	} {
		plan := planOf(t, c.Params)
		layout := plan.Layout()
		shows := func(people int64, deviations float64) bool {
			cell := mechanism.NewAggregate(plan, func(d mechanism.Draw) int64 { return int64(deviations * d.Scale) })
			increment := make([]int64, layout.Width())
			increment[0] = people
			increment[1] = 5 * int64(c.most/c.length*float64(layout.Unit))
			cell.Add(nil, increment)
			return cell.ReleaseUnder(boundsOf(plan, c.length), []string{""})[0].Values != nil
		}
		// Gaussian noise passes this with a chance of delta / MaxCells.
		reach := math.Sqrt2 * math.Erfcinv(2*c.Delta/float64(c.MaxCells))
		if shows(5, reach) || !shows(5, reach*1.01) || shows(4, 100) {
			t.Errorf("%s: it shows at the reach: %v; past it: %v; below k: %v", name, shows(5, reach), shows(5, reach*1.01), shows(4, 100))
		}
		if tested := layout.Tracks[0].Kind; (tested == window.Count) != (c.most == 2) {
			t.Errorf("%s: the threshold reads a track of kind %d", name, tested)
		}
	}
}

func TestSwappingAPersonsPartCostsWhatItCanMove(t *testing.T) {
	monthly := func(groups int, rho float64, m mechanism.Measure) mechanism.Params {
		p := mechanism.Params{Rho: rho, Delta: 1e-6, MaxCells: 1, Windows: 1, Groups: groups, Declared: true, Law: mechanism.Gaussian, Measures: []mechanism.Measure{m}}
		if rho == 0 {
			p.Epsilon = 1
		}
		return p
	}
	people := mechanism.Measure{Kind: mechanism.People}
	for name, c := range map[string]struct {
		mechanism.Params
		want float64
	}{
		"ungrouped people":               {monthly(1, 0.1, people), 1},
		"a typed count":                  {monthly(1, 0, mechanism.Measure{Kind: mechanism.Count, MaxEvents: 9}), 1},
		"a typed sum that can be < 0":    {monthly(1, 0, mechanism.Measure{Kind: mechanism.Sum, Min: -1, Max: 1}), 4},
		"typed people in groups":         {monthly(2, 0, people), 4},
		"a learned count and its survey": {monthly(1, 0.1, learned(mechanism.Count)), 0.9*1 + 0.1*2},
		"people in groups":               {monthly(2, 0.1, people), 2},
		"a learned sum and its survey":   {monthly(1, 0.1, learned(mechanism.Sum)), 0.9*4 + 0.1*2},
	} {
		if got := planOf(t, c.Params).Swap(); got < c.want || got > c.want+1e-9 || c.want == 1 && got != 1 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestMeasuresOfTheSameNumbersShareADraw(t *testing.T) {
	values := func(kind mechanism.Kind) mechanism.Measure {
		return mechanism.Measure{Kind: kind, Field: "x", MaxEvents: 3, Max: 10}
	}
	for _, pair := range [][2]mechanism.Measure{
		{{Kind: mechanism.Count, MaxEvents: 1}, {Kind: mechanism.People}},
		{values(mechanism.Mean), values(mechanism.Variance)},
		{values(mechanism.Sum), values(mechanism.Sum)},
	} {
		p := mechanism.Params{Epsilon: 1, Delta: 1e-6, K: 5, MaxCells: 2, Measures: pair[1:]}
		alone := planOf(t, p)
		p.Measures = pair[:]
		apart := planOf(t, p)
		p.Shared = true
		shared := planOf(t, p)
		if !p.Shares() || shared.Width() != alone.Width() || shared.Scale(1) != alone.Scale(0) || apart.Scale(1) <= alone.Scale(0) {
			t.Errorf("%s beside %s: the noise is %v alone, %v apart and %v shared", pair[0].Kind, pair[1].Kind, alone.Scale(0), apart.Scale(1), shared.Scale(1))
		}
	}
}

func TestOnlyTheRatiosOfWeightsMatter(t *testing.T) {
	typedMean := mechanism.Measure{Kind: mechanism.Mean, MaxEvents: 1, Max: 10}
	typedVariance := mechanism.Measure{Kind: mechanism.Variance, MaxEvents: 1, Max: 10}
	for name, params := range map[string]mechanism.Params{
		"a learned sum":    learning(learned(mechanism.Sum)),
		"a typed mean":     showing(1, typedMean),
		"a typed variance": showing(1, typedVariance),
	} {
		want := planOf(t, params).Scale(0)
		for _, weight := range []float64{5e-324, 1e-323, 1.5e-323, 1e-320, 1e-300, 1e6} {
			params.Measures[0].Weight = weight
			if got := planOf(t, params).Scale(0); !(math.Abs(got-want) < 1e-9*want) {
				t.Errorf("%s, alone with a weight of %v, has noise of %v and not %v", name, weight, got, want)
			}
		}
	}
}

func TestABoundBeyondEveryValueIsRefused(t *testing.T) {
	const huge = 1.7e308
	for _, kind := range []mechanism.Kind{mechanism.Sum, mechanism.Mean, mechanism.Variance, mechanism.Quantile} {
		for _, ends := range [][2]float64{{huge, window.Unbounded}, {-window.Unbounded, -huge}, {-huge, huge}, {0, math.Inf(1)}} {
			m := learned(kind)
			m.Min = ends[0]
			m.Max = ends[1]
			if _, err := mechanism.Calibrate(learning(m)); err == nil {
				t.Errorf("a %s from %v to %v was accepted", kind, m.Min, m.Max)
			}
		}
	}
}
