package mechanism

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Plan is a calibrated metric: its bounds in integers, the noise of each
// accumulator and the threshold. It never changes, and is safe for concurrent
// use. Its methods name a measure by its index in [Params.Measures].
type Plan struct {
	params   Params // its Law is never Auto
	bounds   window.Bounds
	measures []layout
	// scales holds each accumulator's noise, were it released once. Only the
	// people count can have none, when nothing reads it; it then stays 0.
	scales   []float64
	stream   stream  // nil unless it is for running totals
	showRate float64 // the most chance that a cell of exactly k people may have to show, at each release
	hardest  shape   // the noisiest release

	// These are only for a plan that waits; see tracks.go.
	layout   window.Layout
	tracks   []track
	surveyed []float64 // the noise of each question's bins
	swap     float64

	questionShares []float64 // of the budget
}

// shape is the noise of one release, in multiples of an accumulator's scale.
type shape struct {
	factor float64
	draws  int // of Laplace noise; 0 for Gaussian
}

func (s shape) spread(scale float64) tails.Spread { return tails.Of(s.factor*scale, float64(s.draws)) }

// sumOf returns the shape of so many accumulators added up.
func (s shape) sumOf(accumulators int) shape {
	if s.draws == 0 {
		return shape{factor: s.factor * math.Sqrt(float64(accumulators))}
	}
	return shape{factor: s.factor, draws: s.draws * accumulators}
}

const tooNoisy = "the noise would be too large to add safely; raise epsilon, or lower max_cells or the bounds"

// Calibrate derives a plan from parameters. An error is a [*ParamError].
func Calibrate(params Params) (*Plan, error) {
	if params.Law == Auto {
		return better(params)
	}
	params.Law = cmp.Or(params.Law, Laplace)
	params.Measures = slices.Clone(params.Measures) // or the caller could change the plan later
	if err := params.validate(); err != nil {
		return nil, err
	}
	p := &Plan{params: params}
	scaleFor, largest := p.chooseNoise()
	layOut := p.layOutMeasures
	if params.Waits() {
		layOut = p.layOutTracks
	}
	if err := layOut(scaleFor, largest); err != nil {
		return nil, err
	}
	switch {
	case slices.Max(p.scales) > largest:
		return nil, &ParamError{-1, "epsilon", tooNoisy}
	case slices.ContainsFunc(p.scales[1:], func(scale float64) bool { return !(scale > 0) }):
		// An accumulator with no scale takes no draw, so no slip in the arithmetic may lead to one.
		return nil, &ParamError{-1, "measures", "one of them would have no noise; choose less extreme weights and bounds"}
	case p.Width() > maxWidth:
		return nil, &ParamError{-1, "measures", fmt.Sprintf("they need %d accumulators, one for each bin, and a cell has at most %d; use fewer bins, or several metrics", p.Width(), maxWidth)}
	case params.Law == Gaussian && params.Steps*p.Width() > maxGaussianDraws:
		return nil, &ParamError{-1, "window", fmt.Sprintf("with Gaussian noise and these measures, a running total can have at most %d windows in a period; choose longer ones, or noise: laplace", maxGaussianDraws/p.Width())}
	}
	return p, nil
}

// layOutMeasures gives each measure its accumulators and their noise, under typed bounds.
func (p *Plan) layOutMeasures(scaleFor scaleFunc, largest float64) *ParamError {
	params := p.params
	p.bounds = window.Bounds{MaxCells: params.MaxCells, Running: params.Steps > 0}
	owners, weights, total := params.shares()
	p.scales = []float64{0}
	if weights[0] > 0 {
		p.scales[0] = scaleFor(1, weights[0]/total) // a person adds 1 to a cell's people
	}

	p.measures = make([]layout, len(params.Measures))
	for i, m := range params.Measures {
		if owners[i] != i {
			continue
		}
		// A part of a subnormal weight can round up by half. Lifting both by a power
		// of two prevents that, and changes no digit of any other share.
		const lift = 0x1p128
		scaleWithin := func(most int64, part float64) float64 {
			return scaleFor(most, part*(weights[1+i]*lift)/(total*lift))
		}
		l, scales, problem := layOut(m, largest, scaleWithin)
		if problem != "" {
			return &ParamError{i, "max", problem}
		}
		l.first = len(p.scales)
		l.owner = i
		p.measures[i] = l
		p.bounds.Measures = append(p.bounds.Measures, l.bounds)
		p.scales = append(p.scales, scales...)
	}
	for i, owner := range owners {
		if owner == peopleCount { // the same count, with the same draw, that the threshold reads
			p.measures[i] = layout{units: 1}
		} else {
			p.measures[i] = p.measures[owner]
		}
	}

	// In a scope of one cell, a total that cannot be negative is no further from
	// any other that the person could have than the largest is from 0.
	p.swap = mostSwap
	signed := func(m window.Measure) bool {
		return m.Kind != window.Count && m.Kind != window.Capped && (m.Kind != window.Sum || m.Min < 0)
	}
	if params.oneCell() && !slices.ContainsFunc(p.bounds.Measures, signed) {
		p.swap = 1
	}
	return nil
}

