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
)

// Question is one histogram of a survey. A person adds 1 to at most one of its bins.
type Question struct {
	Topic       Topic
	Track, Part int
	Grid        Ladder // of Lengths, or of the sizes of Values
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
	// Early asks a question only of those whom no early survey with another Through
	// has asked it. So all of a scope's early surveys together count a person once.
	Early bool `json:"early,omitempty"`
}

// Blank returns the histograms of a survey of nobody.
func (l Layout) Blank(a Ask) [][]int64 {
	counts := make([][]int64, len(l.Questions))
	for i, q := range l.Questions {
		if a.Values == (q.Topic == Values) {
			counts[i] = make([]int64, q.Bins())
		}
	}
	return counts
}

// Survey returns an exact histogram for each of the layout's questions, or nil for
// one that is not asked. It settles nothing. Of the limits it reads only the centres.
func (w *Waiting) Survey(a Ask, limits []Limit) [][]int64 {
	counts := w.layout.Blank(a)
	mark := a.Through<<1 | 1
	for at := range w.people.all() {
		w.gather(at, a.Closing)
		for i, q := range w.layout.Questions {
			words := w.person.head[w.questions[i]:]
			if counts[i] == nil || a.Early && words[askedWord] != 0 && words[askedWord] != mark {
				continue
			}
			bin, answers := w.answer(q, words, a.Closing, limits)
			if !answers {
				continue
			}
			counts[i][bin]++
			if a.Early {
				words[askedWord] = mark
				w.people.markChanged(at)
			}
		}
	}
	return counts
}

// answer returns the bin of the person at hand, if they have one.
func (w *Waiting) answer(q Question, words []int64, c Closing, limits []Limit) (bin int, answers bool) {
	switch q.Topic {
	case Values:
		v := number(words[sampleWord])
		bin = q.Grid.Rungs
		if v > 0 {
			bin += 1 + q.Grid.rungAbove(v)
		} else if v < 0 {
			bin -= 1 + q.Grid.rungAbove(-v)
		}
		return bin, words[seenWord] > 0
	case Cuts:
		return int(oneIf(words[cutWord] > 1)), words[cutWord] > 0
	case Groups:
		return int(uint64(words[digestWord]) >> (64 - groupBits)), w.person.head[touchedWord] > 0
	default:
		t := &w.tracks[q.Track]
		w.offer(t, limits[q.Track].Centre)
		_, needed := w.need(t, q.Part, c)
		if w.layout.Squares {
			needed = math.Sqrt(needed)
		}
		return q.Grid.rungAbove(needed), needed > 0
	}
}
