package ingest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/anyfile"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

const shop = `
datasets:
  - name: shop
    person: id
    time: %s
    max_label: 40
    budget: {period: 1d, epsilon: 10, delta: 1e-5}
    fields:
      country: public
      code: public
      paid: public
      price: {class: internal, type: number}
      tax: {class: internal, type: number}
      email: {class: sensitive, mask: token}
      name: {class: sensitive, mask: redact}
      card: confidential
      items.sku: public
      items.0.sku: public
      "items[0].sku": public
      items.price: {class: internal, type: number}
      items.email: {class: sensitive, mask: token}
metrics:
`

// Settings of metrics.
const (
	people    = "measures: [{name: n, kind: people}]"
	sumPrice  = "measures: [{name: s, kind: sum, field: price, max_total: 100}]"
	byCountry = "group_by: [country], "
)

var (
	tokeniser = mask.NewTokeniser([]byte("key"), "shop")
	now       = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
)

// router returns a router for metrics with the given settings, named m0, m1 and so on.
func router(t testing.TB, timing string, metrics ...string) *Router {
	t.Helper()
	source := fmt.Sprintf(shop, timing)
	for i, settings := range metrics {
		source += fmt.Sprintf("  - {name: m%d, dataset: shop, window: 1d, epsilon: 1, max_cells: 1, %s}\n", i, settings)
	}
	c, err := config.Parse("test.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := metric.CompileAll(c)
	if err != nil {
		t.Fatal(err)
	}
	return NewRouter(mask.NewPolicy(&c.Datasets[0], []byte("key"), nil), compiled, func() time.Time { return now })
}

func collect(t testing.TB, r *Router, input string) *Batch {
	t.Helper()
	stream, err := anyfile.Open(strings.NewReader(input), "", r.Options())
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	b, err := r.Collect("input", stream)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// selected returns each row of each metric as its labels and its values.
func selected(b *Batch) (rows []string) {
	for _, s := range b.Selections {
		for i, row := range s.Rows {
			text := strings.ReplaceAll(string(b.Key(row)), "\x00", "/")
			for j, term := range s.Metric.Values {
				if units := s.Values[i*len(s.Metric.Values)+j]; units == window.NoValue {
					text += " none"
				} else {
					text += " " + strconv.FormatFloat(float64(units)/float64(s.Metric.Plan.Units(term.Measure, 1)), 'g', 4, 64)
				}
			}
			rows = append(rows, strings.TrimSpace(text))
		}
	}
	return rows
}

// dropped returns each kind of drop as its reason, its field and its metric.
func dropped(b *Batch) (kinds []string) {
	for _, c := range b.Drops.Counts() {
		kinds = append(kinds, strings.TrimSpace(strings.Join([]string{c.Reason.Code(), c.Field, c.Metric}, " ")))
	}
	return kinds
}

// outcome returns what becomes of one event with a person, a time and the given fields.
func outcome(t *testing.T, r *Router, fields string) string {
	t.Helper()
	b := collect(t, r, `{"id":1,"ts":"2026-03-01",`+fields+"}")
	return strings.Join(slices.Concat(selected(b), dropped(b)), "; ")
}