// chooseNoise divides delta between the noise and the threshold, and picks the
// stream of a running total. It returns how to scale an accumulator's noise, and
// the largest scale that is safe.
func (p *Plan) chooseNoise() (scaleFor scaleFunc, largest float64) {
	params := p.params
	cells := float64(params.MaxCells)
	if params.Waits() { // an allowance is one length over all of a person's cells
		cells = 1
	}
	// This shades each scale up, so that rounding cannot lift the shares' sum over 1.
	const shade = 1 + 0x1p-45

	thresholdDelta := params.Delta
	if params.Law == Gaussian {
		var deviation float64
		deviation, thresholdDelta = params.gaussian()
		p.hardest = shape{factor: 1, draws: 0}
		// A person moves the accumulator by a length of most*sqrt(cells). Measured
		// in this scale, the square of that is share/deviation², and the shares
		// add up to 1: one Gaussian mechanism, with a sensitivity of 1.
		scaleFor = func(most int64, share float64) float64 {
			return deviation * float64(most) * math.Sqrt(cells/share) * shade
		}
	} else {
		p.hardest = shape{factor: 1, draws: 1}
		// The Laplace mechanism: the sensitivity, cells*most, over the share of epsilon.
		scaleFor = func(most int64, share float64) float64 {
			return cells * float64(most) / share / params.laplaceEpsilon() * shade
		}
	}

	// One person can bring MaxCells cells up to k, and each is tested at every
	// step. The chances of all those tests add up to the threshold's delta.
	p.showRate = thresholdDelta / float64(params.MaxCells) / float64(max(params.Steps, 1))

	switch {
	case params.Steps == 0:
		return scaleFor, maxScale
	case params.Law == Gaussian:
		p.stream = newRoot(params.Steps)
	default:
		p.stream = newTree(params.Steps)
	}
	p.hardest = p.stream.noisiest()
	return scaleFor, maxStreamScale
}

// better returns the plan with the narrower intervals and the lower threshold, taken together.
// It compares parameters and reads no data, so the choice costs no budget.
func better(params Params) (*Plan, error) {
	params.Law = Laplace
	laplace, err := Calibrate(params)
	params.Law = Gaussian
	gaussian, unfit := Calibrate(params)
	switch {
	case unfit != nil:
		return laplace, err
	case err != nil:
		return gaussian, nil //nolint:nilerr // only Laplace noise is too large
	}
	var gain float64
	if params.Selects() {
		gain = math.Log(float64(laplace.Threshold()) / float64(gaussian.Threshold()))
	}
	for i := range params.Measures {
		gain += math.Log(laplace.spread(i).Margin() / gaussian.spread(i).Margin())
	}
	if gain > 0 {
		return gaussian, nil
	}
	return laplace, nil
}

// Law returns the noise that the plan uses: Laplace or Gaussian.
func (p *Plan) Law() Law { return p.params.Law }

// Delta returns what a scope spends of delta, which is 0 if nothing needs any.
func (p *Plan) Delta() float64 {
	noiseNeedsDelta := p.params.Law == Gaussian && p.params.Rho == 0
	if !noiseNeedsDelta && !p.params.Selects() {
		return 0
	}
	return p.params.Delta
}

// Swap returns how many times a scope's rho it costs to change one person's part
// in it for any other, as removing one of their periods can. It is from 1 to 4.
// At 1, such a change costs no more than their absence, under either accounting.
func (p *Plan) Swap() float64 { return p.swap }

// mostSwap is the cost of a removal and an addition, which is twice the distance.
const mostSwap = 4

// Bounds returns what [window.Allowances] must enforce for this plan to be private.
// For a plan that [Plan.Waits] they are not valid; see [Plan.Layout].
func (p *Plan) Bounds() window.Bounds {
	b := p.bounds
	b.Measures = slices.Clone(b.Measures)
	return b
}

// Width returns the length of an increment.
func (p *Plan) Width() int { return len(p.scales) }

// Scale returns the scale of a measure's Laplace noise, or the deviation of its
// Gaussian noise. For a Mean or a Variance it is that of the centred sum, and
// for a Quantile or a Histogram that of each bin. A running total under Laplace
// noise adds up several such draws. If the plan [Plan.Learns] the measure's bound,
// it is in multiples of that.
func (p *Plan) Scale(measure int) float64 {
	l := p.measures[measure]
	return p.hardest.factor * p.scales[l.first] / l.units
}

func (p *Plan) spread(measure int) tails.Spread {
	return tails.Of(p.Scale(measure), float64(p.hardest.draws))
}
