package mechanism

import (
	"sort"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
)

// selection gives the people count an interval that holds 95% among the cells
// that show. It reads the noised count and the parameters, and nothing exact.
// No other accumulator needs it: their noise is independent of the threshold's.
//
// Let n be the true count, X the noised one, T the threshold and m the margin.
//
// If n is at least T, the usual X±m holds. The threshold then hides only noise
// from the lower tail, which misses more often than noise does on average.
//
// If n is below T, the cell showed because its noise was large, and X±m lies too
// high. Such an n is ruled out only if fewer than 5% of the draws that carry it
// to T would carry it as far as X. Laplace noise has no memory in its tail, so
// there every n from k up stands or falls together.
//
// A running total also shows if it passed an earlier step's threshold. The same
// rule, with this step's T, still holds whatever the group's past. Those extra
// rows have X below T, where no n below X is ruled out, and having passed before
// makes low noise less likely, so they miss no more often than the rest.
type selection struct {
	test
	floor     int64 // the fewest people in a cell that shows
	threshold int64 // 0 if every cell shows
	scale     float64
	draws     int
	fewest    map[int64]int64 // by noised count, since many cells have the same
}

// selectionAt returns the selection of one release.
func (p *Plan) selectionAt(s shape, learned Learned) *selection {
	t := p.testAt(s, learned)
	return &selection{
		test:      t,
		floor:     p.params.floor(),
		threshold: t.count(),
		scale:     s.factor * p.scales[t.accumulator] / t.units,
		draws:     s.draws,
		fewest:    map[int64]int64{},
	}
}

// allowFor widens the usual estimate of a people count, if it is near the threshold.
func (s *selection) allowFor(e Estimate) Estimate {
	if s.threshold == 0 {
		return e
	}
	fewest := s.fewestPeople(int64(e.Value))
	if fewest == s.threshold {
		return e
	}
	low := max(min(e.Low, float64(fewest)), float64(s.floor))
	// A running total can sink below k after it has shown. Its interval still holds its value.
	e.Low = min(low, e.Value)
	e.High = max(e.High, float64(s.floor))
	e.Anchored = true
	return e
}

// fewestPeople returns the least true count below the threshold that a noised
// count leaves plausible, or the threshold if there is none.
func (s *selection) fewestPeople(noised int64) int64 {
	fewest, known := s.fewest[noised]
	if known {
		return fewest
	}
	plausible := func(people int64) bool {
		// Under all but no noise both chances can be too small for a float64.
		return noised <= s.threshold || s.chanceToReach(noised, people) > tails.Alpha*s.chanceToReach(s.threshold, people)
	}
	// Both laws are log-concave, so every count above a plausible one is plausible too.
	fewest = s.threshold
	if plausible(s.threshold - 1) {
		ruledOut := sort.Search(int(s.threshold-s.floor), func(i int) bool { return plausible(s.floor + int64(i)) })
		fewest = s.floor + int64(ruledOut)
	}
	s.fewest[noised] = fewest
	return fewest
}

// chanceToReach returns how likely rounded noise is to lift so many people to a count, or past it.
func (s *selection) chanceToReach(count, people int64) float64 {
	return tails.Above((float64(count-people)-0.5)/s.scale, s.draws)
}
