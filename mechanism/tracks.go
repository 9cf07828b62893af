package mechanism

import (
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// How a plan that waits divides its budget. The measures have the rest, by their weights.
const (
	learningShare = 0.1  // for its surveys, if it learns any bound
	pacedShare    = 0.12 // the same, if a scope has several windows and so may be surveyed early
	watchingShare = 0.04 // for its surveys, if they only ask whom typed bounds cut short

	// For a count of people that only the threshold reads. In trials on real logs,
	// testing a count or a sum itself saved this share but hid far more cells: their
	// bounds are many times what a usual person adds, and the threshold grows with the bound.
	thresholdShare = 0.2
	// What a person keeps of that count's allowance for later windows. With none, a
	// crowd that comes in every window would count half as much in each, and soon be hidden.
	thresholdReserve = 0.125

	// A typed count is tested itself if one person can move it by at most this length.
	// Its threshold is then as low as a count of people's would be, and free.
	mostTestedLength = 3
)

// minUnit is the coarsest unit. With fewer steps in an allowance, rounding could show.
const minUnit = 1 << 12

// testedTrack is the one that the threshold reads, if there is a threshold.
const testedTrack = 0

// track is how a plan that waits comes by the bound of one of its layout's tracks.
type track struct {
	first   int       // its first accumulator
	share   float64   // of the budget
	lengths []float64 // of its parts, if they follow from the parameters
	signed  bool      // a person's total can be negative
	hidden  bool      // only the threshold reads it
	typed   bool      // it has a typed bound that can cut someone short
}

// Waits reports what [Params.Waits] does.
func (p *Plan) Waits() bool { return p.tracks != nil }

// Layout returns what [window.Waiting] must enforce, for a plan that [Plan.Waits] to be private.
func (p *Plan) Layout() window.Layout {
	l := p.layout
	l.Tracks = slices.Clone(l.Tracks)
	l.Questions = slices.Clone(l.Questions)
	return l
}

// Learns reports whether a measure's bound is learned.
func (p *Plan) Learns(measure int) bool {
	return p.Waits() && p.tracks[p.measures[measure].track].lengths == nil
}

// layOutTracks gives each measure a track, and divides the budget between the
// tracks' parts and the survey's questions.
//
// A person moves a part by a length of at most one unit, and a question's histogram
// by 1. Each has the noise for its share, and the shares add up to 1.
func (p *Plan) layOutTracks(scaleFor scaleFunc, largest float64) *ParamError {
	params := p.params
	p.layout = window.Layout{MaxCells: params.MaxCells, Squares: params.Law == Gaussian, Running: params.Steps > 0, Slides: params.Slides}
	if err := p.addTracks(); err != nil {
		return err
	}
	questionShares := p.addQuestions()
	p.questionShares = questionShares
	p.divide(sum(questionShares))
	p.swap = p.swapOfTracks(sum(questionShares))

	var noisiest float64 // for a length of 1
	for i, t := range p.tracks {
		noisiest = max(noisiest, scaleFor(1, t.share/float64(p.layout.Tracks[i].Parts())))
	}
	p.layout.Unit = window.MaxUnit
	for noisiest*float64(p.layout.Unit) > largest && p.layout.Unit > minUnit {
		p.layout.Unit /= 2
	}

	p.scales = []float64{0} // the exact count of people is never released
	for i := range p.tracks {
		t := p.layout.Tracks[i]
		p.tracks[i].first = len(p.scales)
		scale := scaleFor(p.layout.Unit, p.tracks[i].share/float64(t.Parts()))
		p.scales = append(p.scales, slices.Repeat([]float64{scale}, t.Width())...)
	}
	for i := range p.measures {
		l := &p.measures[i]
		l.first = p.tracks[l.track].first
		l.units = float64(p.layout.Unit)
		if lengths := p.tracks[l.track].lengths; lengths != nil {
			l.units /= lengths[0]
		}
	}
	for i, share := range questionShares {
		switch p.layout.Questions[i].Topic {
		case window.Shortages:
			share = questionShares[i-1]
		case window.Arrivals:
			share = questionShares[slices.IndexFunc(p.layout.Questions, func(q window.Question) bool { return q.Topic == window.Lengths })]
		default:
		}
		scale := scaleFor(1, share)
		if scale > maxSurveyScale {
			return &ParamError{-1, "epsilon", tooNoisy}
		}
		p.surveyed = append(p.surveyed, scale)
	}
	return nil
}

// addTracks adds the tested track first and a Capped one last. Each has its weight as its share.
func (p *Plan) addTracks() *ParamError {
	params := p.params
	owners, weights := params.owners()
	if weights[0] == 0 && params.has(Capped) { // which borrows the bound of the people count
		weights[0] = 1
	}
	trackOf := map[int]int{}
	add := func(owner int, m Measure) {
		trackOf[owner] = len(p.tracks)
		p.addTrack(m, weights[1+owner])
	}

	tested := slices.IndexFunc(params.Measures, params.canBeTested)
	switch {
	case weights[0] > 0:
		add(peopleCount, Measure{Kind: People})
	case !params.Selects():
	case tested >= 0:
		add(tested, params.Measures[tested])
	default:
		// Nobody reads this count, so it needs no bound that fits the crowd. Each
		// person spreads a length of 1 over their cells.
		spread := window.Track{Kind: window.People, Paced: true}
		if params.Steps == 0 { // a running total counts a person once in a group
			spread.Reserve = thresholdReserve
		}
		p.layout.Tracks = append(p.layout.Tracks, spread)
		p.tracks = append(p.tracks, track{lengths: []float64{1}, hidden: true})
	}
	for _, last := range []bool{false, true} {
		for i, m := range params.Measures {
			if _, added := trackOf[i]; !added && owners[i] == i && (m.Kind == Capped) == last {
				add(i, m)
			}
		}
	}

	for i, m := range params.Measures {
		if name := m.boundBeyondValues(); name != "" {
			return &ParamError{i, name, "must be within ±1e18; leave it out to have no such bound, or use derive to change the unit"}
		}
		l := layout{owner: owners[i], track: trackOf[owners[i]]}
		if m.Kind == Histogram {
			l.edges = slices.Clone(m.Bins)
		}
		p.measures = append(p.measures, l)
		if lengths := p.tracks[l.track].lengths; lengths != nil && !(slices.Max(lengths) <= 0x1p140 && slices.Min(lengths) >= 0x1p-100) {
			return &ParamError{i, "max", "the bounds are too large or too close together to count with; use derive to change the unit"}
		}
	}
	return nil
}

// boundBeyondValues names a typed bound that lies further out than any value can,
// or returns "". Clamping to one would undo [window.Real]'s saturation, and an
// interval or a bin that reached it could overflow.
func (m Measure) boundBeyondValues() (name string) {
	const furthest = 1e18
	switch {
	case m.Kind != Sum && m.Kind != Mean && m.Kind != Variance && m.Kind != Quantile:
		return ""
	case m.Max != window.Unbounded && math.Abs(m.Max) > furthest:
		return "max"
	case m.Min != -window.Unbounded && math.Abs(m.Min) > furthest:
		return "min"
	}
	return ""
}

func (p Params) canBeTested(m Measure) bool {
	return m.Kind == Count && m.Where == "" && !m.Learn && !p.LearnCells && p.overCells(float64(m.MaxEvents)) <= mostTestedLength
}

// overCells returns the length of so much in each of a person's cells.
func (p Params) overCells(most float64) float64 {
	if p.Law == Gaussian {
		return most * math.Sqrt(float64(p.MaxCells))
	}
	return most * float64(p.MaxCells)
}

var trackKinds = map[Kind]window.Kind{
	People: window.People, Count: window.Count, Sum: window.Sum, Mean: window.Mean,
	Variance: window.Variance, Histogram: window.Histogram, Quantile: window.Quantile, Capped: window.Capped,
	Funnel: window.Funnel, Retention: window.Returning,
}

func (p *Plan) addTrack(m Measure, weight float64) {
	params := p.params
	kept := window.Track{Kind: trackKinds[m.Kind], MaxEvents: m.MaxEvents, Min: m.Min, Max: m.Max, Filtered: m.Where != ""}
	switch m.Kind {
	case People, Capped, Sum:
		kept.MaxEvents = 0
	case Retention: // its flags say all that a filter would
		kept.MaxEvents = 0
		kept.Filtered = false
	case Funnel:
		kept.MaxEvents = 0
		kept.Bins = m.Steps
		kept.Within = m.Within
	case Histogram:
		kept.Bins = len(m.Bins) + 1
		kept.Min = -window.Unbounded
		kept.Max = window.Unbounded
	case Quantile:
		kept.Bins = quantileBins
	default:
	}

	t := track{share: weight, signed: m.Kind == Sum && m.Min < 0}
	boundsValues := kept.ReadsNumber() && (kept.Min > -window.Unbounded || kept.Max < window.Unbounded)
	if m.Kind == Sum && m.Min >= 0 { // which can only raise a total
		boundsValues = kept.Max < window.Unbounded
	}
	// A sliding window's cap on cells is low enough to reach, even if it was not typed.
	boundsCells := (!params.LearnCells || params.Slides > 0) && !params.hasRoomForAllCells()
	t.typed = m.Kind != Capped && (kept.MaxEvents > 0 || boundsValues || boundsCells)
	if m.Learn || params.LearnCells {
		kept.Paced = true
	} else {
		for _, most := range m.mostInACell() {
			t.lengths = append(t.lengths, params.overCells(most))
		}
	}
	p.layout.Tracks = append(p.layout.Tracks, kept)
	p.tracks = append(p.tracks, t)
}

// hasRoomForAllCells reports whether MaxCells can never cut anyone short.
func (p Params) hasRoomForAllCells() bool {
	if p.Steps > 0 {
		return p.Groups > 0 && p.MaxCells >= p.Groups
	}
	return p.Groups > 0 && p.Windows > 0 && p.MaxCells/p.Groups >= p.Windows
}

// mostInACell returns what typed bounds let one person add to each part, in one cell.
func (m Measure) mostInACell() []float64 {
	events := float64(m.MaxEvents)
	reach := m.Max/2 - m.Min/2
	switch m.Kind {
	case People, Capped, Funnel, Retention:
		return []float64{1}
	case Sum:
		return []float64{max(-m.Min, m.Max)}
	case Mean:
		return []float64{events * reach, events}
	case Variance:
		return []float64{events * reach, events, events * reach * reach}
	default:
		return []float64{events}
	}
}

// The grids of the survey's histograms. Lengths beyond their ends count at the ends.
var (
	peopleGrid  = window.Ladder{Lowest: 0, PerDoubling: 4, Rungs: 72}
	eventsGrid  = window.Ladder{Lowest: 0, PerDoubling: 2, Rungs: 64}
	sumGrid     = window.Ladder{Lowest: -30, PerDoubling: 2, Rungs: 190}
	squaresGrid = window.Ladder{Lowest: -60, PerDoubling: 1, Rungs: 190}
	valuesGrid  = window.Ladder{Lowest: -20, PerDoubling: 4, Rungs: 280}
)

func gridOf(t window.Track, part int) window.Ladder {
	switch kind := t.Kind; {
	case t.CountsPeople():
		return peopleGrid
	case kind == window.Sum, part == 0 && (kind == window.Mean || kind == window.Variance):
		return sumGrid
	case part == 2:
		return squaresGrid
	}
	return eventsGrid
}

// addQuestions lays out the survey, and returns each question's share of the budget.
func (p *Plan) addQuestions() (shares []float64) {
	// These two need only be roughly right.
	const minor = 0.25
	ask := func(q window.Question, weight float64) {
		p.layout.Questions = append(p.layout.Questions, q)
		shares = append(shares, weight)
	}
	total := watchingShare
	for i, t := range p.tracks {
		kept := p.layout.Tracks[i]
		if t.typed {
			ask(window.Question{Topic: window.Cuts, Track: i}, minor)
		}
		if t.lengths != nil || kept.Kind == window.Capped {
			continue
		}
		total = learningShare
		for part := range kept.Parts() {
			q := window.Question{Topic: window.Lengths, Track: i, Part: part, Grid: gridOf(kept, part)}
			ask(q, 1)
			if p.params.Windows > 1 { // it is paid for from the question before it; see Plan.Answer
				q.Topic = window.Shortages
				ask(q, 0)
			}
		}
		if kept.Parts() > 1 || kept.Kind == window.Quantile && !hasRange(kept) {
			ask(window.Question{Topic: window.Values, Track: i, Grid: valuesGrid}, 1)
		}
	}
	if total == learningShare && p.params.Groups != 1 {
		ask(window.Question{Topic: window.Groups}, minor)
	}

	if total == learningShare && p.params.Windows > 1 {
		total = pacedShare
		ask(window.Question{Topic: window.Arrivals}, 0) // it is paid for from the first about lengths
	}
	weights := sum(shares)
	for i := range shares {
		shares[i] *= total / weights
	}
	return shares
}

func hasRange(t window.Track) bool { return Measure{Min: t.Min, Max: t.Max}.hasRange() }

// divide turns the tracks' weights into shares of what the survey leaves.
func (p *Plan) divide(surveyShare float64) {
	left := 1 - surveyShare
	var weights float64
	for _, t := range p.tracks {
		weights += t.share
		if t.hidden {
			left -= thresholdShare
		}
	}
	for i := range p.tracks {
		t := &p.tracks[i]
		t.share = left * (t.share / weights) // left/weights can overflow, where weights are tiny
		if t.hidden {
			t.share = thresholdShare
		}
	}
}

// swapOfTracks returns the plan's [Plan.Swap], from how far apart two things that
// one person might add can lie, in multiples of their allowance.
func (p *Plan) swapOfTracks(surveyShare float64) float64 {
	// Two that cannot be negative are furthest apart in different cells, or bins.
	// That is twice the rho of Gaussian noise, or twice the epsilon of Laplace.
	const elsewhere = 2
	opposite := 2.0
	if p.layout.Squares {
		opposite = 4
	}

	extra := surveyShare * (elsewhere - 1)
	for i, t := range p.tracks {
		kept := p.layout.Tracks[i]
		for part := range kept.Parts() {
			cost := 1.0
			switch {
			case t.signed, kept.Parts() > 1 && part == 0:
				cost = opposite
			case kept.Bins > 0 || !p.params.oneCell():
				cost = elsewhere
			}
			extra += t.share / float64(kept.Parts()) * (cost - 1)
		}
	}
	swap := 1 + extra*(1+0x1p-40) // rounded up
	if !p.layout.Squares {
		swap *= swap
	}
	return min(swap, mostSwap)
}

func sum(numbers []float64) (total float64) {
	for _, n := range numbers {
		total += n
	}
	return total
}
