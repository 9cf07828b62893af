package metric

import (
	"cmp"
	"fmt"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/window"
)

// shareOf returns the part of the budget that the metric takes, given its [Metric.PeriodCost].
func (m *Metric) shareOf(periodCost budget.Cost) float64 {
	limit := m.limit()
	limit.ZCDP = m.Price.Inside.Rho > 0 // a version from before a move ends on the basic ledger
	return cmp.Or(periodCost, m.Price.Inside).ShareOf(limit.Room())
}

func (m *Metric) costWords(periodCost budget.Cost) string {
	if m.Price.Inside.Rho > 0 {
		return m.shareWords(periodCost)
	}
	words := fmt.Sprintf("It costs %v for each %s of %v", m.Price.Inside, m.ScopeName(), m.scopeSize())
	b := m.Dataset.Budget
	period := b.Period
	switch {
	case period.IsZero():
		limit := m.limit()
		windows := int64(limit.Lifetime.Epsilon / m.Price.Inside.Epsilon)
		if delta := m.Price.Inside.Delta; delta > 0 && int64(limit.Lifetime.Delta/delta) < windows {
			return words + fmt.Sprintf(", empty or not. The whole lifetime budget of delta %v pays for %d such windows.", b.Delta, limit.Lifetime.Delta/delta)
		}
		return words + fmt.Sprintf(", empty or not. The whole lifetime budget of epsilon %v pays for %d such windows.", b.Epsilon, windows)
	case m.CrossesPeriods() && m.Price.Across == m.Price.Inside:
		words += ". A window that crosses periods charges each of them the same"
	case m.CrossesPeriods():
		words += ". A window that crosses periods charges each of them twice that"
	}
	if !m.PerPeriod {
		words += fmt.Sprintf(", which is up to epsilon %v in a period of %v", periodCost.Epsilon, period)
	}
	return words + fmt.Sprintf(", out of a budget of %v.", b.Epsilon)
}

// shareWords is costWords under zCDP.
func (m *Metric) shareWords(periodCost budget.Cost) string {
	limit := m.limit()
	scope := m.Price.Inside
	share := budget.Percent(m.shareOf(periodCost))
	b := m.Dataset.Budget
	if b.Period.IsZero() {
		room := limit.Room()
		windows := int64(room.Rho / scope.Rho)
		if scope.Delta > 0 {
			windows = min(windows, int64(room.Delta/scope.Delta))
		}
		return fmt.Sprintf("It takes %s of the budget for each window of %v, empty or not: %s. The whole lifetime budget of epsilon %v pays for %d such windows.",
			share, m.scopeSize(), limit.Amount(scope), b.Epsilon, windows)
	}
	words := fmt.Sprintf("It takes %s of the budget for each period of %v: %s, out of a budget of %v.", share, b.Period, limit.Amount(periodCost), b.Epsilon)
	if !m.PerPeriod {
		words += fmt.Sprintf(" Each window of %v costs rho %v.", m.scopeSize(), scope.Rho)
	}
	if m.CrossesPeriods() {
		words += fmt.Sprintf(" One that crosses periods charges each of them rho %v.", m.Price.Across.Rho)
	}
	return words
}

func (m *Metric) scopeSize() window.Size {
	if m.Slides > 0 {
		return m.WindowSize()
	}
	return m.Scopes.Size
}

// lookBackWords says what it means that a metric reads earlier events, if it does.
func (m *Metric) lookBackWords() []string {
	_, periodic := m.Dataset.Periods()
	switch {
	case m.Slides > 0:
		return []string{fmt.Sprintf("A window ends every %v, so each event is in %d of them, and each is paid for. Rows are partial until the metric has seen a whole window.", m.Windows.Size, m.Slides)}
	case m.furthest() > 0 && periodic:
		return []string{"Retention reads earlier periods, so each is charged again when people are looked for in it. The cost of a period includes that."}
	}
	return nil
}
