package window

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Limits on a [Layout].
const (
	MaxUnit = 1 << 30 // so that the square of twice a unit fits an int64

	// MaxWaiting is the most steps, over all their groups, that one person can
	// have waiting in a running total.
	MaxWaiting = 4096

	MaxSlides         = 1000    // steps in a sliding window
	MaxSlidingEntries = 1 << 18 // Slides times MaxCells
	MaxFunnelSteps    = 16
	MaxReturning      = 64 // tracks of that kind
)

// Unbounded is the Max of a [Track] that has none, and its negative the Min.
const Unbounded = math.MaxFloat64

// Layout says what [Waiting] keeps of each person, and how it measures their allowance.
//
// An increment starts with a count of people, which is exact and is only for the
// test against k. Then come the accumulators of each track, in units:
//
//	People, Count, Sum           one
//	Returning, Capped            one
//	Mean                         its centred sum, then its count
//	Variance                     those two, then the sum of its centred squares
//	Histogram, Quantile, Funnel  one for each bin
//
// Each of those is a part of its track, except that all of a track's bins are one
// part. A person has an allowance of one Unit in each part.
type Layout struct {
	MaxCells int // the most cells that a person may touch
	Tracks   []Track
	Unit     int64

	// Squares measures a person's amounts in their cells by the root of the sum
	// of their squares, as Gaussian noise needs. Otherwise their sizes add up.
	Squares bool
	// Running is for running totals. A cell is then a group, and a person's
	// amount in it is the sum of the sizes of their increments.
	Running bool
	// Slides is the steps in a sliding window, or 0. See [Slide].
	Slides int

	Questions []Question // what a survey asks
}

// Track is what one measure adds up. A Capped track must be the last.
type Track struct {
	Kind Kind
	Bins int // Histogram and Quantile, and the steps of a Funnel

	// Filtered lets an event be [Skipped] by this track alone.
	Filtered bool
	// Within is the most seconds from a Funnel's first step to a later one, or 0 for any.
	Within int64

	// Typed bounds apply to each event as it comes, just as those of a [Measure] do.
	MaxEvents int64   // 0 if there is none
	Min, Max  float64 // or Unbounded

	// Paced lets each window but the last take at most half of what a person has
	// left, so that nobody is cut off at once late in a scope.
	Paced bool
	// Reserve is a share of a Paced allowance that is set aside, and freed evenly as
	// the scope goes by. Someone who is in every window then has some for each, so a
	// window may take three quarters of the rest.
	Reserve float64
}

// Parts returns how many allowances a person has in the track.
func (t Track) Parts() int {
	switch t.Kind {
	case Mean:
		return 2
	case Variance:
		return 3
	default:
		return 1
	}
}

// Width returns how many accumulators the track has.
func (t Track) Width() int { return max(t.Parts(), t.Bins) }

// Reads reports whether the track takes a value from each event.
func (t Track) Reads() bool {
	return t.Filtered || t.Kind != People && t.Kind != Count && t.Kind != Capped
}

// ReadsNumber reports whether that value is a number, to which Min and Max apply.
func (t Track) ReadsNumber() bool {
	return t.Kind == Sum || t.Kind == Mean || t.Kind == Variance || t.Kind == Histogram || t.Kind == Quantile
}

// CountsPeople reports whether a person offers the track at most 1 in a cell.
func (t Track) CountsPeople() bool {
	return t.Kind == People || t.Kind == Funnel || t.Kind == Returning
}

// Skipped is the value of an event that a Filtered track leaves out. [Real] never returns it.
const Skipped = NoValue + 1

// Limit says what a unit of one track stands for. It has no bearing on what a
// person may add in units, so it may be anything, and differ from window to window.
type Limit struct {
	// Lengths is the amount that uses up a whole allowance, for each part. If it
	// is nil, the track adds nothing.
	Lengths []float64 `json:"lengths,omitempty"`
	Centre  float64   `json:"centre,omitempty"` // which a Mean or a Variance subtracts from each value
	Edges   []float64 `json:"edges,omitempty"`  // between a Quantile's bins
}

