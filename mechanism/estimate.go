package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
)

// Estimate is a noised number with its 95% interval. Among the cells that show,
// the interval holds the true value at least that often, whatever that value is.
// But for its Shortfall it says nothing of what bounding dropped, and it need not be
// even about the value.
//
// Counts and sums are not cut off at zero, since that would bias them.
type Estimate struct {
	Value, Low, High float64
	// Its noise is the sum of Draws Laplace draws of this Scale or, with none,
	// Gaussian with this deviation. For a ratio or a quantile, they are those of a
	// noise with the same interval.
	Scale, Draws float64
	// Anchored marks an interval that is more than a margin about the value, as a
	// quantile's is. The truth may lie at its very end, so serving noise may widen
	// it but must not move it.
	Anchored bool
	// Shortfall is about what a learned bound has cut off a count or a sum, in its
	// direction. The interval reaches that much further, and Value does not.
	Shortfall float64
}

// estimates only post-processes a cell's noised totals. It gives one estimate for
// each measure, but for a Histogram one for each bin.
func (p *Plan) estimates(totals []int64, s shape, shown *selection, learned Learned) []Estimate {
	if p.Waits() {
		return p.trackEstimates(totals, s, shown, learned)
	}
	out := make([]Estimate, 0, len(p.measures))
	for i, l := range p.measures {
		m := p.params.Measures[i]
		own := totals[l.first:]
		noise := func(j int) tails.Spread { return s.spread(p.scales[l.first+j]).Rounded() }
		scale := s.factor * p.scales[l.first] / l.units
		draws := float64(s.draws)
		about := func(value, margin float64) Estimate {
			return Estimate{Value: value, Low: value - margin, High: value + margin, Scale: scale, Draws: draws}
		}
		switch m.Kind {
		case People, Count, Capped, Histogram:
			margin := wholeMargin(scale, s.draws)
			for _, total := range own[:max(1, l.bounds.Bins)] {
				e := about(float64(total), margin)
				if l.first == 0 { // this is the count that the threshold read
					e = shown.allowFor(e)
				}
				out = append(out, e)
			}
		case Sum:
			out = append(out, about(float64(own[0])/l.units, noise(0).Margin()/l.units).rounded())
		case Mean:
			out = append(out, l.mean(own, noise).within(m.Min, m.Max, s))
		case Variance:
			out = append(out, l.variance(own, noise).within(0, (m.Max-m.Min)*(m.Max-m.Min)/4, s))
		case Quantile:
			edges := slices.Concat([]float64{m.Min}, l.edges, []float64{m.Max})
			out = append(out, quantile(m.Q, edges, own, 1, noise(0)).within(m.Min, m.Max, s))
		}
	}
	return out
}

// wholeMargin returns the margin of a count, whose noise is rounded to a whole number.
func wholeMargin(scale float64, draws int) float64 {
	return max(0, math.Ceil(tails.Of(scale, float64(draws)).Margin()-0.5))
}

// roughCount reports whether a ratio's divisor is so noisy that its interval is lopsided.
func roughCount(count float64, noise tails.Spread) bool { return count < 20*noise.Margin() }

// mean is ratio for a measure in fixed point.
func (l layout) mean(totals []int64, noise func(int) tails.Spread) Estimate {
	centre := float64(l.bounds.Centre())
	e := ratio(float64(totals[0]), float64(totals[1]), noise(0), noise(1), float64(l.bounds.Min)-centre, float64(l.bounds.Max)-centre)
	e.Value = (centre + e.Value) / l.units
	e.Low = (centre + e.Low) / l.units
	e.High = (centre + e.High) / l.units
	return e
}

// ratio divides a noised centred sum by a noised count.
//
// If the true centred mean is m, then sum - m*count is pure noise with a known
// law. The interval is every m for which that difference is unsurprising
// (Fieller's method), so it holds 95% even when the count is small.
func ratio(sum, count float64, sumNoise, countNoise tails.Spread, lowest, highest float64) Estimate {
	// With no count to divide by, the mean could be anywhere within its bounds.
	value := 0.0
	low, high := math.Inf(-1), math.Inf(1)
	if count >= 1 {
		value = min(max(sum/count, lowest), highest)
		plausible := func(m float64) bool { return math.Abs(sum-m*count) <= sumNoise.Plus(countNoise.Times(m)).Margin() }
		if !plausible(lowest) {
			low = tails.Edge(value, lowest, plausible)
		}
		if !plausible(highest) {
			high = tails.Edge(value, highest, plausible)
		}
		if !plausible(value) { // noise pushed the ratio far past a bound
			margin := sumNoise.Margin() / count
			low = value - margin
			high = value + margin
		}
	}
	return Estimate{Value: value, Low: low, High: high, Anchored: roughCount(count, countNoise)}
}

