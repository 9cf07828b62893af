package window

import (
	"errors"
	"fmt"
)

// Kind is what a measure adds up. Every cell also counts its people, so there
// is no Kind for that.
type Kind uint8

// The kinds of measure.
const (
	Count Kind = iota + 1 // a person's first MaxEvents events
	Sum                   // a person's total, clamped to [Min, Max]
	Mean                  // a person's first MaxEvents values, each clamped to [Min, Max]
	// Capped adds 1 for a person when another measure first cuts them short in
	// the cell, or when the cell is the last of several that they may touch.
	Capped
)

// Limits on [Bounds]. With at most MaxContribution from each, a billion people
// in one cell leave half of an int64 free for noise.
const (
	MaxCells        = 1 << 16
	MaxContribution = 1 << 32
	MaxValue        = 1 << 53
)

// Measure bounds one person's part in one number of one cell. Min and Max are
// in the same fixed-point units as the values given to [Allowances.Add].
type Measure struct {
	Kind      Kind
	MaxEvents int64
	Min, Max  int64
}

// Centre is the value that a [Mean] subtracts from each event, which halves
// what one event can move its sum.
func (m Measure) Centre() int64 { return m.Min + (m.Max-m.Min)/2 }

// Bounds limits what one person adds within a scope.
//
// An increment has one integer for each of a cell's accumulators: the people
// count first, then one for each Count, Sum or Capped and two for each Mean (its
// centred sum, then its count), in the order of Measures.
type Bounds struct {
	MaxCells int
	Measures []Measure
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
	case m.Kind < Count || m.Kind > Capped:
		return errors.New("unknown kind")
	case m.Kind == Capped:
		return nil
	case m.Kind != Sum && (m.MaxEvents < 1 || m.MaxEvents > MaxContribution):
		return fmt.Errorf("MaxEvents must be from 1 to %d", int64(MaxContribution))
	case m.Kind == Count:
		return nil
	case m.Min >= m.Max:
		return errors.New("the lower bound must be below the upper")
	case m.Min < -MaxValue || m.Max > MaxValue,
		m.Kind == Sum && max(-m.Min, m.Max) > MaxContribution,
		m.Kind == Mean && m.Max-m.Centre() > MaxContribution/m.MaxEvents:
		return errors.New("the bounds could overflow")
	}
	return nil
}

// Sensitivities returns, for each accumulator, the most by which adding or
// removing one person moves it, summed over all the cells of a scope.
func (b Bounds) Sensitivities() []int64 {
	most := []int64{1}
	for _, m := range b.Measures {
		switch m.Kind {
		case Count:
			most = append(most, m.MaxEvents)
		case Capped:
			most = append(most, 1)
		case Sum:
			// An absent person adds 0, so this is a magnitude and not Max-Min.
			most = append(most, max(-m.Min, m.Max))
		case Mean:
			most = append(most, m.MaxEvents*(m.Max-m.Centre()), m.MaxEvents)
		}
	}
	for i := range most {
		most[i] *= int64(b.MaxCells)
	}
	return most
}
