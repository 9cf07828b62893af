package results

import (
	"math"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// amount is a sum of released numbers whose noises are independent.
//
// Noises partly cancel, and biases do not. What a bound cut off, or the luck that lifted
// a small group over its threshold, points the same way in every part, so those add up in full.
type amount struct {
	parts        int
	value        float64
	noise        tails.Spread
	short        float64 // what learned bounds have cut off
	below, above float64 // how much further than the noise the parts' intervals reach
}

// amountOf returns one estimate as an amount.
func amountOf(m sink.Measure, e sink.Estimate) amount {
	a := amount{parts: 1, value: e.Value, noise: tails.Of(e.Scale, e.Draws), short: e.Shortfall}
	a.below = max(-e.Shortfall, 0)
	a.above = max(e.Shortfall, 0)
	if e.Anchored {
		margin := a.margin(m)
		a.below = max(a.below, e.Value-e.Low-margin)
		a.above = max(a.above, e.High-e.Value-margin)
	}
	return a
}

// add takes in another amount or, with a sign of -1, takes out one that was added before.
func (a *amount) add(b amount, sign int) {
	n := float64(sign)
	a.parts += sign * b.parts
	a.value += n * b.value
	a.noise = a.noise.Add(b.noise, n)
	a.short += n * b.short
	a.below += n * b.below
	a.above += n * b.above
}

// negated returns the amount that subtracts this one.
func (a amount) negated() amount {
	return amount{parts: a.parts, value: -a.value, noise: a.noise, short: -a.short, below: a.above, above: a.below}
}

func (a amount) margin(m sink.Measure) float64 {
	if !m.Whole {
		return a.noise.Margin()
	}
	rounding := tails.Spread{Variance: min(float64(a.parts-1)/12, a.noise.Variance)} // of each further part
	return max(0, math.Ceil(a.noise.Plus(rounding).Margin()-0.5))
}

func (a amount) estimate(m sink.Measure) (e sink.Estimate) {
	e.Scale, e.Draws = a.noise.Draws()
	round := func(x float64) float64 { return tails.Round(x, e.Scale) }
	margin := a.margin(m)
	e.Value = round(a.value)
	e.Shortfall = round(a.short)
	e.Low = round(a.value - margin - a.below)
	e.High = round(a.value + margin + a.above)
	// Serving noise keeps a shortfall by itself, and any other reach only if it is anchored.
	e.Anchored = round(a.below) > max(-e.Shortfall, 0) || round(a.above) > max(e.Shortfall, 0)
	return e
}

// summable returns the measures that add up, and the formulas that read only those.
// It also names the others that a reader would have seen.
func summable(measures []sink.Measure) (kept []sink.Measure, left []string) {
	doesNotAdd := func(name string) bool {
		return !slices.ContainsFunc(measures, func(m sink.Measure) bool { return m.Name == name && m.Adds })
	}
	for _, m := range measures {
		switch {
		case m.Formula == nil && m.Adds, m.Formula != nil && !slices.ContainsFunc(m.Formula.Reads(), doesNotAdd):
			kept = append(kept, m)
		case !m.Hidden:
			left = append(left, m.Name)
		}
	}
	if !slices.ContainsFunc(kept, func(m sink.Measure) bool { return !m.Hidden }) {
		return nil, left
	}
	return kept, left
}

// estimateOf returns a cell's number by its name, if it has it.
func estimateOf(r sink.Release, cell sink.Cell, name string) (sink.Estimate, bool) {
	i := slices.IndexFunc(r.Measures, func(m sink.Measure) bool { return m.Name == name })
	if i < 0 || len(cell.Estimates) == 0 {
		return sink.Estimate{}, false
	}
	return cell.Estimates[i], !cell.Estimates[i].Absent
}

// keyOf names a group. Keys sort as their labels do.
func keyOf(labels []string) string { return strings.Join(labels, "\x00") }
