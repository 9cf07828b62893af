package metric_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func FuzzAConfigurationIsRefusedByNameOrGivesNoise(f *testing.F) {
	for _, file := range Must(filepath.Glob("../../examples/*.yaml")) {
		f.Add(string(Must(os.ReadFile(file))))
	}
	f.Add(Shop(Roomy+", archive: {keep: 1d, where: 'amount > 1'}", Hourly,
		"name: r, window: 6h, cumulative: true, noise: auto, epsilon: 1, max_cells: 2, derive: {x: amount * 2}, group_by: [page], groups: [[a]], measures: [{name: q, kind: quantile, field: x, min: 0, max: 9, max_events: 1}]"))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := config.Parse("fuzz.yaml", []byte(text))
		var metrics []*metric.Metric
		if err == nil {
			metrics, err = metric.CompileAll(c)
		}
		if _, ours := errors.AsType[*config.Error](err); err != nil && (!ours || !strings.HasPrefix(err.Error(), "fuzz.yaml")) {
			t.Fatalf("the error does not name the file: %v", err)
		}
		for _, m := range metrics {
			for i := range m.Definition.Measures {
				if !(m.Plan.Scale(i) > 0) || m.Price.Inside.Epsilon.Float() < m.Definition.Epsilon {
					t.Fatalf("%s has noise of scale %v, and costs %v", m.Name(), m.Plan.Scale(i), m.Price.Inside)
				}
			}
		}
	})
}
