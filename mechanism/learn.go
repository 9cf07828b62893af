package mechanism

import (
	"math"
	"slices"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/window"
)

// Bound is what surveys and parameters say of one track.
type Bound struct {
	window.Limit
	// Low and High are the ends of a Quantile's bins, or of the values that were seen.
	Low  float64 `json:"low,omitempty"`
	High float64 `json:"high,omitempty"`

	Passed      float64 `json:"passed,omitempty"`      // about what share of people passed it
	Lost        float64 `json:"lost,omitempty"`        // and of their total it cut off, if it was learned
	Cut         float64 `json:"cut,omitempty"`         // the share that a typed bound has cut short, by who knows how much
	Provisional bool    `json:"provisional,omitempty"` // it was learned from only a part of a scope
}

// Learned is the bounds of a plan that [Plan.Waits], one for each of its tracks.
type Learned []Bound

// Limits returns what [window.Waiting] needs of the bounds.
func (l Learned) Limits() []window.Limit {
	limits := make([]window.Limit, len(l))
	for i, b := range l {
		limits[i] = b.Limit
	}
	return limits
}

func (l Learned) has(track int) bool { return track < len(l) && l[track].Lengths != nil }

// Shows returns a measure's bound, and reports whether it has one and so has values.
func (p *Plan) Shows(learned Learned, measure int) (Bound, bool) {
	track := p.measures[measure].track
	if !learned.has(track) || p.params.Selects() && !learned.has(testedTrack) {
		return Bound{}, false
	}
	return learned[track], true
}

// leastBounds returns the bounds that follow from the parameters, and lengths of 1 for the rest.
func (p *Plan) leastBounds() (learned Learned) {
	for i, t := range p.tracks {
		b := Bound{Limit: window.Limit{Lengths: t.lengths}}
		if b.Lengths == nil {
			b.Lengths = slices.Repeat([]float64{1}, p.layout.Tracks[i].Parts())
		}
		learned = append(learned, b)
	}
	return learned
}

// Learn returns the bounds that some surveys suggest. Give the nearest in time
// first. Where they show too few people, a bound stays as it was in last, which may
// be nil. Set paced if the scope's windows will be settled one by one.
//
// It only post-processes, so it costs nothing, and may be called any number of times.
func (p *Plan) Learn(surveys []Survey, last Learned, paced bool) Learned {
	learned := make(Learned, len(p.tracks))
	if len(last) == len(learned) {
		copy(learned, last)
	}
	l := p.newLearner(surveys, paced)
	for i := range p.tracks {
		if p.layout.Tracks[i].Kind == window.Capped { // nobody is capped in more cells than they are in
			learned[i] = Bound{Limit: learned[0].Limit, Provisional: learned[0].Provisional}
			continue
		}
		l.learnValues(i, &learned[i])
		l.learnLengths(i, &learned[i])
		l.learnCuts(i, &learned[i])
	}
	return learned
}

type learner struct {
	*Plan
	surveys []Survey
	paced   bool

	threshold float64
	groups    []float64 // the people in each large one; nil if that is not known
}

func (p *Plan) newLearner(surveys []Survey, paced bool) learner {
	ofAnotherPlan := func(s Survey) bool { return len(s.Answers) != len(p.layout.Questions) }
	l := learner{Plan: p, surveys: slices.DeleteFunc(slices.Clone(surveys), ofAnotherPlan), paced: paced}
	l.threshold = float64(p.Threshold())
	if f, found := l.find(window.Groups, 0, 0, sharp); found {
		l.groups = slices.DeleteFunc(f.counts, func(count float64) bool { return count < 3*f.deviation })
	}
	return l
}

// learnLengths gives each part the length that about as many people pass as the
// noise over the cells is worth. A bound that is one longer adds that much noise to
// every cell, and saves one from each person who passes it.
func (l learner) learnLengths(track int, b *Bound) {
	kept := l.layout.Tracks[track]
	if typed := l.tracks[track].lengths; typed != nil {
		b.Lengths = typed
		b.Passed = 0
		b.Cut = 0
		return
	}
	if kept.Kind == window.Quantile && b.Edges == nil {
		return
	}

	next := Bound{Limit: window.Limit{Centre: b.Centre, Edges: b.Edges}, Low: b.Low, High: b.High}
	for part := range kept.Parts() {
		worth := func(c crowd) float64 { return l.passersWorthNoise(track, c) }
		f, found := l.find(window.Lengths, track, part, func(c crowd) bool { return c.visible() <= worth(c) })
		if !found {
			return
		}
		if !f.provisional {
			f = f.withTail()
		}
		point := f.passedBy(worth(f.crowd))
		length := f.Grid.At(point) * f.stretch
		passed := f.above(point) / f.people()
		if f.provisional {
			length = l.earlyLength(f, kept.Kind)
		} else if early, found := l.findEarly(window.Lengths, track, part); found && l.paced && early.outgrows(length, passed) {
			f = early
			length = max(length, l.earlyLength(early, kept.Kind))
		} else {
			next.Passed = max(next.Passed, passed)
			next.Lost = max(next.Lost, f.lostAbove(point))
		}
		// Those who come back all day need more than their first windows showed.
		if short, _, found := l.findShortage(track, part); found && l.params.Steps == 0 {
			needed := short.Grid.At(short.passedBy(short.people() / 10))
			if needed > 1.2*length || f.provisional {
				f.provisional = true
				length = max(length, needed)
			}
		}
		next.Lengths = append(next.Lengths, roundUp(length))
		next.Provisional = next.Provisional || f.provisional
	}
	*b = next
}

