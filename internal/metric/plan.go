package metric

import (
	"fmt"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/base/tails"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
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
		Window:           m.WindowSize().String(),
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
		Translation:      m.translation(),
	}
	if p.Threshold > 0 {
		p.Reliable = m.reliableSize(p.Threshold)
	}
	p.Words = slices.Concat([]string{m.costWords(periodCost)}, m.lookBackWords(), []string{m.capWords(), m.thresholdWords(p)})
	for i := range m.Measures {
		noise, words := m.explainMeasure(i)
		p.Measures = append(p.Measures, noise)
		p.Words = append(p.Words, words)
	}
	p.Words = append(p.Words, m.derivedWords()...)
	p.Words = append(p.Words, m.learningWords(p)...)
	for _, out := range Outputs(m.Definition) {
		p.Outputs = append(p.Outputs, out.Name)
	}
	if m.Steps > 0 {
		p.Words = append(p.Words, "Each row is the total for the period so far. These figures are for its noisiest window, and a group that has shown goes on showing.")
	}
	p.Words = append(p.Words, m.lawWords()...)
	p.Words = append(p.Words, p.KeptRunning())
	return p
}

// reliableSize returns the fewest people, from the threshold up, whose group shows 95 times in 100.
func (m *Metric) reliableSize(threshold int64) int64 {
	reliable := func(more int) bool { return m.Plan.ChanceToShow(threshold+int64(more)) >= 1-tails.Alpha }
	return threshold + int64(sort.Search(1<<45, reliable))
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

func significant(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return rounded
}

func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
