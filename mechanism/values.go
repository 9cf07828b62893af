package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// learnValues gives a mean or a variance its centre, and a quantile its bins.
//
// Values are never clamped to a learned range. A mean's would have to reach so far
// into a long tail that the noise would swamp it, so it bounds each person's
// centred total instead.
func (l learner) learnValues(track int, b *Bound) {
	kept := l.layout.Tracks[track]
	f, found := l.find(window.Values, track, 0, sharp)
	switch {
	case found:
		b.Low = max(f.valueAt(math.Floor(f.passedBy(f.people()-f.visible()))), kept.Min)
		b.High = min(f.valueAt(math.Ceil(f.passedBy(f.visible()))), kept.Max)
		if kept.Kind == window.Quantile {
			b.spreadBins(kept)
		} else {
			b.Centre = f.valueAt(f.median())
		}
	case f.Topic == window.Values: // it was asked, and too few have answered
	case kept.Kind == window.Quantile:
		b.Low = kept.Min
		b.High = kept.Max
		b.Edges = quantileEdges(kept.Min, kept.Max, quantileBins)
	case kept.Parts() > 1:
		b.Centre = kept.Min/2 + kept.Max/2
	}
}

// valueAt returns the value at a point of a histogram of values, where bin i runs from i-1 to i.
func (f finding) valueAt(point float64) float64 {
	zero := float64(f.Grid.Rungs)
	switch {
	case point > zero:
		return f.Grid.At(point - zero - 1)
	case point < zero-1:
		return -f.Grid.At(zero - 2 - point)
	}
	return 0
}

// spreadBins lays a quantile's bins over the values that were seen, from Low to High.
// A few wide ones lie beyond, for a group that is unlike the crowd and for a crowd
// that changes. It moves Low and High out to their ends.
func (b *Bound) spreadBins(kept window.Track) {
	const growth = 3 // from each outer bin to the next
	low := b.Low
	high := b.High
	if low > 0 && high > 4*low { // as prices and times are
		low = max(0, kept.Min)
	}
	span := max(high-low, math.Abs(high)/1024, math.Abs(low)/1024, 1e-9)
	high = low + span

	var below, above []float64
	for reach := 1.0; reach < 50; reach *= growth {
		if edge := high + reach*span; edge < kept.Max {
			above = append(above, edge)
		}
		// Where no value seen was negative, one bin is enough for any that is.
		reachesNegative := low >= 0 && low-reach*span/growth < 0 && below != nil
		if edge := low - reach*span; edge > kept.Min && !reachesNegative {
			below = append(below, edge)
		}
	}
	if len(above) < 4 && high < kept.Max && kept.Max < window.Unbounded {
		above = append(above, kept.Max)
	}
	if len(below) < 4 && low > kept.Min && kept.Min > -window.Unbounded {
		below = append(below, kept.Min)
	}
	slices.Reverse(below)

	inner := quantileEdges(low, high, quantileBins-len(below)-len(above))
	all := slices.Concat(below, []float64{low}, inner, []float64{high}, above)
	b.Low = all[0]
	b.High = all[len(all)-1]
	b.Edges = all[1 : len(all)-1]
}
