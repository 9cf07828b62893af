package window

import "math"

// Topic is what a [Question] asks of a person.
type Topic uint8

// The topics.
const (
	Lengths Topic = iota // the length that they have needed in a part, unless that is 0
	Values               // one of their values, picked at random
	Cuts                 // whether a typed bound has cut them short: bin 1 if so
	Groups               // a hash of their first group, which tells how many groups are large
	// Shortages asks those who have used half of a part, over several windows, what
	// length they will need if they go on at that rate. Only early surveys ask it.
	Shortages
	// Arrivals counts those who wait in the windows that are closing, in one bin. It
	// takes no longer than settling those does. Only early surveys ask it.
	Arrivals
)

// Question is one histogram of a survey. A person adds 1 to at most one of its bins.
type Question struct {
	Topic       Topic
	Track, Part int
	Grid        Ladder // of Lengths and Shortages, or of the sizes of Values
}

// Ladder is a geometric grid. Its first rung is 2^Lowest, and it doubles every PerDoubling rungs.
type Ladder struct {
	Lowest      int
	PerDoubling int
	Rungs       int
}

// At returns the height of a rung, or of a point between two.
func (l Ladder) At(rung float64) float64 {
	return math.Exp2(float64(l.Lowest) + rung/float64(l.PerDoubling))
}

// rungAbove returns the lowest rung that is at least as high as x, or else the top one.
func (l Ladder) rungAbove(x float64) int {
	const rounding = 1e-9 // so that the root of 2 is on its rung
	rung := math.Ceil((math.Log2(x)-float64(l.Lowest))*float64(l.PerDoubling) - rounding)
	if !(rung > 0) {
		return 0
	}
	return int(min(rung, float64(l.Rungs-1)))
}

const groupBits = 7

// Bins returns how many bins the histogram has. Those of Values run from the most
// negative, through one for 0, to the most positive.
func (q Question) Bins() int {
	switch q.Topic {
	case Values:
		return 2*q.Grid.Rungs + 1
	case Cuts:
		return 2
	case Arrivals:
		return 1
	case Groups:
		return 1 << groupBits
	default:
		return q.Grid.Rungs
	}
}

// A question's words in a head.
const (
	askedWord = 0 // the Through of the early survey that has counted the person, shifted over a 1

	offeredWord = 1 // Lengths
	neededWord  = 2
	seenWord    = 1 // Values
	sampleWord  = 2
	cutWord     = 1 // Cuts: 0, or 1 more than their bin
	digestWord  = 1 // Groups
	sinceWord   = 1 // Shortages: the start of the first window that they added to
)

func (q Question) words() int {
	if q.Topic == Lengths || q.Topic == Values {
		return 3
	}
	return 2
}

func noteCut(words []int64, cut bool) {
	words[cutWord] = max(words[cutWord], 1+int64(oneIf(cut)))
}

// Ask says which survey to take.
type Ask struct {
	Closing
	// Values asks the questions about Values, and no others. Their answers give the
	// centres that the questions about Lengths need.
	Values bool `json:"values,omitempty"`
	// Arrivals asks the question about Arrivals, and no other.
	Arrivals bool `json:"arrivals,omitempty"`
	// Early asks a question only of those whom no early survey with another Through
	// has asked it. So all of a scope's early surveys together count a person once.
	Early bool  `json:"early,omitempty"`
	End   int64 `json:"end,omitempty"` // of the scope, if the survey is early
}

// Blank returns the histograms of a survey of nobody.
func (l Layout) Blank(a Ask) [][]int64 {
	counts := make([][]int64, len(l.Questions))
	for i, q := range l.Questions {
		isEarlyOnly := q.Topic == Shortages || q.Topic == Arrivals
		if a.Values == (q.Topic == Values) && a.Arrivals == (q.Topic == Arrivals) && (a.Early || !isEarlyOnly) {
			counts[i] = make([]int64, q.Bins())
		}
	}
	return counts
}

