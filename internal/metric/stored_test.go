package metric_test

import (
	"fmt"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// A plan is made again from its definition at each start, and must then read the
// allowances and the noised cells that are on disk. So to change any of these
// figures, add a field to Terms, and keep the old ones for a metric that lacks it.
func TestAPlanThatWaitsStaysAsItWasStored(t *testing.T) {
	const zcdp = "budget: {period: 1d, epsilon: 1, delta: 1e-6, accounting: zcdp}"
	const basic = "budget: {period: 1d, epsilon: 4, delta: 1e-6}"
	const revenue = "measures: [{name: m, kind: sum, field: amount}]"
	for _, c := range [][3]string{
		{zcdp, "window: 1h, group_by: [page], " + revenue, "gaussian, unit 1073741824, words 15 and 3, width 3, scale 17.9"},
		{zcdp, "window: 1d, " + revenue, "gaussian, unit 1073741824, words 9 and 3, width 3, scale 17.65"},
		{zcdp, "window: 1h, cumulative: true, " + revenue, "gaussian, unit 4194304, words 13 and 7, width 3, scale 37.14"},
		{zcdp, "window: 1h, max_cells: 2, measures: [{name: m, kind: count, max_events: 2}]", "gaussian, unit 1073741824, words 7 and 4, width 2, scale 42.62"},
		{zcdp, "window: 1h, measures: [{name: v, kind: variance, field: amount}, {name: q, kind: quantile, field: amount}, {name: c, kind: capped}]", "gaussian, unit 1073741824, words 43 and 22, width 70, scale 54.52"},
		{basic, "window: 1h, " + revenue, "laplace, unit 1073741824, words 13 and 3, width 3, scale 3.676"},
	} {
		m := Must(metric.CompileAll(Must(config.Parse("shop.yaml", []byte(Shop(c[0], "name: m, "+c[1]))))))[0]
		layout := m.Plan.Layout()
		person, cell := layout.Words()
		got := fmt.Sprintf("%s, unit %d, words %d and %d, width %d, scale %.4g", m.Plan.Law(), layout.Unit, person, cell, layout.Width(), m.Plan.Scale(0))
		Equal(t, c[1], got, c[2])
	}
}
