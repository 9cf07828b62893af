package metric

import (
	"cmp"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// shape returns all of the metric's parameters but what it spends.
func (m *Metric) shape(measures []mechanism.Measure, terms *Terms) (mechanism.Params, *config.Error) {
	def := m.Definition
	oneGroup := len(def.GroupBy) == 0 || len(m.Declared) == 1
	if def.MaxCells == nil && def.Cumulative && !oneGroup {
		return mechanism.Params{}, config.Errorf("max_cells", "say how many groups a person may count in, in each period, such as max_cells: 3; noise grows with it")
	}
	if def.MaxCells == nil && !def.Cumulative && (!oneGroup || m.Scopes != m.Windows) {
		return mechanism.Params{}, config.Errorf("max_cells", "say how many cells (one group in one window) a person may touch in each %s, such as max_cells: 3; noise grows with it", m.ScopeName())
	}
	m.MaxCells = *cmp.Or(def.MaxCells, new(1))
	m.Terms.K = *m.Dataset.K
	if terms != nil {
		m.Terms.K = terms.K
	}
	return mechanism.Params{
		K:        m.Terms.K,
		MaxCells: m.MaxCells,
		Declared: m.Declared != nil,
		Measures: measures,
		Law:      mechanism.Law(def.Noise),
		Steps:    m.Steps,
	}, nil
}
