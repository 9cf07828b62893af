package main

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// configure returns the settings and the metrics of a run that holds so many copies of a scenario.
func configure(s scenario, b bug, copies int) (*config.Config, []*metric.Metric, error) {
	c, err := config.Parse("/noisefloor.yaml", fmt.Appendf(nil, `
datasets:
  - {name: web, person: user, time: {field: ts}, k: %d, grace: 0s, max_catchup: 30d, budget: {period: 1d, epsilon: 10, delta: 0.01}, fields: {copy: public, cell: public, amount: internal}}
metrics:
  - {name: m, dataset: web, epsilon: %v, group_by: [copy, cell], %s}`, s.k, cmp.Or(s.epsilon, 1), s.metric))
	if err != nil {
		return nil, nil, err
	}
	// More than a file may give: a scenario pays many times, at a delta that is large enough to measure.
	budget := &c.Datasets[0].Budget
	budget.Delta = 0.1
	if s.zcdp || s.apart || s.turn > 0 {
		budget.Epsilon = 10_000
		budget.Delta = 0.9
	}
	if s.zcdp {
		budget.Accounting = config.ZCDP
	}

	m := &c.Metrics[0]
	if b.moreCells > 0 {
		*m.MaxCells *= b.moreCells
	}
	inEach := copies
	if s.apart || s.turn > 0 {
		inEach = 1
	}
	switch {
	case s.ungrouped:
		m.GroupBy = nil
	case s.k == 0 || s.apart:
		for i := range inEach {
			for _, cell := range s.cells {
				m.Groups = append(m.Groups, []config.Label{config.Label(strconv.Itoa(i)), config.Label(cell)})
			}
		}
	}
	for i := 1; s.apart && i < copies; i++ {
		another := *m
		another.Name += strconv.Itoa(i)
		c.Metrics = append(c.Metrics, another)
	}

	metrics, err := metric.CompileAll(c)
	if err == nil && b.metric != nil {
		metrics[0], err = b.metric(metrics[0])
	}
	return c, metrics, err
}
