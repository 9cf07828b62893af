package cli

import (
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// printWhyEmpty explains a run in which a metric, or one of its measures, has no value.
func printWhyEmpty(w io.Writer, m *metric.Metric, results iter.Seq[engine.Result]) {
	var shows, anyBound bool
	unbounded := make([]int64, len(m.Measures)) // the windows in which each had no bound
	for r := range results {
		shows = shows || r.Status == sink.Released
		anyBound = anyBound || !r.Unlearned
		for i := range unbounded {
			if lacksBound(m, i, r.Release) {
				unbounded[i]++
			}
		}
	}
	for i, measure := range m.Measures {
		lacking := unbounded[i]
		// With no bound for the count that the threshold reads, typed measures lack values too.
		if lacking > 0 && m.Plan.Learns(i) {
			fmt.Fprintf(w, "%s: %s has no value in %s, because there were too few people to learn its bound from. That takes about %d in a %s. %s\n",
				m.Name(), measure.Name, plural(lacking, "window"), m.CrowdToLearn(i), m.ScopeName(), learningAdvice(m))
		}
	}
	if shows || !anyBound {
		return
	}

	threshold := fmt.Sprint(m.Plan.Threshold())
	if m.ThresholdVaries() {
		threshold = "at least " + threshold
	}
	lower := "A higher epsilon or delta"
	if m.Definition.Epsilon == 0 {
		lower = "A larger share"
	}
	if m.Definition.MaxCells != nil && m.MaxCells > 1 {
		lower += ", a lower max_cells"
	}
	fmt.Fprintf(w, "%s: no group reached the threshold of %s people. %s, fewer measures or more weight on people would lower it; longer windows or fewer groups would put more people in each cell.\n",
		m.Name(), threshold, lower)
}

// lacksBound reports whether a release was made with no bound for a measure.
func lacksBound(m *metric.Metric, measure int, r sink.Release) bool {
	name := m.Measures[measure].Outputs()[0].Name
	isPaid := len(r.Measures) > 0
	return r.Unlearned || isPaid && !slices.ContainsFunc(r.Measures, func(out sink.Measure) bool { return out.Name == name })
}

func learningAdvice(m *metric.Metric) string {
	longer := "longer windows"
	if m.PerPeriod { // only a window longer than the period has a longer scope
		longer = fmt.Sprintf("windows longer than %v", m.Scopes.Size)
	}
	return fmt.Sprintf("Give the metric a larger share, fewer measures or %s, or type its bounds.", longer)
}

// printCuts tells the operator of the totals that bounds have made much too low.
func printCuts(w io.Writer, cuts []engine.Cut) {
	// A learned bound is meant to cut off a little, where that saves more in noise.
	const muchForLearned = 0.05
	for _, c := range cuts {
		m := c.Metric
		advice := "Leave them out to have them learned, or raise them."
		isMuch := metric.RunsLow(0, c.Share)
		if m.Plan.Learns(c.Measure) && !hasTypedBound(m, c.Measure) {
			advice = "Some people add far more than the rest, as bots do. A larger share lets the learned bound rise."
			isMuch = c.Share >= muchForLearned
		}
		if isMuch {
			fmt.Fprintf(w, "%s: %s runs low, because the bounds cut off %.1f%% of it. %s This figure has no noise, so keep it to operators.\n",
				m.Name(), m.Measures[c.Measure].Name, 100*c.Share, advice)
		}
	}
}

func hasTypedBound(of *metric.Metric, measure int) bool {
	m := of.Measures[measure]
	return of.Definition.MaxCells != nil || m.MaxEvents != nil || m.MaxTotal != nil || m.MinTotal != nil
}
