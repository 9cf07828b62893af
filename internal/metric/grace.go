package metric

import (
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/window"
)

// mostGrace bounds how long a metric can keep people's allowances past their scope,
// unless the dataset's own grace is longer.
const mostGrace = 24 * time.Hour

// layOutGrace gives the metric its own grace, or else its dataset's, or else one that suits its windows.
func (m *Metric) layOutGrace(isNew bool) *config.Error {
	dataset := m.Dataset.Grace
	if m.Definition.Grace == "" {
		m.Grace = defaultGrace(m.Windows)
		if dataset != nil {
			m.Grace = dataset.Duration
		}
		return nil
	}
	var own config.Duration
	if err := own.UnmarshalText([]byte(m.Definition.Grace)); err != nil {
		return config.Errorf("grace", "%v", err)
	}
	if isNew && own.Duration > max(mostGrace, m.Dataset.SendersGrace()) {
		return config.Errorf("grace", "must be at most 24h; an operator can allow more, with a longer grace for the dataset")
	}
	m.Grace = own.Duration
	return nil
}

// defaultGrace is a twelfth of a window, from a minute to a quarter of an hour. A
// minute outlasts the 30 seconds for which SDKs hold events, and a first retry. A
// shorter window is chosen to be prompt, so it waits only its own length, or ten seconds.
func defaultGrace(windows window.Grid) time.Duration {
	windows.Zone = time.UTC
	first := windows.At(0)
	length := time.Duration(first.End-first.Start) * time.Second
	if length < time.Minute {
		return max(length, config.LeastDefaultGrace)
	}
	return min(max(length/12, time.Minute), 15*time.Minute).Truncate(time.Second)
}
