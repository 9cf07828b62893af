package metric_test

import (
	"encoding/json"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func priced(accounting, settings string) (*metric.Metric, error) {
	yaml := Shop("k: 5, budget: {period: 1d, epsilon: 4, delta: 1e-5, accounting: "+accounting+"}",
		"name: m, max_cells: 1, measures: [{name: people, kind: people}], "+settings)
	c, err := config.Parse("shop.yaml", []byte(yaml))
	if err != nil {
		return nil, err
	}
	metrics, err := metric.CompileAll(c)
	if err != nil {
		return nil, err
	}
	return metrics[0], nil
}

func TestTermsHoldWhatFollowsFromTheBudget(t *testing.T) {
	for _, c := range []struct{ accounting, settings, terms string }{
		{"basic", "window: 1h, epsilon: 1", `{"k":5,"delta":0.0000025}`},
		{"basic", "window: 1h", `{"k":5,"delta":0.000001,"epsilon":0.4}`},
		{"basic", "window: 6h, per: window, share: 0.5", `{"k":5,"delta":0.00000125,"epsilon":0.5}`},
		{"zcdp", "window: 1h", `{"k":5,"delta":5e-7,"rho":0.035207874074,"noise":"auto"}`},
		{"zcdp", "window: 6h, per: window, epsilon: 1", `{"k":5,"delta":0.00000125,"rho":0.088019685185,"noise":"auto"}`},
	} {
		m := Must(priced(c.accounting, c.settings))
		Equal(t, c.settings, string(Must(json.Marshal(m.Terms))), c.terms)

		raised := *m.Dataset
		raised.Budget.Epsilon = 40
		again, err := metric.Recompile(m.Definition, &raised, m.Terms)
		if err != nil {
			t.Fatal(err)
		}
		Equal(t, "the price under a raised budget", again.Price, m.Price)
	}
}

func TestABadShareIsRefusedByName(t *testing.T) {
	for settings, want := range map[string]string{
		"share: 0.1, epsilon: 1": "share: give share or epsilon",
		"share: 0":               "share: must be above 0",
		"share: 10":              "share: must be above 0 and at most 1",
		"share: 1e-15":           "share: it leaves nothing",
		"epsilon: 0":             "epsilon: must be above 0",
	} {
		_, err := priced("zcdp", "window: 1h, "+settings)
		Contains(t, err, want)
	}
	_, err := priced("renyi", "window: 1h")
	Contains(t, err, "accounting: must be basic or zcdp")
}
