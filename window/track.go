package window

import (
	"math/bits"
	"slices"
)

// An entry of a [Waiting] starts with its cell's name, and then has this word: the
// place of the cell's group among the open ones, shifted over two flags.
const (
	cellWord = 1

	entryCut = 1 // a typed bound has cut the person short here
	// isGroup marks an entry that a running total keeps for a group through the
	// whole scope. Above its flags it holds the start of the person's earliest step.
	isGroup  = 2
	flagBits = 2
)

// A head starts with the number of cells that the person has touched.
const touchedWord = 0

// sampleSize is the most of a person's values in one cell that a Quantile keeps.
const sampleSize = 16

// nowhere is the place of words that a track does not have.
const nowhere = -1

// track is a Track, with the places of its words.
type track struct {
	Track
	// These are the Track's Parts, Width and Reads, which are asked for too often to work out.
	parts, width int
	reads        bool

	increment int // of its first accumulator
	returning int // of a Returning track, how many come before it

	// In an entry:
	//
	//	People     if Filtered, whether it has an event; in a sliding window, a bit for each step that has
	//	Returning  whether it has an event
	//	Funnel     see funnel.go
	//	Sum        its total
	//	Count      its events
	//	Mean       its events, and their sum
	//	Variance   those, and the sum of their squared distances from their mean
	//	Histogram  its events, and those in each bin
	//	Quantile   its events, and a sample of their values
	totals int
	// kept is what the typed bounds need: a Sum's unclamped total, or else the
	// events so far. A Filtered Sum has a second word, which its first event sets.
	// In a running total they are in the group's entry.
	kept int
	// amounts is in a group's entry. For each part: the units added, and the amount offered.
	amounts int

	// In the head:
	spent     int   // for each part, what is used of the allowance
	needs     []int // for each part, its question about Lengths
	shortages []int // and about Shortages
	values    int   // its question about Values
	cuts      int   // and about Cuts
}

// places is where all of a layout's words are.
type places struct {
	tracks    []track
	questions []int // in the head; see survey.go for their words
	groups    int   // the question about Groups
	funnels   []int // in an entry

	headWidth, entryWidth int
}

func placeTracks(l Layout) places {
	p := places{groups: nowhere, headWidth: touchedWord + 1, entryWidth: cellWord + 1}
	take := func(width *int, words int) int {
		*width += words
		return *width - words
	}
	if l.Slides > 0 {
		p.entryWidth = slidingWords
	}
	increment := 1
	returning := 0
	for _, t := range l.Tracks {
		placed := track{Track: t, parts: t.Parts(), width: t.Width(), reads: t.Reads(), kept: nowhere, values: nowhere, cuts: nowhere}
		placed.increment = take(&increment, t.Width())
		placed.totals = take(&p.entryWidth, t.totalWords())
		if t.MaxEvents > 0 || t.Kind == Sum && (t.Min > -Unbounded || t.Max < Unbounded) {
			placed.kept = take(&p.entryWidth, 1)
			if t.Kind == Sum && t.Filtered {
				take(&p.entryWidth, 1)
			}
		}
		if t.Kind == Funnel {
			p.funnels = append(p.funnels, placed.totals)
		}
		if t.Kind == Returning {
			placed.returning = take(&returning, 1)
		}
		if l.Running {
			placed.amounts = take(&p.entryWidth, 2*t.Parts())
		}
		placed.spent = take(&p.headWidth, t.Parts())
		placed.needs = slices.Repeat([]int{nowhere}, t.Parts())
		placed.shortages = slices.Clone(placed.needs)
		p.tracks = append(p.tracks, placed)
	}
	for _, q := range l.Questions {
		at := take(&p.headWidth, q.words())
		p.questions = append(p.questions, at)
		switch q.Topic {
		case Lengths:
			p.tracks[q.Track].needs[q.Part] = at
		case Shortages:
			p.tracks[q.Track].shortages[q.Part] = at
		case Values:
			p.tracks[q.Track].values = at
		case Cuts:
			p.tracks[q.Track].cuts = at
		case Groups:
			p.groups = at
		}
	}
	return p
}

func (t Track) totalWords() int {
	switch t.Kind {
	case People:
		return int(oneIf(t.Filtered))
	case Capped:
		return 0
	case Funnel:
		return funnelWords
	case Histogram:
		return 1 + t.Bins
	case Quantile:
		return 1 + t.sampled()
	default:
		return t.Parts()
	}
}

