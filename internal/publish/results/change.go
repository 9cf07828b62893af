package results

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// reading is one cell that shows, as it was released and as it is served.
type reading struct {
	of               sink.Release
	cell             sink.Cell
	released, served map[string]sink.Value
}

// changesBetween compares each value that two readings both have.
func changesBetween(now, before reading) map[string]sink.Change {
	// The running totals of one period are one stream of noise, and so are not independent.
	oneStream := !now.of.Since.IsZero() && now.of.Since.Equal(before.of.Since)
	changes := map[string]sink.Change{}
	for _, m := range now.of.Measures {
		_, hasNow := now.served[m.Name]
		_, hasBefore := before.served[m.Name]
		_, releasedNow := now.released[m.Name]
		_, releasedBefore := before.released[m.Name]
		if !hasNow || !hasBefore || !releasedNow || !releasedBefore {
			continue
		}
		d := differ{
			whole:   m.Whole,
			inFull:  oneStream || now.isMoreThanNoise(m) || before.isMoreThanNoise(m),
			roundBy: [2]float64{now.rounding(m), before.rounding(m)},
		}
		difference := d.between(now.served[m.Name], before.served[m.Name])
		// The releases must agree, so that asking again and again cannot make a change out of
		// serving noise. Their own interval has no serving noise, and so is never shown.
		released := d.between(now.released[m.Name], before.released[m.Name])

		change := sink.Change{Previous: before.served[m.Name], Difference: difference, Direction: sink.WithinNoise}
		if difference.Low > 0 && released.Low > 0 {
			change.Direction = sink.Up
		} else if difference.High < 0 && released.High < 0 {
			change.Direction = sink.Down
		}
		changes[m.Name] = change
	}
	return changes
}

// isMoreThanNoise reports whether a value's interval cannot be taken for a margin of
// independent noise. That is so if it rests on an anchored estimate, whose truth may lie at
// its very end, or on a hidden measure that does not add, which may be another window's number.
func (r reading) isMoreThanNoise(m sink.Measure) bool {
	reads := []string{m.Name}
	if m.Formula != nil {
		reads = m.Formula.Reads()
	}
	for i, other := range r.of.Measures {
		if slices.Contains(reads, other.Name) && (r.cell.Estimates[i].Anchored || other.Hidden && !other.Adds) {
			return true
		}
	}
	return false
}

// rounding returns how much a count's margin may have lost in being made a whole number.
func (r reading) rounding(m sink.Measure) float64 {
	e, _ := estimateOf(r.of, r.cell, m.Name)
	if !m.Whole {
		return 0
	}
	return min(0.5, tails.Of(e.Scale, e.Draws).Margin())
}

// differ subtracts two values of one measure.
type differ struct {
	whole   bool
	inFull  bool // the margins add up, as they must if nothing is known of how the errors go together
	roundBy [2]float64
}

// between returns now less before, with an interval that holds the true difference at least 95 times in 100.
//
// Independent margins add up as the root of their squares. That is exact for normal noise,
// and up to 3% too wide for Laplace noise, whose sum has lighter tails than its parts. What
// an interval has on one side alone is a bias, such as what a bound cut off, and counts in full.
func (d differ) between(now, before sink.Value) sink.Value {
	nowMargin := evenPart(now)
	beforeMargin := evenPart(before)
	a := nowMargin + d.roundBy[0]
	b := beforeMargin + d.roundBy[1]
	margin := math.Hypot(a, b)
	if d.inFull {
		margin = a + b
	}
	if d.whole {
		margin = math.Ceil(margin - 0.5)
	}
	value := now.Value - before.Value
	below := margin + (now.Value - now.Low - nowMargin) + (before.High - before.Value - beforeMargin)
	above := margin + (now.High - now.Value - nowMargin) + (before.Value - before.Low - beforeMargin)
	// Digits are kept for a width of at least this, so that the difference of exact numbers ends somewhere.
	scale := max((below+above)/6, math.Abs(value)*1e-9)
	out := sink.Value{Value: tails.Round(value, scale), Low: tails.RoundDown(value-below, scale), High: tails.RoundUp(value+above, scale)}
	out.Low = min(out.Low, out.Value)
	out.High = max(out.High, out.Value)
	return out
}

func evenPart(v sink.Value) float64 { return max(0, min(v.Value-v.Low, v.High-v.Value)) }
