package mechanism

import (
	"fmt"
	"math"

	"github.com/noisefloor-dp/noisefloor/window"
)

// MaxEpsilon is the most that one scope may spend.
const MaxEpsilon = 100

// Kind is what a measure reports.
type Kind string

// The kinds of measure.
const (
	People Kind = "people"
	Count  Kind = "count"
	Sum    Kind = "sum"
	Mean   Kind = "mean"
	Capped Kind = "capped" // the people who have reached one of their bounds
)

// Measure is one number that each cell reports.
type Measure struct {
	Kind      Kind
	MaxEvents int64   // Count, Mean: the events kept for each person in a cell
	Min, Max  float64 // Sum: of a person's total in a cell. Mean: of each value
	Weight    float64 // its part of epsilon, beside the others; 0 means 1
}

// Params is what an analyst chooses. Sensitivities and noise follow from it.
type Params struct {
	Epsilon, Delta float64 // for each scope
	K              int     // the fewest people in a cell that shows
	MaxCells       int
	Declared       bool // the groups are known in advance and not read from events
	Measures       []Measure
}

// Selects reports whether cells must pass a threshold, which is what needs delta.
func (p Params) Selects() bool { return p.K > 0 || !p.Declared }

// ParamError says which parameter is wrong, and how to mend it.
type ParamError struct {
	Measure int    // index in Params.Measures, or -1
	Name    string // epsilon, delta, k, max_cells, measures, kind, weight, max_events or max
	Problem string
}

func (e *ParamError) Error() string {
	if e.Measure < 0 {
		return e.Name + ": " + e.Problem
	}
	return fmt.Sprintf("measure %d: %s: %s", e.Measure, e.Name, e.Problem)
}

// The comparisons are written so that NaN fails them.

func (p Params) validate() error {
	switch {
	case !(p.Epsilon > 0 && p.Epsilon <= MaxEpsilon):
		return &ParamError{-1, "epsilon", fmt.Sprintf("must be above 0 and at most %d; 1 is a common choice", MaxEpsilon)}
	case p.Selects() && !(p.Delta > 0 && p.Delta < 1):
		return &ParamError{-1, "delta", "must be above 0 and below 1, such as 1e-6, because small groups are hidden"}
	case p.K < 0 || p.K > math.MaxInt32:
		return &ParamError{-1, "k", "must be a number of people, such as 5"}
	case p.MaxCells < 1 || p.MaxCells > window.MaxCells:
		return &ParamError{-1, "max_cells", fmt.Sprintf("must be from 1 to %d", window.MaxCells)}
	case len(p.Measures) == 0:
		return &ParamError{-1, "measures", "needs at least one, such as {name: people, kind: people}"}
	}
	for i, m := range p.Measures {
		if name, problem := m.problem(); problem != "" {
			return &ParamError{i, name, problem}
		}
	}
	return nil
}

func (m Measure) problem() (name, problem string) {
	switch {
	case m.Kind != People && m.Kind != Count && m.Kind != Sum && m.Kind != Mean && m.Kind != Capped:
		return "kind", "must be people, count, sum, mean or capped"
	case !(m.Weight >= 0 && m.Weight <= 1e6):
		return "weight", "must be above 0 and at most 1000000"
	case (m.Kind == Count || m.Kind == Mean) && (m.MaxEvents < 1 || m.MaxEvents > window.MaxContribution):
		return "max_events", fmt.Sprintf("must be from 1 to %d", int64(window.MaxContribution))
	case (m.Kind == Sum || m.Kind == Mean) && !(m.Min < m.Max):
		return "max", "must be a number above the lower bound"
	}
	return "", ""
}

func (m Measure) weight() float64 {
	if m.Weight == 0 {
		return 1
	}
	return m.Weight
}
