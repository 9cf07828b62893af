package mechanism

import (
	"fmt"
	"math"
	"slices"

	"github.com/noisefloor-dp/noisefloor/window"
)

// MaxEpsilon is the most that one scope may spend.
const MaxEpsilon = 100

// maxRho is what Laplace noise at MaxEpsilon costs.
const maxRho = MaxEpsilon * MaxEpsilon / 2

// Kind is what a measure reports.
type Kind string

// The kinds of measure.
const (
	People    Kind = "people"    // the different people
	Count     Kind = "count"     // their events
	Sum       Kind = "sum"       // of each person's clamped total
	Mean      Kind = "mean"      // of the clamped values
	Variance  Kind = "variance"  // of the clamped values
	Histogram Kind = "histogram" // the events in each of the bins
	Quantile  Kind = "quantile"  // the value below which a share Q of them lie
	Capped    Kind = "capped"    // the people who have reached one of their bounds
	Funnel    Kind = "funnel"    // the people who have done each step, in order
	Retention Kind = "retention" // the people who were also in an earlier cell of the group
)

// MaxSteps is the most windows in a running total's period.
const MaxSteps = 1 << 30

// These bound the work and the memory of one group. A Gaussian running total
// keeps a draw for each step of each accumulator, and reads them all at each step.
const (
	maxWidth         = 1024
	maxGaussianSteps = 10_000
	maxGaussianDraws = 200_000
)

// Measure is one number that each cell reports.
type Measure struct {
	Kind      Kind
	MaxEvents int64   // all that count events: those kept for each person in a cell
	Min, Max  float64 // Sum: of a person's total in a cell. Mean, Variance, Quantile: of each value
	Weight    float64 // its part of epsilon, beside the others; 0 means 1

	Bins []float64 // Histogram: the edges between its bins, of which the first and the last are open
	Q    float64   // Quantile: the share of values that lie below it
	// Quantiles of one Field, with the same bounds, share their bins and their budget.
	Field string

	// Where names the filter that picks the measure's events, if it has one. Measures
	// share a draw only if it is the same.
	Where string

	Steps  int   // Funnel
	Within int64 // Funnel: the most seconds from its first step to a later one; 0 means any

	// Learn has the measure's bound learned. MaxEvents may then be 0, and Min and Max
	// may be ∓[window.Unbounded]. Those that are given still apply.
	Learn bool
}

// Params is what an analyst chooses. Sensitivities and noise follow from it.
type Params struct {
	Epsilon, Delta float64 // for each scope
	K              int     // the fewest people in a cell that shows
	MaxCells       int     // the most cells that one person counts in, in each scope
	Declared       bool    // the groups are known in advance and not read from events
	Measures       []Measure
	Law            Law // empty means Laplace
	Steps          int // for running totals, the most windows in a scope; else 0

	// Rho takes the place of Epsilon under zero-concentrated accounting. Delta is
	// then the threshold's alone.
	Rho float64

	// LearnCells makes MaxCells a cap that few should reach, and no measure of the
	// noise. Every measure's bound over a person's cells is then learned.
	LearnCells bool
	// Windows and Groups are how many a scope has, or 0 if that is not known.
	Windows, Groups int
	// Shared has measures that add up the same numbers share one draw and one budget.
	// It changes the accumulators, so a checkpoint is read only with it as it was.
	Shared bool

	// Slides is the steps in a sliding window, or 0.
	Slides int
	// Wait has events wait even where nothing else calls for that.
	Wait bool
}

// Waits reports whether events wait in a [window.Waiting] until their window
// closes. Otherwise [window.Allowances] bounds each as it comes.
func (p Params) Waits() bool {
	needsToWait := func(m Measure) bool { return m.Learn || m.Where != "" || m.Kind == Funnel || m.Kind == Retention }
	return p.Wait || p.Rho > 0 || p.LearnCells || p.Slides > 0 || slices.ContainsFunc(p.Measures, needsToWait)
}

