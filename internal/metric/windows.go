package metric

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// layOut settles the windows and the scopes.
func (m *Metric) layOut() *config.Error {
	size, err := window.ParseSize(m.Definition.Window)
	if err != nil {
		return config.Errorf("window", "%v", err)
	}
	m.Windows = window.Grid{Size: size, Zone: m.Dataset.Time.Zone.Location}
	periods, periodic := m.Dataset.Periods()
	tiles := size.Tiles(periods.Size)
	if m.Definition.Totals && len(m.Definition.GroupBy) == 0 {
		return config.Errorf("totals", "needs group_by; with none, each row is a total already")
	}

	switch per := m.Definition.Per; {
	case per != "" && per != "period" && per != "window":
		return config.Errorf("per", "must be period or window")
	case per == "period" && !periodic:
		return config.Errorf("per", "the dataset's budget has no period; write per: window, or give the budget one")
	case per == "period" && !tiles:
		return config.Errorf("per", "windows of %v do not tile the period of %v; write per: window, or choose a window that divides it", size, periods.Size)
	case periodic && periods.Count(m.Windows.At(0)) > maxPeriods:
		return config.Errorf("window", "it would charge more than %d periods of %v; choose a shorter one", maxPeriods, periods.Size)
	}
	if m.Definition.Every != "" {
		return m.layOutSteps(size)
	}
	m.Scopes = m.Windows
	m.PerPeriod = tiles && m.Definition.Per != "window"
	if m.PerPeriod {
		m.Scopes = periods
	}
	if !m.Definition.Cumulative {
		return nil
	}
	if !m.PerPeriod {
		return config.Errorf("cumulative", "a running total needs a budget with a period, windows that tile it, and per: period")
	}
	m.Steps = mostSteps(m.Windows, periods)
	return nil
}

// layOutSteps makes each step of a sliding window a window and a scope.
func (m *Metric) layOutSteps(size window.Size) *config.Error {
	step, err := window.ParseSize(m.Definition.Every)
	if err != nil {
		return config.Errorf("every", "%v", err)
	}
	slides := size.Holds(step)
	switch {
	case slides < 2:
		return config.Errorf("every", "the window of %v must be two or more whole steps of %v, as in window: 30d with every: 1d", size, step)
	case slides > window.MaxSlides:
		return config.Errorf("every", "a window can hold at most %d steps, and this has %d; choose longer ones", window.MaxSlides, slides)
	case m.Definition.Per == "period":
		return config.Errorf("per", "each sliding window has an allowance of its own; write per: window, or leave it out")
	case m.Definition.Cumulative:
		return config.Errorf("every", "a running total cannot slide; leave out every or cumulative")
	}
	m.Slides = int(slides)
	m.Windows.Size = step
	m.Scopes = m.Windows
	return nil
}

// WindowSize returns the length of the metric's rows.
func (m *Metric) WindowSize() window.Size {
	size, _ := window.ParseSize(m.Definition.Window) // it has compiled
	return size
}

// mostSteps returns how many windows a period can hold, in a leap year and with
// an hour more where the clocks may go back.
func mostSteps(windows, periods window.Grid) int {
	clocksChange := windows.Zone.String() != "UTC"
	windows.Zone = time.UTC
	periods.Zone = time.UTC
	var most int64
	t := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	for range 48 { // four years, if the periods are months
		period := periods.At(t)
		most = max(most, windows.Count(period))
		t = period.End
	}
	first := windows.At(0)
	if length := first.End - first.Start; clocksChange && length < 24*3600 {
		most += (3600 + length - 1) / length
	}
	return int(min(most, mechanism.MaxSteps+1))
}