// variance is the mean square less the square of the mean. Its interval follows
// the noise to the first order, so it is left open until the count is well known.
// It is divided by less than the noised count, which may be too high.
func (l layout) variance(totals []int64, noise func(int) tails.Spread) Estimate {
	reach := float64(l.bounds.Reach())
	count := float64(totals[1])
	if count < 1 {
		return Estimate{Value: reach * reach / 3 / l.units / l.units, High: math.Inf(1), Anchored: true}
	}
	mean := float64(totals[0]) / count
	squares := float64(totals[2]) / count
	// Each value d added 2d²/reach - reach, and the first term undoes that.
	value := reach*(squares+reach)/2 - mean*mean
	margin := math.Inf(1)
	if count > 3*noise(1).Margin() {
		// Each accumulator's noise counts by how fast the value changes with it.
		ofSquares := noise(2).Times(reach / 2)
		ofSum := noise(0).Times(2 * mean)
		ofCount := noise(1).Times(2*mean*mean - reach*squares/2)
		all := ofSquares.Plus(ofSum).Plus(ofCount)
		margin = all.Margin() / (count - noise(1).Margin()/2)
	}
	unit := l.units * l.units
	return Estimate{
		Value:    value / unit,
		Low:      (value - margin) / unit,
		High:     (value + margin) / unit,
		Anchored: roughCount(count, noise(1)),
	}
}

// manyEdges widens a quantile's margin, because each of its edges is tested and the
// tightest is kept. In simulations the worst coverage is 82% at 1, and 97% at this.
const manyEdges = 1.45

// quantile finds where the share of the noised events below an edge reaches Q.
//
// At each edge, the events below less Q of all is a sum of bins with known noise,
// and is 0 at the true quantile. The interval runs between the nearest edges at
// which it is clearly below and clearly above 0, so it holds a whole bin at least.
//
// The edges include both ends, and an event is so many units in a bin.
func quantile(q float64, edges []float64, bins []int64, units float64, noise tails.Spread) Estimate {
	below := make([]float64, len(edges))
	for i := range len(edges) - 1 {
		below[i+1] = below[i] + float64(bins[i])/units
	}
	last := len(edges) - 1
	excess := func(i int) float64 { return below[i] - q*below[last] }
	margin := func(i int) float64 {
		return manyEdges * tails.Spread{}.Add(noise.Times(1-q), float64(i)).Add(noise.Times(q), float64(last-i)).Margin()
	}

	// Noise can make it cross 0 several times. This takes the crossing with the least pinball loss.
	var bin int
	var loss, least float64
	for i := 1; i < last; i++ {
		loss += excess(i)
		if loss < least {
			bin = i
			least = loss
		}
	}
	e := Estimate{Value: edges[bin], Low: math.Inf(-1), High: math.Inf(1), Anchored: true}
	if rise := excess(bin+1) - excess(bin); rise > 0 {
		e.Value += (edges[bin+1] - edges[bin]) * min(max(-excess(bin)/rise, 0), 1)
	}
	// A quantile that falls between two events may be taken as either, or as any
	// value between. The further Q and 1-Q of an event keep both inside.
	for i := 1; i < last; i++ {
		if i <= bin && excess(i) < -margin(i)-q {
			e.Low = edges[i]
		} else if i > bin && excess(i) > margin(i)+1-q {
			e.High = min(e.High, edges[i])
		}
	}
	return e
}

// within cuts an estimate to its bounds, and gives it the scale that its interval implies.
func (e Estimate) within(lowest, highest float64, s shape) Estimate {
	cut := func(x float64) float64 { return min(max(x, lowest), highest) }
	e.Draws = float64(s.draws)
	e.Scale = (cut(e.High) - cut(e.Low)) / 2 / tails.Of(1, e.Draws).Margin()
	// An end that lies past a bound stays there, whichever way it is rounded.
	e = e.rounded()
	e.Value = cut(e.Value)
	e.Low = cut(e.Low)
	e.High = cut(e.High)
	return e
}

// rounded drops the digits that mean nothing beside the noise.
func (e Estimate) rounded() Estimate {
	e.Value = tails.Round(e.Value, e.Scale)
	if e.Anchored { // many values can be tied just inside a bin's edge
		e.Low = tails.RoundDown(e.Low, e.Scale)
		e.High = tails.RoundUp(e.High, e.Scale)
		return e
	}
	e.Low = tails.Round(e.Low, e.Scale)
	e.High = tails.Round(e.High, e.Scale)
	return e
}

// Margin returns half the width of a measure's 95% interval, from the parameters
// alone. A Mean's or a Variance's is at its worst for a cell of so many events,
// and a Quantile's is then in rank, as a share of them. A people count within
// this margin of the threshold has an interval that reaches further down. If the
// plan [Plan.Learns] the measure's bound, it is in multiples of that.
func (p *Plan) Margin(measure int, events float64) float64 {
	m := p.params.Measures[measure]
	noise := p.spread(measure)
	switch m.Kind {
	case Sum:
		return noise.Margin()
	case Mean:
		return noise.Plus(noise).Margin() / events
	case Variance:
		if p.Learns(measure) { // the noise of its squares, which have a bound of their own
			return noise.Margin() / events
		}
		return noise.Times(2).Plus(noise.Times(1.5)).Plus(noise.Times(0.5)).Margin() * (m.Max - m.Min) / 2 / events
	case Quantile:
		return manyEdges * tails.Spread{}.Add(noise.Times(max(m.Q, 1-m.Q)), quantileBins).Margin() / events
	case Funnel: // its first step, which adds up every bin
		all := p.hardest.sumOf(m.Steps)
		scale := p.Scale(measure) * all.factor / p.hardest.factor
		if p.Learns(measure) {
			return tails.Of(scale, float64(all.draws)).Margin()
		}
		return wholeMargin(scale, all.draws)
	default:
		if p.Learns(measure) {
			return noise.Margin()
		}
		return wholeMargin(p.Scale(measure), p.hardest.draws)
	}
}
