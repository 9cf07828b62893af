package metric

import (
	"cmp"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// price settles what a scope spends, and calibrates the plan to that. The price is
// made from the plan's own parameters, so what is charged is what is spent.
func (m *Metric) price(params mechanism.Params, terms *Terms) *config.Error {
	def := m.Definition
	params.Epsilon = def.Epsilon
	if terms != nil {
		params.Delta = terms.Delta
	} else if def.Epsilon > 0 && def.Epsilon <= mechanism.MaxEpsilon { // Calibrate refuses any other
		delta, err := m.delta()
		needsDelta := params.Selects() || params.Law == mechanism.Gaussian
		if err != nil && needsDelta {
			return err
		}
		params.Delta = delta
	}

	var err error
	if m.Plan, err = mechanism.Calibrate(params); err != nil {
		return paramError(err, def)
	}
	m.params = params
	m.Terms.Delta = m.Plan.Delta()
	if m.Price, err = budget.NewPrice(params.Epsilon, m.Terms.Delta); err != nil {
		return config.Errorf("epsilon", "%v", err)
	}
	return nil
}

// delta returns the definition's delta or, if it has none, the same share of the
// budget's delta as it takes of its epsilon.
func (m *Metric) delta() (float64, *config.Error) {
	limit, err := m.Dataset.Budget.Limit()
	if err != nil {
		return 0, err
	}
	room := cmp.Or(limit.Period, limit.Lifetime)
	if m.Definition.Delta != nil && room.Delta > 0 {
		return *m.Definition.Delta, nil
	}
	delta := budget.FairDelta(m.Definition.Epsilon, room, m.CrossesPeriods())
	if delta == 0 {
		return 0, config.Errorf("delta", "hiding small groups, and Gaussian noise, need some delta, and the budget of %s has too little to share; give it more, such as delta: 1e-5", m.Dataset.Name)
	}
	return min(delta, config.MaxDelta), nil
}
