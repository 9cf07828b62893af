package metric

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

func (m *Metric) capWords() string {
	switch {
	case m.params.LearnCells && m.Steps > 0:
		return fmt.Sprintf("Each person counts in up to %d of the groups in each period.", m.MaxCells)
	case m.params.LearnCells:
		return fmt.Sprintf("Each person counts in up to %d cells (one group in one window) in each %s.", m.MaxCells, m.ScopeName())
	case m.Steps > 0:
		return fmt.Sprintf("Each person counts in at most %d of the groups in each period: the first that they touch.", m.MaxCells)
	case m.MaxCells == 1:
		return fmt.Sprintf("Each person counts in 1 cell (one group in one window) in each %s: the first that they touch.", m.ScopeName())
	}
	return fmt.Sprintf("Each person counts in at most %d cells (one group in one window) in each %s: the first that they touch.", m.MaxCells, m.ScopeName())
}

func (m *Metric) thresholdWords(p report.Plan) string {
	if p.Threshold <= 0 {
		return "Every cell shows, however few people are in it, because k is 0 and the groups are known."
	}
	words := fmt.Sprintf("The threshold is %d people: a group of that size shows about half the time, and one of %d shows 95 times in 100.", p.Threshold, p.Reliable)
	if p.K > 0 {
		words += fmt.Sprintf(" One below k = %d never does.", p.K)
	}
	if m.ThresholdVaries() {
		words += " It is higher where people are in many cells."
	}
	return words
}

// ThresholdVaries reports whether the plan's threshold is only that for people who are in one cell.
func (m *Metric) ThresholdVaries() bool {
	countsPeople := slices.ContainsFunc(m.Measures, func(measure Measure) bool { return measure.Is(mechanism.People) && measure.Where == "" })
	return m.Plan.Waits() && m.Plan.Threshold() > 0 && m.MaxCells > 1 && (m.params.LearnCells || !countsPeople)
}

// CrowdToLearn returns about how many people a scope needs for a measure's bound to
// be learned, or 0 if it is typed.
func (m *Metric) CrowdToLearn(measure int) int64 {
	return int64(significant(math.Ceil(m.Plan.CrowdToLearn(measure)), 2))
}

// learningWords says what a learned bound is, if the metric has any.
func (m *Metric) learningWords(p report.Plan) []string {
	var crowd int64
	for _, n := range p.Measures {
		crowd = max(crowd, n.CrowdToLearn)
	}
	if crowd == 0 {
		return nil
	}
	return []string{
		"A bound is the most that one person can add. It is learned from a noised survey of the data, so that few people pass it, and the cost above pays for that.",
		fmt.Sprintf("Learning takes about %d people in a %s, or fewer in each of several. Until then a measure has no value.", crowd, m.ScopeName()),
	}
}

func (m *Metric) explainMeasure(i int) (report.Noise, string) {
	measure := m.Measures[i]
	kind := mechanism.Kind(measure.Kind)
	n := report.Noise{
		Name:         measure.Name,
		Kind:         measure.Kind,
		Scale:        significant(m.Plan.Scale(i), 6),
		Margin:       m.margin(m.Plan, i),
		Learned:      m.Plan.Learns(i),
		CrowdToLearn: m.CrowdToLearn(i),
	}

	scale := "noise scale " + plain(n.Scale)
	if m.Steps > 0 && m.Plan.Law() == mechanism.Laplace {
		scale = "a sum of draws of scale " + plain(n.Scale)
	}
	words := []string{fmt.Sprintf("%s is within %s, 95 times in 100 (%s).", n.Name, m.marginWords(m.Plan, i), scale)}
	if n.Learned {
		words[0] = fmt.Sprintf("%s is within %s, 95 times in 100.", n.Name, m.marginWords(m.Plan, i))
	}

	switch kind {
	case mechanism.Histogram:
		words = append(words, "That is for each bin.")
	case mechanism.Quantile:
		between := "the values that are seen"
		if measure.Min != nil && measure.Max != nil {
			between = "min and max"
		}
		words = append(words, fmt.Sprintf("That is in rank, as a share of a cell of %d events. The value is read off 64 bins between %s.", typicalEvents, between))
	case mechanism.Mean, mechanism.Variance:
		words = append(words, fmt.Sprintf("That is for a cell of %d events; ten times the events give a tenth of it.", typicalEvents))
	case mechanism.Capped:
		words = append(words, "It counts the people who reached a bound; where it is large, the other numbers run low.")
	case mechanism.Funnel:
		words = append(words, "That is for its first step. Later steps have less noise.")
	case mechanism.Retention:
		words = append(words, fmt.Sprintf("It has no value until the metric has seen the window %s before.", measure.After[0]))
	case mechanism.People, mechanism.Count, mechanism.Sum:
	}
	if n.Learned {
		words = append(words, exampleWords(kind, n.Margin)...)
	}
	words = append(words, typedWords(measure.Measure)...)
	if m.Plan.Threshold() > 0 && kind == mechanism.People && measure.Where == "" && !n.Learned {
		words = append(words, "Just above the threshold its interval reaches further down, since a smaller group may have shown by luck.")
	}
	return n, strings.Join(words, " ")
}

