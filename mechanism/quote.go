package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// CrowdToLearn returns about how many people one scope needs for a measure's bound
// to be learned from it alone, or 0 if its bound is not learned.
func (p *Plan) CrowdToLearn(measure int) float64 {
	if !p.Learns(measure) {
		return 0
	}
	track := p.measures[measure].track
	if p.layout.Tracks[track].Kind == window.Capped { // it borrows this bound
		track = testedTrack
	}
	question := slices.IndexFunc(p.layout.Questions, func(q window.Question) bool { return q.Topic == window.Lengths && q.Track == track })
	if question < 0 {
		return 0
	}

	// It takes a run of bins to hold most of a crowd, and amounts differ more than counts do.
	const most = 0.6
	run := 4.0
	if t := p.layout.Tracks[track]; t.CountsPeople() || t.Kind == window.Count {
		run = 1
	}
	noise := pool([]Answer{{Scale: p.surveyed[question]}}, p.params.Law)
	return (clearly*noise.deviation*math.Sqrt(run) + noise.heavy) / most
}

// Total returns what some increments, added up, come to in a People, a Count, a
// Histogram or a Sum. If the plan [Plan.Waits], learned is the bounds under which
// they were settled, and the total is NaN if the measure had none.
func (p *Plan) Total(measure int, increments []float64, learned Learned) float64 {
	l := p.measures[measure]
	if !p.Waits() {
		return sum(increments[l.first:][:max(1, l.bounds.Bins)]) / l.units
	}
	if !learned.has(l.track) {
		return math.NaN()
	}
	units := sum(increments[l.first:][:p.layout.Tracks[l.track].Width()])
	return units * learned[l.track].Lengths[0] / float64(p.layout.Unit)
}
