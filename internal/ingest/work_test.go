package ingest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/mechanism"
	"github.com/noisefloor-dp/noisefloor/window"
)

const threeMeasures = `measures: [{name: n, kind: people}, {name: s, kind: sum, field: price, max_total: 100},
  {name: m, kind: mean, field: tax, min: 0, max: 9, max_events: 5}]`

// withDefaults compiles a metric for the shop, under the default max_label.
func withDefaults(t testing.TB, settings string) *metric.Metric {
	t.Helper()
	source := strings.Replace(fmt.Sprintf(shop, "ts"), "    max_label: 40\n", "", 1)
	source += "  - {name: m, dataset: shop, window: 1h, epsilon: 1, " + strings.ReplaceAll(settings, "\n", "") + "}\n"
	c, err := config.Parse("test.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := metric.CompileAll(c)
	if err != nil {
		t.Fatal(err)
	}
	return compiled[0]
}

func TestAnAnalystHasRoomForOrdinaryMetricsAndNotForSlowOnes(t *testing.T) {
	var texts []string
	for i := range 200 {
		texts = append(texts, fmt.Sprintf("'shop-%d'", i))
	}
	slow := strings.Repeat("(price*2e306)%3e-300 + ", 20) + "0"
	searches := strings.Repeat("code matches 'a.*b' or ", 7) + "false"
	for formulas, want := range map[string]struct{ least, most time.Duration }{
		`where: "code == 'buy' and price > 0", group_by: [country]`:                {50, 200},
		`where: "code == 'buy' and price > 0", group_by: [country, paid]`:          {50, 200},
		`where: "code matches '^/docs/'", group_by: [country]`:                     {50, 200},
		`where: "code in [` + strings.Join(texts, ",") + `]", group_by: [country]`: {50, 200},
		`derive: {c: lower(country), price: price * tax}, group_by: [c]`:           {50, 200},
		`derive: {c: "country + '/' + code"}, group_by: [c]`:                       {30, 100},
		`where: "lower(code) contains 'docs'", group_by: [country]`:                {10, 30},
		`where: "code matches '(?i)bot|crawl|spider'", group_by: [country]`:        {5, 10},
		`derive: {price: "code == 'Nuuk' and tax > 50 ? ` + slow + ` : 0"}`:        {3, 7},
		`where: "` + searches + `"`:                                                {0, 0},
	} {
		m := withDefaults(t, "max_cells: 10, "+formulas+", "+threeMeasures)
		if fit := metric.MaxAnalystWork / m.Work; fit < want.least || fit > want.most {
			t.Errorf("%.80s: the work is %v, so %d fit", formulas, m.Work, fit)
		}
	}
}

func TestWorkGrowsWithWhatCountingAnEventCanTake(t *testing.T) {
	plain := withDefaults(t, "max_cells: 1, "+people).Work
	for _, settings := range []string{
		"max_cells: 1000, " + people,
		"max_cells: 1, group_by: [country], " + people,
		"max_cells: 1, measures: [{name: q, kind: quantile, field: price, min: 0, max: 9, max_events: 1}]",
	} {
		if work := withDefaults(t, settings).Work; work < plain+100*time.Nanosecond {
			t.Errorf("%s: the work is %v, and %v without", settings, work, plain)
		}
	}
}

func TestTextTooLongToSearchIsACountedDropButNotForAnExport(t *testing.T) {
	const where = `code contains 'end'`
	fields := `"country":"FR","code":"` + strings.Repeat("x", 5000) + `end"`
	r := router(t, "ts", `where: "`+where+`", `+people, `where: "code startsWith 'x'", `+byCountry+people)
	if got := outcome(t, r, fields); got != "FR; bad_value code m0" {
		t.Errorf("got %q", got)
	}

	filter, err := metric.NewFilter(where, r.dataset)
	if err != nil {
		t.Fatal(err)
	}
	export := Audience{Filter: filter, Encode: func(dst []byte, _ decode.Node) []byte { return dst }}
	b := collect(t, r.Copying(export), `{"id":1,"ts":"2026-03-01",`+fields+"}")
	if b.Copies[0].Records != 1 {
		t.Errorf("the export lost the record: %q", dropped(b))
	}
}

func TestNothingOfOneEventOrMetricReachesTheNext(t *testing.T) {
	r := router(t, "ts", `derive: {x: "country + '!'"}, group_by: [x], `+people, `derive: {x: "code + '?'"}, group_by: [x], `+people)
	b := collect(t, r, "id,ts,country,code\n1,2026-03-01,a,b\n1,2026-03-01,c,\n")
	if got := selected(b); !slices.Equal(got, []string{"a!", "c!", "b?", "?"}) {
		t.Errorf("got %q", got)
	}
}

// BenchmarkWork takes an event through all that a metric does for it, with the
// longest labels and a person whose cells are all in use. It reports the time over
// the metric's Work, which should be below 1.
func BenchmarkWork(b *testing.B) {
	var sums, quantiles []string
	for i := range 64 {
		sums = append(sums, fmt.Sprintf("{name: s%d, kind: variance, field: price, min: 0, max: 100, max_events: 200}", i))
	}
	for i := range 15 {
		quantiles = append(quantiles, fmt.Sprintf("{name: q%d, kind: quantile, field: price, min: 0, max: %d, max_events: 256}", i, 100+i))
	}
	for _, c := range []struct{ name, settings string }{
		{"plain", "max_cells: 1, " + threeMeasures},
		{"one label", "max_cells: 10, where: price > 0, group_by: [country], " + threeMeasures},
		{"three labels", "max_cells: 10, group_by: [country, code, paid], " + threeMeasures},
		{"declared", "max_cells: 10, group_by: [country], groups: [" + strings.Repeat("x", 1024) + ", a, b, c, d, e, f, g, h, i], " + threeMeasures},
		{"dropped", "max_cells: 1, where: paid, " + people},
		{"many cells", "max_cells: 1000, " + threeMeasures},
		{"many measures", "max_cells: 1, measures: [" + strings.Join(sums, ",") + "]"},
		{"many cells and measures", "max_cells: 1000, measures: [" + strings.Join(sums, ",") + "]"},
		{"many bins", "max_cells: 1, measures: [" + strings.Join(quantiles, ",") + "]"},
	} {
		b.Run(c.name, func(b *testing.B) { benchmarkWork(b, withDefaults(b, c.settings)) })
	}
}

func benchmarkWork(b *testing.B, m *metric.Metric) {
	r := NewRouter(mask.NewPolicy(m.Dataset, []byte("key"), nil), []*metric.Metric{m}, time.Now)
	w := r.NewWorker(nil, "", "")
	for slot, field := range r.fields {
		w.event.values[slot] = decode.Value{Kind: decode.Text, Text: []byte(strings.Repeat("x", m.Dataset.MaxLabel))}
		if field.Type == config.TypeNumber {
			w.event.values[slot].Text = []byte("2.5")
		}
	}
	// The event is read whatever the metric makes of it, so that is done once.
	w.event.read(w.event.forMetrics)
	w.event.forMetrics = nil

	batch := r.NewBatch()
	increment := make([]int64, m.Plan.Width())
	const round = 100
	quickest := time.Hour // of many short rounds, which is one that nothing interrupted
	for b.Loop() {
		batch.Reset()
		aggregate := mechanism.NewAggregate(m.Plan, nil)
		allowances, _ := window.NewAllowances(m.Plan.Bounds())
		count := func() {
			batch.Events = append(batch.Events, Event{})
			w.offer(batch)
			s := &batch.Selections[0]
			if len(s.Rows) == 0 {
				return
			}
			row := s.Rows[len(s.Rows)-1]
			if allowances.Add(window.Person{}, batch.Cell(row, 0), s.Values[len(s.Values)-len(m.Values):], increment) {
				aggregate.Add(batch.Key(row), increment)
			}
		}
		count() // a person's first cell is the last that the search comes to
		for cell := 1; cell < m.MaxCells; cell++ {
			allowances.Add(window.Person{}, window.Cell(cell), make([]int64, len(m.Values)), increment)
		}

		start := time.Now()
		for range round {
			count()
		}
		quickest = min(quickest, time.Since(start))
	}
	measured := float64(quickest) / round
	b.ReportMetric(measured, "ns/op")
	b.ReportMetric(measured/float64(m.Work), "measured/declared")
}