// Width returns the length of an increment.
func (l Layout) Width() int {
	width := 1
	for _, t := range l.Tracks {
		width += t.Width()
	}
	return width
}

// Words returns the 8-byte words that [Waiting] keeps for each person, and for each of their cells.
func (l Layout) Words() (person, cell int) {
	p := placeTracks(l)
	return headStart + p.headWidth, p.entryWidth
}

// FunnelWords returns the most that the layout's funnels keep besides, for each cell of a person.
func (l Layout) FunnelWords() (words int) {
	for _, t := range l.Tracks {
		if t.Kind == Funnel {
			words += spillWords + t.Bins*marksPerStep
		}
	}
	return words
}

func (l Layout) validate() error {
	switch {
	case l.MaxCells < 1 || l.MaxCells > MaxCells:
		return fmt.Errorf("window: MaxCells must be from 1 to %d", MaxCells)
	case l.Unit < 1 || l.Unit > MaxUnit:
		return fmt.Errorf("window: Unit must be from 1 to %d", MaxUnit)
	case l.Slides < 0 || l.Slides > MaxSlides || l.Slides*l.MaxCells > MaxSlidingEntries || l.Slides > 0 && l.Running:
		return fmt.Errorf("window: Slides must be at most %d, or %d over MaxCells, and 0 if Running", MaxSlides, MaxSlidingEntries)
	}
	returning := 0
	for i, t := range l.Tracks {
		binned := t.Kind == Histogram || t.Kind == Quantile || t.Kind == Funnel
		if t.Kind == Returning {
			returning++
		}
		switch {
		case t.Kind == Funnel && (l.Running || t.Bins < 2 || t.Bins > MaxFunnelSteps || t.Within < 0):
			return fmt.Errorf("window: track %d: a Funnel has from 2 to %d steps, and cannot be Running", i, MaxFunnelSteps)
		case t.Kind == Returning && (l.Running || l.Slides > 0 || returning > MaxReturning):
			return fmt.Errorf("window: track %d: at most %d can be Returning, and none if Running or sliding", i, MaxReturning)
		case t.Kind < Count || t.Kind > Returning || t.Kind == Capped && i < len(l.Tracks)-1:
			return fmt.Errorf("window: track %d is of an unknown kind, or is Capped and not the last", i)
		case binned != (t.Bins > 0) || t.Bins < 0 || t.Bins > MaxBinned:
			return fmt.Errorf("window: track %d: a Histogram, a Quantile or a Funnel has from 1 to %d Bins, and any other none", i, MaxBinned)
		case t.MaxEvents < 0 || t.ReadsNumber() && !(t.Min < t.Max):
			return fmt.Errorf("window: track %d: MaxEvents cannot be negative, and Min must be below Max", i)
		}
	}
	for _, q := range l.Questions {
		if q.Topic != Groups && q.Topic != Arrivals && (q.Track < 0 || q.Track >= len(l.Tracks) || q.Part < 0 || q.Part >= l.Tracks[q.Track].Parts()) {
			return errors.New("window: a question is about a track or a part that does not exist")
		}
		itsLengths := func(other Question) bool {
			return other.Topic == Lengths && other.Track == q.Track && other.Part == q.Part
		}
		if q.Topic == Shortages && !slices.ContainsFunc(l.Questions, itsLengths) {
			return errors.New("window: a question about Shortages needs one about the Lengths of that part")
		}
	}
	return nil
}

// Real converts a number to one of the values that [Waiting.Add] takes, and NaN to
// [NoValue]. Huge numbers saturate, so that no total of squares can overflow. Tiny
// ones become 0, since arithmetic on those is slow enough to show.
func Real(v float64) int64 {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return NoValue
	case size < 0x1p-60:
		return 0
	case size > 0x1p60:
		return word(math.Copysign(0x1p60, v))
	}
	return word(v)
}

// word and number keep a float64 in one of a table's words.
func word(v float64) int64   { return int64(math.Float64bits(v)) }
func number(w int64) float64 { return math.Float64frombits(uint64(w)) }