// oneCell reports whether a scope has one cell, and so a person cannot move to another.
func (p Params) oneCell() bool { return p.Windows == 1 && p.Groups == 1 }

// Selects reports whether cells must pass a threshold, which needs delta.
func (p Params) Selects() bool { return p.K > 0 || !p.Declared }

// laplaceEpsilon returns what Laplace noise may spend. At epsilon it costs a rho
// of epsilon²/2 (Bun and Steinke, 2016).
func (p Params) laplaceEpsilon() float64 {
	if p.Rho > 0 {
		return math.Sqrt(2 * p.Rho)
	}
	return p.Epsilon
}

// gaussian returns the deviation that a change of length 1 needs, and what that
// leaves of delta for the threshold.
func (p Params) gaussian() (deviation, thresholdDelta float64) {
	switch {
	case p.Rho > 0: // it costs 1/(2 deviation²), and no delta
		return 1 / math.Sqrt(2*p.Rho), p.Delta
	case p.Selects():
		return deviationFor(p.Epsilon, p.Delta/2), p.Delta / 2
	}
	return deviationFor(p.Epsilon, p.Delta), 0
}

// floor is the fewest people in a cell that is a candidate to show.
func (p Params) floor() int64 { return int64(max(p.K, 1)) }

// ParamError says which parameter is wrong, and how to mend it.
type ParamError struct {
	Measure int    // index in Params.Measures, or -1
	Name    string // as a configuration has it, such as max_cells
	Problem string
}

// Error names the parameter, after its measure if it has one.
func (e *ParamError) Error() string {
	if e.Measure < 0 {
		return e.Name + ": " + e.Problem
	}
	return fmt.Sprintf("measure %d: %s: %s", e.Measure, e.Name, e.Problem)
}

// The comparisons are written so that NaN fails them.

func (p Params) validate() error {
	switch {
	case p.Rho != 0 && !(p.Rho > 0 && p.Rho <= maxRho && p.Epsilon == 0):
		return &ParamError{-1, "share", fmt.Sprintf("must come to a rho above 0 and at most %d, with no epsilon beside it", maxRho)}
	case p.Rho == 0 && !(p.Epsilon > 0 && p.Epsilon <= MaxEpsilon):
		return &ParamError{-1, "epsilon", fmt.Sprintf("must be above 0 and at most %d; 1 is a common choice", MaxEpsilon)}
	case p.Selects() && !(p.Delta > 0 && p.Delta < 1):
		return &ParamError{-1, "delta", "must be above 0 and below 1, such as 1e-6, because small groups are hidden"}
	case p.Law != Laplace && p.Law != Gaussian:
		return &ParamError{-1, "noise", "must be laplace, gaussian or auto"}
	case p.Law == Gaussian && p.Rho == 0 && !(p.Delta >= 1e-30 && p.Delta < 1):
		return &ParamError{-1, "delta", "must be from 1e-30 to below 1, such as 1e-6, for Gaussian noise"}
	case p.Steps < 0 || p.Steps > MaxSteps || p.Law == Gaussian && p.Steps > maxGaussianSteps:
		return &ParamError{-1, "window", fmt.Sprintf("a running total can have at most %d windows in a period, or %d with Gaussian noise; choose longer ones", MaxSteps, maxGaussianSteps)}
	case p.K < 0 || p.K > math.MaxInt32:
		return &ParamError{-1, "k", "must be a number of people, such as 5"}
	case p.MaxCells < 1 || p.MaxCells > window.MaxCells:
		return &ParamError{-1, "max_cells", fmt.Sprintf("must be from 1 to %d", window.MaxCells)}
	case p.Slides < 0 || p.Slides > window.MaxSlides:
		return &ParamError{-1, "every", fmt.Sprintf("a window can hold at most %d steps; choose longer ones", window.MaxSlides)}
	case p.Slides*p.MaxCells > window.MaxSlidingEntries:
		return &ParamError{-1, "max_cells", fmt.Sprintf("must be at most %d in a window of %d steps", window.MaxSlidingEntries/p.Slides, p.Slides)}
	case p.Slides > 0 && p.Steps > 0:
		return &ParamError{-1, "every", "a running total cannot slide; leave out every or cumulative"}
	case len(p.Measures) == 0:
		return &ParamError{-1, "measures", "needs at least one, such as {name: people, kind: people}"}
	}
	for i, m := range p.Measures {
		if name, problem := m.problem(); problem != "" {
			return &ParamError{i, name, problem}
		}
		switch {
		case p.Steps > 0 && (m.Kind == Funnel || m.Kind == Retention):
			return &ParamError{i, "kind", fmt.Sprintf("%s cannot be in a running total; leave out cumulative, or move it to a metric of its own", m.Kind)}
		case p.Slides > 0 && m.Kind == Retention:
			return &ParamError{i, "kind", "retention cannot be in a sliding window; leave out every, or move it to a metric of its own"}
		case m.Kind == Retention && i >= window.MaxReturning:
			return &ParamError{i, "after", fmt.Sprintf("retention must be among the first %d measures", window.MaxReturning)}
		}
	}
	return nil
}

