package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// Plan is a calibrated metric: its bounds in integers, the noise of each
// accumulator and the threshold. It never changes.
type Plan struct {
	params       Params
	bounds       window.Bounds
	measures     []layout
	accumulators []accumulator
	threshold    int64
}

// layout places a measure among the accumulators.
type layout struct {
	first  int     // index of its first accumulator
	units  float64 // fixed-point units in 1
	bounds window.Measure
}

// accumulator is the calibration of one integer in a cell. Only the people
// count can have no epsilon, when nothing reads it; it then stays 0.
type accumulator struct {
	sensitivity int64
	epsilon     float64
}

func (a accumulator) scale() float64 { return float64(a.sensitivity) / a.epsilon }

const (
	maxDecimals = 18
	minUnits    = 1000 // in a bound; with fewer, rounding could show
	tooNoisy    = "the noise would be too large to add safely; raise epsilon, or lower max_cells or the bounds"
)

// Calibrate derives a plan from parameters. An error is a [*ParamError].
func Calibrate(params Params) (*Plan, error) {
	if err := params.validate(); err != nil {
		return nil, err
	}
	params.Measures = slices.Clone(params.Measures)
	p := &Plan{params: params, bounds: window.Bounds{MaxCells: params.MaxCells}}

	peopleWeight, totalWeight := params.weights()
	// Each share is shaded down so that rounding cannot lift their sum over epsilon.
	// The division comes first because a product with a tiny weight loses its digits.
	share := func(weight float64) float64 { return weight / totalWeight * params.Epsilon * (1 - 0x1p-45) }
	epsilons := []float64{share(peopleWeight)}
	for i, m := range params.Measures {
		if m.Kind == People { // the same count, with the same draw, that the threshold reads
			p.measures = append(p.measures, layout{units: 1})
			continue
		}
		own := []float64{share(m.weight())}
		if m.Kind == Mean {
			own = []float64{own[0] / 2, own[0] / 2}
		}
		l, problem := fixPoint(m, params.MaxCells, own[0])
		if problem != "" {
			return nil, &ParamError{i, "max", problem}
		}
		l.first = len(epsilons)
		p.measures = append(p.measures, l)
		p.bounds.Measures = append(p.bounds.Measures, l.bounds)
		epsilons = append(epsilons, own...)
	}
	for i, sensitivity := range p.bounds.Sensitivities() {
		a := accumulator{sensitivity, epsilons[i]}
		if (i > 0 || peopleWeight > 0) && a.scale() > maxScale {
			return nil, &ParamError{-1, "epsilon", tooNoisy}
		}
		p.accumulators = append(p.accumulators, a)
	}

	if params.Selects() {
		// Rounded noise reaches n with chance exp(-(n-0.5)/b)/2, which must be at
		// most delta/MaxCells. The logarithms are apart because delta can be tiny.
		b := p.accumulators[0].scale()
		n := math.Ceil(b*(math.Log(float64(params.MaxCells)/2)-math.Log(params.Delta)) + 0.5)
		p.threshold = int64(max(params.K, 1)) + int64(max(n, 1))
	}
	return p, nil
}

// weights returns the weight of the people count, and that of everything.
func (p Params) weights() (people, total float64) {
	for _, m := range p.Measures {
		if m.Kind == People {
			people = max(people, m.weight())
		} else {
			total += m.weight()
		}
	}
	if people == 0 && p.Selects() {
		people = 1
	}
	return people, people + total
}

// fixPoint gives a measure the finest decimal unit at which neither its totals
// nor its noise outgrow their limits.
func fixPoint(m Measure, maxCells int, epsilon float64) (l layout, problem string) {
	if m.Kind == Count {
		return layout{units: 1, bounds: window.Measure{Kind: window.Count, MaxEvents: m.MaxEvents}}, ""
	}
	if m.Kind == Capped {
		return layout{units: 1, bounds: window.Measure{Kind: window.Capped}}, ""
	}
	kind := window.Sum
	if m.Kind == Mean {
		kind = window.Mean
	}
	problem = "the bounds are so large that a total could overflow; divide the field down with derive, or lower them"
	for decimals := maxDecimals; decimals >= 0; decimals-- {
		units := math.Pow10(decimals)
		bounds := window.Measure{Kind: kind, MaxEvents: m.MaxEvents, Min: toUnits(m.Min, units), Max: toUnits(m.Max, units)}
		alone := window.Bounds{MaxCells: maxCells, Measures: []window.Measure{bounds}}
		switch {
		case max(-m.Min, m.Max)*units > window.MaxValue:
		case bounds.Max-bounds.Min < minUnits:
			if problem != tooNoisy {
				problem = "the bounds are too close together, or max_events too large, to keep enough digits; widen the bounds or lower max_events"
			}
			return l, problem
		case alone.Validate() != nil:
		case float64(alone.Sensitivities()[1])/epsilon > maxScale:
			problem = tooNoisy
		default:
			return layout{units: units, bounds: bounds}, ""
		}
	}
	return l, problem
}

func toUnits(v, units float64) int64 {
	if math.IsNaN(v) {
		return window.NoValue
	}
	const limit = 1 << 62
	return int64(math.Round(min(max(v*units, -limit), limit)))
}

// Bounds returns what package window must enforce for this plan to be private.
func (p *Plan) Bounds() window.Bounds {
	return window.Bounds{MaxCells: p.bounds.MaxCells, Measures: slices.Clone(p.bounds.Measures)}
}

// Width returns the length of an increment.
func (p *Plan) Width() int { return len(p.accumulators) }

// Units converts a value of the given Sum or Mean to fixed point. A huge value
// saturates, and NaN becomes [window.NoValue].
func (p *Plan) Units(measure int, v float64) int64 { return toUnits(v, p.measures[measure].units) }

// Threshold returns the noisy people count that a cell must reach to show, or 0
// if every cell shows.
func (p *Plan) Threshold() int64 { return p.threshold }

// PeopleScale returns the Laplace scale of the count that the threshold reads,
// or 0 if there is no threshold.
func (p *Plan) PeopleScale() float64 {
	if !p.params.Selects() {
		return 0
	}
	return p.accumulators[0].scale()
}

// Scale returns the Laplace scale of a measure's noise. For a Mean it is that
// of the centred sum, so the mean's own is about Scale over the number of events.
func (p *Plan) Scale(measure int) float64 {
	l := p.measures[measure]
	return p.accumulators[l.first].scale() / l.units
}