// sampled returns how many values a Quantile's entry has room for.
func (t Track) sampled() int {
	if t.MaxEvents > 0 {
		return int(min(t.MaxEvents, sampleSize))
	}
	return sampleSize
}

// event is one event on its way into a person's words.
type event struct {
	person Person
	head   []int64
	entry  []int64
	kept   []int64 // the entry again, or in a running total its group's
	first  bool    // it is the person's first in kept
	step   int64   // the bit of its step in the entry, which is 1 unless the window slides
}

// add adds an event's value to the track's totals, under the typed bounds. It
// reports whether those cut anything off.
func (t *track) add(e *event, value int64) (cut bool) {
	switch {
	case t.Kind == People && !t.Filtered || t.Kind == Capped:
		return false
	case t.Kind == People:
		e.entry[t.totals] |= e.step
		return false
	case t.Kind == Returning:
		e.entry[t.totals] |= value & IsReturn
		return false
	case t.Kind == Sum:
		return t.addToSum(e, value)
	case value == NoValue:
		return false
	case t.kept != nowhere && e.kept[t.kept] >= t.MaxEvents:
		return true
	case t.kept != nowhere:
		e.kept[t.kept]++
	}

	totals := e.entry[t.totals:]
	totals[0]++
	switch t.Kind {
	case Count:
		return false
	case Histogram:
		totals[1+min(max(value, 0), int64(t.Bins-1))]++
		return false
	default:
		v := t.clamp(number(value))
		t.addValue(e, totals, v)
		return v != number(value)
	}
}

func (t *track) addToSum(e *event, value int64) (cut bool) {
	var v float64
	if value != NoValue {
		v = number(value)
	}
	total := &e.entry[t.totals]
	if t.kept == nowhere {
		*total = word(number(*total) + v)
		return false
	}
	// The total moves by as much as the clamped one does. An absent person has added 0.
	raw := number(e.kept[t.kept])
	isFirst := e.first
	if t.Filtered {
		isFirst = e.kept[t.kept+1] == 0
		e.kept[t.kept+1] = 1
	}
	var before float64
	if !isFirst {
		before = t.clamp(raw)
	}
	raw += v
	e.kept[t.kept] = word(raw)
	*total = word(number(*total) - before + t.clamp(raw))
	return t.clamp(raw) != raw
}

// isRaised reports whether a Sum's bound has made a person's total larger, and not cut it short.
func (t *track) isRaised(e *event) bool {
	return t.Kind == Sum && t.Min >= 0 && e.entry != nil && number(e.kept[t.kept]) < t.Min
}

// addValue adds to a Mean, a Variance or a Quantile, whose count has the value already.
func (t *track) addValue(e *event, totals []int64, v float64) {
	if t.values != nowhere {
		seen := &e.head[t.values+seenWord]
		*seen++
		if pick(e.person, *seen) == 0 {
			e.head[t.values+sampleWord] = word(v)
		}
	}

	events := totals[0]
	if t.Kind == Quantile {
		slot := events - 1
		if slot >= int64(t.sampled()) {
			slot = pick(e.person, events)
		}
		if slot < int64(t.sampled()) {
			totals[1+slot] = word(v)
		}
		return
	}
	before := number(totals[1])
	totals[1] = word(before + v)
	if t.Kind == Variance && events > 1 { // Welford's method, which keeps its digits far from 0
		n := float64(events)
		distance := v - before/(n-1)
		totals[2] = word(number(totals[2]) + distance*distance*(n-1)/n)
	}
}

// golden is 2^64 over the golden ratio. Multiplying by it spreads numbers that lie close together.
const golden = 0x9e3779b97f4a7c15

// pick returns a number below n that looks random, for sampling a person's nth
// value. It depends on their token and n alone, so no one else's events change it.
func pick(p Person, n int64) int64 {
	high, low := bits.Mul64(p.Lo^uint64(n)*golden, p.Hi^golden)
	picked, _ := bits.Mul64((high^low)*golden, uint64(n))
	return int64(picked)
}

func (t *track) clamp(v float64) float64 { return min(max(v, t.Min), t.Max) }

// amount returns what an entry's totals offer to one part, in a track that reads numbers or counts events.
func (t *track) amount(entry []int64, part int, centre float64) float64 {
	totals := entry[t.totals:]
	if t.Kind == Sum {
		return number(totals[0])
	}
	events := float64(totals[0])
	if t.parts == 1 || part == 1 || events == 0 {
		return events
	}
	centred := number(totals[1]) - events*centre
	if part == 0 {
		return centred
	}
	return number(totals[2]) + centred*centred/events
}
