package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
	"github.com/noisefloor-dp/noisefloor/window"
)

// reading is one track of one cell, turned from units into what they stand for.
type reading struct {
	Bound
	totals []int64
	unit   float64
	scale  float64 // of each accumulator's noise, in units
	shape  shape
}

// per returns what one unit of a part stands for.
func (r reading) per(part int) float64 { return r.Lengths[part] / r.unit }

func (r reading) total(part int) float64 { return float64(r.totals[part]) * r.per(part) }

func (r reading) noise(part int) tails.Spread { return r.shape.spread(r.scale * r.per(part)) }

// trackEstimates is estimates for a plan that waits. It leaves out the measures that have no bound.
func (p *Plan) trackEstimates(totals []int64, s shape, shown *selection, learned Learned) (out []Estimate) {
	for i, l := range p.measures {
		m := p.params.Measures[i]
		bound, shows := p.Shows(learned, i)
		if !shows {
			continue
		}
		r := reading{Bound: bound, totals: totals[l.first:], unit: float64(p.layout.Unit), scale: p.scales[l.first], shape: s}
		switch m.Kind {
		case People, Count, Capped, Histogram, Retention:
			for _, total := range r.totals[:p.layout.Tracks[l.track].Width()] {
				e := r.count(total)
				if l.first == shown.accumulator {
					e = shown.allowFor(e)
				}
				out = append(out, e.short(r.Lost, math.Round))
			}
		case Funnel:
			for step := range m.Steps {
				out = append(out, r.reached(r.totals[step:m.Steps]).short(r.Lost, math.Round))
			}
		case Sum:
			e := r.about(r.total(0), r.noise(0).Margin())
			out = append(out, e.short(r.Lost, func(x float64) float64 { return tails.Round(x, e.Scale) }).rounded())
		case Mean:
			out = append(out, r.mean(m))
		case Variance:
			out = append(out, r.variance(m))
		case Quantile:
			edges := slices.Concat([]float64{r.Low}, r.Edges, []float64{r.High})
			out = append(out, quantile(m.Q, edges, r.totals, 1/r.per(0), r.noise(0)).within(r.Low, r.High, s))
		}
	}
	return out
}

func (r reading) about(value, margin float64) Estimate {
	scale := r.shape.factor * r.scale * r.per(0)
	return Estimate{Value: value, Low: value - margin, High: value + margin, Scale: scale, Draws: float64(r.shape.draws)}
}

func (r reading) count(total int64) Estimate {
	value := math.Round(float64(total)*r.per(0)) + 0 // which turns -0 into 0
	return r.about(value, wholeMargin(r.shape.factor*r.scale*r.per(0), r.shape.draws))
}

// reached counts the people in some bins of a funnel: a step's, and all that come after it.
func (r reading) reached(bins []int64) Estimate {
	var total int64
	for _, units := range bins {
		total += units
	}
	r.shape = r.shape.sumOf(len(bins))
	return r.count(total)
}

// short lets a total's interval reach as far as it would if a share had not been cut off.
func (e Estimate) short(lost float64, round func(float64) float64) Estimate {
	e.Shortfall = round(e.Value*lost/(1-lost)) + 0
	e.Low += min(e.Shortfall, 0)
	e.High += max(e.Shortfall, 0)
	return e
}

// ends returns the least and the most that a cell's mean is taken to be, which is
// as far as an interval reaches when the count is lost in its noise.
func (r reading) ends(m Measure) (lowest, highest float64) {
	centred := r.total(0) / max(r.total(1), r.noise(1).Margin(), 1)
	reach := max(r.Lengths[0], r.High-r.Low) + 2*math.Abs(centred)
	lowest = r.Centre - reach
	highest = r.Centre + reach
	if r.Low >= 0 && r.Centre+centred >= 0 { // nothing has looked negative
		lowest = max(lowest, 0)
	}
	if m.Min > -window.Unbounded {
		lowest = m.Min
	}
	if m.Max < window.Unbounded {
		highest = m.Max
	}
	return min(lowest, highest), highest
}

func (r reading) mean(m Measure) Estimate {
	lowest, highest := r.ends(m)
	e := ratio(r.total(0), r.total(1), r.noise(0), r.noise(1), lowest-r.Centre, highest-r.Centre)
	e.Value += r.Centre
	e.Low += r.Centre
	e.High += r.Centre
	return e.within(lowest, highest, r.shape)
}

// variance is as layout.variance, with squares that are not centred again.
func (r reading) variance(m Measure) Estimate {
	count := r.total(1)
	highest := r.Lengths[2] + 2*math.Abs(r.total(2))/max(count, r.noise(1).Margin(), 1)
	if m.hasRange() {
		highest = min((m.Max/2-m.Min/2)*(m.Max/2-m.Min/2), math.MaxFloat64)
	}
	if count < 1 {
		return Estimate{Value: highest / 3, High: math.Inf(1), Anchored: true}.within(0, highest, r.shape)
	}
	mean := r.total(0) / count
	squares := r.total(2) / count
	value := squares - mean*mean
	margin := math.Inf(1)
	if count > 3*r.noise(1).Margin() {
		all := r.noise(2).Plus(r.noise(0).Times(2 * mean)).Plus(r.noise(1).Times(2*mean*mean - squares))
		margin = all.Margin() / (count - r.noise(1).Margin()/2)
	}
	e := Estimate{Value: value, Low: value - margin, High: value + margin, Anchored: roughCount(count, r.noise(1))}
	return e.within(0, highest, r.shape)
}
