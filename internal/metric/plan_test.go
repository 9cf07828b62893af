package metric_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

func compiled(accounting, settings string) *metric.Metric {
	text := Shop("k: 5, budget: {period: 1d, epsilon: 1, delta: 1e-5, accounting: "+accounting+"}", "name: m, window: 1h, share: 0.5, "+settings)
	return Must(metric.CompileAll(Must(config.Parse("shop.yaml", []byte(text)))))[0]
}

func planned(accounting, settings string) report.Plan {
	m := compiled(accounting, settings)
	return m.Explain(m.PeriodCost(Day))
}

func TestAPlanExplainsEveryKindWithAnyOfItsBoundsLeftOut(t *testing.T) {
	for _, accounting := range []string{"basic", "zcdp"} {
		for _, cells := range []string{"", "max_cells: 3, "} {
			for measure, typed := range map[string]bool{
				"people": true, "count": false, "count, max_events: 2": true,
				"sum, field: amount": false, "sum, field: amount, min_total: 0": false, "sum, field: amount, max_total: 9": true,
				"mean, field: amount, min: 0": false, "variance, field: amount": false, "quantile, field: amount, max_events: 2": false,
				"variance, field: amount, min: 0, max: 9, max_events: 2": true, "histogram, field: amount, bins: [1]": false,
			} {
				p := planned(accounting, cells+"measures: [{name: x, kind: "+measure+"}, {name: c, kind: capped}]")
				what := accounting + ", " + cells + measure
				learned := cells == "" || !typed
				text := string(Must(json.Marshal(p))) // which fails on a number that is not finite
				Equal(t, what+": learned", p.Measures[0].Learned, learned)
				Equal(t, what+": said to be", strings.Contains(text, "times its learned bound"), learned)
				Equal(t, what+": a crowd to learn from", p.Measures[0].CrowdToLearn > 0, learned)
				Equal(t, what+": some noise", p.Measures[0].Margin > 0, true)
			}
		}
	}
}

func TestAPlanCallsOtherNoiseBetterOnlyIfNothingGetsWorse(t *testing.T) {
	var praised, weighed int
	for cells := 1; cells <= 12; cells++ {
		for _, laws := range [][2]string{{"laplace", "gaussian"}, {"gaussian", "laplace"}} {
			under := func(law string) report.Plan {
				return planned("basic", fmt.Sprintf("max_cells: %d, noise: %s, measures: [{name: n, kind: people}]", cells, law))
			}
			now := under(laws[0])
			other := under(laws[1])
			words := strings.Join(now.Words, " ")
			if strings.Contains(words, "The price is that") {
				weighed++
			}
			if !strings.Contains(words, "would do better") {
				continue
			}
			praised++
			if other.Measures[0].Margin > now.Measures[0].Margin || other.Threshold > now.Threshold {
				t.Errorf("with %s the margin is %v and the threshold %d, but: %s", laws[1], other.Measures[0].Margin, other.Threshold, words)
			}
		}
	}
	Equal(t, "some advice of each sort", praised > 0 && weighed > 0, true)
}

func TestACappedMeasureMarksTypedTotals(t *testing.T) {
	m := compiled("basic", "max_cells: 1, measures: [{name: n, kind: people}, {name: views, kind: count, max_events: 2}, {name: cut, kind: capped}]")
	for _, c := range []struct {
		people, capped float64
		want           map[string]sink.Bound
	}{
		{1000, 200, map[string]sink.Bound{"views": {Passed: 0.2, RunsLow: true}}},
		{100, 20, nil},      // which noise could have made
		{100_000, 200, nil}, // which is few
	} {
		cell := sink.Cell{Estimates: []sink.Estimate{{Value: c.people, Scale: 6}, {Value: 1500, Scale: 12}, {Value: c.capped, Scale: 6}}}
		r := sink.Release{Measures: metric.Outputs(m.Definition), Cells: []sink.Cell{cell}}
		m.MarkCapped(&r)
		Equal(t, fmt.Sprint(c.capped, " of ", c.people), r.Rows()[0].Bounds, c.want)
	}
}