// Survey returns an exact histogram for each of the layout's questions, or nil for
// one that is not asked. It settles nothing. Of the limits it reads only the centres.
func (w *Waiting) Survey(a Ask, limits []Limit) [][]int64 {
	survey := func(v *visitor, at ref) {
		v.gather(at, a.Closing)
		if v.survey(a, limits) {
			v.markChanged(at)
		}
	}
	var visitors []*visitor
	if a.Arrivals && w.due != nil {
		visitors = w.visitListed(a.Closing, once(survey))
	} else {
		visitors = w.visitAll(survey)
	}
	return w.layout.addUp(a, visitors)
}

// addUp returns the histograms of some visitors together.
func (l Layout) addUp(a Ask, visitors []*visitor) [][]int64 {
	counts := l.Blank(a)
	for _, v := range visitors {
		for question, bins := range v.counts {
			for bin, people := range bins {
				counts[question][bin] += people
			}
		}
	}
	return counts
}

// once makes a visit pass over anyone whom its visitor has already met.
func once(visit func(*visitor, ref)) func(*visitor, ref) {
	return func(v *visitor, at ref) {
		if v.met == nil {
			v.met = map[Person]bool{}
		}
		if p := v.people.record(at).person(); !v.met[p] {
			v.met[p] = true
			visit(v, at)
		}
	}
}

// survey adds the person at hand to at most one bin of each of the visitor's
// histograms. It reports whether it has marked them as counted.
func (v *visitor) survey(a Ask, limits []Limit) (marked bool) {
	if v.counts == nil {
		v.counts = v.layout.Blank(a)
	}
	mark := a.Through<<1 | 1
	for i := range v.layout.Questions {
		words := v.person.head[v.questions[i]:]
		if v.counts[i] == nil || a.Early && words[askedWord] != 0 && words[askedWord] != mark {
			continue
		}
		bin, answers := v.answer(&v.layout.Questions[i], words, a, limits)
		if !answers {
			continue
		}
		v.counts[i][bin]++
		if a.Early {
			words[askedWord] = mark
			marked = true
		}
	}
	return marked
}

// answer returns the bin of the person at hand, if they have one.
func (v *visitor) answer(q *Question, words []int64, a Ask, limits []Limit) (bin int, answers bool) {
	switch q.Topic {
	case Values:
		value := number(words[sampleWord])
		bin = q.Grid.Rungs
		if value > 0 {
			bin += 1 + q.Grid.rungAbove(value)
		} else if value < 0 {
			bin -= 1 + q.Grid.rungAbove(-value)
		}
		return bin, words[seenWord] > 0
	case Cuts:
		return int(oneIf(words[cutWord] > 1)), words[cutWord] > 0
	case Arrivals:
		return 0, len(v.person.entries) > 0
	case Groups:
		return int(uint64(words[digestWord]) >> (64 - groupBits)), v.person.head[touchedWord] > 0
	default:
		t := &v.tracks[q.Track]
		v.offer(t, limits[q.Track].Centre)
		offered, needed := v.need(t, q.Part, a.Closing)
		if q.Topic == Shortages {
			needed = v.shortage(t, q.Part, &limits[q.Track], offered, words[sinceWord], a)
		}
		if v.layout.Squares {
			needed = math.Sqrt(needed)
		}
		return q.Grid.rungAbove(needed), needed > 0
	}
}

// shortage returns the allowance that the person at hand will need for the rest of
// the scope, or 0 if they are not yet running short.
func (v *visitor) shortage(t *track, part int, l *Limit, offered float64, since int64, a Ask) float64 {
	if !t.fits(l) {
		return 0
	}
	whole := l.Lengths[part]
	if v.layout.Squares {
		whole *= whole
	}
	before := number(v.person.head[t.needs[part]+offeredWord])
	spent := float64(v.person.head[t.spent+part]) / float64(v.allowance())
	if spent == 0 || offered == before || spent+(offered-before)/whole < 0.49 {
		return 0
	}

	growth := float64(a.End-since) / float64(max(a.Through-since, 1))
	switch {
	case v.layout.Running && v.layout.Squares && !t.CountsPeople(): // a group's amount grows, and is then squared
		return offered * growth * growth
	case v.layout.Running: // its bound cannot change, so this is what it should have been
		return offered * growth
	}
	const leastLeft = 1.0 / 64
	return (offered*growth - before) / max(1-spent, leastLeft)
}