func (m Measure) problem() (name, problem string) {
	is := func(kinds ...Kind) bool { return slices.Contains(kinds, m.Kind) }
	least := int64(1)
	if m.Learn {
		least = 0
	}
	most := int64(window.MaxContribution)
	if is(Histogram, Quantile) {
		most = window.MaxBinned
	}
	switch {
	case !is(People, Count, Sum, Mean, Capped, Variance, Histogram, Quantile, Funnel, Retention):
		return "kind", "must be people, count, sum, mean, variance, histogram, quantile, funnel, retention or capped"
	case is(Capped) && m.Where != "":
		return "where", "does not apply to kind capped"
	case is(Funnel) && (m.Steps < 2 || m.Steps > window.MaxFunnelSteps):
		return "steps", fmt.Sprintf("must list from 2 to %d", window.MaxFunnelSteps)
	case is(Funnel) && m.Within < 0:
		return "within", "cannot be negative"
	case !(m.Weight >= 0 && m.Weight <= 1e6):
		return "weight", "must be above 0 and at most 1000000"
	case !is(People, Sum, Capped, Funnel, Retention) && (m.MaxEvents < least || m.MaxEvents > most):
		return "max_events", fmt.Sprintf("must be from 1 to %d", most)
	case is(Sum, Mean, Variance, Quantile) && !(m.Min < m.Max):
		return "max", "must be a number above the lower bound"
	case is(Quantile) && (m.hasRange() || !m.Learn) && (m.Max-m.Min < 1e-9 || max(-m.Min, m.Max) > 1<<53):
		return "max", "must be at least 1e-9 above min, with both within ±2^53; use derive to change the unit"
	case is(Quantile) && !(m.Q > 0 && m.Q < 1):
		return "q", "must be above 0 and below 1, such as 0.5 for the median"
	case is(Histogram) && (len(m.Bins) == 0 || len(m.Bins) >= window.MaxBinned || !rising(m.Bins)):
		return "bins", fmt.Sprintf("must list from 1 to %d edges, each above the one before, such as [10, 50, 100]", window.MaxBinned-1)
	}
	return "", ""
}

// MostAccumulators returns how many accumulators the measure has in a cell, if it shares none.
func (m Measure) MostAccumulators() int64 {
	switch m.Kind {
	case Mean:
		return 2
	case Variance:
		return 3
	case Histogram:
		return int64(len(m.Bins)) + 1
	case Quantile:
		return quantileBins
	case Funnel:
		return int64(m.Steps)
	default:
		return 1
	}
}

// hasRange reports whether both of a measure's Min and Max are given.
func (m Measure) hasRange() bool { return m.Min > -window.Unbounded && m.Max < window.Unbounded }

func rising(edges []float64) bool {
	for i, edge := range edges {
		if !(math.Abs(edge) <= math.MaxFloat64) || i > 0 && edge <= edges[i-1] {
			return false
		}
	}
	return true
}