// findShortage returns the people who are running short of a part in the scope under
// way, and their share of all who have come, if that is more than a bound allows for.
func (l learner) findShortage(track, part int) (short finding, share float64, found bool) {
	short, found = l.findEarly(window.Shortages, track, part)
	if !found || !l.paced {
		return short, 0, false
	}
	share = 1
	if all, found := l.findEarly(window.Lengths, track, part); found {
		share = min(short.people()*short.pooled/(all.people()*all.pooled), 1)
	}
	return short, share, share > 0.05
}

// Review is [Plan.Learn] for a running total, whose bounds cannot change within a
// period. It only says how many people are running short of them.
func (p *Plan) Review(surveys []Survey, fixed Learned) Learned {
	l := p.newLearner(surveys, true)
	reviewed := slices.Clone(fixed)
	for track := range reviewed {
		b := &reviewed[track]
		for part, length := range b.Lengths {
			if short, share, found := l.findShortage(track, part); found {
				point := short.pointOf(length)
				b.Passed = max(b.Passed, share*short.above(point)/short.people())
				b.Lost = max(b.Lost, share*short.lostAbove(point))
			}
		}
		l.learnCuts(track, b)
	}
	return reviewed
}

// earlyLength returns the most that is seen in a scope's first windows, with room
// for how much more people will need over all of it.
func (l learner) earlyLength(f finding, kind window.Kind) float64 {
	headroom := 2.0
	if l.params.Steps > 0 && kind != window.People { // it adds up, and cannot be raised later
		headroom = 8
	}
	return headroom * f.Grid.At(f.passedBy(f.visible()))
}

// passersWorthNoise returns how many people's passing a track's bound does as much harm as its noise.
func (l learner) passersWorthNoise(track int, c crowd) float64 {
	const worth = 0.8 // the mean size of a draw of noise, in deviations
	kept := l.layout.Tracks[track]
	noise := l.hardest.spread(l.scales[l.tracks[track].first] / float64(l.layout.Unit))
	passers := worth * math.Sqrt(noise.Variance*float64(max(kept.Bins, 1))) * l.cellsThatShow(c.people())
	// A total that is mostly cut off misleads, whatever its error. But where few people
	// add to a sum, its noise can outweigh all of it, so more of them may pass.
	most := c.people() / 10
	if kept.Kind == window.Sum {
		most = c.people() / 4
	}
	passers = min(passers, most)

	// A count of people that passes a length has as many cells as its square. A longer
	// bound saves a little in every one of those, and all of the last if it is paced.
	if kept.CountsPeople() && l.layout.Squares {
		passers /= max(peopleGrid.At(c.passedBy(passers)), 1)
		if l.paced {
			passers /= 2
		}
	}
	return passers
}

// cellsThatShow guesses how many cells will show, from the parameters and the surveys.
func (l learner) cellsThatShow(people float64) float64 {
	windows := float64(max(l.params.Windows, 1))
	if l.params.Steps > 0 { // a group's total, which lacks on average half of what is cut off in the end
		windows = 2
	}
	if !l.params.Selects() {
		return windows * float64(max(l.params.Groups, 1))
	}
	groups := l.groups
	if groups == nil {
		groups = []float64{people}
	}
	var cells float64
	for _, size := range groups {
		cells += min(size/(2*l.threshold), windows)
	}
	return max(cells, 1)
}

// learnCuts adds the share of people whom typed bounds clearly cut short.
func (l learner) learnCuts(track int, b *Bound) {
	note := func(f finding, found bool) {
		if found && f.counts[1] > 3*f.deviation {
			b.Cut = max(b.Cut, min(f.counts[1]/f.people(), 1))
			b.Passed = max(b.Passed, b.Cut)
		}
	}
	note(l.find(window.Cuts, track, 0, sharp))
	if l.paced {
		note(l.findEarly(window.Cuts, track, 0))
	}
}

// roundUp keeps three digits, which is all that a reader of the bound needs.
func roundUp(length float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(length, 'e', 2, 64), 64)
	if rounded < length*(1-1e-9) {
		rounded, _ = strconv.ParseFloat(strconv.FormatFloat(rounded+math.Pow10(int(math.Floor(math.Log10(rounded)))-2), 'e', 2, 64), 64)
	}
	return rounded
}