// derivedWords says what the metric's ratios and formulas are, and what its total is.
func (m *Metric) derivedWords() (words []string) {
	for _, d := range m.derived {
		words = append(words, d.name+" is worked out from the release, so it costs nothing. Its interval allows for the noise of all that it reads, and it has no value where a divisor could be 0.")
	}
	if m.Total == nil {
		return words
	}
	var margins []string
	for i, measure := range m.Measures {
		margins = append(margins, fmt.Sprintf("%s is within %s", measure.Name, m.Total.marginWords(m.Total.Plan, i)))
	}
	return append(words, fmt.Sprintf("The row for all groups is counted apart, for %s of the cost. In it %s.", budget.Percent(totalShare), strings.Join(margins, ", and ")))
}

// margin returns a measure's margin under some plan, with as many digits as mean anything.
func (m *Metric) margin(plan *mechanism.Plan, i int) float64 {
	margin := plan.Margin(i, typicalEvents)
	switch kind := mechanism.Kind(m.Measures[i].Kind); {
	case plan.Learns(i), kind == mechanism.Quantile:
		return significant(margin, 2)
	case kind == mechanism.Sum:
		return significant(margin, 4)
	case kind == mechanism.Mean, kind == mechanism.Variance:
		return significant(margin, 3)
	}
	return margin
}

func (m *Metric) marginWords(plan *mechanism.Plan, i int) string {
	words := "±" + plain(m.margin(plan, i))
	if plan.Learns(i) {
		words += " times its learned bound"
	}
	return words
}

// exampleWords turns a margin in multiples of a bound into one that a reader can picture.
func exampleWords(kind mechanism.Kind, margin float64) []string {
	at := func(bound float64) string { return plain(significant(margin*bound, 2)) }
	switch kind {
	case mechanism.People, mechanism.Funnel, mechanism.Retention:
		return []string{fmt.Sprintf("That is about ±%s if nearly everyone is in one cell.", at(1))}
	case mechanism.Count, mechanism.Histogram:
		return []string{fmt.Sprintf("If few people have more than 10 events, that is about ±%s.", at(10))}
	case mechanism.Sum:
		return []string{fmt.Sprintf("If few people add more than 100, that is about ±%s.", at(100))}
	default:
		return nil
	}
}

// typedWords says what the bounds that a count or a sum gives do to a person.
func typedWords(measure config.Measure) []string {
	const total = "A person's total in a cell counts as "
	kind := mechanism.Kind(measure.Kind)
	switch {
	case measure.MaxEvents != nil && (kind == mechanism.Count || kind == mechanism.Histogram):
		return []string{fmt.Sprintf("A person's events in a cell count as at most %d.", *measure.MaxEvents)}
	case measure.MaxTotal != nil:
		return []string{fmt.Sprintf(total+"%s to %s.", plain(valueOf(measure.MinTotal)), plain(*measure.MaxTotal))}
	case measure.MinTotal != nil:
		return []string{fmt.Sprintf(total+"at least %s.", plain(*measure.MinTotal))}
	}
	return nil
}

// lawWords says which noise auto has picked, or what it would pick in place of the
// metric's own. It calls that better only if no number gets worse.
func (m *Metric) lawWords() []string {
	if m.params.Law == mechanism.Auto {
		return []string{fmt.Sprintf("It uses %s noise, which was picked by weighing the intervals and the threshold together.", m.Plan.Law())}
	}
	params := m.params
	params.Law = mechanism.Auto
	other, err := mechanism.Calibrate(params)
	if err != nil || other.Law() == m.Plan.Law() {
		return nil
	}

	// It names the first measure that gains, and the first that loses.
	var gains, losses []string
	compare := func(now, then float64, words string) {
		if then < now && gains == nil {
			gains = append(gains, words)
		}
		if then > now && losses == nil {
			losses = append(losses, words)
		}
	}
	for i, measure := range m.Measures {
		now := m.margin(m.Plan, i)
		compare(now, m.margin(other, i), fmt.Sprintf("%s would be within %s, and not ±%s", measure.Name, m.marginWords(other, i), plain(now)))
	}
	threshold := fmt.Sprintf("the threshold would be %d, and not %d", other.Threshold(), m.Plan.Threshold())
	if other.Threshold() < m.Plan.Threshold() {
		gains = append(gains, threshold)
	} else if other.Threshold() > m.Plan.Threshold() {
		losses = append(losses, threshold)
	}

	switch {
	case gains == nil:
		return nil
	case losses == nil:
		return []string{fmt.Sprintf("With noise: %s it would do better: %s.", other.Law(), strings.Join(gains, "; "))}
	}
	return []string{fmt.Sprintf("With noise: %s, %s. The price is that %s.", other.Law(), strings.Join(gains, "; "), strings.Join(losses, "; "))}
}
