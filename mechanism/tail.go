package mechanism

import (
	"math"
	"slices"
)

// What a finding about lengths says of the people who pass one.

// outgrows reports whether far more of a crowd pass a length than the share that was expected to.
func (f finding) outgrows(length, expected float64) bool {
	return f.above(f.pointOf(length)) > max(2*f.visible(), f.people()*max(0.02, 3*expected))
}

func (f finding) pointOf(length float64) float64 {
	return (math.Log2(length) - float64(f.Grid.Lowest)) * float64(f.Grid.PerDoubling)
}

// tailShape is a way for a tail to thin out. So many doublings of the length further
// on, it has halved fall·doublings + bend·doublings² times. A power law has no bend,
// and values that stop at a cap fall at once.
type tailShape struct{ fall, bend float64 }

func (s tailShape) at(doublings float64) float64 {
	return math.Exp2(-s.fall*doublings - s.bend*doublings*doublings)
}

// The shapes that are tried are every pair of these.
var (
	tailFalls = []float64{-1, -0.5, 0, 0.5, 1, 1.3, 1.6, 2, 2.5, 3, 4, 6, 9, 14}
	tailBends = []float64{0, 0.1, 0.2, 0.35, 0.6, 1, 1.5, 2.5, 4, 7}
)

// withTail returns the finding with the end of its tail filled in. A tail sinks into
// the noise while there are still people in it, and in a long one those few hold much
// of the total. So past the last bin that is sure, it takes the mean of some shapes,
// each weighted by how well it fits the noised bins on either side.
func (f finding) withTail() finding {
	sure := f.lastSureBin()
	if sure < 0 {
		return f
	}
	const before, after = 2, 8 // doublings
	doubling := f.Grid.PerDoubling
	from := max(sure-before*doubling, 0)
	to := min(sure+after*doubling, len(f.counts))

	var fits [][]float64
	var misfits []float64
	for _, fall := range tailFalls {
		for _, bend := range tailBends {
			if fall+4*bend < 1 { // which would hardly have a mean
				continue
			}
			fit, misfit := f.fit(tailShape{fall, bend}, from, sure, to)
			fits = append(fits, fit)
			misfits = append(misfits, misfit)
		}
	}

	f.counts = slices.Clone(f.counts)
	tail := f.counts[sure+1 : to]
	clear(tail)
	least := slices.Min(misfits)
	var weights float64
	for i, fit := range fits {
		weight := math.Exp((least - misfits[i]) / 2)
		weights += weight
		for j := range tail {
			tail[j] += weight * fit[sure+1-from+j]
		}
	}
	for j := range tail {
		tail[j] /= weights
	}
	return f
}

// lastSureBin returns the last bin that holds people beyond doubt, or -1. It does so
// alone, or with its neighbours in a run whose two halves both stand above their noise.
func (f finding) lastSureBin() int {
	for end := len(f.counts); end > 0; end-- {
		if f.counts[end-1] > 4*f.deviation {
			return end - 1
		}
		for half := 1; half <= 8 && 2*half <= end && f.counts[end-1] > f.deviation; half *= 2 {
			needed := 2.8 * f.deviation * math.Sqrt(float64(half))
			if sum(f.counts[end-half:end]) > needed && sum(f.counts[end-2*half:end-half]) > needed {
				return end - 1
			}
		}
	}
	return -1
}

// fit scales a shape to the noised bins from one up to another. It returns the counts
// that this gives, and the sum of their squared errors in deviations.
func (f finding) fit(shape tailShape, from, sure, to int) (counts []float64, misfit float64) {
	// No real crowd has quite such a shape, so a full bin may differ from it by this share.
	const roughness = 0.2
	weight := func(count float64) float64 { return 1 / (f.deviation*f.deviation + roughness*roughness*count*count) }

	var products, squares float64
	for i, count := range f.noised[from:to] {
		height := shape.at(float64(from+i-sure) / float64(f.Grid.PerDoubling))
		counts = append(counts, height)
		products += weight(count) * height * count
		squares += weight(count) * height * height
	}
	for i, count := range f.noised[from:to] {
		counts[i] *= max(products/squares, 0)
		misfit += weight(count) * (count - counts[i]) * (count - counts[i])
	}
	return counts, misfit
}

// mostLost keeps an interval finite.
const mostLost = 0.9

// lostAbove returns the share of people's lengths that lies above a point.
func (f finding) lostAbove(point float64) float64 {
	bound := f.Grid.At(point)
	var lost, all float64
	for bin, count := range f.counts {
		length := f.Grid.At(float64(bin) - 0.5)
		lost += count * max(length-bound, 0)
		all += count * length
	}
	if !(lost > 0 && all > lost) {
		return 0
	}
	return min(lost/all, mostLost)
}
