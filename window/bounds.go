package window

import (
	"errors"
	"fmt"
	"slices"
)

// Kind is what a measure adds up.
type Kind uint8

// The kinds of measure.
const (
	Count Kind = iota + 1 // a person's first MaxEvents events
	Sum                   // a person's total, clamped to [Min, Max]
	Mean                  // a person's first MaxEvents values, each clamped to [Min, Max]
	// Capped adds 1 for a person when another measure first cuts them short in
	// the cell, or when the cell is the last of several that they may touch.
	Capped
	Variance  // a Mean, and the squares of its values
	Histogram // a person's first MaxEvents values, each of which is the number of a bin

	// These are for a [Track] alone. Under [Bounds], every cell counts its people
	// anyway, and a quantile is a Histogram.
	People   // 1 for each person
	Quantile // a Histogram whose bins are not known until its window closes

	Funnel    // 1 for each person, in the bin of the furthest step that they have reached
	Returning // 1 for each person who is also in the [Origins] of an earlier window
)

// Limits on [Bounds]. With at most MaxContribution from each, a billion people
// in one cell leave half of an int64 free for noise.
const (
	MaxCells        = 1 << 16 // of Bounds.MaxCells
	MaxContribution = 1 << 32 // of what one person adds to one accumulator of one cell
	MaxValue        = 1 << 53 // of the magnitude of a Measure's Min and Max
	MaxBinned       = 256     // of a Histogram's bins, and of its MaxEvents
)

// Measure bounds one person's part in one number of one cell. Min and Max are
// in the same fixed-point units as the values given to [Allowances.Add].
type Measure struct {
	Kind      Kind
	MaxEvents int64 // all but Sum and Capped
	Min, Max  int64 // Sum, Mean and Variance
	Bins      int   // Histogram
}

// Centre is the value that a [Mean] or a [Variance] subtracts from each event,
// which halves what one event can move its sum.
func (m Measure) Centre() int64 { return m.Min + (m.Max-m.Min)/2 }

// Reach is the furthest that a value lies from the centre.
func (m Measure) Reach() int64 { return m.Max - m.Centre() }

// Bounds limits what one person adds within a scope.
//
// An increment has one integer for each of a cell's accumulators. The people
// count comes first, and then, in the order of Measures:
//
//	Count, Sum, Capped  one
//	Mean                its centred sum, then its count
//	Variance            those two, then the sum of 2d²/Reach - Reach over its centred values d
//	Histogram           one for each bin
type Bounds struct {
	MaxCells int // the most cells that a person may touch
	Measures []Measure
	// Running is for running totals, where a cell is a group and its increments
	// are seen step by step. The bounds then hold for their absolute values.
	Running bool
}

// Validate refuses bounds that bound nothing or that could overflow.
func (b Bounds) Validate() error {
	if b.MaxCells < 1 || b.MaxCells > MaxCells {
		return fmt.Errorf("window: MaxCells must be from 1 to %d", MaxCells)
	}
	for i, m := range b.Measures {
		if err := m.validate(); err != nil {
			return fmt.Errorf("window: measure %d: %w", i, err)
		}
	}
	return nil
}

func (m Measure) validate() error {
	switch {
	case m.Kind < Count || m.Kind > Histogram:
		return errors.New("unknown kind")
	case m.Kind == Capped:
		return nil
	case m.Kind != Sum && (m.MaxEvents < 1 || m.MaxEvents > MaxContribution):
		return fmt.Errorf("MaxEvents must be from 1 to %d", int64(MaxContribution))
	case m.Kind == Histogram && (m.Bins < 1 || m.Bins > MaxBinned || m.MaxEvents > MaxBinned):
		return fmt.Errorf("a histogram's Bins and MaxEvents must be from 1 to %d", MaxBinned)
	case m.Kind == Count || m.Kind == Histogram:
		return nil
	case m.Min >= m.Max:
		return errors.New("the lower bound must be below the upper")
	case m.Min < -MaxValue || m.Max > MaxValue,
		m.Kind == Sum && max(-m.Min, m.Max) > MaxContribution,
		m.Kind != Sum && m.Reach() > MaxContribution/m.MaxEvents,
		m.Kind == Variance && m.Reach() > 1<<30: // twice its square must fit an int64
		return errors.New("the bounds could overflow")
	}
	return nil
}

// most returns what one person can add to each of a measure's accumulators in one cell.
func (m Measure) most() []int64 {
	switch m.Kind {
	case Count:
		return []int64{m.MaxEvents}
	case Sum:
		// An absent person adds 0, so this is a magnitude and not Max-Min.
		return []int64{max(-m.Min, m.Max)}
	case Mean:
		// No centred value is further than Reach from 0.
		return []int64{m.MaxEvents * m.Reach(), m.MaxEvents}
	case Variance:
		// For |d| up to Reach, 2d²/Reach - Reach also lies within ±Reach.
		return []int64{m.MaxEvents * m.Reach(), m.MaxEvents, m.MaxEvents * m.Reach()}
	case Histogram:
		// All of a person's events may fall in any one bin.
		return slices.Repeat([]int64{m.MaxEvents}, m.Bins)
	default:
		return []int64{1}
	}
}

// Sensitivities returns, for each accumulator, the most by which adding or
// removing one person moves it, summed over all the cells of a scope. For a
// Histogram that also bounds the sum over its bins.
func (b Bounds) Sensitivities() []int64 {
	most := []int64{1} // the people count
	for _, m := range b.Measures {
		most = append(most, m.most()...)
	}
	for i := range most {
		most[i] *= int64(b.MaxCells)
	}
	return most
}
