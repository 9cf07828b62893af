package metric

import (
	"fmt"
	"sort"
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// typicalEvents is the size of cell for which the error of a ratio or a quantile is quoted.
const typicalEvents = 1000

// Explain says what the metric costs and how noisy it is, given its [Metric.PeriodCost].
func (m *Metric) Explain(periodCost budget.Cost) report.Plan {
	limit := m.limit()
	p := report.Plan{
		Metric:           m.Name(),
		Dataset:          m.Dataset.Name,
		Window:           m.Windows.Size.String(),
		Per:              m.ScopeName(),
		MaxCells:         m.MaxCells,
		K:                m.Terms.K,
		Epsilon:          limit.Loss(m.Price.Inside).Epsilon.Float(),
		Rho:              m.Price.Inside.Rho.Float(),
		Share:            m.shareOf(periodCost),
		Delta:            m.Terms.Delta,
		Law:              string(m.Plan.Law()),
		EpsilonPerPeriod: limit.Loss(periodCost).Epsilon.Float(),
		DeltaPerPeriod:   periodCost.Delta.Float(),
		Pace:             m.Rate().Pace(limit),
		Threshold:        m.Plan.Threshold(),
	}
	if p.Threshold > 0 {
		p.Reliable = m.reliableSize(p.Threshold)
	}
	p.Words = []string{m.costWords(periodCost), m.capWords(), thresholdWords(p)}
	for i := range m.Definition.Measures {
		noise, words := m.explainMeasure(i)
		p.Measures = append(p.Measures, noise)
		p.Words = append(p.Words, words)
	}
	for _, out := range Outputs(m.Definition) {
		p.Outputs = append(p.Outputs, out.Name)
	}
	if m.Steps > 0 {
		p.Words = append(p.Words, "Each row is the total for the period so far. These figures are for its noisiest window, and a group that has shown goes on showing.")
	}
	p.Words = append(p.Words, m.lawWords()...)
	p.Words = append(p.Words, fmt.Sprintf("Kept running, it adds up to %v, if the budget lasts.", p.Amounts()))
	return p
}

// reliableSize returns the fewest people, from the threshold up, whose group shows 95 times in 100.
func (m *Metric) reliableSize(threshold int64) int64 {
	reliable := func(more int) bool { return m.Plan.ChanceToShow(threshold+int64(more)) >= 1-tails.Alpha }
	return threshold + int64(sort.Search(1<<45, reliable))
}

func thresholdWords(p report.Plan) string {
	if p.Threshold <= 0 {
		return "Every cell shows, however few people are in it, because k is 0 and the groups are known."
	}
	words := fmt.Sprintf("The threshold is %d people: a group of that size shows about half the time, and one of %d shows 95 times in 100.", p.Threshold, p.Reliable)
	if p.K > 0 {
		words += fmt.Sprintf(" One below k = %d never does.", p.K)
	}
	return words
}

// lawWords says which noise auto has picked, or that the other would do better.
func (m *Metric) lawWords() []string {
	if m.params.Law == mechanism.Auto {
		return []string{fmt.Sprintf("It uses %s noise, which does better here, taking intervals and threshold together.", m.Plan.Law())}
	}
	params := m.params
	params.Law = mechanism.Auto
	best, err := mechanism.Calibrate(params)
	if err != nil || best.Law() == m.Plan.Law() {
		return nil
	}
	margin := plain(significant(best.Margin(0, typicalEvents), 4))
	words := fmt.Sprintf("With noise: %s it would do better: %s would be within ±%s", best.Law(), m.Definition.Measures[0].Name, margin)
	if best.Threshold() > 0 {
		words += fmt.Sprintf(", and the threshold %d", best.Threshold())
	}
	return []string{words + "."}
}

// BackfillWords says the most that the metric's history can cost, if it asks for one.
func (m *Metric) BackfillWords(now time.Time) []string {
	if m.Definition.BackfillFrom == "" || m.Dataset.Archive == nil {
		return nil
	}
	from := max(m.BackfillFrom, now.Add(-m.Dataset.Archive.Keep.Duration).Unix())
	history := window.Span{Start: min(from, now.Unix()), End: now.Unix() + 1}
	scopes := max(0, m.Scopes.Count(history)-1) // the scope under way is not history
	return []string{fmt.Sprintf("Filling its history costs %s, once, when it is first registered.", m.limit().Amount(m.Price.Inside.Times(scopes)))}
}

func (m *Metric) capWords() string {
	if m.Steps > 0 {
		return fmt.Sprintf("Each person counts in at most %d of the groups in each period: the first that they touch.", m.MaxCells)
	}
	if m.MaxCells == 1 {
		return fmt.Sprintf("Each person counts in 1 cell (one group in one window) in each %s: the first that they touch.", m.ScopeName())
	}
	return fmt.Sprintf("Each person counts in at most %d cells (one group in one window) in each %s: the first that they touch.", m.MaxCells, m.ScopeName())
}

func (m *Metric) explainMeasure(i int) (report.Noise, string) {
	measure := m.Definition.Measures[i]
	n := report.Noise{Name: measure.Name, Kind: measure.Kind, Scale: significant(m.Plan.Scale(i), 6), Margin: m.Plan.Margin(i, typicalEvents)}
	if m.Plan.Learns(i) {
		return report.Noise{Name: measure.Name, Kind: measure.Kind}, fmt.Sprintf("The bound of %s is learned from the data, and its noise follows from that.", n.Name)
	}
	var note string
	switch mechanism.Kind(measure.Kind) {
	case mechanism.Histogram:
		note = fmt.Sprintf(" That is for each bin. A person's events in a cell count as at most %d.", *measure.MaxEvents)
	case mechanism.Count:
		note = fmt.Sprintf(" A person's events in a cell count as at most %d.", *measure.MaxEvents)
	case mechanism.Sum:
		n.Margin = significant(n.Margin, 4)
		note = fmt.Sprintf(" A person's total in a cell counts as %s to %s.", plain(valueOf(measure.MinTotal)), plain(*measure.MaxTotal))
	case mechanism.Quantile:
		n.Margin = significant(n.Margin, 2)
		note = fmt.Sprintf(" That is in rank, as a share of a cell of %d events. The value is read off 64 bins between min and max.", typicalEvents)
	case mechanism.Mean, mechanism.Variance:
		n.Margin = significant(n.Margin, 3)
		note = fmt.Sprintf(" That is for a cell of %d events; ten times the events give a tenth of it.", typicalEvents)
	case mechanism.Capped:
		note = " It counts the people who reached a bound; where it is large, the other numbers run low."
	case mechanism.People:
	}
	if m.Plan.Threshold() > 0 && measure.Kind == string(mechanism.People) {
		note += " Just above the threshold its interval reaches further down, since a smaller group may have shown by luck."
	}
	scale := "noise scale " + plain(n.Scale)
	if m.Steps > 0 && m.Plan.Law() == mechanism.Laplace {
		scale = "a sum of draws of scale " + plain(n.Scale)
	}
	return n, fmt.Sprintf("%s is within ±%s, 95 times in 100 (%s).%s", n.Name, plain(n.Margin), scale, note)
}

func significant(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return rounded
}

func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
