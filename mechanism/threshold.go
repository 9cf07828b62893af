package mechanism

import (
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
)

// test is what a cell's noised total in one accumulator must reach, for the cell to show.
type test struct {
	accumulator int
	units       float64 // of that accumulator, in one person or event
	least       int64   // in those units; 0 if every cell shows
}

// testAt returns the test of one release. Learned bounds that lack the tested
// track's give a test that nothing passes.
//
// A cell that reaches max(K, 1) people only with some person holds exactly that many,
// so its true total is at most that many times the most that one can add to a cell.
// The threshold lies so far above this that rounded noise reaches it with a chance
// of at most showRate.
func (p *Plan) testAt(s shape, learned Learned) test {
	t := test{units: 1}
	if !p.params.Selects() {
		return t
	}
	most := int64(1)
	if p.Waits() {
		if !learned.has(testedTrack) {
			return test{accumulator: 1, units: 1, least: math.MaxInt64}
		}
		t.accumulator = 1
		t.units = float64(p.layout.Unit) / learned[testedTrack].Lengths[0]
		// A person is 1 in a count of people, and at most MaxEvents in a count of events.
		events := float64(max(1, p.layout.Tracks[testedTrack].MaxEvents))
		most = int64(min(events*t.units+1, float64(p.layout.Unit)))
	}
	crowd := p.params.floor() * most

	// reach is in scales. One Laplace draw passes r scales with a chance of e^-r/2,
	// which is delta/MaxCells at this r. The logarithms are apart because delta can be tiny.
	reach := math.Log(float64(p.params.MaxCells)/2) - math.Log(p.params.Delta)
	if p.stream != nil || s.draws == 0 {
		reach = tails.Reach(p.showRate, s.draws)
	}
	above := s.factor*p.scales[t.accumulator]*reach + 0.5 // rounding can lift a draw by a half
	if p.params.Rho > 0 {
		// A discrete draw's scale is rounded up by at most 1, and its tail lies at most 1 further out.
		above += max(reach, 0) + 1
	}
	if p.stream != nil {
		above += (above + float64(crowd)) * 0x1p-16 // a stream's coefficients and scales are rounded
	}
	t.least = crowd + int64(max(1, math.Ceil(above)))
	return t
}

// count returns the threshold as a whole number of people or events.
func (t test) count() int64 { return int64(math.Ceil(float64(t.least) / t.units)) }

// quotedTest is the test of the noisiest release, as far as the parameters tell it.
func (p *Plan) quotedTest() test { return p.testAt(p.hardest, p.leastBounds()) }

// Threshold returns the noisy people count that a cell must reach to show, or 0
// if every cell shows. For a running total it is that of the noisiest step.
//
// In a plan that [Plan.Waits], it is for people who touch one cell, once. It is
// higher where they touch many.
func (p *Plan) Threshold() int64 { return p.quotedTest().count() }

// ChanceToShow returns how likely a cell of so many people is to show.
func (p *Plan) ChanceToShow(people int64) float64 {
	switch {
	case !p.params.Selects():
		return 1
	case people < p.params.floor():
		return 0
	}
	t := p.quotedTest()
	short := float64(t.least) - float64(people)*t.units - 0.5
	return tails.Above(short/(p.hardest.factor*p.scales[t.accumulator]), p.hardest.draws)
}
