package metric

import (
	"cmp"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

// shape returns all of the metric's parameters but what it spends.
func (m *Metric) shape(measures []mechanism.Measure, terms *Terms) (mechanism.Params, *config.Error) {
	def := m.Definition
	params := mechanism.Params{
		K:        *m.Dataset.K,
		Declared: m.Declared != nil,
		Groups:   len(m.Declared),
		Windows:  1,
		Measures: measures,
		Law:      mechanism.Law(def.Noise),
		Steps:    m.Steps,
		Slides:   m.Slides,
		Wait:     def.Totals,
	}
	if m.Scopes != m.Windows {
		params.Windows = mostSteps(m.Windows, m.Scopes)
	}

	// A running total's cells are its groups.
	cells := params.Groups
	if !def.Cumulative {
		cells *= params.Windows
	}
	params.MaxCells = *cmp.Or(def.MaxCells, new(1))
	params.LearnCells = def.MaxCells == nil && cells != 1
	if params.LearnCells {
		params.MaxCells = m.defaultCells(measures, cells)
	}
	params.Shared = params.Shares()

	if terms != nil {
		params.K = terms.K
		params.MaxCells = cmp.Or(terms.MaxCells, params.MaxCells)
		params.Shared = terms.Shared
	}
	m.MaxCells = params.MaxCells
	m.Terms.K = params.K
	m.Terms.Shared = params.Shared
	if params.LearnCells {
		m.Terms.MaxCells = params.MaxCells
	}
	return params, nil
}

// defaultCells returns the operator's limit, or a scope's cells if those are known
// and fewer. Where cells are large it is fewer still, so that an analyst's share of
// memory holds a whole dashboard.
func (m *Metric) defaultCells(measures []mechanism.Measure, inScope int) int {
	const (
		mostBytes = 1 << 19 // of one person in one scope
		fewest    = 8
	)
	width := int64(2)
	for _, measure := range measures {
		width += measure.MostAccumulators()
	}
	each := m.cellBytes(width) + m.markBytes()
	room := int64(mostBytes)
	if m.Slides > 0 { // every step has its own entries, so it is given more
		each += int64(m.Slides) * (slidingEntryWords + width) * bytesPerWord * recordGrowth
		each += int64(m.Slides-1) * m.markBytes()
		room *= 2
	}
	cells := max(int(room/each), fewest)
	if m.Slides > 0 {
		cells = min(cells, window.MaxSlidingEntries/m.Slides)
	}
	return min(cells, cmp.Or(inScope, cells), cmp.Or(m.Dataset.MaxCells, cells), window.MaxCells)
}

// typedCells returns MaxCells, or 0 if it follows from the operator's limit.
func (m *Metric) typedCells() int { return m.MaxCells - m.Terms.MaxCells }
